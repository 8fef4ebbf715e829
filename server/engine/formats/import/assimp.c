// FBX and Collada files, through Assimp.
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <string.h>

#include "formats/import/assimp_output.h"
#include "formats/import/decoder.h"
#include "formats/import/fbx.h"

static Affine local_transform(const struct aiNode *node)
{
    const struct aiMatrix4x4 *m = &node->mTransformation;
    return (Affine){{vec3(m->a1, m->b1, m->c1), vec3(m->a2, m->b2, m->c2), vec3(m->a3, m->b3, m->c3)},
                    vec3(m->a4, m->b4, m->c4)};
}

// Where a colour has three components, Assimp may leave the fourth at zero.
static bool has_alpha(const struct aiMesh *mesh)
{
    for (size_t i = 0; mesh->mColors[0] && i < mesh->mNumVertices; i++)
        if (mesh->mColors[0][i].a != 0)
            return true;
    return false;
}

static void write_vertices(const struct aiMesh *mesh, const Affine *transform)
{
    Affine for_normals = affine_for_normals(transform);
    bool opaque = !has_alpha(mesh);
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        ImportedVertex vertex = {.position = affine_point(transform, vec3_load(&mesh->mVertices[i].x))};
        if (mesh->mNormals)
            vec3_store(vertex.normal, vec3_normalize(affine_vector(&for_normals, vec3_load(&mesh->mNormals[i].x))));
        if (mesh->mTextureCoords[0])
            memcpy(vertex.uv, &mesh->mTextureCoords[0][i], sizeof vertex.uv);
        if (mesh->mColors[0])
            memcpy(vertex.color, &mesh->mColors[0][i], sizeof vertex.color);
        if (opaque)
            vertex.color[3] = 1;
        fwrite_unlocked(&vertex, sizeof vertex, 1, stdout);
    }
}

static void write_part(const struct aiMesh *mesh, const Affine *transform)
{
    ImportedPart part = {mesh->mNumVertices, mesh->mNumFaces, !!mesh->mTextureCoords[0], !!mesh->mColors[0]};
    fwrite_unlocked(&part, sizeof part, 1, stdout);
    write_vertices(mesh, transform);
    bool mirrored = affine_mirrors(transform);
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        fwrite_unlocked(&face->mNumIndices, sizeof(uint32_t), 1, stdout);
        for (size_t i = 0; i < face->mNumIndices; i++)
            fwrite_unlocked(&face->mIndices[mirrored ? face->mNumIndices - 1 - i : i], sizeof(uint32_t), 1, stdout);
    }
}

static void write_node(const struct aiScene *scene, const struct aiNode *node, Affine transform)
{
    for (size_t i = 0; i < node->mNumMeshes; i++)
        write_part(scene->mMeshes[node->mMeshes[i]], &transform);
    for (size_t i = 0; i < node->mNumChildren; i++)
        write_node(scene, node->mChildren[i], affine_compose(&transform, local_transform(node->mChildren[i])));
}

static ImportStatus refuse(const char *extension, const char *reason)
{
    if (strstr(reason, "bad_alloc"))
        return IMPORT_NO_MEMORY;
    if (strstr(reason, "No suitable reader"))
        reason = "it is damaged, or is not FBX or Collada";
    return decoder_refuse("the .%s file cannot be read: %.300s", extension, reason);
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

ImportStatus decode_assimp(const char *extension, Bytes file)
{
    const struct aiScene *scene = load(file, extension);
    if (!scene)
        return refuse(extension, aiGetErrorString());
    bool is_fbx = strcmp(extension, "fbx") == 0;
    if (is_fbx && !fbx_apply_shapes(file, scene))
        return IMPORT_NO_MEMORY;
    if (scene->mRootNode)
        write_node(scene, scene->mRootNode, is_fbx ? fbx_root_transform(scene) : local_transform(scene->mRootNode));
    return IMPORT_DONE;
}
