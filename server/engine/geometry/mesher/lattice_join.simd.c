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

static void write_vertices(LatticeShape shape, Layer layer, int z, Placement placement, Mesh *mesh)
{
    float *positions = mesh->positions + 3 * (size_t)layer.first_vertex;
    float *normals = mesh->normals + 3 * (size_t)layer.first_vertex;
    for (uint32_t first = 0, count = layer_vertex_count(&layer); first < count; first += LANES) {
        Directions position = transform(placement.axes, locate(&shape, &layer, z, first));
        for (int axis = 0; axis < 3; axis++)
            position.at[axis] += placement.origin[axis];
        store_some(positions + 3 * first, position, count - first);

        Directions normal = octahedral_unpack((U32x8)i32x8_load(layer.normals + first));
        store_some(normals + 3 * first, directions_normalize(transform(placement.normal_axes, normal)), count - first);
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

// Writes CASE_MOST_INDICES indices whatever the case, which is faster than asking.
ALWAYS_INLINE void write_cell(uint32_t *indices, const Case *entry, I32x8 counters)
{
    for (int i = 0; i < CASE_MOST_INDICES; i += LANES) {
        I32x8 corners = i32x8_load_bytes(entry->corners + i);
        i32x8_store(indices + i, i32x8_permute(counters, corners) + (corners >> 3));
    }
}

static void write_triangles(const Layer *layer, uint32_t *indices)
{
    I32x8 counters = first_counters(layer, layer + 1);
    const uint32_t *end = indices + 3 * (size_t)layer->triangle_count;
    for (const uint16_t *cell = layer->cells; indices < end; cell++) {
        const Case *entry = &cases[*cell];
        if (end - indices >= CASE_MOST_INDICES) {
            write_cell(indices, entry, counters);
        } else {
            uint32_t last[CASE_MOST_INDICES];
            write_cell(last, entry, counters);
            memcpy(indices, last, entry->index_count * sizeof *last);
        }
        indices += entry->index_count;
        counters += i32x8_load_bytes(entry->advance);
    }
}

static void turn_over(uint32_t *indices, uint32_t triangle_count)
{
    for (uint32_t *corner = indices; corner < indices + 3 * (size_t)triangle_count; corner += 3) {
        uint32_t second = corner[1];
        corner[1] = corner[2];
        corner[2] = second;
    }
}

void SIMD(lattice_join)(const Lattice *lattice, int z, const Placement *placement, Mesh *mesh)
{
    const Layer *layer = &lattice->layers[z];
    write_vertices(lattice->shape, *layer, z, *placement, mesh);
    if (layer->triangle_count == 0)
        return;
    uint32_t *indices = mesh->indices + 3 * (size_t)layer->first_triangle;
    write_triangles(layer, indices);
    if (placement->mirrored)
        turn_over(indices, layer->triangle_count);
}
