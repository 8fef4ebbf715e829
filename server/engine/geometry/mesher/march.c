// Marching cubes, in two passes over the layers of a grid. The first reads the samples once, while they are in cache,
// into a lattice: it packs their signs into bits, lists the cells and edges that the surface crosses, and interpolates
// along those edges. The second joins the lattice into a mesh of exactly the right size.
//
// Lorensen and Cline, "Marching Cubes: A High Resolution 3D Surface Construction Algorithm", 1987. Counting first, so
// that threads write their own parts of one mesh, follows Schroeder, Maynard and Geveci, "Flying Edges: A
// High-Performance Scalable Isocontouring Algorithm", 2015.
#include "geometry/mesher/march.h"

#include <limits.h>

#include "base/compute.h"
#include "geometry/mesher/chunk.h"
#include "geometry/mesher/march_samples.h"
#include "geometry/padding.h"

enum { NO_PLANE = INT_MIN };

// What one thread holds from layer to layer.
typedef struct LayerReader {
    _Alignas(64) int next_layer;
    int heading; // Half of the workers go down, so that pairs meet with nothing left over to share out.
    Plane planes[MARCH_PLANES_HELD];
    int plane_z[MARCH_PLANES_HELD];
    uint8_t *signs; // As many planes as of samples.
    int signs_z[MARCH_PLANES_HELD];
    ScanLists lists;
} LayerReader;

typedef struct March {
    const MarchSource *source;
    Lattice *lattice;
    LayerReader *workers;
    atomic_bool *claimed; // By layer.
} March;

// The middle of the longest run of free layers.
static int middle_of_free_layers(const March *march)
{
    int best = 0, longest = 0;
    for (int z = 0, run = 0; z < march->lattice->shape.samples[2]; z++) {
        run = march->claimed[z] ? 0 : run + 1;
        if (run > longest) {
            longest = run;
            best = z - (run - 1) / 2;
        }
    }
    return best;
}

// A worker that takes the layer next to its last one holds three of the four planes already. There are as many steps
// as layers, so one is always left.
static int claim_layer(const March *march, LayerReader *worker)
{
    int z = worker->next_layer;
    while (z < 0 || z == march->lattice->shape.samples[2] || atomic_exchange(&march->claimed[z], true))
        z = middle_of_free_layers(march);
    worker->next_layer = z + worker->heading;
    return z;
}

// The source's plane nearest to layer `z`.
static const Plane *hold_plane(const March *march, Step step, int z)
{
    const MarchSource *source = march->source;
    LayerReader *worker = &march->workers[step.worker];
    z -= lattice_capped(&march->lattice->shape, 2, false);
    z = CLAMP(z, -source->apron, source->samples[2] - 1 + source->apron);
    unsigned slot = (unsigned)z % MARCH_PLANES_HELD;
    if (worker->plane_z[slot] != z && !source->plane(source->context, step.worker, z, &worker->planes[slot], step.err))
        return NULL;
    worker->plane_z[slot] = z;
    return &worker->planes[slot];
}

static const uint8_t *hold_signs(const March *march, LayerReader *worker, int z, const Plane *plane)
{
    const LatticeShape *shape = &march->lattice->shape;
    uint8_t *signs = worker->signs + z % MARCH_PLANES_HELD * signs_plane_bytes(shape);
    if (worker->signs_z[z % MARCH_PLANES_HELD] != z) {
        int side = chunk_side(z, shape->samples[2] - 1);
        bool cap = side && lattice_capped(shape, 2, side > 0);
        SIMD(march_pack_signs)(march->source, shape, cap ? NULL : plane, signs);
        worker->signs_z[z % MARCH_PLANES_HELD] = z;
    }
    return signs;
}

static bool keep_signs(Lattice *lattice, int z, const uint8_t *signs, Arena *arena, Error *err)
{
    size_t bytes = signs_plane_bytes(&lattice->shape);
    uint8_t *copy = lattice->layers[z].signs = arena_alloc(arena, bytes, 1, err);
    return copy && memcpy(copy, signs, bytes);
}

