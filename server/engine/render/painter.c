#include "render/painter.h"

#include <stdio.h>
#include <string.h>

#include "render/look.h"

enum { CONSTANT_BYTES = 128 }; // The most that one takes in GLSL.

// As in shaders/surface.vert.
enum { ATTRIBUTE_POSITION, ATTRIBUTE_NORMAL, ATTRIBUTE_COLOR, ATTRIBUTE_SHADOW, ATTRIBUTE_PAINT };

const AttributeLayout attribute_shadow = {"shadow", COMPONENT_UNORM8, 4};

// With the mesh's vertex array bound. NULL `values` turn the attribute off.
static void upload_attribute(GLuint attribute, GLuint *buffer, const void *values, size_t count)
{
    if (!values) {
        glDisableVertexAttribArray(attribute);
        return;
    }
    bool in_bytes = attribute >= ATTRIBUTE_COLOR;
    if (!*buffer)
        glGenBuffers(1, buffer);
    glBindBuffer(GL_ARRAY_BUFFER, *buffer);
    glBufferData(GL_ARRAY_BUFFER, count * (in_bytes ? sizeof(Color) : 3 * sizeof(float)), values, GL_STATIC_DRAW);
    glVertexAttribPointer(attribute, in_bytes ? 4 : 3, in_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT, in_bytes, 0, NULL);
    glEnableVertexAttribArray(attribute);
}

void gpu_mesh_upload(GpuMesh *gpu, const Mesh *mesh)
{
    if (!gpu->array) {
        glGenVertexArrays(1, &gpu->array);
        glGenBuffers(1, &gpu->indices);
    }
    gpu_mesh_move_vertices(gpu, mesh);
    upload_attribute(ATTRIBUTE_COLOR, &gpu->colors, mesh_colors(mesh), mesh->vertex_count);
    upload_attribute(ATTRIBUTE_SHADOW, &gpu->shadows, mesh_attribute(mesh, &attribute_shadow), mesh->vertex_count);
    for (int i = 0; i < WEIGHT_ATTRIBUTES; i++)
        upload_attribute(ATTRIBUTE_PAINT + i, &gpu->paint[i], mesh_attribute(mesh, &attribute_paint[i]),
                         mesh->vertex_count);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, gpu->indices);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof(uint32_t[3]) * mesh->triangle_count, mesh->indices, GL_STATIC_DRAW);
    gpu->triangle_count = mesh->triangle_count;
}

void gpu_mesh_move_vertices(GpuMesh *gpu, const Mesh *mesh)
{
    glBindVertexArray(gpu->array);
    upload_attribute(ATTRIBUTE_POSITION, &gpu->positions, mesh->positions, mesh->vertex_count);
    upload_attribute(ATTRIBUTE_NORMAL, &gpu->normals, mesh->normals, mesh->vertex_count);
    gpu->origin = mesh->origin;
    gpu->bounds = positions_bounds(mesh->positions, mesh->vertex_count);
}

void gpu_mesh_free(GpuMesh *gpu)
{
    glDeleteVertexArrays(1, &gpu->array);
    glDeleteBuffers(5, (GLuint[]){gpu->positions, gpu->normals, gpu->colors, gpu->shadows, gpu->indices});
    glDeleteBuffers(WEIGHT_ATTRIBUTES, gpu->paint);
    *gpu = (GpuMesh){0};
}

// A software OpenGL fetches each uniform anew for every few pixels, which takes longer than a landscape's arithmetic.
static void print_constant_palette(const Look *look, char *text)
{
    text = stpcpy(text, "#define CONSTANT_PALETTE\n");
    LookUniforms uniforms = look_uniforms(look);
    for (const Uniform *uniform = uniforms.at; uniform->name; uniform++) {
        const float *v = uniform->values;
        if (uniform->in_palette)
            text += snprintf(text, CONSTANT_BYTES, "const vec%d %s = vec%d(vec4(%.9g, %.9g, %.9g, %.9g));\n",
                             uniform->count, uniform->name, uniform->count, v[0], v[1], v[2], v[3]);
    }
}

