// Points all over the surface are splatted into the samples around them, which also filters the textures down to what
// the grid can hold. Every other sample then takes the colour of the nearest of those, by city-block distance. A
// look-up first follows the signed distance to the surface, so that measure's bias hardly shows.
#include "geometry/morph/solid_colors.h"

#include "geometry/morph/steps.h"

// In cells.
#define POINT_SPACING 0.6f
#define BURIED 1.5f // A face this far inside the solid is hidden by another.

// A sample is a Color, whose alpha is the distance to one that was splatted. As a word it is then less if it is nearer.
#define ONE_FURTHER (1u << 24)
#define FARTHEST (254u << 24)
#define UNREACHED UINT32_MAX

typedef struct SolidPainter {
    const Mesh *mesh;
    const float *places;
    const Grid *sdf;
    F32x4 *sums; // Linear red, green and blue, and their weight.
} SolidPainter;

// Squaring the trilinear weights keeps edges between colours sharper.
static void splat(const SolidPainter *painter, Place place, F32x4 color, float area)
{
    Trilinear cell = trilinear_at(painter->sdf->samples, place);
    if (painter->sdf->values[cell.corners[0]] > BURIED && painter->sdf->values[cell.corners[7]] > BURIED)
        return;
    color[3] = 1;
    for (int corner = 0; corner < 8; corner++) {
        float weight = trilinear_weight(&cell, corner);
        painter->sums[cell.corners[corner]] += area * weight * weight * color;
    }
}

static bool splat_triangle(const SolidPainter *painter, size_t triangle, const SurfaceMaterial *material, Error *err)
{
    const Mesh *mesh = painter->mesh;
    const SrgbTables *tables = srgb_tables();
    F32x4 places[3], colors[3], texels[3];
    for (int i = 0; i < 3; i++) {
        uint32_t vertex = mesh->indices[3 * triangle + i];
        float texel[3];
        mesh_texel(mesh, material, vertex, texel);
        texels[i] = place_load(texel);
        places[i] = place_load(&painter->places[3 * (size_t)vertex]);
        colors[i] = mesh_vertex_color(mesh, material, vertex);
    }
    TriangleScatter scatter = scatter_begin(places, POINT_SPACING);
    size_t count = 0;
    for (F32x4 weights; scatter_next(&scatter, &weights); count++) {
        F32x4 color = scatter_mix(colors, weights);
        if (texels[0][2] > 0) {
            F32x4 bytes = texture_array_sample(mesh->textures, (int)texels[0][2], scatter_mix(texels, weights)) + 0.5f;
            color *= color_to_linear(tables, (Color){(uint8_t)bytes[0], (uint8_t)bytes[1], (uint8_t)bytes[2], 255});
        }
        splat(painter, scatter_mix(places, weights), color, weights[3] + 1e-9f);
        if (!poll_task(count, err))
            return false;
    }
    return triangle % 16 || task_continue(err);
}

static bool splat_mesh(const SolidPainter *painter, Error *err)
{
    const Mesh *mesh = painter->mesh;
    const MeshPart whole = {.triangle_count = mesh->triangle_count}, *parts = mesh->part_count ? mesh->parts : &whole;
    for (const MeshPart *part = parts; part < parts + MAX(mesh->part_count, 1); part++) {
        for (size_t i = 0; i < part->triangle_count; i++) {
            if (!splat_triangle(painter, part->first_triangle + i, mesh_part_material(mesh, part), err))
                return false;
        }
    }
    return true;
}

static void take_nearer(uint32_t *restrict own, const uint32_t *restrict neighbours, size_t count)
{
    for (size_t i = 0; i < count; i++)
        own[i] = MIN(own[i], neighbours[i] + (neighbours[i] < FARTHEST ? ONE_FURTHER : 0));
}

// Both ways along `length` runs of `width` samples.
static void sweep(uint32_t *samples, size_t length, size_t stride, size_t width)
{
    for (size_t i = 1; i < length; i++)
        take_nearer(samples + i * stride, samples + (i - 1) * stride, width);
    for (size_t i = length - 1; i > 0; i--)
        take_nearer(samples + (i - 1) * stride, samples + i * stride, width);
}

typedef struct ColorSpread {
    const F32x4 *sums;
    uint32_t *samples;
    size_t width, height, depth;
} ColorSpread;

static bool spread_in_plane(void *context, Step step)
{
    const ColorSpread *spread = context;
    const SrgbTables *tables = srgb_tables();
    size_t area = spread->width * spread->height, first = step.index * area;
    for (size_t at = first; at < first + area; at++) {
        F32x4 sum = spread->sums[at];
        spread->samples[at] = UNREACHED;
        if (sum[3] > 0) {
            Color color = color_from_linear(tables, sum / sum[3]);
            spread->samples[at] = color.red | color.green << 8 | color.blue << 16;
        }
    }
    for (size_t row = first; row < first + area; row += spread->width)
        sweep(spread->samples + row, spread->width, 1, 1);
    sweep(spread->samples + first, spread->height, spread->width, spread->width);
    return true;
}

static bool spread_across_planes(void *context, Step step)
{
    const ColorSpread *spread = context;
    sweep(spread->samples + step.index * spread->width, spread->depth, spread->width * spread->height, spread->width);
    return true;
}

bool solid_paint(const Mesh *mesh, const AffineTransform *transform, Solid *solid, Error *err)
{
    const int *samples = solid->sdf.samples;
    size_t count = (size_t)grid_stride(&solid->sdf, 3);
    float *places = solid_place_vertices(mesh, transform, samples, err);
    SolidPainter painter = {mesh, places, &solid->sdf, places ? mem_alloc_zeroed(count, sizeof(F32x4), err) : NULL};
    solid->colors = painter.sums ? mem_alloc(count, sizeof *solid->colors, err) : NULL;
    ColorSpread spread = {painter.sums, solid->colors, (size_t)samples[0], (size_t)samples[1], (size_t)samples[2]};
    bool ok = solid->colors && splat_mesh(&painter, err) && parallel_for(spread.depth, spread_in_plane, &spread, err) &&
              parallel_for(spread.height, spread_across_planes, &spread, err);
    mem_free(places);
    mem_free(painter.sums);
    return ok;
}

F32x4 solid_color_near(const Solid *solid, const SrgbTables *tables, Place place)
{
    if (!solid->colors)
        return (F32x4){1, 1, 1, 1};
    Trilinear cell = trilinear_at(solid->sdf.samples, place);
    float distances[8];
    for (int corner = 0; corner < 8; corner++)
        distances[corner] = solid->sdf.values[cell.corners[corner]];
    // Midway between two surfaces the gradient fades, and so does the move, which blends their colours.
    F32x4 slope = trilinear_slope(&cell, distances), sum = {0};
    cell = trilinear_at(solid->sdf.samples, place - slope[3] * slope);
    for (int corner = 0; corner < 8; corner++) {
        uint32_t word = solid->colors[cell.corners[corner]];
        Color color = {(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)(word >> 16), 255};
        sum += trilinear_weight(&cell, corner) * color_to_linear(tables, color);
    }
    return sum;
}