static bool read_layer(void *context, Step step)
{
    const March *march = context;
    Lattice *lattice = march->lattice;
    LayerReader *worker = &march->workers[step.worker];
    Arena *arena = &lattice->arenas[step.worker];
    if (!worker->signs)
        worker->signs = mem_alloc(MARCH_PLANES_HELD, signs_plane_bytes(&lattice->shape), step.err);
    if (!worker->signs)
        return false;

    int z = claim_layer(march, worker);
    const Plane *planes[MARCH_PLANES_HELD];
    const uint8_t *signs[MARCH_PLANES_HELD] = {0};
    for (int i = 0, near = z - 1; i < MARCH_PLANES_HELD; i++, near++) {
        planes[i] = hold_plane(march, step, near);
        if (!planes[i])
            return false;
        // Packed ahead of need: that reads the plane in order, into the cache, before the normals pick at it.
        if (near >= 0 && near < lattice->shape.samples[2])
            signs[i] = hold_signs(march, worker, near, planes[i]);
    }
    if (!WIDEST(lattice_scan)(lattice, z, signs[1], signs[2] ? signs[2] : signs[1], &worker->lists, arena, step.err))
        return false;
    if (layer_vertex_count(&lattice->layers[z]) &&
        !SIMD(march_interpolate)(march->source, lattice, z, planes, step.err))
        return false;
    return !march->source->keep_signs || keep_signs(lattice, z, signs[1], arena, step.err);
}

static bool read_layers(March *march, Error *err)
{
    int worker_count = march->lattice->arena_count;
    size_t layer_count = (size_t)march->lattice->shape.samples[2];
    march->workers = mem_alloc((size_t)worker_count, sizeof(LayerReader), err);
    if (!march->workers)
        return false;
    for (int i = 0; i < worker_count; i++) {
        LayerReader *worker = &march->workers[i];
        *worker = (LayerReader){.next_layer = i % 2 ? (int)layer_count - 1 : 0, .heading = i % 2 ? -1 : 1};
        for (int slot = 0; slot < MARCH_PLANES_HELD; slot++)
            worker->plane_z[slot] = worker->signs_z[slot] = NO_PLANE;
    }
    march->claimed = mem_alloc_zeroed(layer_count, sizeof(atomic_bool), err);
    bool read = march->claimed && parallel_for(layer_count, read_layer, march, err);
    for (int i = 0; i < worker_count; i++) {
        mem_free(march->workers[i].signs);
        scan_lists_free(&march->workers[i].lists);
    }
    mem_free(march->claimed);
    mem_free(march->workers);
    return read;
}

Lattice *march_lattice(const MarchSource *source, Error *err)
{
    assert(!(source->caps && source->seams));
    assert(source->level == march_level(source->type, source->level) || isnan(source->level));
    LatticeShape shape = {.caps = source->caps, .seams = source->seams};
    for (int axis = 0; axis < 3; axis++)
        shape.samples[axis] =
            source->samples[axis] + lattice_capped(&shape, axis, false) + lattice_capped(&shape, axis, true);
    March march = {.source = source, .lattice = lattice_create(shape, compute_workers(), err)};
    if (!march.lattice)
        return NULL;
    march.lattice->may_continue = task_continue;
    if (read_layers(&march, err))
        return march.lattice;
    lattice_destroy(march.lattice);
    return NULL;
}

typedef struct LatticeJoin {
    const Lattice *lattice;
    const Placement *placement;
    Mesh *mesh;
} LatticeJoin;

static bool join_layer(void *context, Step step)
{
    const LatticeJoin *join = context;
    return SIMD(lattice_join)(join->lattice, (int)step.index, join->placement, join->mesh, step.err);
}

