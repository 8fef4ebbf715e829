#include "render/balls/ray_shader.h"

#include <stdio.h>

#include "render/gl.h"
#include "render/gl_thread.h"
#include "render/shaders.h"

EMBED(rays_input_glsl, "shaders/rays_input.glsl");
EMBED(rays_glsl, "shaders/rays.glsl");
EMBED(rays_main_glsl, "shaders/rays_main.glsl");

// A work group's shape in the compute shader.
enum { GROUP_COLUMNS = 16, GROUP_ROWS = 4 };

// The target grows by this many rows at a time.
enum { TARGET_ROWS = 256 };

// The answers to this many tasks fit the 16 MiB that any driver allows a storage block.
enum { MOST_PASS_TASKS = 1 << 19, MOST_PASS_BALLS = 1 << 20 };

typedef struct GpuBuffer {
    GLuint name, texture;
    size_t capacity;
} GpuBuffer;

static _Thread_local struct {
    GLuint programs[2][2][2][2]; // By compute, cubic, weighted and colored.
    GpuBuffer balls, tasks, answers[2];
    Target target;
} kept;

static GLuint program_for(const RayCast *cast, bool compute, Error *err)
{
    GLuint *program = &kept.programs[compute][cast->cubic][cast->weighted][cast->colored];
    if (*program)
        return *program;
    char defines[200];
    snprintf(defines, sizeof defines,
             "#define %s\n#define FOUR_LANES\n#define TASK_COLUMNS %d\n"
             "#define CUBIC bool(%d)\n#define WEIGHTED bool(%d)\n#define COLORED bool(%d)\n",
             compute ? "COMPUTE" : "FRAGMENT", TASK_COLUMNS, cast->cubic, cast->weighted, cast->colored);
    const char *texts[] = {
        defines, shader_text("lanes.glsl"), shader_text("studio.glsl"), rays_input_glsl, rays_glsl, rays_main_glsl};
    ProgramSource source = {.vertex = {compute ? NULL : shader_text("screen.vert")}};
    memcpy(compute ? source.compute : source.fragment, texts, sizeof texts);
    return *program = gl_program(&source, err);
}

// The storage is kept from pass to pass, as faulting in fresh pages would cost a software driver more than the copy.
static bool bind_with_room(GpuBuffer *buffer, GLenum binding, size_t size, GLenum usage, Error *err)
{
    if (!buffer->name)
        glGenBuffers(1, &buffer->name);
    glBindBuffer(binding, buffer->name);
    if (size <= buffer->capacity)
        return true;
    glBufferData(binding, (GLsizeiptr)roundup(size, 4 * MIB), NULL, usage);
    buffer->capacity = gl_check(err) ? roundup(size, 4 * MIB) : 0;
    return buffer->capacity > 0;
}

static bool upload(GpuBuffer *to, GLenum unit, GLenum format, const void *data, size_t size, Error *err)
{
    if (!bind_with_room(to, GL_TEXTURE_BUFFER, size, GL_STREAM_DRAW, err))
        return false;
    glBufferSubData(GL_TEXTURE_BUFFER, 0, (GLsizeiptr)size, data);
    if (!to->texture)
        glGenTextures(1, &to->texture);
    glActiveTexture(unit);
    glBindTexture(GL_TEXTURE_BUFFER, to->texture);
    glTexBuffer(GL_TEXTURE_BUFFER, format, to->name);
    return true;
}

static bool draw(const RayPass *pass, Error *err)
{
    TargetShape shape = {.width = TASK_COLUMNS, .planes = {GL_RGBA32F, GL_RGBA32F}};
    shape.height = MAX(kept.target.shape.height, roundup(pass->rows, TARGET_ROWS));
    if (!target_bind(&kept.target, shape, err))
        return false;
    glViewport(0, 0, TASK_COLUMNS, pass->rows);
    gl_cover_screen();
    target_read(&kept.target, 0, TASK_COLUMNS, pass->rows, GL_RGBA, GL_FLOAT, pass->depths);
    target_read(&kept.target, 1, TASK_COLUMNS, pass->rows, GL_RGBA, GL_FLOAT, pass->colors);
    return true;
}

static bool dispatch(const RayPass *pass, Error *err)
{
    size_t size = sizeof(float) * TASK_RAYS * TASK_COLUMNS * (size_t)pass->rows;
    for (GLuint i = 0; i < COUNT_OF(kept.answers); i++) {
        if (!bind_with_room(&kept.answers[i], GL_SHADER_STORAGE_BUFFER, size, GL_STREAM_READ, err))
            return false;
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, kept.answers[i].name);
    }
    glDispatchCompute(TASK_COLUMNS / GROUP_COLUMNS, (GLuint)pass->rows / GROUP_ROWS, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    for (GLuint i = 0; i < COUNT_OF(kept.answers); i++) {
        glBindBuffer(GL_SHADER_STORAGE_BUFFER, kept.answers[i].name);
        glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, (GLsizeiptr)size, i ? pass->colors : pass->depths);
    }
    return true;
}

static bool run(void *context, Error *err)
{
    const RayPass *pass = context;
    const RayCast *cast = pass->cast;
    bool compute = cast->prefers_compute && epoxy_gl_version() >= 43;
    size_t task_bytes = sizeof(RayTask) * TASK_COLUMNS * (size_t)pass->rows;
    GLuint program = program_for(cast, compute, err);
    if (!program || !upload(&kept.tasks, GL_TEXTURE1, GL_RGBA32UI, pass->tasks, task_bytes, err) ||
        !upload(&kept.balls, GL_TEXTURE0, GL_RGBA32F, pass->balls, sizeof(ViewBall) * pass->ball_count, err))
        return false;
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "u_tasks"), 1);
    gl_uniform(program, "u_plane", 3, (float[]){cast->projection.left, cast->projection.top, cast->projection.pixel});
    gl_uniform(program, "u_surface", 3, (float[]){cast->threshold, cast->tint, 2});
    return compute ? dispatch(pass, err) : draw(pass, err);
}

// A task is one texel and a ball two. Texels past the driver's limit raise no error, and read as anything.
PassSize ray_shader_largest_pass(void)
{
    GlLimits limits = renderer_limits();
    int rows = MIN(limits.side, limits.texels / TASK_COLUMNS) / TARGET_ROWS * TARGET_ROWS;
    return (PassSize){MIN(rows * TASK_COLUMNS, MOST_PASS_TASKS), MIN(limits.texels / 2, MOST_PASS_BALLS)};
}

bool ray_shader_run(RayPass *pass, Error *err)
{
    return renderer_run(run, pass, err);
}