static GLuint program_for(Painter *painter, ShaderLayer layer, Error *err)
{
    const Look *look = &painter->pass.look;
    bool clips = painter->pass.clips && layer == LAYER_SURFACE;
    bool constant = look->style != STYLE_STUDIO && !look->color.given;
    bool biases = painter->pass.biases_back_faces;
    GLuint *program =
        &painter->programs[(look->style * LAYER_COUNT + layer) * VARIANTS + biases * 4 + clips * 2 + constant];
    if (*program)
        return *program;

    char palette[MOST_UNIFORMS * CONSTANT_BYTES] = "";
    if (constant)
        print_constant_palette(look, palette);
    // A shader that may discard loses early depth tests, so only the variant that clips has that code.
    const ShaderFiles *files = shader_files(look->style, layer);
    ProgramSource source = {
        {shader_text(files->vertex[0])},
        .fragment = {clips ? "" : "#define UNCLIPPED\n", biases ? "#define BIAS_BACK_FACES\n" : "", palette}};
    for (int i = 0; files->fragment[i]; i++)
        source.fragment[i + 3] = shader_text(files->fragment[i]);
    *program = gl_program(&source, err);
    return *program;
}

static void set_vector(GLuint program, const char *name, Vec3 vector)
{
    gl_uniform(program, name, 3, (float[]){vector.x, vector.y, vector.z});
}

// Rounded toward zero, so that a tiny scene about the origin keeps its precision.
static Vec3 eye_cell(const Pass *pass)
{
    Vec3 eye = vec3_sub(pass->camera.eye, pass->shift);
    return vec3(trunc(eye.x), trunc(eye.y), trunc(eye.z));
}

// u_depth in shaders/screen.vert.
static Vec3 depth_mapping(const Pass *pass)
{
    double near = pass->near, far = pass->far;
    if (pass->reverses_z)
        return vec3(0, near, 0);
    return vec3((far + near) / (far - near), -2 * far * near / (far - near), 1);
}

void painter_use(const Painter *painter, GLuint program)
{
    const Pass *pass = &painter->pass;
    const CameraBasis *basis = &painter->lens.basis;
    Crop crop = painter->lens.crop;
    Vec3 eye = pass->camera.eye, world = vec3_add(eye, pass->look.anchor);
    Box window = pass->clips ? pass->clip : (Box){.high = pass->look.window_size};
    Box clip = vec3_largest(box_size(window)) > 0 ? box_move(window, vec3_scale(eye, -1)) : box_grow(window, 1e30);

    glUseProgram(program);
    set_vector(program, "u_right", basis->right);
    set_vector(program, "u_up", basis->up);
    set_vector(program, "u_forward", basis->forward);
    set_vector(program, "u_depth", depth_mapping(pass));
    set_vector(program, "u_eye", vec3_sub(vec3_sub(eye, pass->shift), eye_cell(pass)));
    set_vector(program, "u_place", vec3(fmod(world.x, LOOK_PERIOD), eye.y, fmod(world.z, LOOK_PERIOD)));
    gl_uniform(program, "u_lens", 2, (float[]){basis->half_width, basis->half_height});
    gl_uniform(program, "u_crop", 4, (float[]){crop.u, crop.v, crop.half_u, crop.half_v});
    gl_uniform(program, "u_clip", 4, (float[]){clip.low.x, clip.low.z, clip.high.x, clip.high.z});
    LookUniforms uniforms = look_uniforms(&pass->look);
    for (const Uniform *uniform = uniforms.at; uniform->name; uniform++)
        gl_uniform(program, uniform->name, uniform->count, uniform->values);
}

