#include "geometry/field/field_mesh.h"

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/field/baked.h"
#include "geometry/field/brick_classifier.h"
#include "geometry/field/paint.h"
#include "geometry/mesher/march.h"
#include "geometry/mesher/seams.h"

typedef struct SamplingWorker {
    _Alignas(64) Arena arena;
    FieldSampler *sampler;
    BrickClassifier *classifier;
    float *planes;
} SamplingWorker;

typedef struct Sampling {
    const Field *field;
    Region region;
    int worker_count;
    SamplingWorker *workers;
    const Densities *densities; // Optional.
    Grid *grid;
    uint16_t *heights;
} Sampling;

static bool sampling_start(Sampling *sampling, const Field *field, Region region, Error *err)
{
    *sampling = (Sampling){field, region, .worker_count = compute_workers()};
    sampling->workers = mem_alloc_zeroed((size_t)sampling->worker_count, sizeof(SamplingWorker), err);
    return sampling->workers != NULL;
}

static void sampling_end(Sampling *sampling)
{
    for (int i = 0; sampling->workers && i < sampling->worker_count; i++)
        arena_free(&sampling->workers[i].arena);
    mem_free(sampling->workers);
}

// A worker that is given no plane sets nothing up.
static SamplingWorker *ready_worker(const Sampling *sampling, int index, Error *err)
{
    SamplingWorker *worker = &sampling->workers[index];
    if (worker->planes)
        return worker;
    size_t samples = MARCH_PLANES_HELD * region_plane_size(&sampling->region);
    worker->sampler = field_sampler_create(sampling->field, &sampling->region, &worker->arena, err);
    worker->classifier = worker->sampler ? brick_classifier_create(worker->sampler, &worker->arena, err) : NULL;
    worker->planes = worker->classifier ? arena_alloc(&worker->arena, samples, sizeof(float), err) : NULL;
    return worker->planes ? worker : NULL;
}

// The sampled region includes the apron, so its coordinates are one more than the mesher's.
static bool sample_plane(void *context, int worker_index, int z, Plane *out, Error *err)
{
    const Sampling *sampling = context;
    SamplingWorker *worker = ready_worker(sampling, worker_index, err);
    if (!worker)
        return false;
    z += 1;
    const Slab *slab = brick_classifier_slab(worker->classifier, z, err);
    float *plane = worker->planes + (size_t)z % MARCH_PLANES_HELD * region_plane_size(&sampling->region);
    if (!slab || !field_sample_plane(worker->sampler, z, slab, plane, err))
        return false;
    int width = region_width(&sampling->region);
    *out = (Plane){
        .values = plane + width + 1,
        .row_stride = width,
        .first_row = slab->rows.first - 1,
        .end_row = slab->rows.end - 1,
        .solid_before = slab->below == OCCUPANCY_SOLID,
        .solid_after = slab->above == OCCUPANCY_SOLID,
    };
    return true;
}

static bool known_plane(void *context, int worker_index, int z, Plane *out, Error *err)
{
    (void)worker_index, (void)err;
    const Sampling *sampling = context;
    const Densities *densities = sampling->densities;
    const Region *held = &densities->region;
    int first[3], width = region_width(held), end_row = sampling->region.samples[1] - 1;
    for (int axis = 0; axis < 3; axis++)
        first[axis] = (int)((sampling->region.origin[axis] - held->origin[axis]) / held->step) + 1;
    *out = (Plane){
        .values = densities->values + ((ptrdiff_t)(first[2] + z) * held->samples[1] + first[1]) * width + first[0],
        .row_stride = width,
        .first_row = CLAMP(-first[1], -1, end_row),
        .end_row = CLAMP(held->samples[1] - first[1], -1, end_row),
        .solid_before = densities->below == OCCUPANCY_SOLID,
        .solid_after = densities->above == OCCUPANCY_SOLID,
    };
    return true;
}

// `source` brings the options.
static Lattice *field_lattice(const Field *field, const Region *region, const Densities *densities, MarchSource source,
                              Error *err)
{
    Sampling sampling;
    if (!sampling_start(&sampling, field, region_with_apron(*region), err))
        return NULL;
    sampling.densities = densities;
    memcpy(source.samples, region->samples, sizeof source.samples);
    source.apron = true;
    source.level = field->level;
    source.plane = densities ? known_plane : sample_plane;
    source.context = &sampling;
    Lattice *lattice = march_lattice(&source, err);
    sampling_end(&sampling);
    return lattice;
}

// For a chunk, or a strip along one of its seams.
static Lattice *chunk_lattice(const Field *field, const Region *region, MarchSource source, Error *err)
{
    Densities baked = {.region = region_with_apron(*region)};
    if (!baked_densities(field, &baked.region, &baked.values, err))
        return NULL;
    Lattice *lattice = field_lattice(field, region, baked.values ? &baked : NULL, source, err);
    mem_free(baked.values);
    return lattice;
}

