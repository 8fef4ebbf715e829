// Assimp copies an attribute's bytes to the start of each vector of floats, whatever their type, and does not tell
// the type. So the file's JSON is read again, and its nodes are walked beside Assimp's, which keep their order.
#include "formats/import/quantized.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { GLTF_BYTE = 5120, GLTF_UNSIGNED_BYTE, GLTF_SHORT, GLTF_UNSIGNED_SHORT };
enum { GLB_JSON_SIZE_AT = 12, GLB_JSON_AT = 20 };

// One of the document's arrays, in which cJSON itself would look an item up by walking to it.
typedef struct Index {
    const cJSON **items;
    size_t count;
} Index;

typedef struct Decoder {
    const struct aiScene *scene;
    Index nodes, meshes, accessors;
    bool *decoded; // For each of Assimp's meshes, which several nodes may share.
} Decoder;

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const cJSON *first_in(const cJSON *object, const char *key)
{
    return cJSON_GetArrayItem(member(object, key), 0);
}

static bool index_array(const cJSON *document, const char *key, Index *out)
{
    out->items = calloc((size_t)cJSON_GetArraySize(member(document, key)) + 1, sizeof(const cJSON *));
    for (const cJSON *item = first_in(document, key); out->items && item; item = item->next)
        out->items[out->count++] = item;
    return out->items;
}

static const cJSON *look_up(Index index, const cJSON *number)
{
    return cJSON_IsNumber(number) && (size_t)number->valueint < index.count ? index.items[number->valueint] : NULL;
}

static float component(const void *bytes, size_t place, int type, bool normalized)
{
    bool is_short = type >= GLTF_SHORT, is_signed = type == GLTF_BYTE || type == GLTF_SHORT;
    int value = 0, span = is_short ? 65536 : 256, most = (is_signed ? span / 2 : span) - 1;
    memcpy(&value, (const char *)bytes + (place << is_short), (size_t)1 << is_short);
    value -= value > most ? span : 0;
    return normalized ? MAX((float)value / (float)most, -1) : (float)value;
}

static void decode_vectors(const cJSON *accessor, bool are_uvs, struct aiVector3D *vectors, size_t count)
{
    const cJSON *number = member(accessor, "componentType");
    int type = number ? number->valueint : 0;
    bool normalized = cJSON_IsTrue(member(accessor, "normalized"));
    for (size_t i = 0; vectors && type >= GLTF_BYTE && type <= GLTF_UNSIGNED_SHORT && i < count; i++) {
        float x = component(&vectors[i], 0, type, normalized), y = component(&vectors[i], 1, type, normalized);
        // Assimp turns v upside down, as it does for floats.
        vectors[i] = are_uvs ? (struct aiVector3D){x, 1 - y, 0}
                             : (struct aiVector3D){x, y, component(&vectors[i], 2, type, normalized)};
    }
}

static void decode_mesh(const Decoder *decoder, const cJSON *attributes, struct aiMesh *mesh)
{
    Index accessors = decoder->accessors;
    size_t count = mesh->mNumVertices;
    decode_vectors(look_up(accessors, member(attributes, "POSITION")), false, mesh->mVertices, count);
    decode_vectors(look_up(accessors, member(attributes, "NORMAL")), false, mesh->mNormals, count);
    decode_vectors(look_up(accessors, member(attributes, "TEXCOORD_0")), true, mesh->mTextureCoords[0], count);
}

// `number` is the first of the nodes' numbers in the file.
static void decode_nodes(const Decoder *decoder, const cJSON *number, struct aiNode *const *nodes, size_t count)
{
    for (size_t i = 0; number && i < count; i++, number = number->next) {
        const struct aiNode *node = nodes[i];
        const cJSON *json = look_up(decoder->nodes, number);
        const cJSON *primitive = first_in(look_up(decoder->meshes, member(json, "mesh")), "primitives");
        for (size_t part = 0; primitive && part < node->mNumMeshes; part++, primitive = primitive->next) {
            unsigned mesh = node->mMeshes[part];
            if (!decoder->decoded[mesh])
                decode_mesh(decoder, member(primitive, "attributes"), decoder->scene->mMeshes[mesh]);
            decoder->decoded[mesh] = true;
        }
        decode_nodes(decoder, first_in(json, "children"), node->mChildren, node->mNumChildren);
    }
}

static cJSON *parse_document(Bytes file)
{
    if (file.size < GLB_JSON_AT || memcmp(file.data, "glTF", 4) != 0)
        return cJSON_ParseWithLength((const char *)file.data, file.size);
    uint32_t size;
    memcpy(&size, file.data + GLB_JSON_SIZE_AT, sizeof size);
    return cJSON_ParseWithLength((const char *)file.data + GLB_JSON_AT, MIN(size, file.size - GLB_JSON_AT));
}

bool quantized_decode(Bytes file, const struct aiScene *scene)
{
    errno = 0;
    cJSON *document = parse_document(file);
    if (!document)
        return errno != ENOMEM;
    Decoder decoder = {scene, .decoded = calloc((size_t)scene->mNumMeshes + 1, sizeof(bool))};
    bool ok = decoder.decoded && index_array(document, "nodes", &decoder.nodes) &&
              index_array(document, "meshes", &decoder.meshes) &&
              index_array(document, "accessors", &decoder.accessors);
    const cJSON *shown = member(document, "scene");
    const cJSON *roots = first_in(cJSON_GetArrayItem(member(document, "scenes"), shown ? shown->valueint : 0), "nodes");
    // Assimp adds a root of its own only where the scene has several.
    if (ok && roots && roots->next)
        decode_nodes(&decoder, roots, scene->mRootNode->mChildren, scene->mRootNode->mNumChildren);
    else if (ok)
        decode_nodes(&decoder, roots, &scene->mRootNode, 1);
    free(decoder.nodes.items);
    free(decoder.meshes.items);
    free(decoder.accessors.items);
    free(decoder.decoded);
    cJSON_Delete(document);
    return ok;
}
