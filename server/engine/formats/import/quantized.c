// Assimp copies an attribute's bytes to the start of each vector of floats, whatever their type, and does not tell
// the type. So the nodes in the file's JSON are walked beside Assimp's, which keep their order.
#include "formats/import/quantized.h"

#include <stdlib.h>
#include <string.h>

typedef struct Decoder {
    const struct aiScene *scene;
    const Document *document;
    bool *decoded; // For each of Assimp's meshes, which several nodes may share.
} Decoder;

static float component(const void *bytes, size_t place, size_t type, bool normalized)
{
    bool is_short = type >= GLTF_SHORT, is_signed = type == GLTF_BYTE || type == GLTF_SHORT;
    int value = 0, span = is_short ? 65536 : 256, most = (is_signed ? span / 2 : span) - 1;
    memcpy(&value, (const char *)bytes + (place << is_short), (size_t)1 << is_short);
    value -= value > most ? span : 0;
    return normalized ? MAX((float)value / (float)most, -1) : (float)value;
}

static void decode_vectors(const cJSON *accessor, bool are_uvs, struct aiVector3D *vectors, size_t count)
{
    size_t type = whole_member(accessor, "componentType");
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
    Index accessors = decoder->document->accessors;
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
        const cJSON *json = look_up(decoder->document->nodes, number);
        const cJSON *primitive = first_in(look_up(decoder->document->meshes, member(json, "mesh")), "primitives");
        for (size_t part = 0; primitive && part < node->mNumMeshes; part++, primitive = primitive->next) {
            unsigned mesh = node->mMeshes[part];
            if (!decoder->decoded[mesh])
                decode_mesh(decoder, member(primitive, "attributes"), decoder->scene->mMeshes[mesh]);
            decoder->decoded[mesh] = true;
        }
        decode_nodes(decoder, first_in(json, "children"), node->mChildren, node->mNumChildren);
    }
}

bool quantized_decode(const Document *document, const struct aiScene *scene)
{
    Decoder decoder = {scene, document, calloc((size_t)scene->mNumMeshes + 1, sizeof(bool))};
    if (!decoder.decoded)
        return false;
    const cJSON *scenes = member(document->root, "scenes");
    const cJSON *roots = first_in(cJSON_GetArrayItem(scenes, (int)whole_member(document->root, "scene")), "nodes");
    // Assimp adds a root of its own only where the scene has several.
    if (scene->mRootNode && roots && roots->next)
        decode_nodes(&decoder, roots, scene->mRootNode->mChildren, scene->mRootNode->mNumChildren);
    else if (scene->mRootNode)
        decode_nodes(&decoder, roots, &scene->mRootNode, 1);
    free(decoder.decoded);
    return true;
}
