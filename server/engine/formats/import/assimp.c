// FBX and Collada files, through Assimp.
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/material.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <stdlib.h>
#include <string.h>

#include "formats/bundle.h"
#include "formats/import/assimp_output.h"
#include "formats/import/decoder.h"
#include "formats/import/fbx.h"
#include "formats/import/fbx_normals.h"
#include "formats/shininess.h"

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

// `to` starts as zeros.
static void copy_text(char *to, size_t size, const char *text)
{
    memcpy(to, text, strnlen(text, size));
}

static bool moves_vertex(const struct aiAnimMesh *target, size_t vertex)
{
    return target->mVertices && vertex < target->mNumVertices &&
           vec3_length(vec3_load(&target->mVertices[vertex].x)) > 0;
}

static void write_shape(const struct aiMesh *mesh, const struct aiAnimMesh *target, const Affine *transform)
{
    ImportedShape shape = {.weight = target->mWeight};
    copy_text(shape.name, sizeof shape.name, target->mName.data);
    for (size_t i = 0; i < mesh->mNumVertices; i++)
        shape.offset_count += moves_vertex(target, i);
    fwrite_unlocked(&shape, sizeof shape, 1, stdout);
    for (uint32_t i = 0; i < mesh->mNumVertices; i++) {
        if (!moves_vertex(target, i))
            continue;
        ImportedOffset offset = {.vertex = i};
        vec3_store(offset.offset, affine_vector(transform, vec3_load(&target->mVertices[i].x)));
        fwrite_unlocked(&offset, sizeof offset, 1, stdout);
    }
}

static void write_part(ImportedPart part, const struct aiMesh *mesh, const Affine *transform)
{
    fwrite_unlocked(&part, sizeof part, 1, stdout);
    for (size_t i = 0; i < part.shape_count; i++)
        write_shape(mesh, mesh->mAnimMeshes[i], transform);
    write_vertices(mesh, transform);
    bool mirrored = affine_mirrors(transform);
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        fwrite_unlocked(&face->mNumIndices, sizeof(uint32_t), 1, stdout);
        for (size_t i = 0; i < face->mNumIndices; i++)
            fwrite_unlocked(&face->mIndices[mirrored ? face->mNumIndices - 1 - i : i], sizeof(uint32_t), 1, stdout);
    }
}

static struct aiString material_name(const struct aiMaterial *material)
{
    struct aiString name = {0};
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    return name;
}

// Assimp makes one up for the meshes that have none.
static bool is_files_own(const struct aiMaterial *material)
{
    return strcmp(material_name(material).data, AI_DEFAULT_MATERIAL_NAME) != 0;
}

// An embedded image is named by its number after a star, or by the path that it once had.
static uint32_t find_embedded(const struct aiScene *scene, const char *path)
{
    for (uint32_t i = 0; i < scene->mNumTextures; i++) {
        if (*path == '*' ? strtoul(path + 1, NULL, 10) == i
                         : strcmp(path_last_part(scene->mTextures[i]->mFilename.data), path_last_part(path)) == 0)
            return i + 1;
    }
    return 0;
}

static bool read_map(const struct aiScene *scene, const struct aiMaterial *material, enum aiTextureType type,
                     ImportedMap *out)
{
    struct aiString path;
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap};
    if (aiGetMaterialTexture(material, type, 0, &path, NULL, NULL, NULL, NULL, modes, NULL) != aiReturn_SUCCESS)
        return false;
    copy_text(out->path, sizeof out->path, path.data);
    out->embedded = find_embedded(scene, path.data);
    out->clamps = modes[0] == aiTextureMapMode_Clamp;
    return true;
}

static bool has_uvs(const struct aiScene *scene)
{
    for (size_t i = 0; i < scene->mNumMeshes; i++)
        if (scene->mMeshes[i]->mTextureCoords[0])
            return true;
    return false;
}

typedef struct SceneWriter {
    const struct aiScene *scene;
    uint32_t *materials; // For each of Assimp's, its number in an ImportedPart.
    bool is_fbx, has_uvs;
} SceneWriter;

