#include "kinds/terrain_query.h"

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/hash.h"
#include "base/limits.h"
#include "geometry/field/paint.h"
#include "geometry/sort.h"
#include "kinds/finishing.h"
#include "kinds/terrain.h"
#include "render/ground.h"
#include "render/look.h"

enum { ADMISSION_SECONDS = 10, HITS_PER_STEP = 2048, PAINTED_CUBE = 16 };

static bool check_query(const Query *query, Error *err)
{
    const char *name = query_name(query->type);
    if (query->count > LIMIT_QUERIES) {
        error_record(err, ERROR_TOO_LARGE, name, "%zu %s pass the limit of %d in one query", query->count, name,
                     LIMIT_QUERIES);
        return false;
    }
    if (!(query->max_distance > 0 && query->max_distance <= LIMIT_RAY_CELLS))
        return error_param(err, "max_distance", "max_distance must be above 0 and at most %d cells, not %g",
                           LIMIT_RAY_CELLS, query->max_distance);
    for (size_t i = 0; i < query->count; i++) {
        const double *row = query->rows + i * query->type;
        for (size_t column = 0; column < query->type; column++) {
            if (column < 3 ? !(fabs(row[column]) <= 2 * LIMIT_COORDINATE) : !isfinite(row[column]))
                return error_param(err, name, "%s[%zu] must have finite numbers, and coordinates within ±2^41, not %g",
                                   name, i, row[column]);
        }
        if (query->type == QUERY_RAYS && row[3] == 0 && row[4] == 0 && row[5] == 0)
            return error_param(err, name, "rays[%zu] must have a direction that is not zero", i);
    }
    return true;
}

typedef struct HitPainting {
    const Field *field;
    Look look; // Its window is one period of the materials' pattern.
    SurfaceHit *hits;
    size_t count;
} HitPainting;

static Vec3 cube_of(const SurfaceHit *hit)
{
    return vec3_floor(vec3_scale(hit->position, 1.0 / PAINTED_CUBE));
}

// Hits are sorted by the hash of their cube, so that the brushes that pile up in one are applied once for them all.
typedef struct PaintOrder {
    uint64_t keys[HITS_PER_STEP]; // The remainder by HITS_PER_STEP is the hit's index.
    Vec3 points[HITS_PER_STEP];
    uint8_t weights[HITS_PER_STEP][WEIGHT_BYTES];
} PaintOrder;

static bool add_paint(const Field *field, const SurfaceHit *hits, Mesh *points, Error *err)
{
    PaintOrder *order = mem_alloc(1, sizeof *order, err);
    size_t count = 0;
    for (size_t i = 0; order && i < points->vertex_count; i++) {
        Vec3 cube = cube_of(&hits[i]);
        if (hits[i].material != HIT_NOTHING)
            order->keys[count++] = hash_bytes(0, &cube, sizeof cube) * HITS_PER_STEP + i;
    }
    bool ok = order != NULL;
    if (ok)
        sort_words(order->keys, count);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        Vec3 cube = cube_of(&hits[order->keys[first] % HITS_PER_STEP]);
        for (; end < count && vec3_length(vec3_sub(cube_of(&hits[order->keys[end] % HITS_PER_STEP]), cube)) == 0; end++)
            order->points[end] = hits[order->keys[end] % HITS_PER_STEP].position;
        ok = field_paint_at(field, order->points + first, end - first, order->weights + first, err) &&
             task_continue(err);
    }
    for (size_t part = 0; ok && part < WEIGHT_ATTRIBUTES; part++) {
        uint8_t(*values)[WEIGHTS_PER_ATTRIBUTE] = mem_alloc_zeroed(points->vertex_count, sizeof *values, err);
        mesh_set_attribute(points, &attribute_paint[part], values);
        ok = values != NULL;
        for (size_t i = 0; ok && i < count; i++)
            memcpy(values[order->keys[i] % HITS_PER_STEP], order->weights[i] + part * sizeof *values, sizeof *values);
    }
    mem_free(order);
    return ok;
}

