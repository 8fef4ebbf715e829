#include "formats/import/gltf_document.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { GLB_JSON_SIZE_AT = 12, GLB_JSON_AT = 20, CHUNK_HEAD = 8 };

static size_t padded(size_t size)
{
    return 4 * howmany(size, 4);
}

static Bytes bytes_after(Bytes bytes, size_t count)
{
    count = MIN(count, bytes.size);
    return (Bytes){bytes.data + count, bytes.size - count};
}

static bool index_array(const cJSON *root, const char *key, GltfArray *out)
{
    free(out->items);
    *out = (GltfArray){.json = member(root, key)};
    out->items = calloc((size_t)cJSON_GetArraySize(out->json) + 1, sizeof(cJSON *));
    for (cJSON *item = first_in(root, key); out->items && item; item = item->next)
        out->items[out->count++] = item;
    return out->items;
}

bool document_index(GltfDocument *document)
{
    const cJSON *root = document->root;
    return index_array(root, "nodes", &document->nodes) && index_array(root, "meshes", &document->meshes) &&
           index_array(root, "accessors", &document->accessors) && index_array(root, "bufferViews", &document->views) &&
           index_array(root, "buffers", &document->buffers);
}

bool document_read(Bytes file, GltfDocument *out)
{
    *out = (GltfDocument){0};
    if (file.size >= GLB_JSON_AT && memcmp(file.data, "glTF", 4) == 0) {
        uint32_t size;
        memcpy(&size, file.data + GLB_JSON_SIZE_AT, sizeof size);
        file = bytes_after(file, GLB_JSON_AT);
        out->chunks = bytes_after(file, padded(size));
        file.size = MIN(size, file.size);
    }
    errno = 0;
    out->root = cJSON_ParseWithLength((const char *)file.data, file.size);
    return (out->root || errno != ENOMEM) && document_index(out);
}

Bytes document_write(const GltfDocument *document)
{
    enum { GLTF_MAGIC = 0x46546C67, JSON_CHUNK = 0x4E4F534A };
    char *text = cJSON_PrintUnformatted(document->root);
    size_t length = text ? strlen(text) : 0, chunks_at = GLB_JSON_AT + padded(length);
    if (!text || !document->chunks.data)
        return (Bytes){(uint8_t *)text, length};
    size_t size = chunks_at + document->chunks.size;
    uint8_t *file = malloc(size);
    if (file) {
        memcpy(file, (uint32_t[]){GLTF_MAGIC, 2, size, padded(length), JSON_CHUNK}, GLB_JSON_AT);
        memset(mempcpy(file + GLB_JSON_AT, text, length), ' ', padded(length) - length);
        memcpy(file + chunks_at, document->chunks.data, document->chunks.size);
    }
    free(text);
    return (Bytes){file, size};
}

void document_free(GltfDocument *document)
{
    GltfArray arrays[] = {document->nodes, document->meshes, document->accessors, document->views, document->buffers};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i].items);
    cJSON_Delete(document->root);
    *document = (GltfDocument){0};
}

Bytes document_binary(const GltfDocument *document)
{
    return document->chunks.data ? bytes_after(document->chunks, CHUNK_HEAD) : document->chunks;
}