bool march_join(Lattice *lattice, const Placement *placement, Mesh *out, Error *err)
{
    size_t vertex_count, triangle_count;
    lattice_number(lattice, &vertex_count, &triangle_count);
    // A grid one sample thick has crossings but no cells.
    if (triangle_count == 0)
        return mesh_alloc(0, 0, out, err);
    if (mesh_alloc(vertex_count, triangle_count, out, err) &&
        parallel_for((size_t)lattice->shape.samples[2], join_layer, &(LatticeJoin){lattice, placement, out}, err))
        return true;
    mesh_free(out);
    return false;
}

static bool grid_plane(void *context, int worker, int z, Plane *out, Error *err)
{
    (void)worker, (void)err;
    const Grid *grid = context;
    *out = (Plane){.values = grid_row(grid, 0, z), .row_stride = grid_stride(grid, 1), .end_row = grid->samples[1]};
    return true;
}

static MarchSource grid_source(const Grid *grid, Isosurface surface)
{
    return (MarchSource){
        .samples = {grid->samples[0], grid->samples[1], grid->samples[2]},
        .apron = grid->apron,
        .type = grid->type,
        .range = grid->range,
        .level = march_level(grid->type, surface.level),
        .caps = surface.closed ? MARCH_ALL_CAPS : 0,
        .plane = grid_plane,
        .context = (Grid *)grid,
    };
}

// The mesher takes what is above the level as solid. Where that is not so of the samples, because the solid lies below
// or padding lies above, they are converted a plane at a time.
typedef struct ConvertedGrid {
    const Grid *grid;
    Isosurface surface;
    Scalar type;
    void **planes; // MARCH_PLANES_HELD for each worker.
} ConvertedGrid;

static bool converted_plane(void *context, int worker, int z, Plane *out, Error *err)
{
    const ConvertedGrid *converted = context;
    const Grid *grid = converted->grid;
    size_t count = (size_t)grid_stride(grid, 2);
    void **plane = &converted->planes[worker * MARCH_PLANES_HELD + z % MARCH_PLANES_HELD];
    *plane = *plane ? *plane : mem_alloc(count, scalar_size(converted->type), err);
    void *values = *plane;
    if (!values)
        return false;
    float sign = converted->surface.below ? -1 : 1;
    double padding = converted->surface.has_padding ? converted->surface.padding : NAN;
    WITH_SCALAR(grid->type, {
        const Stored *samples = grid_row(grid, 0, z);
        for (size_t i = 0; i < count; i++) {
            if (scalar_fits_float(NUMBER_TYPE))
                ((float *)values)[i] = (float)samples[i] == (float)padding ? NAN : sign * (float)samples[i];
            else
                ((double *)values)[i] = (double)samples[i] == padding ? NAN : sign * (double)samples[i];
        }
    });
    *out = (Plane){.values = values, .row_stride = grid_stride(grid, 1), .end_row = grid->samples[1]};
    return true;
}

static Lattice *converted_lattice(const Grid *grid, Isosurface surface, Error *err)
{
    assert(!grid->apron);
    size_t count = (size_t)compute_workers() * MARCH_PLANES_HELD;
    MarchSource source = grid_source(grid, surface);
    source.type = scalar_fits_float(grid->type) ? SCALAR_FLOAT : SCALAR_DOUBLE;
    ConvertedGrid converted = {grid, surface, source.type, mem_alloc_zeroed(count, sizeof(void *), err)};
    if (!converted.planes)
        return NULL;
    if (surface.below) {
        source.range.lowest = -grid->range.highest;
        source.range.highest = -grid->range.lowest;
        source.level = -source.level;
    }
    source.range.has_non_finite |= surface.has_padding;
    source.plane = converted_plane;
    source.context = &converted;
    Lattice *lattice = march_lattice(&source, err);
    for (size_t i = 0; i < count; i++)
        mem_free(converted.planes[i]);
    mem_free(converted.planes);
    return lattice;
}