static void write_material(const SceneWriter *writer, const struct aiMaterial *material)
{
    const struct aiScene *scene = writer->scene;
    ImportedMaterial out = {.diffuse = {1, 1, 1}, .opacity = 1, .roughness = -1};
    copy_text(out.name, sizeof out.name, material_name(material).data);
    aiGetMaterialFloatArray(material, AI_MATKEY_COLOR_DIFFUSE, out.diffuse, &(unsigned){3});
    aiGetMaterialFloatArray(material, AI_MATKEY_COLOR_EMISSIVE, out.emission, &(unsigned){3});
    aiGetMaterialFloatArray(material, AI_MATKEY_OPACITY, &out.opacity, NULL);
    float shininess = -1;
    aiGetMaterialFloatArray(material, AI_MATKEY_SHININESS, &shininess, NULL);
    if (shininess >= 0)
        out.roughness =
            (float)roughness_of_shininess(shininess, writer->is_fbx ? FBX_MOST_SHININESS : MTL_MOST_SHININESS);
    if (writer->has_uvs) { // glTF allows no texture without them.
        if (!read_map(scene, material, aiTextureType_DIFFUSE, &out.maps[0]))
            read_map(scene, material, aiTextureType_BASE_COLOR, &out.maps[0]);
        read_map(scene, material, aiTextureType_EMISSIVE, &out.maps[1]);
        read_map(scene, material, aiTextureType_NORMALS, &out.maps[2]);
    }
    fwrite_unlocked(&out, sizeof out, 1, stdout);
}

static void write_materials(const SceneWriter *writer)
{
    const struct aiScene *scene = writer->scene;
    ImportedScene counts = {.image_count = scene->mNumTextures};
    for (size_t i = 0; i < scene->mNumMaterials; i++)
        writer->materials[i] = is_files_own(scene->mMaterials[i]) ? ++counts.material_count : 0;
    fwrite_unlocked(&counts, sizeof counts, 1, stdout);
    for (size_t i = 0; i < scene->mNumTextures; i++) {
        const struct aiTexture *image = scene->mTextures[i];
        uint32_t size = image->mHeight ? 0 : image->mWidth; // One with a height holds bare pixels, and no file.
        fwrite_unlocked(&size, sizeof size, 1, stdout);
        fwrite_unlocked(image->pcData, 1, size, stdout);
    }
    for (size_t i = 0; i < scene->mNumMaterials; i++) {
        if (writer->materials[i])
            write_material(writer, scene->mMaterials[i]);
    }
}

static void write_node(const SceneWriter *writer, const struct aiNode *node, Affine transform)
{
    for (size_t i = 0; i < node->mNumMeshes; i++) {
        const struct aiMesh *mesh = writer->scene->mMeshes[node->mMeshes[i]];
        ImportedPart part = {.vertex_count = mesh->mNumVertices,
                             .face_count = mesh->mNumFaces,
                             .shape_count = writer->is_fbx ? mesh->mNumAnimMeshes : 0,
                             .has_uvs = mesh->mTextureCoords[0] != NULL,
                             .has_colors = mesh->mColors[0] != NULL,
                             .material = mesh->mMaterialIndex < writer->scene->mNumMaterials
                                             ? writer->materials[mesh->mMaterialIndex]
                                             : 0,
                             .continues = i > 0};
        copy_text(part.name, sizeof part.name, node->mName.data);
        write_part(part, mesh, &transform);
    }
    for (size_t i = 0; i < node->mNumChildren; i++)
        write_node(writer, node->mChildren[i], affine_compose(&transform, local_transform(node->mChildren[i])));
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
    bool is_fbx = strcmp(extension, "fbx") == 0;
    Buffer mended = {0};
    if (is_fbx && !fbx_add_shape_normals(file, &mended, &(Error){0}))
        return IMPORT_NO_MEMORY;
    const struct aiScene *scene = load(mended.data ? buffer_bytes(&mended) : file, extension);
    buffer_free(&mended);
    if (!scene)
        return refuse(extension, aiGetErrorString());
    if (is_fbx && !fbx_apply_shapes(file, scene))
        return IMPORT_NO_MEMORY;
    SceneWriter writer = {scene, calloc(scene->mNumMaterials + 1, sizeof *writer.materials), is_fbx, has_uvs(scene)};
    if (!writer.materials)
        return IMPORT_NO_MEMORY;
    write_materials(&writer);
    if (scene->mRootNode)
        write_node(&writer, scene->mRootNode, is_fbx ? fbx_root_transform(scene) : local_transform(scene->mRootNode));
    free(writer.materials);
    return IMPORT_DONE;
}
