// glTF, FBX and Collada files, through Assimp.
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "formats/import/assimp_output.h"
#include "formats/import/decoder.h"
#include "formats/import/gltf_quantized.h"
#include "formats/import/gltf_rewrite.h"

// In doubles, so that a model placed far out keeps its shape.
typedef struct NodeTransform {
    Vec3 axes[3], offset;
} NodeTransform;

static Vec3 apply_axes(const Vec3 axes[3], double x, double y, double z)
{
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(axes[0], x), axes[1], y), axes[2], z);
}

static NodeTransform compose(const NodeTransform *outer, const struct aiMatrix4x4 *m)
{
    const Vec3 *axes = outer->axes;
    return (NodeTransform){{apply_axes(axes, m->a1, m->b1, m->c1), apply_axes(axes, m->a2, m->b2, m->c2),
                            apply_axes(axes, m->a3, m->b3, m->c3)},
                           vec3_add(outer->offset, apply_axes(axes, m->a4, m->b4, m->c4))};
}

static double handedness(const Vec3 axes[3])
{
    return copysign(1, vec3_dot(vec3_cross(axes[0], axes[1]), axes[2]));
}

// Where a glTF colour has three components, Assimp leaves the fourth at zero.
static bool has_alpha(const struct aiMesh *mesh)
{
    for (size_t i = 0; mesh->mColors[0] && i < mesh->mNumVertices; i++)
        if (mesh->mColors[0][i].a != 0)
            return true;
    return false;
}

static void write_vertices(const struct aiMesh *mesh, const NodeTransform *transform)
{
    const Vec3 *axes = transform->axes;
    Vec3 normal_axes[3]; // The inverse transpose, but for its scale.
    for (int axis = 0; axis < 3; axis++)
        normal_axes[axis] = vec3_scale(vec3_cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]), handedness(axes));
    bool opaque = !has_alpha(mesh);
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        struct aiVector3D at = mesh->mVertices[i];
        ImportedVertex vertex = {.position = vec3_add(transform->offset, apply_axes(axes, at.x, at.y, at.z))};
        if (mesh->mNormals) {
            struct aiVector3D normal = mesh->mNormals[i];
            vec3_store(vertex.normal, vec3_normalize(apply_axes(normal_axes, normal.x, normal.y, normal.z)));
        }
        if (mesh->mTextureCoords[0])
            memcpy(vertex.uv, &mesh->mTextureCoords[0][i], sizeof vertex.uv);
        if (mesh->mColors[0])
            memcpy(vertex.color, &mesh->mColors[0][i], sizeof vertex.color);
        if (opaque)
            vertex.color[3] = 1;
        fwrite_unlocked(&vertex, sizeof vertex, 1, stdout);
    }
}

static void write_part(const struct aiMesh *mesh, const NodeTransform *transform)
{
    ImportedPart part = {mesh->mNumVertices, mesh->mNumFaces, !!mesh->mTextureCoords[0], !!mesh->mColors[0]};
    fwrite_unlocked(&part, sizeof part, 1, stdout);
    write_vertices(mesh, transform);
    bool mirrored = handedness(transform->axes) < 0;
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        fwrite_unlocked(&face->mNumIndices, sizeof(uint32_t), 1, stdout);
        for (size_t i = 0; i < face->mNumIndices; i++)
            fwrite_unlocked(&face->mIndices[mirrored ? face->mNumIndices - 1 - i : i], sizeof(uint32_t), 1, stdout);
    }
}

static void write_node(const struct aiScene *scene, const struct aiNode *node, const NodeTransform *outer)
{
    NodeTransform transform = compose(outer, &node->mTransformation);
    for (size_t i = 0; i < node->mNumMeshes; i++)
        write_part(scene->mMeshes[node->mMeshes[i]], &transform);
    for (size_t i = 0; i < node->mNumChildren; i++)
        write_node(scene, node->mChildren[i], &transform);
}

static ImportStatus refuse(const char *extension, const char *reason)
{
    if (strstr(reason, "bad_alloc"))
        return IMPORT_NO_MEMORY;
    if (strstr(reason, "No suitable reader"))
        reason = "it is damaged, or is not glTF 2.0, FBX or Collada";
    bool refers_out = strstr(reason, "could not open referenced file");
    return decoder_refuse("the .%s file cannot be read: %.300s%s", extension, reason,
                          refers_out ? "; other files are never opened, so export one .glb" : "");
}

static const struct aiScene *load(Bytes file, const char *extension)
{
    struct aiPropertyStore *settings = aiCreatePropertyStore();
    // Else a Collada file with only a skeleton gets a mesh made up for it.
    aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    const struct aiScene *scene = aiImportFileFromMemoryWithProperties(
        (const char *)file.data, (unsigned)file.size, aiProcess_ValidateDataStructure, extension, settings);
    aiReleasePropertyStore(settings);
    return scene;
}

static const struct aiScene *load_rewritten(Bytes file, const char *extension)
{
    GltfDocument document;
    Bytes rewritten = {0};
    if (document_read(file, &document) && document.root && gltf_rewrite(&document))
        rewritten = document_write(&document);
    const struct aiScene *scene = rewritten.data && rewritten.size <= INT_MAX ? load(rewritten, extension) : NULL;
    free((void *)rewritten.data);
    if (scene)
        gltf_apply_morph_weights(scene);
    if (scene && !gltf_dequantize(&document, scene)) {
        aiReleaseImport(scene);
        scene = NULL;
    }
    document_free(&document);
    return scene;
}

static bool dequantize_original(Bytes file, const struct aiScene *scene)
{
    GltfDocument document;
    bool ok = document_read(file, &document) && gltf_dequantize(&document, scene);
    document_free(&document);
    return ok;
}

ImportStatus decode_assimp(const char *extension, Bytes file)
{
    bool is_gltf = strcmp(extension, "glb") == 0 || strcmp(extension, "gltf") == 0;
    const struct aiScene *scene = is_gltf ? load_rewritten(file, extension) : NULL;
    // Rewriting needs more memory, and must not be the reason that a file is refused.
    if (!scene) {
        scene = load(file, extension);
        if (!scene)
            return refuse(extension, aiGetErrorString());
        if (is_gltf && !dequantize_original(file, scene))
            return IMPORT_NO_MEMORY;
    }
    if (scene->mRootNode)
        write_node(scene, scene->mRootNode, &(NodeTransform){.axes = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}});
    return IMPORT_DONE;
}
