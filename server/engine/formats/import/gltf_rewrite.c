#include "formats/import/gltf_rewrite.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"

#define DATA_URI_START "data:application/gltf-buffer;base64,"

#define DROP(object, ...)                                                                                              \
    for (const char *const *key = (const char *const[]){__VA_ARGS__, NULL}; *key; key++)                               \
    cJSON_DeleteItemFromObjectCaseSensitive(object, *key)

static void set_number(cJSON *object, const char *name, size_t value)
{
    DROP(object, name);
    cJSON_AddNumberToObject(object, name, (double)value);
}

// Returns the item's number.
static size_t append(GltfArray *array, cJSON *item)
{
    cJSON_AddItemToArray(array->json, item);
    return array->count + array->added++;
}

// They may be any value, but Assimp takes only objects.
static void drop_extras(cJSON *json)
{
    if (cJSON_IsObject(json))
        DROP(json, "extras");
    for (cJSON *item = json->child; item; item = item->next)
        drop_extras(item);
}

// Assimp holds a translation as floats. Where that moves a node by over a millimetre, a child carries the remainder.
static void split_translation(GltfDocument *document, cJSON *node)
{
    const cJSON *matrix = member(node, "matrix");
    cJSON *x = matrix ? cJSON_GetArrayItem(matrix, 12) : first_in(node, "translation");
    if (!x || !x->next || !x->next->next)
        return;
    cJSON *offset[3] = {x, x->next, x->next->next};
    double rounded[3], loss = 0;
    for (int axis = 0; axis < 3; axis++) {
        rounded[axis] = (float)CLAMP(offset[axis]->valuedouble, -FLT_MAX, FLT_MAX);
        loss = MAX(loss, fabs(offset[axis]->valuedouble - rounded[axis]));
    }
    cJSON *inner = loss > 1e-3 ? cJSON_CreateObject() : NULL;
    if (!inner)
        return;
    for (int axis = 0; axis < 3; axis++)
        cJSON_SetNumberHelper(offset[axis], offset[axis]->valuedouble - rounded[axis]);
    inner->child = node->child;
    node->child = NULL;
    cJSON_AddItemToObject(node, "translation", cJSON_CreateDoubleArray(rounded, 3));
    cJSON_AddItemToObject(node, "children", cJSON_CreateIntArray(&(int){(int)append(&document->nodes, inner)}, 1));
}

// Assimp reads only a mesh's weights, so a node that has its own gets a copy of the mesh.
static void rewrite_node(GltfDocument *document, cJSON *node)
{
    DROP(node, "camera", "skin", "extensions");
    const cJSON *mesh = look_up(document->meshes, member(node, "mesh"));
    if (mesh && member(node, "weights")) {
        cJSON *copy = cJSON_Duplicate(mesh, true);
        DROP(copy, "weights");
        cJSON_AddItemToObject(copy, "weights", cJSON_DetachItemFromObjectCaseSensitive(node, "weights"));
        set_number(node, "mesh", append(&document->meshes, copy));
    }
    split_translation(document, node);
}

// Assimp adds a target to its base as if both were floats, and refuses one that is zero for want of any data.
static bool can_morph(const GltfDocument *document, const cJSON *primitive, const cJSON *target)
{
    const cJSON *base = look_up(document->accessors, member(member(primitive, "attributes"), "POSITION"));
    const cJSON *change = look_up(document->accessors, member(target, "POSITION"));
    return whole_member(base, "componentType") == GLTF_FLOAT && whole_member(change, "componentType") == GLTF_FLOAT &&
           (member(change, "bufferView") || member(change, "sparse"));
}

// Leaves only the positions that show. The base's normals serve as they are, since they only mark hard edges.
static void rewrite_targets(const GltfDocument *document, const cJSON *primitive, const cJSON *weight)
{
    for (cJSON *target = first_in(primitive, "targets"); target; target = target->next) {
        DROP(target, "NORMAL", "TANGENT");
        if (!weight || weight->valuedouble == 0 || !can_morph(document, primitive, target))
            DROP(target, "POSITION");
        weight = weight ? weight->next : NULL;
    }
}

static void rewrite_mesh(const GltfDocument *document, const cJSON *mesh)
{
    for (cJSON *primitive = first_in(mesh, "primitives"), *next; primitive; primitive = next) {
        next = primitive->next;
        DROP(primitive, "material");
        rewrite_targets(document, primitive, first_in(mesh, "weights"));
        if (!member(member(primitive, "attributes"), "POSITION"))
            cJSON_Delete(cJSON_DetachItemViaPointer(member(mesh, "primitives"), primitive));
    }
}

// NULL unless the buffer is embedded in base64.
static const char *base64_of(const cJSON *buffer)
{
    const char *uri = cJSON_GetStringValue(member(buffer, "uri"));
    const char *mark = uri && strncmp(uri, "data:", 5) == 0 ? strstr(uri, ";base64,") : NULL;
    return mark ? mark + strlen(";base64,") : NULL;
}

// Its data may be longer than it says. A broken last group of digits does not count.
static void rewrite_buffer(cJSON *buffer)
{
    const char *text = base64_of(buffer);
    if (text)
        set_number(buffer, "byteLength", MIN(strcspn(text, "=") * 3 / 4, strlen(text) / 4 * 3));
}

