// No one mesh can follow a surface whose limbs come and go, but one can follow it for a while.
//
// 1. Keys. The step starts with five, each the simplified surface of its frame.
// 2. Carrying. A key is carried a frame at a time to the middle of each gap beside it. Its vertices follow the morph's
//    flow and are projected on to the surface, and their displacements are smoothed so that triangles do not fold.
// 3. Splitting. The gap that strays furthest from the frames gets a key in its middle, until there are enough.
//
// The two keys of a gap reach the same surface at its middle, which is where one takes over from the other. Normals and
// colours come from the fields rather than from the triangles, so they agree there too.
#include "geometry/morph/key_meshes.h"

#include "geometry/mesher/march.h"
#include "geometry/morph/steps.h"

// The frames' fields are kept as bytes, which reach 8 cells each way.
#define LEVELS_PER_CELL 16.0f

// In cells.
#define MOST_PROJECTION 1.5f
#define TOLERANCE 1.0f

#define SMOOTHING 0.5f

enum { FIRST_GAPS = 4, PROJECTIONS = 2, SMOOTHINGS = 2, CHECKED_VERTICES = 8192 };

typedef struct StepFrame {
    int8_t *field; // Zero on the surface.
    Warp warp;
} StepFrame;

// Places are in the grid's samples.
typedef struct WorkingKey {
    Mesh mesh; // Empty at a frame that has no key.
    Place *places[KEY_POSES];
    float *levels; // The field at each vertex, which simplifying has left a little off the surface.
    float errors[KEY_POSES];
    int frames[KEY_POSES];
} WorkingKey;

typedef struct KeyMaker {
    FieldMoment step;
    Finish finish; // In cells.
    const int *samples;
    StepFrame frames[STEP_FRAMES + 1];
    WorkingKey keys[STEP_FRAMES + 1]; // By frame.
} KeyMaker;

static FieldMoment moment_at(const KeyMaker *maker, int frame)
{
    FieldMoment moment = maker->step;
    moment.t = (double)frame / STEP_FRAMES;
    if (frame == 0 || frame == STEP_FRAMES) {
        moment.solids[0] = moment.solids[frame > 0];
        moment.pair = NULL;
    }
    return moment;
}

typedef struct NarrowedField {
    Grid field;
    float level;
    int8_t *bytes;
} NarrowedField;

static void narrow_strip(void *context, GridStrip strip)
{
    const NarrowedField *job = context;
    const float *restrict from = job->field.values + strip_start(&job->field, strip), level = job->level;
    int8_t *restrict to = job->bytes + strip_start(&job->field, strip);
    for (size_t i = 0, count = strip_length(&job->field, strip); i < count; i++) {
        int shifted = (int)((from[i] - level) * LEVELS_PER_CELL + 128.5f);
        to[i] = (int8_t)(CLAMP(shifted, 1, 255) - 128);
    }
}

static bool keep_frame(KeyMaker *maker, int frame, Error *err)
{
    FieldMoment moment = moment_at(maker, frame);
    StepFrame *kept = &maker->frames[frame];
    NarrowedField job;
    bool ok = field_morph_samples(&moment, &job.field, &job.level, &kept->warp, err);
    job.bytes = kept->field = ok ? mem_alloc((size_t)grid_stride(&job.field, 3), 1, err) : NULL;
    ok = job.bytes && parallel_grid_strips(&job.field, narrow_strip, &job, err);
    grid_free(&job.field);
    return ok;
}

// The gradient and the value, in cells.
ALWAYS_INLINE F32x4 field_slope(const KeyMaker *maker, int frame, Place place)
{
    Trilinear cell = trilinear_at(maker->samples, place);
    float values[8];
    for (int corner = 0; corner < 8; corner++)
        values[corner] = maker->frames[frame].field[cell.corners[corner]];
    return trilinear_slope(&cell, values) * (1 / LEVELS_PER_CELL);
}

// In the grid's samples. A level between two bytes keeps vertices off the samples.
static bool march_frame(const KeyMaker *maker, int frame, Mesh *out, Error *err)
{
    Grid grid = {.data = maker->frames[frame].field,
                 .axes = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}},
                 .type = SCALAR_INT8,
                 .borrowed = true};
    memcpy(grid.samples, maker->samples, sizeof grid.samples);
    return march_grid(&grid, (Isosurface){.level = -0.25, .closed = true}, out, err);
}

