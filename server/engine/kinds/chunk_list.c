#include "kinds/chunk_list.h"

typedef struct ChunkWalk {
    const Scene *scene;
    ChunkFilter *is_known;
    void *context;
    ChunkList *list;
} ChunkWalk;

static bool is_skipped(void *context, Box box, int level, bool has_caps)
{
    const ChunkWalk *walk = context;
    if (walk->is_known && walk->is_known(walk->context, box, level))
        return true;
    return !has_caps && !walk->scene->kind->world->may_hold_surface(walk->scene, box);
}

static bool add_chunk(void *context, const ChunkKey *key, Error *err)
{
    const ChunkWalk *walk = context;
    ChunkList *list = walk->list;
    if (!mem_reserve(&list->chunks, list->count + 1, err))
        return false;
    list->chunks[list->count++] = (ChunkVersion){*key, walk->scene->kind->world->fingerprint(walk->scene, key)};
    return true;
}

bool chunk_list_make(const Scene *scene, const Coverage *coverage, ChunkFilter *is_known, void *context, ChunkList *out,
                     Error *err)
{
    ChunkWalk walk = {scene, is_known, context, out};
    return mem_reserve(&out->chunks, 1, err) &&
           coverage_walk(coverage, &(CoverageVisitor){is_skipped, add_chunk, &walk}, err);
}