// A copy of `size` bytes of a rewritten buffer, for the caller to free(). NULL if it does not hold them.
static uint8_t *copy_from(const GltfDocument *document, const cJSON *buffer, size_t first, size_t size)
{
    const char *text = base64_of(buffer);
    bool is_binary = buffer && buffer == document->buffers.items[0] && !member(buffer, "uri");
    Bytes binary = is_binary ? document_binary(document) : (Bytes){0};
    size_t groups = howmany(first % 3 + size, 3);
    uint8_t *copy =
        first + size <= (text ? whole_member(buffer, "byteLength") : binary.size) ? malloc(3 * groups) : NULL;
    if (copy && !text)
        return memcpy(copy, binary.data + first, size);
    if (copy && EVP_DecodeBlock(copy, (const uint8_t *)text + first / 3 * 4, (int)(4 * groups)) == (int)(3 * groups))
        return memmove(copy, copy + first % 3, size);
    free(copy);
    return NULL;
}

static cJSON *buffer_holding(const uint8_t *data, size_t size)
{
    char *uri = malloc(sizeof DATA_URI_START + 4 * howmany(size, 3));
    if (uri)
        EVP_EncodeBlock((uint8_t *)stpcpy(uri, DATA_URI_START), data, (int)size);
    cJSON *buffer = cJSON_CreateObject();
    cJSON_AddStringToObject(buffer, "uri", uri);
    set_number(buffer, "byteLength", size);
    free(uri);
    return buffer;
}

// 0 unless it is a vector, as the attributes that are read all are.
static size_t element_size_of(const cJSON *accessor)
{
    const char *type = cJSON_GetStringValue(member(accessor, "type"));
    size_t component = whole_member(accessor, "componentType");
    if (!type || strncmp(type, "VEC", 3) != 0 || type[3] < '2' || type[3] > '4')
        return 0;
    return (size_t)(type[3] - '0') * (component < GLTF_SHORT ? 1 : component <= GLTF_UNSIGNED_SHORT ? 2 : 4);
}

// Where elements have gaps between them, Assimp misplaces sparse values, and wants a gap after the last one too.
// Such an accessor gets a buffer of its own, with no gaps.
static void rewrite_accessor(GltfDocument *document, cJSON *accessor)
{
    const cJSON *view = look_up(document->views, member(accessor, "bufferView"));
    size_t count = whole_member(accessor, "count"), size = element_size_of(accessor);
    size_t stride = whole_member(view, "byteStride"), length = whole_member(view, "byteLength");
    if (!count || !size || stride <= size || (!member(accessor, "sparse") && count * stride <= length))
        return;
    const cJSON *buffer = look_up(document->buffers, member(view, "buffer"));
    size_t offset = whole_member(accessor, "byteOffset"), span = (count - 1) * stride + size;
    uint8_t *data =
        offset + span <= length ? copy_from(document, buffer, whole_member(view, "byteOffset") + offset, span) : NULL;
    if (!data)
        return;
    for (size_t i = 1; i < count; i++)
        memmove(data + i * size, data + i * stride, size);
    cJSON *own_buffer = buffer_holding(data, count * size), *own_view = cJSON_CreateObject();
    free(data);
    set_number(own_view, "byteLength", count * size);
    set_number(own_view, "buffer", append(&document->buffers, own_buffer));
    set_number(accessor, "bufferView", append(&document->views, own_view));
    DROP(accessor, "byteOffset");
}

bool gltf_rewrite(GltfDocument *document)
{
    errno = 0;
    // None of these shape the surface, and Assimp refuses some valid ones, such as two lights with one name.
    DROP(document->root, "animations", "cameras", "extensions", "images", "materials", "samplers", "skins", "textures");
    drop_extras(document->root);
    for (size_t i = 0; i < document->nodes.count; i++)
        rewrite_node(document, document->nodes.items[i]);
    for (const cJSON *mesh = first_in(document->root, "meshes"); mesh; mesh = mesh->next)
        rewrite_mesh(document, mesh);
    for (size_t i = 0; i < document->buffers.count; i++)
        rewrite_buffer(document->buffers.items[i]);
    for (size_t i = 0; i < document->accessors.count; i++)
        rewrite_accessor(document, document->accessors.items[i]);
    return errno != ENOMEM && document_index(document);
}

// Assimp's targets hold the base plus the change. A position that they would spoil stays as it is.
static void morph_positions(const struct aiMesh *mesh)
{
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        Vec3 base = vec3_load(&mesh->mVertices[i].x), sum = base;
        for (size_t number = 0; number < mesh->mNumAnimMeshes; number++) {
            const struct aiAnimMesh *target = mesh->mAnimMeshes[number];
            if (target->mVertices)
                sum = vec3_add_scaled(sum, vec3_sub(vec3_load(&target->mVertices[i].x), base), target->mWeight);
        }
        if (vec3_length(sum) <= FLT_MAX)
            vec3_store(&mesh->mVertices[i].x, sum);
    }
}

void gltf_apply_morph_weights(const struct aiScene *scene)
{
    for (size_t i = 0; i < scene->mNumMeshes; i++)
        if (scene->mMeshes[i]->mNumAnimMeshes)
            morph_positions(scene->mMeshes[i]);
}