static void take_heaviest(const Mesh *points, SurfaceHit *hits)
{
    const uint8_t *parts[WEIGHT_ATTRIBUTES];
    for (size_t part = 0; part < WEIGHT_ATTRIBUTES; part++)
        parts[part] = mesh_attribute(points, &attribute_weights[part]);
    for (size_t i = 0; i < points->vertex_count; i++) {
        int best = 0;
        for (int material = 0; material < MATERIAL_COUNT; material++) {
            int weight =
                parts[material / WEIGHTS_PER_ATTRIBUTE][i * WEIGHTS_PER_ATTRIBUTE + material % WEIGHTS_PER_ATTRIBUTE];
            best = MAX(best, weight * MATERIAL_COUNT + material);
        }
        hits[i].material = hits[i].material == HIT_NOTHING ? HIT_NOTHING : best % MATERIAL_COUNT;
    }
}

// The hits get the weights that vertices there would.
static bool find_materials(void *context, Step step)
{
    const HitPainting *painting = context;
    SurfaceHit *hits = painting->hits + step.index * HITS_PER_STEP;
    size_t count = MIN(painting->count - step.index * HITS_PER_STEP, HITS_PER_STEP);
    Mesh points;
    if (!mesh_alloc(count, 0, &points, step.err))
        return false;
    Box around = BOX_EMPTY;
    for (size_t i = 0; i < count; i++) {
        bool is_hit = hits[i].material != HIT_NOTHING;
        Vec3 at = is_hit ? hits[i].position : painting->look.anchor;
        around = is_hit ? box_include(around, at) : around;
        vec3_store(points.positions + 3 * i,
                   vec3(at.x - floor(at.x / LOOK_PERIOD) * LOOK_PERIOD, at.y - painting->look.anchor.y,
                        at.z - floor(at.z / LOOK_PERIOD) * LOOK_PERIOD));
        memcpy(points.normals + 3 * i, is_hit ? hits[i].normal : (const float[3]){0, 1, 0}, sizeof(float[3]));
    }
    bool has_paint = !box_is_empty(around) && edits_touch(&painting->field->edits, EDITS_PAINTING, box_grow(around, 1));
    bool ok = (!has_paint || add_paint(painting->field, hits, &points, step.err)) &&
              ground_paint(&points, &painting->look, &attribute_color, step.err);
    if (ok)
        take_heaviest(&points, hits);
    mesh_free(&points);
    return ok;
}

static bool find_hits(const Scene *scene, const Query *query, SurfaceHit *hits, Error *err)
{
    const Field *field = scene->state;
    Look look = look_anchored(scene->look, vec3(0, scene->look.anchor.y + floor(scene->look.low), 0));
    look.window_size = vec3_all(LOOK_PERIOD);
    return (query->type == QUERY_HEIGHTS
                ? field_query_heights(field, query->rows, query->count, scene_window(scene).high.y, hits, err)
                : field_query_rays(field, query->rows, query->count, query->max_distance, hits, err)) &&
           parallel_for(howmany(query->count, HITS_PER_STEP), find_materials,
                        &(HitPainting){field, look, hits, query->count}, err);
}

bool terrain_query(AssetSource assets, const cJSON *params, const Query *query, QueryResult *out, Stats *stats,
                   Error *err)
{
    *out = (QueryResult){0};
    Scene *scene = check_query(query, err) ? scene_open(&terrain_kind, json_borrow(params), assets, err) : NULL;
    if (!scene)
        return false;
    finishing_note_unused(scene, "on a query, which meets the surface as it is before finishing");
    Reservation held = {0}, wanted = {query->count * sizeof(SurfaceHit) + field_query_bytes(scene->state, query->count),
                                      scene_estimate_memory(scene, scene_request(scene, 0), NULL, 0).setup};
    bool ok = budget_check(wanted.own + wanted.cached, err) && reservation_add(&held, wanted, ADMISSION_SECONDS, err) &&
              scene_prepare(scene, false, stats, err);
    double start = clock_now();
    SurfaceHit *hits = ok ? mem_alloc(query->count, sizeof *hits, err) : NULL;
    if (hits && find_hits(scene, query, hits, err))
        *out = (QueryResult){hits, scene->world_name ? scene->revision : PARAM_UNSET};
    else
        mem_free(hits);
    stats->mesh_ms += clock_milliseconds_since(start);
    scene_close(scene);
    reservation_shrink(&held, (Reservation){0});
    return out->hits != NULL;
}
