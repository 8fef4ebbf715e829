// From a layer of the lattice to its share of the mesh.
#include "geometry/mesher/cases.h"
#include "geometry/mesher/lattice.h"
#include "geometry/octahedral.h"

ALWAYS_INLINE Directions transform(const float axes[3][3], Directions d)
{
    Directions result;
    for (int i = 0; i < 3; i++)
        result.at[i] = d.at[0] * axes[0][i] + d.at[1] * axes[1][i] + d.at[2] * axes[2][i];
    return result;
}

// The positions, in cells, of the eight crossings from `first` on.
ALWAYS_INLINE Directions locate(const LatticeShape *shape, const Layer *layer, int z, uint32_t first)
{
    U32x8 crossing = (U32x8)i32x8_load(layer->crossings + first);
    I32x8 index = LANE_INDICES + (int32_t)first;
    I32x8 along_x = WHERE(index, <, (int32_t)layer->counts[0]),
          not_along_z = WHERE(index, <, (int32_t)(layer->counts[0] + layer->counts[1]));
    I32x8 along[3] = {along_x, not_along_z & ~along_x, ~not_along_z};
    I32x8 sample[3] = {(I32x8)(crossing & CROSSING_X_MASK), (I32x8)(crossing >> CROSSING_Y_SHIFT & CROSSING_X_MASK),
                       i32x8_all(z)};
    Directions position;
    for (int axis = 0; axis < 3; axis++) {
        I32x8 steps = (sample[axis] - lattice_capped(shape, axis, false)) * CROSSING_STEPS;
        steps += (I32x8)(crossing >> CROSSING_STEP_SHIFT) & along[axis];
        position.at[axis] = f32x8_from_int(steps) * (1.0f / CROSSING_STEPS);
    }
    return position;
}

// Whatever lies past the layer's last vertex belongs to another thread.
ALWAYS_INLINE void store_some(float *to, Directions d, uint32_t count)
{
    float last[3 * LANES];
    f32x8_store_xyz(count >= LANES ? to : last, d.at[0], d.at[1], d.at[2]);
    if (count < LANES)
        memcpy(to, last, 3 * sizeof(float) * count);
}

static void write_vertices(LatticeShape shape, Layer layer, int z, uint32_t first, uint32_t end, Placement placement,
                           Mesh *mesh)
{
    float *positions = mesh->positions + 3 * (size_t)layer.first_vertex;
    float *normals = mesh->normals + 3 * (size_t)layer.first_vertex;
    for (uint32_t at = first; at < end; at += LANES) {
        Directions position = transform(placement.axes, locate(&shape, &layer, z, at));
        for (int axis = 0; axis < 3; axis++)
            position.at[axis] += placement.origin[axis];
        store_some(positions + 3 * at, position, end - at);

        Directions normal = octahedral_unpack((U32x8)i32x8_load(layer.normals + at));
        store_some(normals + 3 * at, directions_normalize(transform(placement.normal_axes, normal)), end - at);
    }
}

static I32x8 first_counters(const Layer *near, const Layer *far)
{
    uint32_t near_y = near->first_vertex + near->counts[0], near_z = near_y + near->counts[1];
    return (I32x8)(U32x8){near->first_vertex,
                          near->first_vertex + near->first_row_counts[0],
                          far->first_vertex,
                          far->first_vertex + far->first_row_counts[0],
                          near_y,
                          far->first_vertex + far->counts[0],
                          near_z,
                          near_z + near->first_row_counts[2]};
}

// Writes CASE_MOST_INDICES indices whatever the case, which is faster than asking, and returns how many count.
ALWAYS_INLINE size_t write_cell(uint32_t *indices, const Case *entry, bool mirrored, I32x8 *counters)
{
    for (int i = 0; i < CASE_MOST_INDICES; i += LANES) {
        I32x8 corners = i32x8_load_bytes((mirrored ? entry->mirrored_corners : entry->corners) + i);
        i32x8_store(indices + i, i32x8_permute(*counters, corners) + (corners >> 3));
    }
    *counters += i32x8_load_bytes(entry->advance);
    return entry->index_count;
}

ALWAYS_INLINE bool write_triangles(const Lattice *lattice, const Layer *layer, bool mirrored, uint32_t *indices,
                                   Error *err)
{
    I32x8 counters = first_counters(layer, layer + 1);
    const uint16_t *cell = layer->cells;
    const uint32_t *end = indices + 3 * (size_t)layer->triangle_count;
    while (end - indices >= CASE_MOST_INDICES) {
        const uint32_t *stop = indices + MIN(end - indices - CASE_MOST_INDICES, 4 * LATTICE_CHECK_ITEMS);
        while (indices <= stop)
            indices += write_cell(indices, &cases[*cell++], mirrored, &counters);
        if (end - indices >= CASE_MOST_INDICES && !lattice_continue(lattice, err))
            return false;
    }
    // Whatever lies past the layer's last triangle belongs to another thread.
    uint32_t last[2 * CASE_MOST_INDICES];
    size_t left = (size_t)(end - indices);
    for (size_t written = 0; written < left;)
        written += write_cell(last + written, &cases[*cell++], mirrored, &counters);
    memcpy(indices, last, left * sizeof *last);
    assert(cell <= layer->cells + layer->cell_count);
    return true;
}

bool SIMD(lattice_join)(const Lattice *lattice, int z, const Placement *placement, Mesh *mesh, Error *err)
{
    const Layer *layer = &lattice->layers[z];
    uint32_t count = layer_vertex_count(layer);
    assert(layer->first_vertex + count <= mesh->vertex_count);
    assert(layer->first_triangle + layer->triangle_count <= mesh->triangle_count);
    for (uint32_t first = 0; first < count; first += LATTICE_CHECK_ITEMS) {
        if (first && !lattice_continue(lattice, err))
            return false;
        write_vertices(lattice->shape, *layer, z, first, MIN(first + LATTICE_CHECK_ITEMS, count), *placement, mesh);
    }
    if (layer->triangle_count == 0)
        return true;
    assert(z + 1 < lattice->shape.samples[2]);
    uint32_t *indices = mesh->indices + 3 * (size_t)layer->first_triangle;
    return placement->mirrored ? write_triangles(lattice, layer, true, indices, err)
                               : write_triangles(lattice, layer, false, indices, err);
}