bool field_mesh(const Field *field, const Region *region, unsigned caps, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Lattice *lattice = field_lattice(field, region, NULL, (MarchSource){.caps = caps}, err);
    Placement placement = placement_cubic(region->step);
    bool joined = lattice && march_join(lattice, &placement, out, err);
    lattice_destroy(lattice);
    return joined;
}

static bool sample_grid_plane(void *context, Step step)
{
    const Sampling *sampling = context;
    const Region *region = &sampling->region;
    SamplingWorker *worker = ready_worker(sampling, step.worker, step.err);
    if (!worker)
        return false;
    if (!field_sample_plane(worker->sampler, (int)step.index, NULL, worker->planes, step.err))
        return false;
    for (int y = 0; y < region->samples[1]; y++)
        memcpy(grid_at(sampling->grid, 0, y, (int)step.index), worker->planes + (ptrdiff_t)y * region_width(region),
               (size_t)region->samples[0] * sizeof(float));
    return true;
}

bool field_grid(const Field *field, const Region *region, Grid *out, Error *err)
{
    Sampling sampling = {0};
    bool sampled = grid_alloc(region->samples, false, out, err) && sampling_start(&sampling, field, *region, err);
    sampling.grid = out;
    sampled = sampled && parallel_for((size_t)region->samples[2], sample_grid_plane, &sampling, err);
    sampling_end(&sampling);
    if (!sampled)
        grid_free(out);
    return sampled;
}

// In cells. Only the plane's rows from `first` up to `end` have values, and the surface lies among those.
static void find_heights(const Plane *plane, int first, int end, int width, float level, float *heights)
{
    for (int x = 0; x < width; x++)
        heights[x] = -1;
    const float *values = plane->values;
    for (int y = first; y < end; y++) {
        const float *row = values + y * plane->row_stride;
        for (int x = 0; x < width; x++)
            heights[x] = row[x] > level ? (float)y : heights[x];
    }
    for (int x = 0; x < width; x++) {
        int y = (int)heights[x];
        if (y < 0 || y == end - 1)
            continue;
        float solid = values[y * plane->row_stride + x], empty = values[(y + 1) * plane->row_stride + x];
        heights[x] += (solid - level) / (solid - empty);
    }
}

// The sampled region has an apron, so that slabs are classified just as they are for a mesh.
static bool sample_slab_heights(void *context, Step step)
{
    const Sampling *sampling = context;
    const int *samples = sampling->region.samples;
    int width = samples[0] - 2, rows = samples[1] - 2, slab_z = (int)step.index * SLAB_PLANES - 1;
    float *heights = mem_alloc((size_t)width, sizeof *heights, step.err), top = (float)(rows - 1);
    bool ok = heights != NULL;
    for (int z = MAX(slab_z, 0); ok && z < MIN(slab_z + SLAB_PLANES, samples[2] - 2); z++) {
        Plane plane;
        ok = sample_plane(context, step.worker, z, &plane, step.err);
        if (!ok)
            break;
        find_heights(&plane, MAX(plane.first_row, 0), MIN(plane.end_row, rows), width, sampling->field->level, heights);
        bool is_buried = plane.end_row < rows ? plane.solid_after : plane.first_row >= rows && plane.solid_before;
        uint16_t *out = sampling->heights + (size_t)z * (size_t)width;
        for (int x = 0; x < width; x++)
            out[x] = is_buried ? UINT16_MAX : (uint16_t)lrintf(CLAMP(heights[x], 0, top) * (UINT16_MAX / top));
    }
    mem_free(heights);
    return ok;
}

uint16_t *field_heights(const Field *field, const Region *region, Error *err)
{
    Sampling sampling;
    if (!sampling_start(&sampling, field, region_with_apron(*region), err))
        return NULL;
    sampling.heights = mem_alloc((size_t)region->samples[0] * (size_t)region->samples[2], sizeof(uint16_t), err);
    size_t slabs = howmany((size_t)sampling.region.samples[2], SLAB_PLANES);
    bool sampled = sampling.heights && parallel_for(slabs, sample_slab_heights, &sampling, err);
    sampling_end(&sampling);
    if (sampled)
        return sampling.heights;
    mem_free(sampling.heights);
    return NULL;
}

Region chunk_region(const ChunkKey *key)
{
    Region region = {.step = 1 << key->level};
    for (int axis = 0; axis < 3; axis++) {
        region.origin[axis] = key->origin[axis];
        region.samples[axis] = key->cells[axis] + 1;
    }
    return region;
}