static void clear_framebuffer(const Pass *pass)
{
    float color[4] = {0};
    if (!pass->measures_depth)
        look_background(&pass->look, color);
    glClearColor(color[0], color[1], color[2], color[3]);
    glClearDepth(pass->reverses_z ? 0 : 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
}

static bool choose_programs(Painter *painter, Error *err)
{
    const Pass *pass = &painter->pass;
    ShaderLayer surface = pass->measures_depth ? LAYER_DEPTH : pass->deferred ? LAYER_GBUFFER : LAYER_SURFACE;
    bool has_backdrop = !pass->measures_depth && !pass->look.background.given;
    painter->surface = program_for(painter, surface, err);
    painter->deferred = pass->deferred ? program_for(painter, LAYER_DEFERRED, err) : 0;
    painter->backdrop = has_backdrop ? program_for(painter, LAYER_BACKDROP, err) : 0;
    return painter->surface && (painter->deferred || !pass->deferred) && (painter->backdrop || !has_backdrop);
}

bool painter_begin(Painter *painter, const Pass *pass, Error *err)
{
    clear_framebuffer(pass);
    return painter_resume(painter, pass, err);
}

bool painter_resume(Painter *painter, const Pass *pass, Error *err)
{
    painter->pass = *pass;
    painter->lens = camera_lens(&pass->camera, pass->aspect, pass->crop);
    if (!choose_programs(painter, err))
        return false;
    if (pass->deferred)
        target_attach_gbuffer(pass->deferred);
    if (pass->reverses_z)
        glClipControl(GL_LOWER_LEFT, GL_ZERO_TO_ONE);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(pass->reverses_z ? GL_GEQUAL : GL_LEQUAL);
    painter_use(painter, painter->surface);
    painter->offset_location = glGetUniformLocation(painter->surface, "u_offset");
    return true;
}

bool painter_draw(const Painter *painter, const GpuMesh *mesh)
{
    const Pass *pass = &painter->pass;
    Box box = box_move(mesh->bounds, vec3_add(mesh->origin, pass->shift));
    if (pass->clips) {
        Box column = pass->clip;
        column.low.y = box.low.y;
        column.high.y = box.high.y;
        box = box_overlap(box, column);
    }
    if (box_is_empty(box) ||
        !frustum_may_contain(&painter->lens, box_move(box, vec3_scale(pass->camera.eye, -1)), pass->far))
        return false;
    Vec3 offset = vec3_sub(mesh->origin, eye_cell(pass));
    glUniform3f(painter->offset_location, offset.x, offset.y, offset.z);
    glBindVertexArray(mesh->array);
    // Drawing a mesh that has these attributes may leave their values undefined.
    for (GLuint attribute = ATTRIBUTE_COLOR; attribute < ATTRIBUTE_PAINT + WEIGHT_ATTRIBUTES; attribute++)
        glVertexAttrib4f(attribute, 0, 0, 0, 0);
    glDrawElements(GL_TRIANGLES, 3 * mesh->triangle_count, GL_UNSIGNED_INT, NULL);
    return true;
}

// The covering triangle is on the far plane, so the depth test picks out the pixels that have land.
static void shade_deferred(const Painter *painter)
{
    target_detach_gbuffer(painter->pass.deferred);
    painter_use(painter, painter->deferred);
    glDepthFunc(GL_NOTEQUAL);
    glDepthMask(GL_FALSE);
    gl_cover_screen();
    glDepthMask(GL_TRUE);
    glDepthFunc(GL_EQUAL);
}

// The backdrop comes last, so that only the pixels it keeps are shaded.
void painter_end(const Painter *painter)
{
    if (painter->deferred)
        shade_deferred(painter);
    if (painter->backdrop) {
        painter_use(painter, painter->backdrop);
        gl_cover_screen();
    }
    painter_suspend(painter);
}

void painter_suspend(const Painter *painter)
{
    if (painter->pass.deferred)
        target_detach_gbuffer(painter->pass.deferred);
    glDisable(GL_DEPTH_TEST);
    glDepthFunc(GL_LESS);
    glClearDepth(1);
    if (painter->pass.reverses_z)
        glClipControl(GL_LOWER_LEFT, GL_NEGATIVE_ONE_TO_ONE);
}

void painter_free(Painter *painter)
{
    for (size_t i = 0; i < COUNT_OF(painter->programs); i++)
        glDeleteProgram(painter->programs[i]);
    *painter = (Painter){0};
}
