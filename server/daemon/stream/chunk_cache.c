#include "stream/chunk_cache.h"

#include "base/compute.h"

// It has no padding.
typedef struct MessageKey {
    ChunkKey chunk;
    uint64_t fingerprint, payload;
} MessageKey;

typedef struct Fetch {
    ChunkCache *cache;
    const Scene *scene;
    Payload payload;
    const PendingChunk *pending;
    CacheEntry **entries;
    size_t missing[CHUNK_CACHE_MOST_FETCHED];
} Fetch;

bool chunk_cache_init(ChunkCache *cache, size_t bytes, Error *err)
{
    *cache = (ChunkCache){.messages = cache_create(bytes, err)};
    return cache->messages != NULL;
}

void chunk_cache_free(ChunkCache *cache)
{
    cache_destroy(cache->messages);
}

// A value is a block of exactly the message's size, or NULL.
Bytes chunk_cache_message(const CacheEntry *entry)
{
    return (Bytes){cache_value(entry), mem_size(cache_value(entry))};
}

static MessageKey key_of(const Fetch *fetch, size_t index)
{
    const PlannedChunk *chunk = fetch->pending[index].chunk;
    return (MessageKey){chunk->key, chunk->fingerprint, fetch->payload};
}

static bool shrink_to_fit(Buffer *buffer, Error *err)
{
    if (mem_size(buffer->data) == buffer->size)
        return true;
    uint8_t *exact = mem_resize(buffer->data, buffer->size, 1, err);
    if (exact)
        buffer->data = exact;
    return exact != NULL;
}

static bool build_message(const Scene *scene, const ChunkKey *key, Payload payload, Buffer *out, Error *err)
{
    Chunk chunk;
    if (!scene->kind->world->chunk(scene, key, &chunk, err))
        return false;
    bool ok =
        !chunk.mesh.triangle_count || (wire_write_chunk(key, &chunk, payload, out, err) && shrink_to_fit(out, err));
    chunk_free(&chunk);
    if (!ok)
        buffer_free(out);
    return ok;
}

typedef struct MessageSource {
    const Fetch *fetch;
    MessageKey key;
} MessageSource;

static bool build_value(void *context, void **value, size_t *bytes, Error *err)
{
    const MessageSource *source = context;
    Buffer message = {0};
    if (!build_message(source->fetch->scene, &source->key.chunk, source->fetch->payload, &message, err))
        return false;
    source->fetch->cache->built++;
    *value = message.data;
    *bytes = message.size;
    return true;
}

static const CacheType message_type = {build_value, mem_free};

static bool build_step(void *context, Step step)
{
    Fetch *fetch = context;
    size_t index = fetch->missing[step.index];
    MessageSource source = {fetch, key_of(fetch, index)};
    fetch->entries[index] = cache_get(fetch->cache->messages, &message_type, BYTES_OF(source.key), &source, step.err);
    return fetch->entries[index] != NULL;
}

bool chunk_cache_fetch(ChunkCache *cache, const Scene *scene, Payload payload, const PendingChunk *pending,
                       size_t count, CacheEntry **entries, Error *err)
{
    Fetch fetch = {.cache = cache, .scene = scene, .payload = payload, .pending = pending, .entries = entries};
    size_t missing_count = 0;
    for (size_t i = 0; i < count; i++) {
        MessageKey key = key_of(&fetch, i);
        entries[i] = cache_find(cache->messages, &message_type, BYTES_OF(key));
        if (!entries[i])
            fetch.missing[missing_count++] = i;
    }
    cache->hits += count - missing_count;
    return parallel_for(missing_count, build_step, &fetch, err);
}