static bool stitch_seams(const Field *field, const ChunkKey *key, Lattice *lattice, Error *err)
{
    assert(key->level > 0 && !key->caps); // Seams join a whole chunk to finer ones.
    Strip strips[SEAMS_MOST_STRIPS];
    int count = seams_list_strips(key->seams, strips), made = 0;
    for (; made < count; made++) {
        Region region = {.step = 1 << (key->level - 1)};
        for (int axis = 0; axis < 3; axis++) {
            region.origin[axis] = key->origin[axis] + (int64_t)strips[made].first[axis] * region.step;
            region.samples[axis] = strips[made].samples[axis];
        }
        strips[made].lattice = chunk_lattice(field, &region, (MarchSource){.keep_signs = true}, err);
        if (!strips[made].lattice)
            break;
    }
    bool stitched = made == count && seams_patch(lattice, strips, count, err);
    while (made--)
        lattice_destroy(strips[made].lattice);
    return stitched;
}

bool field_chunk_from(const Field *field, const ChunkKey *key, const Densities *densities, Chunk *out, Error *err)
{
    *out = (Chunk){0};
    Region region = chunk_region(key);
    if (!key->caps && field_occupancy(field, region_bounds(&region)) != OCCUPANCY_UNKNOWN)
        return true;
    MarchSource options = {.caps = (unsigned)key->caps, .seams = key->seams, .keep_signs = true};
    out->lattice = densities ? field_lattice(field, &region, densities, options, err)
                             : chunk_lattice(field, &region, options, err);
    bool made = out->lattice && (!key->seams || stitch_seams(field, key, out->lattice, err)) &&
                chunk_join(out->lattice, key->level, &out->mesh, err) &&
                field_paint(field, &region, true, &out->mesh, err);
    if (!made || out->mesh.triangle_count == 0)
        chunk_free(out);
    return made;
}

bool field_chunk(const Field *field, const ChunkKey *key, Chunk *out, Error *err)
{
    return field_chunk_from(field, key, NULL, out, err);
}

// An estimate must be quick, so the probes of a graph with much noise are shorter.
enum { PROBES = 12, PROBE_ROWS = 256, LEAST_PROBE_ROWS = 3, PROBE_OCTAVE_ROWS = 8192 };

// The share of a column's samples, times three, whose edges are crossed. All of them if it cannot be sampled.
static double probe_crossings(const Field *field, const Region *column)
{
    float planes[2][PROBE_ROWS][LANES], level = field->level;
    Arena arena = {0};
    Error err;
    FieldSampler *sampler = field_sampler_create(field, column, &arena, &err);
    bool sampled = sampler && field_sample_plane(sampler, 0, NULL, planes[0][0], &err) &&
                   field_sample_plane(sampler, 1, NULL, planes[1][0], &err);
    int crossed = 0, samples = 0;
    for (int y = 0; sampled && y + 1 < column->samples[1]; y++) {
        for (int x = 0; x + 1 < LANES; x++, samples++) {
            bool solid = planes[0][y][x] > level;
            crossed += (solid != (planes[0][y][x + 1] > level)) + (solid != (planes[0][y + 1][x] > level)) +
                       (solid != (planes[1][y][x] > level));
        }
    }
    arena_free(&arena);
    return samples ? (double)crossed / samples : 3;
}

double field_estimate_vertices(const Field *field, const Region *region, bool closed)
{
    const int *samples = region->samples;
    double ground = (double)samples[0] * samples[2], walls = (double)samples[1] * (samples[0] + samples[2]);
    HeightBand band = field_band(field, region_bounds(region), region->step);
    int first_row = MAX((int)band.first - 1, 0), rows = MIN((int)band.last + 2, samples[1]) - first_row;
    int probe_rows = CLAMP(PROBE_OCTAVE_ROWS / (field->octave_count + 1), LEAST_PROBE_ROWS, PROBE_ROWS);
    Random random = {0};
    double crossings = 0;
    for (int probe = 0; probe < PROBES && rows > 1; probe++) {
        Region column = {.samples = {LANES, MIN(rows, probe_rows), 2}, .step = region->step};
        int start[] = {(int)random_between(&random, 0, samples[0]),
                       first_row + probe * (rows - column.samples[1]) / (PROBES - 1),
                       (int)random_between(&random, 0, samples[2])};
        for (int axis = 0; axis < 3; axis++)
            column.origin[axis] = (int64_t)region_coordinate(region, axis, start[axis]);
        crossings += probe_crossings(field, &column) / PROBES;
    }
    return 1.25 * crossings * ground * rows + ground + (closed ? 2 * (ground + walls) : 0);
}

size_t field_working_bytes(const Field *field, const Region *region)
{
    Region sampled = region_with_apron(*region);
    size_t planes = MARCH_PLANES_HELD * region_plane_size(&sampled) * sizeof(float);
    return (size_t)compute_threads() *
           (field_sampler_bytes(field, &sampled) + brick_classifier_bytes(field, &sampled) + planes);
}
