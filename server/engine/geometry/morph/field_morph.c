#include "geometry/morph/field_morph.h"

#include "geometry/mesher/march.h"
#include "geometry/morph/solid_colors.h"

// The method's lengths are in units of this share of the grid, so that resolution changes only a morph's detail.
#define UNITS_PER_GRID 128.0

// The coarse voxels, the solver's arrays over them, and the mass samples.
#define TRANSPORT_PEAK_BYTES (4 * MIB)

enum { PAINTED_VERTICES = 2048 };

typedef struct PairBuilder {
    const Solid *const *solids;
    const CoarseVoxels *voxels; // For each solid.
    FieldPair *pair;
} PairBuilder;

// The transport and the two skeletons are each sequential, but do not depend on each other.
static bool solve_or_trace(void *context, Step step)
{
    const PairBuilder *builder = context;
    if (step.index == 0)
        return transport_solve(&builder->voxels[0], &builder->voxels[1], &builder->pair->transport, step.err);
    size_t side = step.index - 1;
    Limbs *limbs = &builder->pair->limbs;
    return skeleton_trace(builder->solids[side], limbs->unit, &limbs->skeletons[side], step.err);
}

bool field_pair_create(const Solid *const solids[2], int resolution, FieldPair *out, Error *err)
{
    *out = (FieldPair){.limbs.unit = resolution / UNITS_PER_GRID};
    CoarseVoxels *voxels = mem_alloc(2, sizeof *voxels, err);
    bool ok = voxels && coarse_voxels_fill(solids[0], &voxels[0], err) &&
              coarse_voxels_fill(solids[1], &voxels[1], err) &&
              parallel_for(3, solve_or_trace, &(PairBuilder){solids, voxels, out}, err) &&
              limbs_plan(&out->limbs, &out->transport, err);
    mem_free(voxels);
    if (!ok)
        field_pair_free(out);
    return ok;
}

void field_pair_free(FieldPair *pair)
{
    transport_free(&pair->transport);
    limbs_free(&pair->limbs);
}

size_t field_pair_bytes(const FieldPair *pair)
{
    size_t bytes = 0;
    for (int side = 0; side < 2; side++)
        bytes += mem_size(pair->transport.samples[side]) + mem_size(pair->limbs.skeletons[side].joints) +
                 mem_size(pair->limbs.moves[side]);
    return bytes;
}

size_t field_pair_peak_bytes(const int samples[3], int resolution)
{
    return TRANSPORT_PEAK_BYTES + 2 * skeleton_peak_bytes(samples, resolution / UNITS_PER_GRID);
}

bool field_morph_samples(const FieldMoment *moment, Grid *field, float *level, Warp *warp, Error *err)
{
    const FieldPair *pair = moment->pair;
    *field = grid_borrow(&moment->solids[0]->sdf);
    *level = 0;
    *warp = (Warp){.t = (float)moment->t};
    if (pair && !tween_field(moment->solids, &pair->transport, &pair->limbs, moment->t, field, level, warp, err))
        return false;
    field->origin = moment->layout->origin;
    memcpy(field->axes, moment->layout->axes, sizeof field->axes);
    return true;
}

typedef struct FramePaint {
    const FieldMoment *moment;
    const Warp *warp;
    const Mesh *mesh;
    Color *colors;
} FramePaint;

// A vertex mixes the colours of where it came from and where it is going.
static bool paint_run(void *context, Step step)
{
    const FramePaint *paint = context;
    const FieldMoment *moment = paint->moment;
    const SrgbTables *tables = srgb_tables();
    Vec3 corner = vec3_sub(moment->layout->origin, paint->mesh->origin);
    size_t first = step.index * PAINTED_VERTICES, end = MIN(first + PAINTED_VERTICES, paint->mesh->vertex_count);
    float t = moment->pair ? paint->warp->t : 0;
    for (size_t vertex = first; vertex < end; vertex++) {
        Vec3 at =
            vec3_scale(vec3_sub(vec3_load(&paint->mesh->positions[3 * vertex]), corner), 1 / moment->layout->axes[0].x);
        Place place = {(float)at.x, (float)at.y, (float)at.z};
        Place move = moment->pair ? flow_at(&paint->warp->flow, place) : (Place){0};
        F32x4 color = (1 - t) * solid_color_near(moment->solids[0], tables, place - t * move);
        if (moment->pair)
            color += t * solid_color_near(moment->solids[1], tables, place + (1 - t) * move);
        paint->colors[vertex] = color_from_linear(tables, color);
    }
    return true;
}

bool field_morph_paint(const FieldMoment *moment, const Warp *warp, Mesh *mesh, Error *err)
{
    if (!moment->has_colors)
        return true;
    FramePaint paint = {moment, warp, mesh, mesh_add_attribute(mesh, &attribute_color, err)};
    return paint.colors && parallel_for(howmany(mesh->vertex_count, PAINTED_VERTICES), paint_run, &paint, err);
}

bool field_morph_mesh(const FieldMoment *moment, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Grid field;
    float level;
    Warp warp;
    bool ok = field_morph_samples(moment, &field, &level, &warp, err) &&
              march_grid(&field, (Isosurface){level, .closed = true}, out, err) &&
              field_morph_paint(moment, &warp, out, err);
    grid_free(&field);
    mem_free(warp.flow.rows);
    if (!ok)
        mesh_free(out);
    return ok;
}

typedef struct FieldRescale {
    Grid field;
    float level;
    float *to; // It may be the field's own values.
} FieldRescale;

static void rescale_strip(void *context, GridStrip strip)
{
    const FieldRescale *rescale = context;
    const Grid *field = &rescale->field;
    const float *from = field->values + strip_start(field, strip);
    float *to = rescale->to + strip_start(field, strip), level = rescale->level, cell = (float)field->axes[0].x;
    for (size_t i = 0, count = strip_length(field, strip); i < count; i++)
        to[i] = (from[i] - level) * cell;
}

bool field_morph_grid(const FieldMoment *moment, Grid *out, Error *err)
{
    *out = (Grid){0};
    FieldRescale rescale;
    Warp warp;
    bool ok = field_morph_samples(moment, &rescale.field, &rescale.level, &warp, err);
    mem_free(warp.flow.rows);
    if (!ok)
        return false;
    const Grid *field = &rescale.field;
    rescale.to = field->borrowed ? mem_alloc((size_t)grid_stride(field, 3), sizeof(float), err) : field->values;
    if (!rescale.to || !parallel_grid_strips(field, rescale_strip, &rescale, err)) {
        mem_free(rescale.to);
        return false;
    }
    *out = *moment->layout;
    out->values = rescale.to;
    return true;
}