static bool make_key(KeyMaker *maker, int frame, Notes *notes, Error *err)
{
    WorkingKey *key = &maker->keys[frame];
    if (!march_frame(maker, frame, &key->mesh, err) || !mesh_finish(&key->mesh, &maker->finish, &(Cut){0}, notes, err))
        return false;
    size_t count = key->mesh.vertex_count;
    if (!key->mesh.triangle_count)
        return error_param(err, "resolution", "the morph has no surface %d%% of the way along a step; raise resolution",
                           100 * frame / STEP_FRAMES);
    key->frames[KEY_OWN] = frame;
    if (!mem_reserve(&key->levels, count, err) || !mem_reserve(&key->places[KEY_OWN], count, err))
        return false;
    for (size_t vertex = 0; vertex < count; vertex++) {
        key->places[KEY_OWN][vertex] = place_load(&key->mesh.positions[3 * vertex]);
        float level = field_slope(maker, frame, key->places[KEY_OWN][vertex])[3];
        key->levels[vertex] = CLAMP(level, -TOLERANCE / 2, TOLERANCE / 2);
    }
    return true;
}

// One of Newton's steps for each vertex.
static void project(const KeyMaker *maker, int frame, const WorkingKey *key, Place *places)
{
    for (size_t vertex = 0; vertex < key->mesh.vertex_count; vertex++) {
        F32x4 slope = field_slope(maker, frame, places[vertex]);
        float steepness = sqrtf(place_dot(slope, slope)) + 1e-6f, way = (slope[3] - key->levels[vertex]) / steepness;
        slope[3] = 0;
        places[vertex] -= CLAMP(way, -MOST_PROJECTION, MOST_PROJECTION) / steepness * slope;
    }
}

// The surface is closed, so each neighbour follows a vertex in just one triangle.
static void smooth_displacements(const WorkingKey *key, Place *places, F32x4 *sums)
{
    const Mesh *mesh = &key->mesh;
    const Place *starts = key->places[KEY_OWN];
    memset(sums, 0, mesh->vertex_count * sizeof *sums);
    for (const uint32_t *corners = mesh->indices; corners < mesh->indices + 3 * (size_t)mesh->triangle_count;
         corners += 3) {
        for (int i = 0; i < 3; i++) {
            uint32_t next = corners[(i + 1) % 3];
            sums[corners[i]] += places[next] - starts[next] + (F32x4){0, 0, 0, 1};
        }
    }
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        Place mean = sums[vertex] / MAX(sums[vertex][3], 1);
        mean[3] = 0;
        places[vertex] += SMOOTHING * (starts[vertex] + mean - places[vertex]);
    }
}

static void carry_one_frame(const KeyMaker *maker, const WorkingKey *key, int from, int to, Place *places,
                            F32x4 *scratch)
{
    const Warp *there = &maker->frames[to].warp, *here = &maker->frames[from].warp;
    const FlowField *flow = here->flow.rows ? &here->flow : &there->flow;
    for (size_t vertex = 0; vertex < key->mesh.vertex_count; vertex++)
        places[vertex] += (there->t - here->t) * flow_at(flow, places[vertex]);
    for (int i = 0; i < PROJECTIONS; i++)
        project(maker, to, key, places);
    for (int i = 0; i < SMOOTHINGS; i++)
        smooth_displacements(key, places, scratch);
    for (int i = 0; i < PROJECTIONS; i++)
        project(maker, to, key, places);
}

static void corners_of(const WorkingKey *key, int pose, float share, size_t triangle, Place out[3])
{
    for (int i = 0; i < 3; i++) {
        uint32_t vertex = key->mesh.indices[3 * triangle + i];
        out[i] = key->places[KEY_OWN][vertex] + share * (key->places[pose][vertex] - key->places[KEY_OWN][vertex]);
    }
}

// About the share of the mesh's area that is off the surface, where the target has about this weight.
static float share_astray(const KeyMaker *maker, const WorkingKey *key, int pose, float weight)
{
    int own = key->frames[KEY_OWN], way = key->frames[pose] - own, frame = own + (int)lroundf(weight * (float)way);
    float astray = 0, total = 1e-9f;
    for (size_t triangle = 0; triangle < key->mesh.triangle_count; triangle++) {
        Place corners[3];
        corners_of(key, pose, (float)(frame - own) / (float)way, triangle, corners);
        float area = scatter_begin(corners, 1).area;
        float off = field_slope(maker, frame, (corners[0] + corners[1] + corners[2]) / 3)[3] / TOLERANCE;
        astray += area * MIN(off * off * off * off, 1);
        total += area;
    }
    return astray / total;
}

