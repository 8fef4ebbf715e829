// The cells along a seam are transition cells, as in Lengyel, "Voxel-Based Terrain for Real-Time Virtual Simulations",
// 2010, but traced one by one rather than looked up: each loop of crossings is filled with a fan around its mean.
#include "geometry/mesher/seams.h"

#include <stdlib.h>

#include "geometry/mesher/chunk.h"
#include "geometry/mesher/contour.h"
#include "geometry/octahedral.h"

// Points are in half cells, and patch positions in half steps, of which a half cell has CROSSING_STEPS.
enum { LAST_POINT = 2 * CHUNK_CELLS, CELL_HALF_STEPS = 2 * CROSSING_STEPS };

typedef struct Stitcher {
    Lattice *lattice;
    const Strip *strips;
    int strip_count;
    size_t lattice_vertex_count;
    size_t first_strip_vertex[SEAMS_MOST_STRIPS];
    uint32_t *patch_index;                      // For each vertex of each strip: 1 + its index in the chunk, or 0.
    uint32_t crossed[CHUNK_CELLS][CHUNK_CELLS]; // A bit for each cell with a crossed edge, by z and y.
    Error *err;
} Stitcher;

typedef struct LoopVertex {
    PatchVertex place;
    uint32_t index;
} LoopVertex;

int seams_list_strips(uint32_t seams, Strip strips[SEAMS_MOST_STRIPS])
{
    int count = 0;
    for (int neighbour = 0; neighbour < 27; neighbour++) {
        int side[] = {neighbour % 3 - 1, neighbour / 3 % 3 - 1, neighbour / 9 - 1};
        // An edge needs no strip of its own if a face beside it has one.
        if ((seams & chunk_seams_at(side[0], side[1], side[2])) != 1u << neighbour)
            continue;
        for (int axis = 0; axis < 3; axis++) {
            strips[count].first[axis] = side[axis] > 0 ? LAST_POINT : 0;
            strips[count].samples[axis] = side[axis] ? 1 : LAST_POINT + 1;
        }
        count++;
    }
    return count;
}

// Marks the cells around each crossing of a lattice whose samples start at `first` and are `step` points apart.
static void mark_cells(Stitcher *stitcher, const Lattice *lattice, const int first[3], int step)
{
    for (int z = 0; z < lattice->shape.samples[2]; z++) {
        const Layer *layer = &lattice->layers[z];
        for (uint32_t i = 0; i < layer_vertex_count(layer); i++) {
            int along = (i >= layer->counts[0]) + (i >= layer->counts[0] + layer->counts[1]), low[3], high[3];
            int sample[] = {layer->crossings[i] & CROSSING_X_MASK,
                            layer->crossings[i] >> CROSSING_Y_SHIFT & CROSSING_X_MASK, z};
            for (int axis = 0; axis < 3; axis++) {
                int point = first[axis] + step * sample[axis];
                low[axis] = axis == along ? point / 2 : MAX(point - 1, 0) / 2;
                high[axis] = MIN(point / 2, CHUNK_CELLS - 1);
            }
            for (int corner = 0; corner < 4; corner++)
                stitcher->crossed[corner / 2 ? high[2] : low[2]][corner % 2 ? high[1] : low[1]] |=
                    1u << low[0] | 1u << high[0];
        }
    }
}

// The first strip that holds the point, and also the next one along `axis` if that is not -1.
static const Strip *strip_holding(const Stitcher *stitcher, const int point[3], int axis, int sample[3])
{
    for (const Strip *strip = stitcher->strips; strip < stitcher->strips + stitcher->strip_count; strip++) {
        bool holds = true;
        for (int i = 0; i < 3; i++) {
            sample[i] = point[i] - strip->first[i];
            holds &= sample[i] >= 0 && sample[i] + (i == axis) < strip->samples[i];
        }
        if (holds)
            return strip;
    }
    return NULL;
}

static bool is_solid(const Lattice *lattice, const int sample[3])
{
    assert(lattice->layers[sample[2]].signs);
    return signs_get(lattice->layers[sample[2]].signs + (size_t)sample[1] * signs_row_bytes(&lattice->shape),
                     sample[0]);
}

// Finds the point in the chunk, and the sample of the chunk's own lattice at or before it. True if they coincide.
static bool locate_point(const int cell[3], int cell_point, int point[3], int sample[3])
{
    for (int axis = 0; axis < 3; axis++) {
        point[axis] = 2 * cell[axis] + cell_point_coordinate(cell_point, axis);
        sample[axis] = point[axis] / 2;
    }
    return (point[0] | point[1] | point[2]) % 2 == 0;
}

