// A material's JSON is kept, so that it loses nothing that this file has never heard of. Only what points outside it is
// rewritten: the numbers of its textures, and the UVs at which they are looked up.
#include "formats/read/gltf_materials.h"

#include <stdio.h>

#include "formats/specular_glossiness.h"

#define TRANSFORM "KHR_texture_transform"
#define UNREAD_IMAGE (NO_IMAGE - 1)

typedef struct MaterialReader {
    Gltf *gltf;
    Extras *extras;
    uint32_t *images; // The number that each of the file's has among the extras, NO_IMAGE or UNREAD_IMAGE.
    bool has_noted;   // Only the first fault is noted.
    UvMapping mapping;
} MaterialReader;

static bool note_fault(MaterialReader *reader, const char *name)
{
    Error *err = reader->gltf->err;
    if (err->kind != ERROR_UNREADABLE)
        return false;
    if (!reader->has_noted)
        notes_add(&reader->extras->notes, "%s is left out: %s", name, err->detail);
    reader->has_noted = true;
    *err = (Error){0};
    return true;
}

static bool read_image(MaterialReader *reader, size_t index)
{
    Gltf *gltf = reader->gltf;
    const cJSON *image = gltf->items[GLTF_IMAGES][index];
    const char *uri = json_get_text(image, "uri");
    char name[32];
    snprintf(name, sizeof name, "images[%zu]", index);
    Buffer decoded = {0};
    Slice file;
    reader->images[index] = NO_IMAGE;
    bool ok = (*uri ? gltf_uri(gltf, uri, &decoded, &file) : gltf_view(gltf, json_get(image, "bufferView"), &file)) &&
              gltf_spend(gltf, (double)slice_size(file)) &&
              extras_add_image(reader->extras, file, name, &reader->images[index]);
    buffer_free(&decoded);
    return ok || note_fault(reader, name);
}

// NULL if `key` does not name one.
static const cJSON *listed(const Gltf *gltf, GltfList list, const cJSON *object, const char *key)
{
    double number = json_get_number(object, key, -1);
    return number >= 0 && number < (double)gltf->counts[list] ? gltf->items[list][(size_t)number] : NULL;
}

// A texture in a format that needs an extension, such as WebP, names its image there. Images are read only when they
// are used, as a result that held that one beside its fallback would require the extension.
static bool find_image(MaterialReader *reader, const cJSON *texture, uint32_t *out)
{
    const cJSON *owner = texture, *extension;
    cJSON_ArrayForEach (extension, json_get(texture, "extensions"))
        owner = json_get(owner, "source") ? owner : extension;
    if (!listed(reader->gltf, GLTF_IMAGES, owner, "source"))
        return true;
    size_t index = (size_t)json_get_number(owner, "source", 0);
    bool ok = reader->images[index] != UNREAD_IMAGE || read_image(reader, index);
    *out = reader->images[index];
    return ok;
}

static uint32_t filter_of(const cJSON *sampler, const char *key, bool has_mipmaps)
{
    enum { LINEAR = FILTER_NEAREST + 1, FIRST_MIPMAP = 9984, LAST_MIPMAP = 9987 };
    double filter = json_get_number(sampler, key, 0);
    bool is_known = filter == FILTER_NEAREST || filter == LINEAR ||
                    (has_mipmaps && filter >= FIRST_MIPMAP && filter <= LAST_MIPMAP);
    return is_known ? (uint32_t)filter : 0;
}

static uint32_t wrap_of(const cJSON *sampler, const char *key)
{
    double wrap = json_get_number(sampler, key, WRAP_REPEAT);
    return wrap == WRAP_CLAMP || wrap == WRAP_MIRROR ? (uint32_t)wrap : WRAP_REPEAT;
}

static double number_at(const cJSON *object, const char *key, int index, double otherwise)
{
    const cJSON *number = cJSON_GetArrayItem(json_get(object, key), index);
    return number && cJSON_IsNumber(number) ? number->valuedouble : otherwise;
}

// `info` is glTF's textureInfo: a material's use of a texture.
static UvMapping mapping_of(const cJSON *info)
{
    const cJSON *transform = gltf_extension(info, TRANSFORM);
    double angle = json_get_number(transform, "rotation", 0);
    double width = number_at(transform, "scale", 0, 1), height = number_at(transform, "scale", 1, 1);
    return (UvMapping){json_get_number(transform, "texCoord", json_get_number(info, "texCoord", 0)),
                       {{width * cos(angle), height * sin(angle), number_at(transform, "offset", 0, 0)},
                        {-width * sin(angle), height * cos(angle), number_at(transform, "offset", 1, 0)}},
                       -1};
}

static bool is_first_mapping(const UvMapping *a, const UvMapping *b)
{
    bool same = a->set == b->set;
    for (int i = 0; i < 6; i++)
        same &= a->rows[i / 3][i % 3] == b->rows[i / 3][i % 3];
    return same;
}

bool uv_mappings_equal(const UvMapping *a, const UvMapping *b)
{
    return is_first_mapping(a, b) && a->second_set == b->second_set;
}

static bool is_texture_info(const cJSON *member)
{
    size_t length = member->string ? strlen(member->string) : 0;
    return length >= strlen("Texture") && strcmp(member->string + length - strlen("Texture"), "Texture") == 0;
}

