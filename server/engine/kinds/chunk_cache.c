#include "kinds/chunk_cache.h"

#include "base/compute.h"
#include "base/hash.h"
#include "wire/message.h"

// It has no padding.
typedef struct EntryKey {
    ChunkVersion chunk;
    uint64_t form;
} EntryKey;

typedef struct Fetch {
    ChunkCache *cache;
    const Scene *scene;
    ChunkForm form;
    const CacheType *type;
    const ChunkVersion *chunks;
    CacheEntry **entries;
    size_t *missing;
} Fetch;

// A chunk's message before its occlusion, and the vertices that this is found at. An edit changes the light in several
// times as many chunks as it reshapes, so near edits the latest of these is kept for each chunk.
typedef struct ChunkShape {
    uint64_t fingerprint;
    Mesh vertices;
    Bytes message; // Empty for a chunk with no triangles.
} ChunkShape;

typedef struct ChunkSource {
    const Fetch *fetch;
    const ChunkKey *key;
} ChunkSource;

bool chunk_cache_init(ChunkCache *cache, size_t bytes, Error *err)
{
    *cache = (ChunkCache){.entries = cache_create(bytes, err)};
    return cache->entries != NULL;
}

void chunk_cache_free(ChunkCache *cache)
{
    cache_destroy(cache->entries);
}

static bool build_chunk(const ChunkSource *source, Chunk *out, Error *err)
{
    const Scene *scene = source->fetch->scene;
    source->fetch->cache->built++;
    return scene->kind->world->chunk(scene, source->key, out, err);
}

static bool occlude(const ChunkSource *source, Mesh *mesh, Error *err)
{
    const Scene *scene = source->fetch->scene;
    return scene->kind->world->occlude(scene, source->key, mesh, err);
}

static bool build_mesh(void *context, void **value, size_t *bytes, Error *err)
{
    Chunk chunk;
    if (!build_chunk(context, &chunk, err))
        return false;
    ChunkMesh *kept = *value = occlude(context, &chunk.mesh, err) ? mem_alloc(1, sizeof *kept, err) : NULL;
    if (kept)
        *kept = (ChunkMesh){mesh_share(&chunk.mesh), mesh_bounds(&chunk.mesh)};
    *bytes = sizeof *kept + mesh_bytes(&chunk.mesh);
    chunk_free(&chunk);
    return kept != NULL;
}

static void destroy_mesh(void *value)
{
    mesh_free(&((ChunkMesh *)value)->mesh);
    mem_free(value);
}

// Four chains, as each step of one waits for the last.
static uint64_t hash_message(Bytes bytes)
{
    uint64_t chains[4] = {0}, words[4];
    size_t at = 0;
    for (; at + sizeof words <= bytes.size; at += sizeof words) {
        memcpy(words, bytes.data + at, sizeof words);
        for (size_t i = 0; i < COUNT_OF(chains); i++)
            chains[i] = hash_mix(chains[i], words[i]);
    }
    return hash_bytes(hash_bytes(0, chains, sizeof chains), bytes.data + at, bytes.size - at) | 1;
}

static void destroy_shape(void *value)
{
    ChunkShape *shape = value;
    mesh_free(&shape->vertices);
    mem_free(shape);
}

static bool copy_shape(void *context, void **value, size_t *bytes, Error *err)
{
    const ChunkShape *shape = context;
    ChunkShape *kept = *value = mem_alloc(1, sizeof *kept + shape->message.size, err);
    if (!kept)
        return false;
    *kept =
        (ChunkShape){shape->fingerprint, mesh_share(&shape->vertices), {(uint8_t *)(kept + 1), shape->message.size}};
    if (shape->message.size)
        memcpy(kept + 1, shape->message.data, shape->message.size);
    *bytes = mem_size(kept) + mesh_bytes(&kept->vertices);
    return true;
}

static const CacheType shape_type = {copy_shape, destroy_shape};

