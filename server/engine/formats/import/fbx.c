#include "formats/import/fbx.h"

#include <stdio.h>

#include "base/memory.h"
#include "formats/read/fbx_shapes.h"

static double setting(const struct aiScene *scene, const char *name, double otherwise)
{
    const struct aiMetadata *settings = scene->mMetaData;
    for (size_t i = 0; settings && i < settings->mNumProperties; i++) {
        const struct aiMetadataEntry *value = &settings->mValues[i];
        if (strcmp(settings->mKeys[i].data, name) != 0)
            continue;
        if (value->mType == AI_INT32)
            return *(const int32_t *)value->mData;
        if (value->mType == AI_FLOAT)
            return *(const float *)value->mData;
        if (value->mType == AI_DOUBLE)
            return *(const double *)value->mData;
    }
    return otherwise;
}

Affine fbx_root_transform(const struct aiScene *scene)
{
    static const char *const names[3][2] = {
        {"CoordAxis", "CoordAxisSign"}, {"UpAxis", "UpAxisSign"}, {"FrontAxis", "FrontAxisSign"}};
    double centimetres = setting(scene, "UnitScaleFactor", 1);
    double metres = (centimetres > 0 && isfinite(centimetres) ? centimetres : 1) / 100;
    Affine declared = {0}, plain = {0};
    unsigned axes_used = 0;
    for (int ours = 0; ours < 3; ours++) {
        int theirs = (int)CLAMP(setting(scene, names[ours][0], ours), 0, 2);
        declared.axes[theirs].at[ours] = copysign(metres, setting(scene, names[ours][1], 1));
        plain.axes[ours].at[ours] = metres;
        axes_used |= 1u << theirs;
    }
    return axes_used == 7 ? declared : plain;
}

static bool is_named(Slice name, const char *text)
{
    return slices_equal(name, slice_of_text(text));
}

// By its version, Assimp names a target after its shape, its channel, or both with a dot between.
static bool is_target(const FbxShape *shape, const char *name)
{
    size_t size = slice_size(shape->channel);
    bool has_both = strlen(name) > size && memcmp(name, shape->channel.at, size) == 0 && name[size] == '.' &&
                    is_named(shape->name, name + size + 1);
    return has_both || is_named(shape->name, name) || is_named(shape->channel, name);
}

// Meshes may have shapes of one name, and in-between shapes may all have their channel's. So the mesh's own come first,
// and each is taken once.
static const FbxShape *take_shape(const FbxShape *shapes, size_t count, bool *is_taken, const char *mesh,
                                  const char *target)
{
    size_t best = count;
    for (size_t i = 0; i < count; i++) {
        if (is_taken[i] || !is_target(&shapes[i], target))
            continue;
        bool is_own = is_named(shapes[i].geometry, mesh) || is_named(shapes[i].model, mesh);
        best = is_own || best == count ? i : best;
        if (is_own)
            break;
    }
    if (best == count)
        return NULL;
    is_taken[best] = true;
    return &shapes[best];
}

// Shapes that repeat a name within their mesh, as in-between shapes may, are told apart by their numbers.
static void name_target(const struct aiMesh *mesh, size_t number, Slice name)
{
    struct aiString *own = &mesh->mAnimMeshes[number]->mName;
    int length = snprintf(own->data, sizeof own->data, "%.*s", (int)MIN(slice_size(name), 100), name.at);
    for (size_t earlier = 0; earlier < number; earlier++) {
        if (strcmp(mesh->mAnimMeshes[earlier]->mName.data, own->data) == 0)
            snprintf(own->data + length, sizeof own->data - (size_t)length, ".%zu", number);
    }
}

// Assimp's targets hold the base plus the change. They are left with the change alone.
static void apply_weights(const struct aiMesh *mesh)
{
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        Vec3 base = vec3_load(&mesh->mVertices[i].x), sum = base;
        for (size_t number = 0; number < mesh->mNumAnimMeshes; number++) {
            const struct aiAnimMesh *target = mesh->mAnimMeshes[number];
            if (!target->mVertices || i >= target->mNumVertices)
                continue;
            Vec3 change = vec3_sub(vec3_load(&target->mVertices[i].x), base);
            vec3_store(&target->mVertices[i].x, change);
            if (target->mWeight != 0)
                sum = vec3_add_scaled(sum, change, target->mWeight);
        }
        vec3_store(&mesh->mVertices[i].x, sum);
    }
}

bool fbx_apply_shapes(Bytes file, const struct aiScene *scene)
{
    size_t target_count = 0, count;
    for (size_t i = 0; i < scene->mNumMeshes; i++)
        target_count += scene->mMeshes[i]->mNumAnimMeshes;
    if (!target_count)
        return true;
    FbxShape *shapes;
    Error err;
    Slice text = slice_of_bytes(file);
    bool *is_taken = fbx_shapes(text, &shapes, &count, &err) ? mem_alloc(count, sizeof *is_taken, &err) : NULL;
    for (size_t i = 0; is_taken && i < scene->mNumMeshes; i++) {
        const struct aiMesh *mesh = scene->mMeshes[i];
        memset(is_taken, 0, count);
        for (size_t number = 0; number < mesh->mNumAnimMeshes; number++) {
            struct aiAnimMesh *target = mesh->mAnimMeshes[number];
            const FbxShape *shape = take_shape(shapes, count, is_taken, mesh->mName.data, target->mName.data);
            target->mWeight = shape ? (float)shape->weight : 0;
            if (shape)
                name_target(mesh, number, shape->name);
        }
        apply_weights(mesh);
    }
    return is_taken != NULL;
}
