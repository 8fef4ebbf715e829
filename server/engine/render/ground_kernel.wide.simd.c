// shaders/materials.glsl, on a vector of vertices at a time. Nothing here may fuse, as the results are part of a mesh.
#include "render/ground_kernel.h"

#include "render/material_lanes.h"

// Vertices show the pattern as pixels of this size would.
#define VERTEX_FOOTPRINT 1.0f

// Exact for a lattice's vertices, so that every window gives a place the same number. `anchor` is whole.
ALWAYS_INLINE Real wrapped(Real position, float anchor, float period)
{
    Real sum = position + anchor;
    return sum - real_floor(sum * (1 / period)) * period;
}

ALWAYS_INLINE I32xN srgb_byte(Real squared)
{
    return to_byte(real_sqrt(real_min(squared, real(1))));
}

// Rounding the running sum, rather than each weight, keeps the total at 255.
ALWAYS_INLINE void pack_weights(MaterialWeights weights, U32xN packed[WEIGHT_ATTRIBUTES])
{
    const Real shares[MATERIAL_COUNT] = {
        [MATERIAL_ROCK] = weights.rock,     [MATERIAL_SOIL] = weights.soil, [MATERIAL_GRASS] = weights.grass,
        [MATERIAL_FOREST] = weights.forest, [MATERIAL_SAND] = weights.sand, [MATERIAL_SNOW] = weights.snow};
    Real sum = real(0);
    I32xN before = {0};
    for (int material = 0; material < MATERIAL_COUNT; material++) {
        sum += shares[material];
        I32xN after = material + 1 < MATERIAL_COUNT ? to_byte(sum) : (I32xN){0} + 255;
        packed[material / WEIGHTS_PER_ATTRIBUTE] |= (U32xN)(after - before) << material % WEIGHTS_PER_ATTRIBUTE * 8;
        before = after;
    }
}

typedef struct GroundRules {
    float anchor[3];              // Modulo the pattern's periods.
    float low_cell, low_fraction; // Taking off the whole cells first is exact, whatever the window.
    float width, depth;
} GroundRules;

static GroundRules ground_rules(const GroundJob *job)
{
    const Look *look = job->look;
    // Measured from `low`, the water's level is the same number in every window.
    land = job->uniforms.land;
    land.water_level = look->has_water ? (float)(look->water_level - look->low) : land.water_level;
    land.low = 0;
    return (GroundRules){
        .anchor = {fmod(look->anchor.x, LOOK_PERIOD), fmod(look->anchor.y, LOOK_VERTICAL_PERIOD),
                   fmod(look->anchor.z, LOOK_PERIOD)},
        .low_cell = floor(look->low),
        .low_fraction = look->low - floor(look->low),
        .width = look->window_size.x,
        .depth = look->window_size.z,
    };
}

// A vector of vertices on their way through the stages.
typedef struct GroundLanes {
    Real3 place;
    Real above_low, upward;
    Mask cut;
    Real broad, middle;
    GroundPattern pattern;
    MaterialWeights weights;
    Real3 color;
} GroundLanes;

ALWAYS_INLINE void load_vertices(const GroundRules *rules, const Mesh *mesh, size_t first, GroundLanes *out)
{
    Real3 p = real3_load(mesh->positions, first, mesh->vertex_count);
    out->cut = mask_or(mask_or(is_less(p.x, 0.0f), is_less(rules->width, p.x)),
                       mask_or(is_less(p.z, 0.0f), is_less(rules->depth, p.z)));
    out->upward = real_where(mask_not(out->cut), real3_load(mesh->normals, first, mesh->vertex_count).y);
    out->above_low = p.y - rules->low_cell - rules->low_fraction;
    out->place =
        real3(wrapped(p.x, rules->anchor[0], LOOK_PERIOD), wrapped(p.y, rules->anchor[1], LOOK_VERTICAL_PERIOD),
              wrapped(p.z, rules->anchor[2], LOOK_PERIOD));
}

// Caps stay bare.
ALWAYS_INLINE MaterialWeights load_paint(const GroundJob *job, size_t first, Mask cut)
{
    U32xN packed[WEIGHT_ATTRIBUTES] = {0};
    for (size_t i = 0; i < WEIGHT_ATTRIBUTES; i++)
        memcpy(&packed[i], job->paint[i] + first, MIN(job->mesh->vertex_count - first, WIDE_LANES) * sizeof(uint32_t));
    Real shares[MATERIAL_COUNT];
    for (int material = 0; material < MATERIAL_COUNT; material++) {
        U32xN byte = packed[material / WEIGHTS_PER_ATTRIBUTE] >> material % WEIGHTS_PER_ATTRIBUTE * 8 & 0xFF;
        shares[material] = real_where(mask_not(cut), f32xn_from_int((I32xN)byte) * (1.0f / 255));
    }
    return (MaterialWeights){shares[MATERIAL_ROCK],   shares[MATERIAL_SOIL], shares[MATERIAL_GRASS],
                             shares[MATERIAL_FOREST], shares[MATERIAL_SAND], shares[MATERIAL_SNOW]};
}

ALWAYS_INLINE void store_vertices(const GroundLanes *lanes, const GroundJob *job, size_t first)
{
    Real3 color = real3_select(lanes->cut, cut_color(lanes->color), lanes->color);
    size_t left = job->mesh->vertex_count - first;
    I32xN rgb = srgb_byte(color.x) | srgb_byte(color.y) << 8 | srgb_byte(color.z) << 16;
    store_lanes(job->colors + first, rgb | ~0xFFFFFF, left);
    U32xN packed[WEIGHT_ATTRIBUTES] = {0};
    pack_weights(lanes->weights, packed);
    for (size_t i = 0; i < WEIGHT_ATTRIBUTES; i++)
        store_lanes(job->weights[i] + first, (I32xN)packed[i], left);
}

// A vertex's work is one long chain, each link waiting for the last. Short loops over a batch let the processor work
// on several chains at once.
void WIDE(ground_paint_vertices)(const GroundJob *job, size_t first, size_t end)
{
    enum { BATCH = 16 };
    const GroundRules rules = ground_rules(job);
    GroundLanes batch[BATCH];
    for (; first < end; first += BATCH * WIDE_LANES) {
        GroundLanes *last = batch + MIN(howmany(end - first, WIDE_LANES), BATCH);
        for (GroundLanes *v = batch; v < last; v++)
            load_vertices(&rules, job->mesh, first + (v - batch) * WIDE_LANES, v);
        for (GroundLanes *v = batch; v < last; v++)
            v->broad = broad_octave(v->place);
        for (GroundLanes *v = batch; v < last; v++)
            v->middle = middle_octave(v->place, v->broad, real(VERTEX_FOOTPRINT));
        for (GroundLanes *v = batch; v < last; v++)
            v->pattern = pattern_at(v->place, v->broad, v->middle, v->above_low, real(VERTEX_FOOTPRINT));
        for (GroundLanes *v = batch; v < last; v++)
            v->weights = materials_at(v->pattern, v->upward);
        for (GroundLanes *v = batch; job->paint[0] && v < last; v++)
            v->weights = with_paint(v->weights, load_paint(job, first + (v - batch) * WIDE_LANES, v->cut), v->pattern);
        for (GroundLanes *v = batch; v < last; v++)
            v->color = ground_color(v->pattern, v->weights);
        for (GroundLanes *v = batch; v < last; v++)
            store_vertices(v, job, first + (v - batch) * WIDE_LANES);
    }
}