static bool is_users_own(const cJSON *member)
{
    return member->string && strcmp(member->string, "extras") == 0;
}

static void find_second_set(const cJSON *object, UvMapping *mapping)
{
    for (const cJSON *member = object->child; member && mapping->second_set < 0; member = member->next) {
        if (is_texture_info(member)) {
            UvMapping own = mapping_of(member);
            mapping->second_set = is_first_mapping(&own, mapping) ? -1 : own.set;
        } else if (cJSON_IsObject(member) && !is_users_own(member)) {
            find_second_set(member, mapping);
        }
    }
}

static UvMapping material_mapping(const cJSON *material)
{
    const cJSON *older = specular_glossiness_of(material);
    UvMapping mapping = mapping_of(older ? json_get(older, "diffuseTexture")
                                         : json_get(json_get(material, "pbrMetallicRoughness"), "baseColorTexture"));
    if (material)
        find_second_set(material, &mapping);
    return mapping;
}

static bool set_number(MaterialReader *reader, cJSON *object, const char *key, double number)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    return json_checked(cJSON_AddNumberToObject(object, key, number), reader->gltf->err) != NULL;
}

static bool rewrite_texture(MaterialReader *reader, cJSON *info, bool *is_kept)
{
    const cJSON *texture = listed(reader->gltf, GLTF_TEXTURES, info, "index");
    const cJSON *sampler = listed(reader->gltf, GLTF_SAMPLERS, texture, "sampler");
    Texture kept = {NO_IMAGE,
                    filter_of(sampler, "magFilter", false),
                    filter_of(sampler, "minFilter", true),
                    {wrap_of(sampler, "wrapS"), wrap_of(sampler, "wrapT")}};
    UvMapping own = mapping_of(info);
    bool is_first = is_first_mapping(&own, &reader->mapping),
         has_uvs = is_first || own.set == reader->mapping.second_set;
    if (!has_uvs)
        notes_add(&reader->extras->notes, "a material's %.60s is left out, as it needs a third set of UVs",
                  info->string);
    else if (!find_image(reader, texture, &kept.image))
        return false;
    *is_kept = kept.image != NO_IMAGE;
    if (!*is_kept)
        return true;
    cJSON_DeleteItemFromObjectCaseSensitive(info, "texCoord");
    if (is_first)
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(info, "extensions"), TRANSFORM);
    else
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(json_get(info, "extensions"), TRANSFORM), "texCoord");
    uint32_t number;
    return extras_add_texture(reader->extras, kept, &number) && set_number(reader, info, "index", number) &&
           (is_first || set_number(reader, info, "texCoord", 1));
}

// Any other may point to a part of the file that is not kept.
static bool is_kept_extension(const char *name)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    return name && strlen(name) < 64 && !name[strspn(name, letters)] &&
           (slice_starts(slice_of_text(name), "KHR_materials_") || strcmp(name, TRANSFORM) == 0);
}

static bool rewrite_members(MaterialReader *reader, cJSON *object)
{
    bool lists_extensions = object->string && strcmp(object->string, "extensions") == 0;
    for (cJSON *member = object->child, *next; member; member = next) {
        next = member->next;
        bool is_kept = !lists_extensions || is_kept_extension(member->string);
        if (lists_extensions && is_kept && !extras_use_extension(reader->extras, member->string))
            return false;
        if (is_kept && is_texture_info(member) && !rewrite_texture(reader, member, &is_kept))
            return false;
        if (is_kept && cJSON_IsObject(member) && !is_users_own(member) && !rewrite_members(reader, member))
            return false;
        if (!is_kept)
            cJSON_Delete(cJSON_DetachItemViaPointer(object, member));
    }
    return true;
}

static bool read_material(MaterialReader *reader, const cJSON *given)
{
    cJSON *material = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject();
    reader->mapping = material_mapping(material);
    if (material && !rewrite_members(reader, material)) {
        cJSON_Delete(material);
        return false;
    }
    return extras_add_material(reader->extras, material);
}

bool gltf_materials(Gltf *gltf, Extras *extras)
{
    MaterialReader reader = {gltf, extras, .images = mem_alloc(gltf->counts[GLTF_IMAGES], sizeof(uint32_t), gltf->err)};
    bool ok = reader.images != NULL;
    for (size_t i = 0; ok && i < gltf->counts[GLTF_IMAGES]; i++)
        reader.images[i] = UNREAD_IMAGE;
    for (size_t i = 0; ok && i < gltf->counts[GLTF_MATERIALS]; i++)
        ok = read_material(&reader, gltf->items[GLTF_MATERIALS][i]);
    mem_free(reader.images);
    return ok;
}

uint32_t gltf_material_of(const Gltf *gltf, const cJSON *primitive)
{
    bool has = listed(gltf, GLTF_MATERIALS, primitive, "material") != NULL;
    return has ? (uint32_t)json_get_number(primitive, "material", 0) + 1 : 0;
}

UvMapping gltf_uv_mapping(const Gltf *gltf, const cJSON *primitive)
{
    return material_mapping(listed(gltf, GLTF_MATERIALS, primitive, "material"));
}
