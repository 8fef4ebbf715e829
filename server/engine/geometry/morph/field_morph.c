#include "geometry/morph/field_morph.h"

#include "base/compute.h"
#include "geometry/mesher/march.h"
#include "geometry/morph/tween.h"

// The method's lengths are in units of this share of the grid, so that resolution changes only a morph's detail.
#define UNITS_PER_GRID 128.0

struct FieldMorph {
    Grid layout; // No values.
    Box bounds;
    double unit; // Cells.
    size_t count;
    Body *bodies;
    Skeleton *skeletons;
    Passage *passages;
};

// A field, which is a body's own unless `is_own`.
typedef struct Moment {
    Grid field;
    float level;
    bool is_own;
} Moment;

static bool make_body(FieldMorph *morph, size_t index, const Mesh *mesh, const Transform *transform, Error *err)
{
    float *positions = transform_apply(transform, mesh, morph->layout.samples, err);
    Soup soup = {positions, mesh->indices, mesh->triangle_count};
    bool done = positions && body_from_soup(&soup, morph->layout.samples, &morph->bodies[index], err);
    mem_free(positions);
    return done;
}

static bool make_bodies(FieldMorph *morph, const Arrangement *arrangement, Error *err)
{
    Transform *transforms = mem_alloc(morph->count, sizeof *transforms, err);
    bool done = transforms && arrangement_lay_out(arrangement, transforms, &morph->layout, &morph->bounds, err);
    for (size_t i = 0; done && i < morph->count; i++)
        done = make_body(morph, i, arrangement->meshes[i], &transforms[i], err);
    mem_free(transforms);
    return done;
}

// Transports and skeletons are each sequential, but do not depend on each other.
static bool solve_or_trace(void *context, Step step)
{
    FieldMorph *morph = context;
    if (step.index + 1 < morph->count) {
        const Body *bodies = morph->passages[step.index].bodies = &morph->bodies[step.index];
        return transport_solve(&bodies[0], &bodies[1], &morph->passages[step.index].transport, step.err);
    }
    size_t body = step.index + 1 - morph->count;
    return skeleton_trace(&morph->bodies[body], morph->unit, &morph->skeletons[body], step.err);
}

static bool plan_limbs(void *context, Step step)
{
    FieldMorph *morph = context;
    Passage *passage = &morph->passages[step.index];
    return limbs_plan(&morph->skeletons[step.index], &passage->transport, morph->unit, &passage->limbs, step.err);
}

FieldMorph *field_morph_create(const Arrangement *arrangement, Error *err)
{
    FieldMorph *morph = mem_alloc_zeroed(1, sizeof *morph, err);
    size_t count = arrangement->count;
    if (morph && (morph->bodies = mem_alloc_zeroed(count, sizeof *morph->bodies, err)) &&
        (morph->skeletons = mem_alloc_zeroed(count, sizeof *morph->skeletons, err)) &&
        (morph->passages = mem_alloc_zeroed(count, sizeof *morph->passages, err))) {
        morph->count = count;
        morph->unit = arrangement->resolution / UNITS_PER_GRID;
        if (make_bodies(morph, arrangement, err) && parallel_for(2 * count - 1, solve_or_trace, morph, err) &&
            parallel_for(count - 1, plan_limbs, morph, err))
            return morph;
    }
    field_morph_free(morph);
    return NULL;
}

void field_morph_free(FieldMorph *morph)
{
    if (!morph)
        return;
    for (size_t i = 0; i < morph->count; i++) {
        body_free(&morph->bodies[i]);
        mem_free(morph->skeletons[i].joints);
        transport_free(&morph->passages[i].transport);
        limbs_free(&morph->passages[i].limbs);
    }
    mem_free(morph->bodies);
    mem_free(morph->skeletons);
    mem_free(morph->passages);
    mem_free(morph);
}

size_t field_morph_bytes(const FieldMorph *morph)
{
    size_t bytes = 0;
    for (size_t i = 0; i < morph->count; i++) {
        bytes += mem_size(morph->bodies[i].depth.values) + mem_size(morph->bodies[i].masses) +
                 mem_size(morph->skeletons[i].joints);
        for (int side = 0; side < 2; side++)
            bytes +=
                mem_size(morph->passages[i].transport.parcels[side]) + mem_size(morph->passages[i].limbs.moves[side]);
    }
    return bytes;
}

Box field_morph_bounds(const FieldMorph *morph)
{
    return morph->bounds;
}

static bool moment_at(const FieldMorph *morph, size_t from, double t, Moment *out, Error *err)
{
    Grid field = morph->bodies[from + (t >= 1)].depth;
    *out = (Moment){morph->layout, .is_own = t > 0 && t < 1};
    if (out->is_own && !tween_field(&morph->passages[from], t, &field, &out->level, err))
        return false;
    out->field.values = field.values;
    return true;
}

bool field_morph_mesh(const FieldMorph *morph, size_t from, double t, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Moment moment;
    if (!moment_at(morph, from, t, &moment, err))
        return false;
    bool done = march_grid(&moment.field, (Isosurface){moment.level, .closed = true}, out, err);
    if (moment.is_own)
        grid_free(&moment.field);
    return done;
}

bool field_morph_grid(const FieldMorph *morph, size_t from, double t, Grid *out, Error *err)
{
    *out = (Grid){0};
    Moment moment;
    if (!moment_at(morph, from, t, &moment, err))
        return false;
    size_t count = (size_t)grid_stride(&moment.field, 3);
    float *values = moment.is_own ? moment.field.values : mem_alloc(count, sizeof *values, err);
    if (!values)
        return false;
    float cell = (float)morph->layout.axes[0].x;
    for (size_t i = 0; i < count; i++)
        values[i] = (moment.field.values[i] - moment.level) * cell;
    *out = morph->layout;
    out->values = values;
    return true;
}
