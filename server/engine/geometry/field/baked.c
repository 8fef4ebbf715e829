#include "geometry/field/baked.h"

#include "base/cache.h"
#include "base/compute.h"
#include "base/memory.h"
#include "geometry/field/field_sampler.h"

// Finding an edit and setting it up take about as long as applying it to this many samples. Samples are kept once their
// edits come to this many passes over them, which is about what meshing them takes.
enum { WORK_PER_EDIT = 256, PASSES_WORTH_KEEPING = 3 };

enum { EDITS_PER_CHECK = 64 };

// It has no padding.
typedef struct BakeKey {
    uint64_t log_id, fingerprint;
    Region region;
    uint64_t ops;
} BakeKey;

typedef struct Bake {
    Checkpoint checkpoint;
    float samples[];
} Bake;

typedef struct Baking {
    const Field *field;
    BakeKey key;
    Cache *cache; // NULL if nothing is to be kept.
    Checkpoint checkpoint;
    EditList list; // The edits after that.
    float *samples;
} Baking;

static size_t sample_count(const Region *region)
{
    return region_plane_size(region) * (size_t)region->samples[2];
}

static bool copy_samples(void *context, void **value, size_t *bytes, Error *err)
{
    const Baking *baking = context;
    *bytes = sizeof(Bake) + mem_size(baking->samples);
    Bake *bake = *value = mem_alloc(1, *bytes, err);
    if (!bake)
        return false;
    bake->checkpoint = baking->checkpoint;
    memcpy(bake->samples, baking->samples, mem_size(baking->samples));
    return true;
}

static const CacheType bake_type = {copy_samples, mem_free};

static bool keep_samples(Baking *baking, Error *err)
{
    return cache_replace(baking->cache, &bake_type, BYTES_OF(baking->key), baking, err);
}

static Run reached_run(const Region *region, int axis, const Box *reach)
{
    return region_run(region, axis, reach->low.at[axis], reach->high.at[axis], (Run){0, region->samples[axis]});
}

static bool is_worth_keeping(const EditList *list, const Region *region)
{
    size_t work = 0, enough = PASSES_WORTH_KEEPING * sample_count(region);
    for (size_t i = 0; i < list->count && work < enough; i++) {
        Box reach = edit_reach(list->at[i].edit);
        size_t samples = 1;
        for (int axis = 0; axis < 3; axis++) {
            Run run = reached_run(region, axis, &reach);
            samples *= (size_t)(run.end - run.first + (axis == 0 ? LANES : 0));
        }
        work += WORK_PER_EDIT + samples;
    }
    return work >= enough;
}

static bool apply_edits(const Baking *baking, size_t first, size_t end, Error *err)
{
    const Region *region = &baking->key.region;
    for (size_t i = first; i < end; i++) {
        const Edit *edit = baking->list.at[i].edit;
        Box reach = edit_reach(edit);
        Run rows = reached_run(region, 1, &reach), planes = reached_run(region, 2, &reach);
        for (int z = planes.first; z < planes.end && rows.first < rows.end; z++) {
            float *plane = baking->samples + (size_t)z * region_plane_size(region);
            SIMD(edit_apply)(edit, baking->field->level, region, z, rows, plane);
        }
        if ((i + 1) % EDITS_PER_CHECK == 0 && !task_continue(err))
            return false;
    }
    return true;
}

static bool sample_unedited(Baking *baking, Error *err)
{
    const Region *region = &baking->key.region;
    if (baking->key.ops == EDITS_PAINTING) {
        baking->samples = mem_alloc_zeroed(sample_count(region), sizeof(float), err);
        return baking->samples != NULL;
    }
    Field unedited = *baking->field;
    unedited.edits = (Edits){0};
    baking->samples = mem_alloc(sample_count(region), sizeof(float), err);
    FieldSampler *sampler = baking->samples ? field_sampler_create(&unedited, region, baking->list.arena, err) : NULL;
    bool ok = sampler != NULL;
    for (int z = 0; ok && z < region->samples[2]; z++)
        ok = field_sample_plane(sampler, z, NULL, baking->samples + (size_t)z * region_plane_size(region), err);
    return ok;
}

// `kept` may be NULL.
static bool bake_from(Baking *baking, const Bake *kept, Error *err)
{
    const Edits *edits = &baking->field->edits;
    const Region *region = &baking->key.region;
    const EditList *list = &baking->list;
    baking->checkpoint = kept ? kept->checkpoint : (Checkpoint){0};
    bool may_keep = baking->cache && baking->checkpoint.earliest <= edits->count; // An old revision displaces nothing.
    if (!edits_find_since(edits, region_bounds(region), region->step, baking->key.ops, &baking->checkpoint,
                          &baking->list, err))
        return false;
    bool resumes = kept && baking->checkpoint.position > 0, piles_up = resumes || is_worth_keeping(list, region);
    size_t passed = may_keep && piles_up ? checkpoint_advance(&baking->checkpoint, list) : 0;
    if (!resumes && (baking->key.ops == EDITS_PAINTING ? list->count == 0 : passed == 0))
        return true;
    if (resumes)
        baking->samples = mem_copy(kept->samples, sample_count(region), sizeof(float), err);
    return (resumes ? baking->samples != NULL : sample_unedited(baking, err)) && apply_edits(baking, 0, passed, err) &&
           (passed == 0 || keep_samples(baking, err)) && apply_edits(baking, passed, list->count, err);
}

static void *bake(const Field *field, const Region *region, EditOps ops, bool keep, bool *ok, Error *err)
{
    Arena arena = {0};
    Baking baking = {field, {field->edits.log_id, field->fingerprint, *region, ops}, .list.arena = &arena};
    baking.cache = keep ? context_cache(err) : NULL;
    CacheEntry *kept = baking.cache ? cache_find(baking.cache, &bake_type, BYTES_OF(baking.key)) : NULL;
    *ok = (baking.cache || !keep) && bake_from(&baking, kept ? cache_value(kept) : NULL, err);
    cache_release(kept);
    arena_free(&arena);
    if (*ok)
        return baking.samples;
    mem_free(baking.samples);
    return NULL;
}

// A list of edits that came whole, as a parameter, has a log of its own that may never grow.
static bool is_growing(const Field *field)
{
    return field->edits.revision > 0;
}

bool baked_densities(const Field *field, const Region *region, float **out, Error *err)
{
    bool ok = true;
    *out = is_growing(field) ? bake(field, region, EDITS_SHAPING, true, &ok, err) : NULL;
    return ok;
}

bool baked_paint(const Field *field, const Region *region, bool keep, uint32_t **out, Error *err)
{
    bool ok;
    *out = bake(field, region, EDITS_PAINTING, keep && is_growing(field), &ok, err);
    return ok;
}