static bool meets_non_finite(const Lattice *lattice)
{
    for (int z = 0; z < lattice->shape.samples[2]; z++) {
        if (lattice->layers[z].meets_non_finite)
            return true;
    }
    return false;
}

// What NaN and the infinities stand for depends on the range, which is worth a pass over the samples only once one of
// them turns up beside the surface.
static Lattice *grid_lattice(const Grid *grid, Isosurface surface, Error *err)
{
    MarchSource source = grid_source(grid, surface);
    bool converts = surface.below || (surface.has_padding && surface.padding > source.level);
    Lattice *lattice = converts ? converted_lattice(grid, surface, err) : march_lattice(&source, err);
    if (!lattice || grid->range.known || !meets_non_finite(lattice))
        return lattice;
    lattice_destroy(lattice);
    Grid measured = grid_borrow(grid);
    return grid_find_range(&measured, err) ? grid_lattice(&measured, surface, err) : NULL;
}

bool march_grid(const Grid *grid, Isosurface surface, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Vec3 origin = mesh_origin_for(grid_bounds(grid));
    Placement placement = placement_make(vec3_sub(grid->origin, origin), grid->axes);
    Lattice *lattice = grid_lattice(grid, surface, err);
    bool joined = lattice && march_join(lattice, &placement, out, err);
    lattice_destroy(lattice);
    if (!joined)
        return false;
    out->origin = origin;
    if (!surface.has_padding || surface.closed || padding_trim(grid, surface.padding, out, err))
        return true;
    mesh_free(out);
    return false;
}

// The crossed edges that start in one row.
static int count_row_crossings(const Grid *grid, Isosurface surface, int y, int z)
{
    int width = grid->samples[0], last_y = grid->samples[1] - 1, last_z = grid->samples[2] - 1;
    const void *rows[] = {grid_row(grid, y, z), grid_row(grid, MIN(y + 1, last_y), z),
                          grid_row(grid, y, MIN(z + 1, last_z))};
    int crossings = 0;
    WITH_SCALAR(grid->type, {
        const Stored *row = rows[0], *next_y = rows[1], *next_z = rows[2];
        for (int x = 0; x < width; x++) {
            bool solid = (double)row[x] > surface.level;
            crossings += solid != ((double)row[MIN(x + 1, width - 1)] > surface.level);
            crossings += solid != ((double)next_y[x] > surface.level);
            crossings += solid != ((double)next_z[x] > surface.level);
        }
    });
    return crossings;
}

double march_estimate_vertices(const Grid *grid, Isosurface surface)
{
    enum { MOST_ROWS = 256 };
    const int *samples = grid->samples;
    int rows = samples[1] * samples[2], taken = MIN(rows, MOST_ROWS);
    double crossings = 0;
    for (int i = 0; i < taken; i++) {
        // A Fibonacci lattice covers the y-z plane evenly, and falls into step with no period of the data.
        int y = taken == rows ? i % samples[1] : (int)(fmod(i * 0.6180339887498949, 1) * samples[1]);
        int z = taken == rows ? i / samples[1] : i * samples[2] / taken;
        crossings += count_row_crossings(grid, surface, y, z);
    }
    double sides = 2 * ((double)samples[0] * samples[1] + rows + (double)samples[2] * samples[0]);
    return crossings * rows / taken + (surface.closed ? sides : 0);
}

size_t march_mesh_bytes(double vertex_count)
{
    // A position, a normal and two triangles each; noisy fields have a few more triangles.
    return (size_t)(vertex_count * (6 * sizeof(float) + 6.5 * sizeof(uint32_t)));
}

size_t march_peak_bytes(double vertex_count)
{
    return march_mesh_bytes(vertex_count) + (size_t)(vertex_count * (2 * sizeof(uint32_t) + sizeof(uint16_t))) +
           4 * MIB;
}
