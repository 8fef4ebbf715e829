#include "render/shaders.h"

#include <string.h>

// clang-format off
#define FOR_EACH_SHADER(X) \
    X(lanes, glsl) X(vectors, glsl) X(camera, glsl) X(screen, vert) X(surface, vert) \
    X(sight, glsl) X(cascades, glsl) X(maps, glsl) X(shadows, glsl) X(facing, glsl) \
    X(depth, frag) X(stage, glsl) X(studio, glsl) X(studio_mesh, glsl) X(studio, frag) \
    X(backdrop, frag) X(palette, glsl) X(noise, glsl) X(materials, glsl) X(relief, glsl) X(scatter, glsl) \
    X(ground, glsl) X(sky, glsl) X(water, glsl) X(landscape, glsl) X(landscape, frag) \
    X(sky, frag)
// clang-format on

#define EMBED_SHADER(name, extension) EMBED(name##_##extension, "shaders/" #name "." #extension);
#define SHADER_ROW(name, extension) {#name "." #extension, name##_##extension},
FOR_EACH_SHADER(EMBED_SHADER)

const char *shader_text(const char *name)
{
    static const struct {
        const char *name, *text;
    } texts[] = {FOR_EACH_SHADER(SHADER_ROW)};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(texts[i].name, name) == 0)
            return texts[i].text;
    return NULL;
}

#define SURFACE_VERTEX_FILES "camera.glsl", "surface.vert"
#define SHARED_FILES                                                                                                   \
    "camera.glsl", "lanes.glsl", "vectors.glsl", "sight.glsl", "cascades.glsl", "maps.glsl", "shadows.glsl"
#define STUDIO_FILES SHARED_FILES, "stage.glsl", "studio.glsl", "studio_mesh.glsl"
#define LAND_FILES                                                                                                     \
    SHARED_FILES, "palette.glsl", "noise.glsl", "materials.glsl", "relief.glsl", "scatter.glsl", "ground.glsl",        \
        "sky.glsl", "water.glsl", "landscape.glsl"

const ShaderFiles *shader_files(Style style, ShaderLayer layer)
{
    static const ShaderFiles depth = {{SURFACE_VERTEX_FILES}, {"camera.glsl", "depth.frag"}};
    static const ShaderFiles studio[] = {
        [LAYER_SURFACE] = {{SURFACE_VERTEX_FILES}, {STUDIO_FILES, "facing.glsl", "studio.frag"}},
        [LAYER_BACKDROP] = {{"screen.vert"}, {STUDIO_FILES, "backdrop.frag"}},
    };
    static const ShaderFiles landscape[] = {
        [LAYER_SURFACE] = {{SURFACE_VERTEX_FILES}, {LAND_FILES, "facing.glsl", "landscape.frag"}},
        [LAYER_BACKDROP] = {{"screen.vert"}, {LAND_FILES, "sky.frag"}},
    };
    if (layer == LAYER_DEPTH)
        return &depth;
    return style == STYLE_STUDIO ? &studio[layer] : &landscape[layer];
}
