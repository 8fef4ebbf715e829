#include "render/raster.h"

#include "base/compute.h"

enum { STEP_POINTS = 8192, STEP_GROUPS = 64, BLOCKS_BETWEEN_CHECKS = 1 << 18 };

typedef struct RasterJob {
    Rasteriser rasteriser;
    size_t point_count;
    VisibilityBlock *blocks; // A band for each worker.
    BandFunction *finish;
    const void *context;
} RasterJob;

static void set_row(float *row, Vec3 direction, double constant, double unit)
{
    vec3_store(row, vec3_scale(direction, 1 / unit));
    row[3] = (float)constant;
}

static void set_projection(Rasteriser *rasteriser)
{
    const Lens *lens = &rasteriser->lens;
    const Pass *pass = rasteriser->pass;
    bool parallel = lens->basis.parallel;
    double subject = vec3_length(vec3_sub(pass->camera.target, pass->camera.eye));
    rasteriser->unit = parallel || subject == 0 ? pass->far : subject;
    double unit = parallel ? 1 : rasteriser->unit;
    Vec3 w = parallel ? vec3_all(0) : lens->basis.forward;
    for (int axis = 0; axis < 2; axis++) {
        double half = (axis ? rasteriser->height : rasteriser->width) / 2.0;
        Vec3 direction = vec3_add_scaled(vec3_scale(axis ? lens->y : lens->x, half), w, half - 0.5);
        double shift = (axis ? lens->shift_y : lens->shift_x) * half + (half - 0.5) * parallel;
        set_row(rasteriser->projection[axis], direction, shift, unit);
    }
    set_row(rasteriser->projection[2], w, parallel, unit);
    set_row(rasteriser->projection[3], lens->basis.forward, 0, rasteriser->unit);
    vec3_store(rasteriser->eye, pass_eye_in_cell(pass));
}

static void list_meshes(RasterJob *job, const Drawable *items, size_t count)
{
    Rasteriser *rasteriser = &job->rasteriser;
    Vec3 cell = pass_eye_cell(rasteriser->pass);
    for (const Drawable *item = items; item < items + count; item++) {
        if (!pass_draws(rasteriser->pass, &rasteriser->lens, item))
            continue;
        RasterMesh *mesh = &rasteriser->meshes[rasteriser->mesh_count++];
        *mesh = (RasterMesh){item, job->point_count, .first_triangle = rasteriser->group_count * GROUP_TRIANGLES};
        vec3_store(mesh->offset, vec3_sub(item->mesh->origin, cell));
        job->point_count += roundup((size_t)item->mesh->vertex_count, LANES);
        rasteriser->group_count += howmany((size_t)item->mesh->triangle_count, GROUP_TRIANGLES);
    }
    assert(rasteriser->group_count * GROUP_TRIANGLES <= INT32_MAX / 2); // The limit on a mesh is well below this.
}

static bool project_step(void *context, Step step)
{
    const Rasteriser *rasteriser = &((const RasterJob *)context)->rasteriser;
    size_t start = step.index * STEP_POINTS;
    for (const RasterMesh *mesh = rasteriser->meshes; mesh < rasteriser->meshes + rasteriser->mesh_count; mesh++) {
        size_t first = MAX(start, mesh->first_point);
        size_t end = MIN(start + STEP_POINTS, mesh->first_point + mesh->item->mesh->vertex_count);
        if (first < end)
            SIMD(raster_project)(rasteriser, mesh, first - mesh->first_point, end - first);
    }
    return true;
}

static bool bound_step(void *context, Step step)
{
    const Rasteriser *rasteriser = &((const RasterJob *)context)->rasteriser;
    for (size_t i = step.index * STEP_GROUPS; i < MIN((step.index + 1) * STEP_GROUPS, rasteriser->group_count); i++)
        SIMD(raster_bound_group)(rasteriser, i);
    return true;
}

static size_t band_blocks(int width)
{
    return (size_t)howmany(width, BLOCK_COLUMNS) * (BAND_ROWS / BLOCK_ROWS);
}

static bool draw_band(void *context, Step step)
{
    const RasterJob *job = context;
    const Rasteriser *rasteriser = &job->rasteriser;
    int first = (int)step.index * BAND_ROWS;
    RasterBand band = {first, MIN(BAND_ROWS, rasteriser->height - first),
                       job->blocks + step.worker * band_blocks(rasteriser->width)};
    SIMD(raster_clear)(rasteriser, &band);
    size_t work = 0;
    for (size_t i = 0; i < rasteriser->group_count; i++) {
        if (rasteriser->groups[i].last_row < first || rasteriser->groups[i].first_row >= first + BAND_ROWS)
            continue;
        work += SIMD(raster_draw_group)(rasteriser, i, &band) + GROUP_TRIANGLES / LANES;
        if (work < BLOCKS_BETWEEN_CHECKS)
            continue;
        work = 0;
        if (!task_continue(step.err))
            return false;
    }
    job->finish(job->context, rasteriser, &band);
    return true;
}

static bool run_job(RasterJob *job, Error *err)
{
    Rasteriser *rasteriser = &job->rasteriser;
    rasteriser->points = mem_alloc(job->point_count, sizeof(F32x4), err);
    rasteriser->groups = mem_alloc(rasteriser->group_count, sizeof(TriangleGroup), err);
    rasteriser->bounds = mem_alloc(rasteriser->group_count, sizeof(TriangleBounds), err);
    job->blocks = mem_alloc(band_blocks(rasteriser->width) * compute_workers(), sizeof(VisibilityBlock), err);
    if (!rasteriser->points || !rasteriser->groups || !rasteriser->bounds || !job->blocks)
        return false;
    for (size_t group = 0, mesh = 0; group < rasteriser->group_count; group++) {
        mesh +=
            mesh + 1 < rasteriser->mesh_count && rasteriser->meshes[mesh + 1].first_triangle == group * GROUP_TRIANGLES;
        rasteriser->groups[group].mesh = (uint32_t)mesh;
    }
    return parallel_for(howmany(job->point_count, STEP_POINTS), project_step, job, err) &&
           parallel_for(howmany(rasteriser->group_count, STEP_GROUPS), bound_step, job, err) &&
           parallel_for(howmany(rasteriser->height, BAND_ROWS), draw_band, job, err);
}

bool rasterise(const Pass *pass, const Drawable *items, size_t count, int width, int height, BandFunction *finish,
               const void *context, Error *err)
{
    assert(width < INT16_MAX && height < INT16_MAX);
    RasterJob job = {{pass, pass_lens(pass), width, height, .block_columns = howmany(width, BLOCK_COLUMNS)},
                     .finish = finish,
                     .context = context};
    Rasteriser *rasteriser = &job.rasteriser;
    rasteriser->meshes = mem_alloc(count, sizeof(RasterMesh), err);
    if (!rasteriser->meshes)
        return false;
    set_projection(rasteriser);
    list_meshes(&job, items, count);
    bool done = run_job(&job, err);
    mem_free(rasteriser->meshes);
    mem_free(rasteriser->points);
    mem_free(rasteriser->groups);
    mem_free(rasteriser->bounds);
    mem_free(job.blocks);
    return done;
}

// A vertex of 24 bytes takes 16 here, and a triangle of 12 takes 8.
size_t rasterise_estimate_bytes(int width, size_t mesh_bytes)
{
    return mesh_bytes * 7 / 10 + band_blocks(width) * compute_threads() * sizeof(VisibilityBlock);
}