// The share of the true surface that the target has nothing near: what grew that the key could not follow. The target
// marks the corners of each cell that it meets.
static bool share_missed(const KeyMaker *maker, const WorkingKey *key, int pose, const Mesh *truth, float *out,
                         Error *err)
{
    const int *samples = maker->samples;
    bool *is_met = mem_alloc_zeroed((size_t)samples[0] * (size_t)samples[1], (size_t)samples[2], err);
    for (size_t triangle = 0; is_met && triangle < key->mesh.triangle_count; triangle++) {
        Place corners[3];
        corners_of(key, pose, 1, triangle, corners);
        TriangleScatter scatter = scatter_begin(corners, 2 * TOLERANCE);
        for (F32x4 weights; scatter_next(&scatter, &weights);) {
            Trilinear cell = trilinear_at(samples, scatter_mix(corners, weights));
            for (int corner = 0; corner < 8; corner++)
                is_met[cell.corners[corner]] = true;
        }
    }
    size_t count = MIN(truth->vertex_count, CHECKED_VERTICES), missed = 0;
    for (size_t i = 0; is_met && i < count; i++) {
        Trilinear cell = trilinear_at(samples, place_load(&truth->positions[3 * (i * truth->vertex_count / count)]));
        bool is_near = false;
        for (int corner = 0; corner < 8; corner++)
            is_near |= is_met[cell.corners[corner]];
        missed += !is_near;
    }
    *out = (float)missed / (float)MAX(count, 1);
    mem_free(is_met);
    return is_met != NULL;
}

typedef struct KeyGap {
    KeyMaker *maker;
    int ends[2];
    Mesh truth; // At its middle.
} KeyGap;

static bool carry_to_middle(void *context, Step step)
{
    const KeyGap *gap = context;
    int start = gap->ends[step.index], middle = (gap->ends[0] + gap->ends[1]) / 2, way = step.index ? -1 : 1;
    int pose = step.index ? KEY_BEFORE : KEY_AFTER;
    WorkingKey *key = &gap->maker->keys[start];
    mem_free(key->places[pose]);
    key->places[pose] = mem_copy(key->places[KEY_OWN], key->mesh.vertex_count, sizeof(Place), step.err);
    key->frames[pose] = middle;
    F32x4 *scratch = key->places[pose] ? mem_alloc(key->mesh.vertex_count, sizeof *scratch, step.err) : NULL;
    bool ok = scratch != NULL;
    for (int frame = start; ok && frame != middle; frame += way) {
        carry_one_frame(gap->maker, key, frame, frame + way, key->places[pose], scratch);
        ok = task_continue(step.err);
    }
    mem_free(scratch);
    if (!ok || !share_missed(gap->maker, key, pose, &gap->truth, &key->errors[pose], step.err))
        return false;
    key->errors[pose] += MAX(share_astray(gap->maker, key, pose, 0.5f), share_astray(gap->maker, key, pose, 1));
    return true;
}

static bool bridge_gap(KeyMaker *maker, int first, int last, Error *err)
{
    KeyGap gap = {maker, .ends = {first, last}};
    bool ok = march_frame(maker, (first + last) / 2, &gap.truth, err) && parallel_for(2, carry_to_middle, &gap, err);
    mesh_free(&gap.truth);
    return ok;
}

static bool split_worst_gap(KeyMaker *maker, Notes *notes, Error *err)
{
    int worst[2] = {0};
    float most = -1;
    for (int first = 0, last; first < STEP_FRAMES; first = last) {
        last = 2 * maker->keys[first].frames[KEY_AFTER] - first;
        float error = MAX(maker->keys[first].errors[KEY_AFTER], maker->keys[last].errors[KEY_BEFORE]);
        if (last - first > 2 && error > most) {
            most = error;
            memcpy(worst, (int[]){first, last}, sizeof worst);
        }
    }
    assert(most >= 0);
    int middle = (worst[0] + worst[1]) / 2;
    return make_key(maker, middle, notes, err) && bridge_gap(maker, worst[0], middle, err) &&
           bridge_gap(maker, middle, worst[1], err);
}

// From differences across two cells, which smooth the bytes' steps away.
static Vec3 field_normal(const KeyMaker *maker, int frame, Place place)
{
    Vec3 normal;
    for (int axis = 0; axis < 3; axis++) {
        Place step = {0};
        step[axis] = 0.75f;
        normal.at[axis] = field_slope(maker, frame, place - step)[3] - field_slope(maker, frame, place + step)[3];
    }
    return vec3_length(normal) > 0 ? vec3_normalize(normal) : vec3(0, 1, 0);
}

