#include "render/balls/ray_shader.h"

#include <stdio.h>

#include "render/gl.h"
#include "render/renderer.h"
#include "render/shaders.h"

EMBED(rays_input_glsl, "shaders/rays_input.glsl");
EMBED(rays_glsl, "shaders/rays.glsl");
EMBED(rays_frag, "shaders/rays.frag");

typedef struct BufferTexture {
    GLuint buffer, texture;
    size_t capacity;
} BufferTexture;

static _Thread_local struct {
    GLuint programs[2][2][2]; // By cubic, weighted and colored.
    BufferTexture balls, tasks;
    Target target;
} kept;

static GLuint program_for(const Cast *cast, Error *err)
{
    GLuint *program = &kept.programs[cast->cubic][cast->weighted][cast->colored];
    if (*program)
        return *program;
    char defines[200];
    snprintf(defines, sizeof defines,
             "#define FOUR_LANES\n#define TASK_COLUMNS %d\n"
             "#define CUBIC bool(%d)\n#define WEIGHTED bool(%d)\n#define COLORED bool(%d)\n",
             TASK_COLUMNS, cast->cubic, cast->weighted, cast->colored);
    ProgramSource source = {
        .vertex = {shader_text("screen.vert")},
        .fragment = {defines, shader_text("lanes.glsl"), shader_text("studio.glsl"), rays_input_glsl, rays_glsl,
                     rays_frag},
    };
    return *program = gl_program(&source, err);
}

// The storage is kept from pass to pass, as faulting in fresh pages would cost a software driver more than the copy.
static void upload(BufferTexture *to, GLenum unit, GLenum format, const void *data, size_t size)
{
    if (!to->buffer) {
        glGenBuffers(1, &to->buffer);
        glGenTextures(1, &to->texture);
    }
    glBindBuffer(GL_TEXTURE_BUFFER, to->buffer);
    if (size > to->capacity) {
        to->capacity = roundup(size, 4 * MIB);
        glBufferData(GL_TEXTURE_BUFFER, (GLsizeiptr)to->capacity, NULL, GL_STREAM_DRAW);
    }
    glBufferSubData(GL_TEXTURE_BUFFER, 0, (GLsizeiptr)size, data);
    glActiveTexture(unit);
    glBindTexture(GL_TEXTURE_BUFFER, to->texture);
    glTexBuffer(GL_TEXTURE_BUFFER, format, to->buffer);
}

static bool run(void *context, Error *err)
{
    const RayPass *pass = context;
    const Cast *cast = pass->cast;
    TargetShape shape = {.width = TASK_COLUMNS, .planes = {GL_RGBA32F, GL_RGBA32F}};
    shape.height = MAX(kept.target.shape.height, roundup(pass->rows, 256));
    GLuint program = program_for(cast, err);
    if (!program || !target_bind(&kept.target, shape, err))
        return false;
    upload(&kept.tasks, GL_TEXTURE1, GL_RGBA32UI, pass->tasks, sizeof(RayTask) * TASK_COLUMNS * (size_t)pass->rows);
    upload(&kept.balls, GL_TEXTURE0, GL_RGBA32F, pass->balls, sizeof(Ball) * pass->ball_count);
    if (!gl_check(err)) {
        kept.tasks.capacity = kept.balls.capacity = 0;
        return false;
    }
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "u_tasks"), 1);
    gl_uniform(program, "u_plane", 3, (float[]){cast->projection.left, cast->projection.top, cast->projection.pixel});
    gl_uniform(program, "u_surface", 3, (float[]){cast->side * cast->balls->threshold, cast->tint, 2});
    glViewport(0, 0, TASK_COLUMNS, pass->rows);
    gl_cover_screen();
    target_read(&kept.target, 0, TASK_COLUMNS, pass->rows, GL_RGBA, GL_FLOAT, pass->depths);
    target_read(&kept.target, 1, TASK_COLUMNS, pass->rows, GL_RGBA, GL_FLOAT, pass->colors);
    return true;
}

bool ray_shader_run(RayPass *pass, Error *err)
{
    return renderer_run(run, pass, err);
}