static Contour trace_cell(const Stitcher *stitcher, const int cell[3])
{
    uint32_t present = 0, solid = 0;
    for (int i = 0; i < CELL_POINTS; i++) {
        int point[3], sample[3];
        const Lattice *lattice = stitcher->lattice;
        if (!locate_point(cell, i, point, sample)) {
            const Strip *strip = strip_holding(stitcher, point, -1, sample);
            lattice = strip ? strip->lattice : NULL;
        }
        present |= (uint32_t)(lattice != NULL) << i;
        solid |= (uint32_t)(lattice && is_solid(lattice, sample)) << i;
    }
    return contour_trace(present, solid);
}

static int compare_places(const void *a, const void *b)
{
    return (int)(*(const uint32_t *)a & CROSSING_PLACE_MASK) - (int)(*(const uint32_t *)b & CROSSING_PLACE_MASK);
}

// The vertex on a crossed edge, numbered within its own lattice.
static LoopVertex find_vertex(const Lattice *lattice, const int sample[3], const int point[3], CellEdge edge)
{
    const Layer *layer = &lattice->layers[sample[2]];
    const uint32_t *list = layer->crossings;
    for (int axis = 0; axis < edge.axis; axis++)
        list += layer->counts[axis];
    uint32_t place = (uint32_t)(sample[0] | sample[1] << CROSSING_Y_SHIFT);
    const uint32_t *found = bsearch(&place, list, layer->counts[edge.axis], sizeof place, compare_places);
    // The signs that put the edge in a loop came from the chunk and from its strips, which sample the field apart. The
    // edge is listed only because they agree bit for bit at the points that they share.
    assert(found);
    uint32_t index = (uint32_t)(found - layer->crossings);
    LoopVertex vertex = {.place.normal = layer->normals[index], .index = layer->first_vertex + index};
    for (int axis = 0; axis < 3; axis++)
        vertex.place.position[axis] = (uint16_t)(point[axis] * CROSSING_STEPS);
    vertex.place.position[edge.axis] += (uint16_t)((*found >> CROSSING_STEP_SHIFT) * edge.length);
    return vertex;
}

static bool add_vertex(Stitcher *stitcher, LoopVertex *vertex)
{
    Patch *patch = &stitcher->lattice->patch;
    if (!mem_reserve(&patch->vertices, MAX(patch->vertex_count + 1, 256), stitcher->err))
        return false;
    vertex->index = (uint32_t)stitcher->lattice_vertex_count + patch->vertex_count;
    patch->vertices[patch->vertex_count++] = vertex->place;
    return true;
}

// A whole edge has its vertex in the chunk's lattice. Half an edge has the finer chunk's, which joins the patch.
static bool vertex_on(Stitcher *stitcher, const int cell[3], CellEdge edge, LoopVertex *out)
{
    int point[3], sample[3];
    locate_point(cell, edge.start, point, sample);
    const Strip *strip = edge.length == 1 ? strip_holding(stitcher, point, edge.axis, sample) : NULL;
    assert(strip || edge.length == 2);
    *out = find_vertex(strip ? strip->lattice : stitcher->lattice, sample, point, edge);
    if (!strip)
        return true;
    uint32_t *known = &stitcher->patch_index[stitcher->first_strip_vertex[strip - stitcher->strips] + out->index];
    out->index = *known - 1;
    if (!*known && !add_vertex(stitcher, out))
        return false;
    *known = out->index + 1;
    return true;
}

static bool add_triangle(Stitcher *stitcher, const LoopVertex *a, const LoopVertex *b, const LoopVertex *c)
{
    Patch *patch = &stitcher->lattice->patch;
    size_t count = 3 * (size_t)patch->triangle_count;
    if (!mem_reserve(&patch->indices, MAX(count + 3, 1024), stitcher->err))
        return false;
    memcpy(patch->indices + count, (uint32_t[]){a->index, b->index, c->index}, 3 * sizeof(uint32_t));
    patch->triangle_count++;
    return true;
}

