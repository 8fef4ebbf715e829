// The JSON of a glTF or GLB file. It may hold anything, so every look-up takes NULL and may give it.
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"

enum { GLTF_BYTE = 5120, GLTF_UNSIGNED_BYTE, GLTF_SHORT, GLTF_UNSIGNED_SHORT, GLTF_FLOAT = 5126 };

// One of the document's arrays, in which cJSON itself would look an item up by walking to it.
typedef struct GltfArray {
    cJSON *json, **items;
    size_t count;
    size_t added; // These come after the first `count`, and cannot be looked up until document_index().
} GltfArray;

typedef struct GltfDocument {
    cJSON *root;
    GltfArray nodes, meshes, accessors, views, buffers;
    Bytes chunks; // What follows a GLB's JSON. `data` is NULL for a .gltf.
} GltfDocument;

// Fails only for lack of memory. What is not JSON gives an empty document. The caller frees it, after a failure too.
MUST_USE bool document_read(Bytes file, GltfDocument *out);

// Takes in the items that were added. Fails only for lack of memory.
MUST_USE bool document_index(GltfDocument *document);

// A file of the same form as was read, for the caller to free(); `data` is NULL on failure.
Bytes document_write(const GltfDocument *document);

void document_free(GltfDocument *document);

// The content of a GLB's binary chunk, if it has one.
Bytes document_binary(const GltfDocument *document);

static inline cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static inline cJSON *first_in(const cJSON *object, const char *key)
{
    return cJSON_GetArrayItem(member(object, key), 0);
}

// 0 if it is missing or negative, and at most 4 GiB.
static inline size_t whole_member(const cJSON *object, const char *key)
{
    const cJSON *number = member(object, key);
    return cJSON_IsNumber(number) ? (size_t)CLAMP(number->valuedouble, 0, UINT32_MAX) : 0;
}

static inline cJSON *look_up(GltfArray array, const cJSON *number)
{
    return cJSON_IsNumber(number) && (size_t)number->valueint < array.count ? array.items[number->valueint] : NULL;
}
