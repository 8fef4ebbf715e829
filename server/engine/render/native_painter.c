#include "render/native_painter.h"

static bool fill_texture(const Pass *pass, const NativeMaps *maps, const Drawable *items, size_t count, int width,
                         int height, NativeTexture *out, Error *err)
{
    NativeTexture texture = {width, height, mem_alloc((size_t)width * height, sizeof(float), err)};
    bool filled = texture.texels && native_draw(pass, maps, items, count, width, height, texture.texels, err);
    *out = texture;
    return filled;
}

bool native_maps_create(const Pass *view, const Drawable *items, size_t count, int width, int height, NativeMaps *out,
                        Error *err)
{
    *out = (NativeMaps){.plan = shadow_plan(view, pass_bounds(view, items, count), height)};
    const ShadowPlan *plan = &out->plan;
    for (int i = 0; i < plan->count; i++)
        if (!fill_texture(&plan->passes[i], NULL, items, count, plan->widths[i], plan->heights[i], &out->shadows[i],
                          err))
            return false;
    Pass mirror;
    return !pass_for_mirror(view, &mirror, &width, &height) ||
           fill_texture(&mirror, out, items, count, width, height, &out->mirror, err);
}

void native_maps_free(NativeMaps *maps)
{
    for (int i = 0; i < MOST_CASCADES; i++)
        mem_free(maps->shadows[i].texels);
    mem_free(maps->mirror.texels);
    *maps = (NativeMaps){0};
}

bool native_draw(const Pass *pass, const NativeMaps *maps, const Drawable *items, size_t count, int width, int height,
                 void *out, Error *err)
{
    if (pass->output == PASS_DEPTH || pass->output == PASS_SHADOW_MAP)
        return rasterise(pass, items, count, width, height, SIMD(raster_store_depth), out, err);
    Shading shading = {pass_uniforms(pass, &maps->plan), maps, out};
    return rasterise(pass, items, count, width, height, WIDEST(shade_band), &shading, err);
}

// A landscape's maps are about as fine as the picture, and reach past its sides.
size_t native_estimate_bytes(const Look *look, int width, int height, size_t mesh_bytes)
{
    size_t side = (size_t)MIN(2 * MAX(width, height), LARGEST_SHADOW_MAP);
    size_t maps =
        look->lighting == LIGHTING_PLAIN ? 0 : 2 * MIB + (MOST_CASCADES / 2 + 1) * side * side * sizeof(float);
    return maps + rasterise_estimate_bytes((int)side, mesh_bytes);
}
