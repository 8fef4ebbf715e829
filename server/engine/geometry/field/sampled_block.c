#include "geometry/field/sampled_block.h"

#include <float.h>

#include "geometry/field/brick_classifier.h"
#include "geometry/mesher/cases.h"
#include "geometry/mesher/lattice.h"

// With fewer samples to a row of the block than this, taking them all is quicker than bounding them.
enum { CLASSIFIED_AREA = 256 };

// Triangles overlap by this share of their size, so that no ray slips between two.
#define EDGE_TOLERANCE 1e-7

static Region region_around(Box box)
{
    Region region = {.step = 1};
    for (int axis = 0; axis < 3; axis++) {
        region.origin[axis] = (int64_t)box.low.at[axis];
        region.samples[axis] = (int)box_size(box).at[axis] + 1;
    }
    return region_with_apron(region);
}

static void fill_rows(float *plane, int width, int first, int end, Occupancy occupancy)
{
    for (int i = first * width; i < end * width; i++)
        plane[i] = occupancy == OCCUPANCY_SOLID ? FLT_MAX : -FLT_MAX;
}

// Gives the rows that any plane needed.
static bool sample_planes(FieldSampler *sampler, float *values, Run *rows, Arena *arena, Error *err)
{
    const Region *region = &sampler->region;
    int width = region_width(region), depth = region->samples[2];
    Slab *slabs = arena_alloc(arena, (size_t)depth, sizeof *slabs, err);
    bool classifies = width * depth >= CLASSIFIED_AREA;
    BrickClassifier *classifier = slabs && classifies ? brick_classifier_create(sampler, arena, err) : NULL;
    if (!slabs || (classifies && !classifier))
        return false;
    *rows = classifies ? (Run){region->samples[1], 0} : (Run){0, region->samples[1]};
    for (int z = 0; z < depth; z++) {
        const Slab *slab = classifies ? brick_classifier_slab(classifier, z, err) : NULL;
        if ((classifies && !slab) || !field_sample_plane(sampler, z, slab, values + z * region_plane_size(region), err))
            return false;
        if (slab)
            slabs[z] = *slab;
        if (slab && slab->rows.first < slab->rows.end)
            *rows = (Run){MIN(rows->first, slab->rows.first), MAX(rows->end, slab->rows.end)};
    }
    for (int z = 0; classifies && z < depth; z++) {
        float *plane = values + z * region_plane_size(region);
        fill_rows(plane, width, rows->first, MIN(slabs[z].rows.first, rows->end), slabs[z].below);
        fill_rows(plane, width, MAX(slabs[z].rows.end, rows->first), rows->end, slabs[z].above);
    }
    return true;
}

bool sampled_block_fill(const Field *field, Box box, SampledBlock *out, Error *err)
{
    Region region = region_around(box);
    ptrdiff_t width = region_width(&region), plane = (ptrdiff_t)region_plane_size(&region);
    *out = (SampledBlock){.strides = {1, width, plane}, .level = field->level};
    FieldSampler *sampler = field_sampler_create(field, &region, &out->arena, err);
    float *values = sampler ? arena_alloc(&out->arena, (size_t)(plane * region.samples[2]), sizeof(float), err) : NULL;
    Run rows;
    if (!values || !sample_planes(sampler, values, &rows, &out->arena, err))
        return false;
    out->values = values + 1 + width + plane;
    // The first and the last row only serve the normals, as an apron does.
    out->rows = (Run){rows.first, rows.end - 3};
    return true;
}

size_t sampled_block_bytes(const Field *field, Vec3 size)
{
    Region region = region_around((Box){.high = size});
    return region_plane_size(&region) * (size_t)region.samples[2] * sizeof(float) +
           field_sampler_bytes(field, &region) + brick_classifier_bytes(field, &region);
}

// A vertex, as march_interpolate() places it.
typedef struct EdgeVertex {
    const float *from, *to;
    float share;
    int axis;
    Vec3 position;
} EdgeVertex;

static inline EdgeVertex vertex_at(const SampledBlock *block, const float *cell, const Case *entry, int index)
{
    int start[3], axis = case_edge(entry, index, start);
    const float *from = cell + start[0] + start[1] * block->strides[1] + start[2] * block->strides[2];
    const float *to = from + block->strides[axis];
    float steps = (block->level - *from) / (*to - *from) * CROSSING_STEPS + 0.5f;
    float share = (float)(int)CLAMP(steps, 1, CROSSING_STEPS - 1) * (1.0f / CROSSING_STEPS);
    Vec3 position = vec3(axis == 0 ? share : start[0], axis == 1 ? share : start[1], axis == 2 ? share : start[2]);
    return (EdgeVertex){from, to, share, axis, position};
}

static Vec3 normal_at(const SampledBlock *block, const EdgeVertex *vertex)
{
    Vec3 fall;
    for (int side = 0; side < 3; side++) {
        ptrdiff_t stride = block->strides[side];
        fall.at[side] = (1 - vertex->share) * (vertex->from[-stride] - vertex->from[stride]) +
                        vertex->share * (vertex->to[-stride] - vertex->to[stride]);
    }
    if (vec3_dot(fall, fall) == 0)
        fall.at[vertex->axis] = *vertex->from > *vertex->to ? 1 : -1;
    return vec3_normalize(fall);
}

// After Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection" (1997).
bool sampled_block_hit(const SampledBlock *block, const int cell[3], unsigned corners, Vec3 origin, Vec3 direction,
                       bool from_outside, CellHit *out)
{
    const float *values = block->values + cell[0] + cell[1] * block->strides[1] + cell[2] * block->strides[2];
    const Case *entry = &cases[corners];
    out->distance = INFINITY;
    for (int first = 0; first < entry->index_count; first += 3) {
        EdgeVertex a = vertex_at(block, values, entry, first), b = vertex_at(block, values, entry, first + 1),
                   c = vertex_at(block, values, entry, first + 2);
        Vec3 ab = vec3_sub(b.position, a.position), ac = vec3_sub(c.position, a.position);
        Vec3 from_a = vec3_sub(origin, a.position), p = vec3_cross(direction, ac), q = vec3_cross(from_a, ab);
        double facing = vec3_dot(ab, p), inverse = 1 / facing;
        double u = vec3_dot(from_a, p) * inverse, v = vec3_dot(direction, q) * inverse;
        double distance = vec3_dot(ac, q) * inverse;
        if (!((from_outside ? facing : fabs(facing)) > 1e-12 && u >= -EDGE_TOLERANCE && v >= -EDGE_TOLERANCE &&
              u + v <= 1 + EDGE_TOLERANCE && distance >= 0 && distance < out->distance))
            continue;
        Vec3 normal = vec3_add_scaled(vec3_scale(normal_at(block, &a), 1 - u - v), normal_at(block, &b), u);
        normal = vec3_add_scaled(normal, normal_at(block, &c), v);
        *out = (CellHit){distance, vec3_normalize(vec3_dot(normal, normal) > 1e-12 ? normal : vec3_cross(ab, ac))};
    }
    return out->distance < INFINITY;
}
