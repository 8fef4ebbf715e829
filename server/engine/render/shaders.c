#include "render/shaders.h"

#include <string.h>

EMBED(lanes_glsl, "shaders/lanes.glsl");
EMBED(vectors_glsl, "shaders/vectors.glsl");
EMBED(screen_vert, "shaders/screen.vert");
EMBED(surface_vert, "shaders/surface.vert");
EMBED(facing_glsl, "shaders/facing.glsl");
EMBED(studio_glsl, "shaders/studio.glsl");
EMBED(studio_frag, "shaders/studio.frag");
EMBED(backdrop_frag, "shaders/backdrop.frag");
EMBED(atmosphere_glsl, "shaders/atmosphere.glsl");
EMBED(noise_glsl, "shaders/noise.glsl");
EMBED(materials_glsl, "shaders/materials.glsl");
EMBED(landscape_frag, "shaders/landscape.frag");
EMBED(landscape_glsl, "shaders/landscape.glsl");
EMBED(gbuffer_frag, "shaders/gbuffer.frag");
EMBED(deferred_frag, "shaders/deferred.frag");
EMBED(sky_frag, "shaders/sky.frag");
EMBED(depth_frag, "shaders/depth.frag");

static const struct {
    const char *name, *text;
} texts[] = {
    {"lanes.glsl", lanes_glsl},           {"screen.vert", screen_vert},       {"surface.vert", surface_vert},
    {"studio.glsl", studio_glsl},         {"studio.frag", studio_frag},       {"backdrop.frag", backdrop_frag},
    {"atmosphere.glsl", atmosphere_glsl}, {"landscape.frag", landscape_frag}, {"sky.frag", sky_frag},
    {"depth.frag", depth_frag},           {"landscape.glsl", landscape_glsl}, {"gbuffer.frag", gbuffer_frag},
    {"deferred.frag", deferred_frag},     {"facing.glsl", facing_glsl},       {"noise.glsl", noise_glsl},
    {"materials.glsl", materials_glsl},   {"vectors.glsl", vectors_glsl},
};

const char *shader_text(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(texts[i].name, name) == 0)
            return texts[i].text;
    return NULL;
}

#define SKY_FILES "lanes.glsl", "noise.glsl", "atmosphere.glsl"
#define LAND_FILES SKY_FILES, "materials.glsl", "landscape.glsl"

const ShaderFiles *shader_files(Style style, ShaderLayer layer)
{
    static const ShaderFiles depth = {{"surface.vert"}, {"depth.frag"}};
    static const ShaderFiles studio[] = {
        [LAYER_SURFACE] = {{"surface.vert"},
                           {"lanes.glsl", "vectors.glsl", "studio.glsl", "facing.glsl", "studio.frag"}},
        [LAYER_BACKDROP] = {{"screen.vert"}, {"lanes.glsl", "vectors.glsl", "studio.glsl", "backdrop.frag"}},
    };
    static const ShaderFiles landscape[] = {
        [LAYER_SURFACE] = {{"surface.vert"}, {LAND_FILES, "facing.glsl", "landscape.frag"}},
        [LAYER_BACKDROP] = {{"screen.vert"}, {SKY_FILES, "sky.frag"}},
        [LAYER_GBUFFER] = {{"surface.vert"}, {"facing.glsl", "gbuffer.frag"}},
        [LAYER_DEFERRED] = {{"screen.vert"}, {LAND_FILES, "deferred.frag"}},
    };
    if (layer == LAYER_DEPTH)
        return &depth;
    return style == STYLE_STUDIO ? &studio[layer] : &landscape[layer];
}