static bool store_pose(const KeyMaker *maker, const WorkingKey *key, int pose, Mesh *out, Error *err)
{
    const Grid *layout = maker->step.layout;
    int frame = key->frames[pose];
    size_t count = key->mesh.vertex_count;
    *out = mesh_share_topology(&key->mesh);
    out->origin = mesh_origin_for(grid_bounds(layout));
    if (!mem_reserve(&out->positions, 3 * count, err) || !mem_reserve(&out->normals, 3 * count, err))
        return false;
    Vec3 corner = vec3_sub(layout->origin, out->origin);
    for (size_t vertex = 0; vertex < count; vertex++) {
        Place place = key->places[pose][vertex];
        vec3_store(&out->positions[3 * vertex],
                   vec3_add_scaled(corner, vec3(place[0], place[1], place[2]), layout->axes[0].x));
        vec3_store(&out->normals[3 * vertex], field_normal(maker, frame, place));
    }
    FieldMoment moment = moment_at(maker, frame);
    return field_morph_paint(&moment, &maker->frames[frame].warp, out, err);
}

typedef struct KeyResults {
    const KeyMaker *maker;
    const WorkingKey *keys[MOST_STEP_GAPS + 1];
    KeyMesh *out;
} KeyResults;

static bool store_one_pose(void *context, Step step)
{
    const KeyResults *results = context;
    const WorkingKey *key = results->keys[step.index / KEY_POSES];
    KeyMesh *out = &results->out[step.index / KEY_POSES];
    int pose = (int)(step.index % KEY_POSES);
    out->ts[pose] = (double)key->frames[pose] / STEP_FRAMES;
    return !key->places[pose] || store_pose(results->maker, key, pose, &out->poses[pose], step.err);
}

static bool make_keys(KeyMaker *maker, size_t gap_count, KeyMesh *out, Notes *notes, Error *err)
{
    int gaps = FIRST_GAPS;
    while ((size_t)gaps > gap_count)
        gaps /= 2;
    bool ok = true;
    for (int frame = 0; ok && frame <= STEP_FRAMES; frame++)
        ok = keep_frame(maker, frame, err);
    for (int frame = 0, length = STEP_FRAMES / gaps; ok && frame <= STEP_FRAMES; frame += length)
        ok = make_key(maker, frame, notes, err) && (frame == 0 || bridge_gap(maker, frame - length, frame, err));
    for (; ok && (size_t)gaps < gap_count; gaps++)
        ok = split_worst_gap(maker, notes, err);
    KeyResults results = {maker, .out = out};
    for (int frame = 0, count = 0; frame <= STEP_FRAMES; frame++) {
        if (maker->keys[frame].levels)
            results.keys[count++] = &maker->keys[frame];
    }
    return ok && parallel_for((gap_count + 1) * KEY_POSES, store_one_pose, &results, err);
}

bool key_meshes_create(FieldMoment step, const Finish *finish, size_t gap_count, KeyMesh *out, Notes *notes, Error *err)
{
    assert(gap_count >= 1 && gap_count <= MOST_STEP_GAPS);
    KeyMaker *maker = mem_alloc_zeroed(1, sizeof *maker, err);
    if (!maker)
        return false;
    maker->step = step;
    maker->samples = step.layout->samples;
    maker->finish = *finish;
    maker->finish.max_error /= step.layout->axes[0].x;
    bool ok = make_keys(maker, gap_count, out, notes, err);
    for (int frame = 0; frame <= STEP_FRAMES; frame++) {
        WorkingKey *key = &maker->keys[frame];
        mem_free(maker->frames[frame].field);
        mem_free(maker->frames[frame].warp.flow.rows);
        mesh_free(&key->mesh);
        mem_free(key->levels);
        for (int pose = 0; pose < KEY_POSES; pose++)
            mem_free(key->places[pose]);
    }
    mem_free(maker);
    return ok;
}

void key_mesh_free(KeyMesh *key)
{
    for (int pose = 0; pose < KEY_POSES; pose++)
        mesh_free(&key->poses[pose]);
}

// A frame's flow takes under half a byte for each sample.
size_t key_meshes_peak_bytes(size_t sample_count)
{
    return sizeof(KeyMaker) + (STEP_FRAMES + 3) * (sample_count + sample_count / 2);
}