// Gives the start of a message, and its vertices.
static bool write_shape(const ChunkSource *source, Buffer *message, Mesh *vertices, Error *err)
{
    Chunk chunk;
    if (!build_chunk(source, &chunk, err))
        return false;
    const Mesh *mesh = &chunk.mesh;
    *vertices = (Mesh){.vertex_count = mesh->vertex_count,
                       .positions = mem_retain(mesh->positions),
                       .normals = mem_retain(mesh->normals)};
    Payload payload = source->fetch->form == CHUNK_AS_LATTICE ? PAYLOAD_LATTICE : PAYLOAD_PLAIN;
    bool written = !mesh->triangle_count || wire_write_chunk(source->key, &chunk, payload, message, err);
    chunk_free(&chunk);
    return written;
}

// The same through the cache.
static bool fetch_shape(const ChunkSource *source, Buffer *message, Mesh *vertices, Error *err)
{
    const Scene *scene = source->fetch->scene;
    uint64_t fingerprint = scene->kind->world->shape_fingerprint(scene, source->key);
    if (!fingerprint)
        return write_shape(source, message, vertices, err);
    Cache *cache = source->fetch->cache->entries;
    EntryKey key = {{.key = *source->key}, source->fetch->form};
    CacheEntry *entry = cache_find(cache, &shape_type, BYTES_OF(key));
    const ChunkShape *kept = entry ? cache_value(entry) : NULL;
    bool ok;
    if (kept && kept->fingerprint == fingerprint) {
        *vertices = mesh_share(&kept->vertices);
        ok = buffer_append(message, kept->message.data, kept->message.size, err);
    } else {
        ok = write_shape(source, message, vertices, err) &&
             cache_replace(cache, &shape_type, BYTES_OF(key),
                           &(ChunkShape){fingerprint, *vertices, buffer_bytes(message)}, err);
    }
    cache_release(entry);
    return ok;
}

static bool build_message(void *context, void **value, size_t *bytes, Error *err)
{
    Buffer buffer = {0};
    Mesh vertices = {0};
    bool written = fetch_shape(context, &buffer, &vertices, err) &&
                   (!buffer.size || (occlude(context, &vertices, err) && wire_add_channels(&vertices, &buffer, err)));
    mesh_free(&vertices);
    *bytes = sizeof(ChunkMessage) + buffer.size;
    ChunkMessage *message = *value = written ? mem_alloc(1, *bytes, err) : NULL;
    if (message)
        *message = (ChunkMessage){.size = buffer.size};
    if (message && buffer.size) {
        message->hash = hash_message(buffer_bytes(&buffer));
        memcpy(message->bytes, buffer.data, buffer.size);
    }
    buffer_free(&buffer);
    return message != NULL;
}

static const CacheType mesh_type = {build_mesh, destroy_mesh}, message_type = {build_message, mem_free};

static bool build_step(void *context, Step step)
{
    const Fetch *fetch = context;
    size_t index = fetch->missing[step.index];
    EntryKey key = {fetch->chunks[index], fetch->form};
    ChunkSource source = {fetch, &key.chunk.key};
    fetch->entries[index] = cache_get(fetch->cache->entries, fetch->type, BYTES_OF(key), &source, step.err);
    return fetch->entries[index] != NULL;
}

bool chunk_cache_fetch(ChunkCache *cache, const Scene *scene, ChunkForm form, const ChunkVersion *chunks, size_t count,
                       CacheEntry **entries, Error *err)
{
    Fetch fetch = {cache, scene, form, form == CHUNK_AS_MESH ? &mesh_type : &message_type, chunks, .entries = entries};
    for (size_t i = 0; i < count; i++) {
        EntryKey key = {chunks[i], form};
        entries[i] = cache_find(cache->entries, fetch.type, BYTES_OF(key));
    }
    fetch.missing = mem_alloc(count, sizeof *fetch.missing, err);
    if (!fetch.missing)
        return false;
    size_t missing_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!entries[i])
            fetch.missing[missing_count++] = i;
    }
    cache->hits += count - missing_count;
    bool built = parallel_for(missing_count, build_step, &fetch, err);
    mem_free(fetch.missing);
    return built;
}
