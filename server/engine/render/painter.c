#include "render/painter.h"

enum { UNIT_SHADOWS = 1, UNIT_MIRROR };

static GLuint program_for(Painter *painter, ShaderLayer layer, Error *err)
{
    const Pass *pass = &painter->pass;
    bool clips = layer == LAYER_SURFACE && (pass->clips || pass->output == PASS_MIRROR || painter->options.fades);
    bool biases = painter->options.biases_back_faces, has_maps = painter->options.maps != NULL;
    GLuint *program =
        &painter->programs[layer][(pass->look.style == STYLE_STUDIO) * 8 + biases * 4 + clips * 2 + has_maps];
    if (*program)
        return *program;

    const ShaderFiles *files = shader_files(pass->look.style, layer);
    ProgramSource source = {.fragment = {clips ? "" : "#define UNCLIPPED\n", biases ? "#define BIAS_BACK_FACES\n" : "",
                                         has_maps ? "#define HAS_MAPS\n" : ""}};
    for (int i = 0; files->vertex[i]; i++)
        source.vertex[i] = shader_text(files->vertex[i]);
    for (int i = 0; files->fragment[i]; i++)
        source.fragment[i + 3] = shader_text(files->fragment[i]);
    *program = gl_program(&source, err);
    return *program;
}

static void set_vector(GLuint program, const char *name, Vec3 vector)
{
    gl_uniform(program, name, 3, (float[]){vector.x, vector.y, vector.z});
}

// u_depth in shaders/camera.glsl.
static Vec3 depth_mapping(const Painter *painter)
{
    double near = painter->pass.near, far = painter->pass.far;
    bool parallel = painter->lens.basis.parallel;
    if (painter->options.reverses_z)
        return parallel ? vec3(-1 / far, 1, 0) : vec3(0, near, 0);
    return parallel ? vec3(2 / far, -1, 1) : vec3((far + near) / (far - near), -2 * far * near / (far - near), 1);
}

static void set_rows(GLuint program, const Uniforms *uniforms, const UniformRow *rows)
{
    for (const UniformRow *row = rows; row->name; row++)
        gl_uniform(program, row->name, row->count, uniform_values(uniforms, row));
}

void painter_use(const Painter *painter, GLuint program)
{
    const Pass *pass = &painter->pass;
    const PainterMaps *maps = painter->options.maps;
    Uniforms uniforms = pass_uniforms(pass, maps ? &maps->plan : NULL);
    glUseProgram(program);
    set_rows(program, &uniforms, camera_uniform_rows);
    set_rows(program, &uniforms, pass->look.style == STYLE_STUDIO ? studio_uniform_rows : landscape_uniform_rows);
    set_vector(program, "u_depth", depth_mapping(painter));
    set_vector(program, "u_eye", pass_eye_in_cell(pass));
    gl_uniform(program, "u_lowest", 2, (float[]){pass->output == PASS_MIRROR, (float)pass_clip(pass).low.y});
    glUniform1i(glGetUniformLocation(program, "u_shadow_maps"), UNIT_SHADOWS);
    glUniform1i(glGetUniformLocation(program, "u_mirror"), UNIT_MIRROR);
    glUniform1i(glGetUniformLocation(program, "u_textures"), UNIT_TEXTURES);
}

// A pass must not be able to read the texture that it draws into.
static void bind_maps(const PainterMaps *maps, PassOutput output)
{
    glActiveTexture(GL_TEXTURE0 + UNIT_SHADOWS);
    glBindTexture(GL_TEXTURE_2D_ARRAY, maps ? maps->shadows : 0);
    glActiveTexture(GL_TEXTURE0 + UNIT_MIRROR);
    glBindTexture(GL_TEXTURE_2D, maps && output != PASS_MIRROR ? maps->mirror : 0);
    glActiveTexture(GL_TEXTURE0);
}

bool painter_begin(Painter *painter, const Pass *pass, PainterOptions options, Error *err)
{
    Float4 color = pass->output == PASS_COLOR ? look_background(&pass->look) : (Float4){0};
    glClearColor(color.x, color.y, color.z, color.w);
    glClearDepth(options.reverses_z ? 0 : 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    return painter_resume(painter, pass, options, err);
}

bool painter_resume(Painter *painter, const Pass *pass, PainterOptions options, Error *err)
{
    painter->pass = *pass;
    painter->options = options;
    painter->lens = pass_lens(pass);
    bool shades = pass->output == PASS_COLOR || pass->output == PASS_MIRROR;
    bool has_backdrop =
        pass->output == PASS_COLOR && (!pass->look.background.given || vec3_length(pass->look.floor_normal) > 0);
    painter->surface = program_for(painter, shades ? LAYER_SURFACE : LAYER_DEPTH, err);
    painter->backdrop = has_backdrop ? program_for(painter, LAYER_BACKDROP, err) : 0;
    if (!painter->surface || (has_backdrop && !painter->backdrop))
        return false;
    if (options.reverses_z)
        glClipControl(GL_LOWER_LEFT, GL_ZERO_TO_ONE);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(options.reverses_z ? GL_GEQUAL : GL_LEQUAL);
    if (pass_skips_fronts(pass)) {
        glEnable(GL_CULL_FACE);
        glCullFace(GL_FRONT);
    }
    bind_maps(options.maps, pass->output);
    painter_use(painter, painter->surface);
    painter->offset_location = glGetUniformLocation(painter->surface, "u_offset");
    painter->fade_location = glGetUniformLocation(painter->surface, "u_fade");
    return true;
}

void painter_draw(const Painter *painter, const Drawable *item, size_t first, size_t count)
{
    if (!pass_draws(&painter->pass, &painter->lens, item))
        return;
    Vec3 offset = vec3_sub(item->mesh->origin, pass_eye_cell(&painter->pass));
    glUniform3f(painter->offset_location, offset.x, offset.y, offset.z);
    glUniform2fv(painter->fade_location, 1, painter->pass.output == PASS_COLOR ? item->fade : (float[2]){0});
    gpu_mesh_draw(item->gpu, first, count);
}

// The backdrop comes last, so that only the pixels it keeps are shaded.
void painter_end(const Painter *painter)
{
    if (painter->backdrop) {
        painter_use(painter, painter->backdrop);
        gl_cover_screen();
    }
    painter_suspend(painter);
}

void painter_suspend(const Painter *painter)
{
    glDisable(GL_DEPTH_TEST);
    glDisable(GL_CULL_FACE);
    glCullFace(GL_BACK);
    glDepthFunc(GL_LESS);
    glClearDepth(1);
    if (painter->options.reverses_z)
        glClipControl(GL_LOWER_LEFT, GL_NEGATIVE_ONE_TO_ONE);
}

void painter_free(Painter *painter)
{
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        for (int variant = 0; variant < VARIANTS; variant++)
            glDeleteProgram(painter->programs[layer][variant]);
    *painter = (Painter){0};
}
