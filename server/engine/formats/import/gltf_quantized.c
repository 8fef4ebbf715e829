// Assimp copies an attribute's bytes to the start of each vector of floats, whatever their type, and does not tell
// the type. So the nodes in the file's JSON are walked beside Assimp's, which keep their order.
#include "formats/import/gltf_quantized.h"

#include <stdlib.h>
#include <string.h>

typedef struct Dequantizer {
    const struct aiScene *scene;
    const GltfDocument *document;
    bool *decoded; // For each of Assimp's meshes, which several nodes may share.
} Dequantizer;

static float component(const void *bytes, size_t place, size_t type, bool normalized)
{
    bool is_short = type >= GLTF_SHORT, is_signed = type == GLTF_BYTE || type == GLTF_SHORT;
    int value = 0, span = is_short ? 65536 : 256, most = (is_signed ? span / 2 : span) - 1;
    memcpy(&value, (const char *)bytes + (place << is_short), (size_t)1 << is_short);
    value -= value > most ? span : 0;
    return normalized ? MAX((float)value / (float)most, -1) : (float)value;
}

static void dequantize_vectors(const cJSON *accessor, bool are_uvs, struct aiVector3D *vectors, size_t count)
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

static void dequantize_mesh(const Dequantizer *dequantizer, const cJSON *attributes, struct aiMesh *mesh)
{
    GltfArray accessors = dequantizer->document->accessors;
    size_t count = mesh->mNumVertices;
    dequantize_vectors(look_up(accessors, member(attributes, "POSITION")), false, mesh->mVertices, count);
    dequantize_vectors(look_up(accessors, member(attributes, "NORMAL")), false, mesh->mNormals, count);
    dequantize_vectors(look_up(accessors, member(attributes, "TEXCOORD_0")), true, mesh->mTextureCoords[0], count);
}

// `number` is the first of the nodes' numbers in the file.
static void dequantize_nodes(const Dequantizer *dequantizer, const cJSON *number, struct aiNode *const *nodes,
                             size_t count)
{
    for (size_t i = 0; number && i < count; i++, number = number->next) {
        const struct aiNode *node = nodes[i];
        const cJSON *json = look_up(dequantizer->document->nodes, number);
        const cJSON *primitive = first_in(look_up(dequantizer->document->meshes, member(json, "mesh")), "primitives");
        for (size_t part = 0; primitive && part < node->mNumMeshes; part++, primitive = primitive->next) {
            unsigned mesh = node->mMeshes[part];
            if (!dequantizer->decoded[mesh])
                dequantize_mesh(dequantizer, member(primitive, "attributes"), dequantizer->scene->mMeshes[mesh]);
            dequantizer->decoded[mesh] = true;
        }
        dequantize_nodes(dequantizer, first_in(json, "children"), node->mChildren, node->mNumChildren);
    }
}

bool gltf_dequantize(const GltfDocument *document, const struct aiScene *scene)
{
    Dequantizer dequantizer = {scene, document, calloc((size_t)scene->mNumMeshes + 1, sizeof(bool))};
    if (!dequantizer.decoded)
        return false;
    const cJSON *scenes = member(document->root, "scenes");
    const cJSON *roots = first_in(cJSON_GetArrayItem(scenes, (int)whole_member(document->root, "scene")), "nodes");
    // Assimp adds a root of its own only where the scene has several.
    if (scene->mRootNode && roots && roots->next)
        dequantize_nodes(&dequantizer, roots, scene->mRootNode->mChildren, scene->mRootNode->mNumChildren);
    else if (scene->mRootNode)
        dequantize_nodes(&dequantizer, roots, &scene->mRootNode, 1);
    free(dequantizer.decoded);
    return true;
}