// The loop's mean, strictly inside the cell so that no triangle of its fan is flat or lies in a face.
static PatchVertex centre_of(const LoopVertex *loop, int count, const int cell[3])
{
    int sums[3] = {0};
    Directions normal = {{f32x8_all(0), f32x8_all(1e-6f), f32x8_all(0)}}; // Normals that cancel leave up.
    for (const LoopVertex *vertex = loop; vertex < loop + count; vertex++) {
        Directions unit = directions_normalize(octahedral_unpack((U32x8){vertex->place.normal}));
        for (int axis = 0; axis < 3; axis++) {
            sums[axis] += vertex->place.position[axis];
            normal.at[axis] += unit.at[axis];
        }
    }
    PatchVertex centre = {.normal = directions_span(normal)[0] > 0 ? octahedral_pack(normal)[0] : 0};
    for (int axis = 0; axis < 3; axis++) {
        int low = cell[axis] * CELL_HALF_STEPS;
        centre.position[axis] = (uint16_t)CLAMP((sums[axis] + count / 2) / count, low + 1, low + CELL_HALF_STEPS - 1);
    }
    return centre;
}

// Two loops of one cell may have the same mean, and would then weld into one.
static void keep_apart(PatchVertex *centre, const Patch *patch, uint32_t first_of_cell)
{
    int inward = centre->position[0] % CELL_HALF_STEPS < CROSSING_STEPS ? 1 : -1;
    for (uint32_t i = first_of_cell; i < patch->vertex_count;) {
        bool same = memcmp(patch->vertices[i].position, centre->position, sizeof centre->position) == 0;
        centre->position[0] += same * inward;
        i = same ? first_of_cell : i + 1;
    }
}

static bool fill_loop(Stitcher *stitcher, const int cell[3], const CellEdge *edges, int count, uint32_t first_of_cell)
{
    LoopVertex loop[CELL_MOST_CROSSINGS];
    for (int i = 0; i < count; i++) {
        if (!vertex_on(stitcher, cell, edges[i], &loop[i]))
            return false;
    }
    if (count == 3)
        return add_triangle(stitcher, &loop[0], &loop[1], &loop[2]);
    LoopVertex centre = {.place = centre_of(loop, count, cell)};
    keep_apart(&centre.place, &stitcher->lattice->patch, first_of_cell);
    bool filled = add_vertex(stitcher, &centre);
    for (int i = 0; i < count && filled; i++)
        filled = add_triangle(stitcher, &centre, &loop[i], &loop[(i + 1) % count]);
    return filled;
}

static bool patch_cell(Stitcher *stitcher, const int cell[3])
{
    Contour contour = trace_cell(stitcher, cell);
    uint32_t first_of_cell = stitcher->lattice->patch.vertex_count;
    for (const int *start = contour.loop_start; start < contour.loop_start + contour.loop_count; start++) {
        // A loop of two runs along one edge and back. The cells on either side meet there directly.
        int count = start[1] - start[0];
        if (count > 2 && !fill_loop(stitcher, cell, &contour.edges[start[0]], count, first_of_cell))
            return false;
    }
    return true;
}

static bool patch_cells(Stitcher *stitcher)
{
    for (int z = 0; z < CHUNK_CELLS; z++) {
        for (int y = 0; y < CHUNK_CELLS; y++) {
            uint32_t cells = stitcher->crossed[z][y] & chunk_seam_cells(stitcher->lattice->shape.seams, y, z);
            for (; cells; cells &= cells - 1) {
                if (!patch_cell(stitcher, (int[]){__builtin_ctz(cells), y, z}))
                    return false;
            }
        }
    }
    return true;
}

bool seams_patch(Lattice *lattice, Strip *strips, int strip_count, Error *err)
{
    Stitcher stitcher = {.lattice = lattice, .strips = strips, .strip_count = strip_count, .err = err};
    size_t triangle_count, strip_vertex_count = 0;
    lattice_number(lattice, &stitcher.lattice_vertex_count, &triangle_count);
    mark_cells(&stitcher, lattice, (int[]){0, 0, 0}, 2);
    for (int i = 0; i < strip_count; i++) {
        size_t count;
        lattice_number(strips[i].lattice, &count, &triangle_count);
        stitcher.first_strip_vertex[i] = strip_vertex_count;
        strip_vertex_count += count;
        mark_cells(&stitcher, strips[i].lattice, strips[i].first, 1);
    }
    stitcher.patch_index = mem_alloc_zeroed(strip_vertex_count, sizeof(uint32_t), err);
    bool patched = stitcher.patch_index && patch_cells(&stitcher);
    mem_free(stitcher.patch_index);
    return patched;
}
