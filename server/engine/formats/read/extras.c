#include "formats/read/extras.h"

#include <stdio.h>

#include "base/budget.h"
#include "base/compute.h"
#include "base/hash.h"
#include "base/text.h"
#include "formats/description.h"
#include "formats/specular_glossiness.h"

enum { EXTENSION_BYTES = 64 };

#define PLAIN_ROUGHNESS 0.7

void extras_free(Extras *extras)
{
    mem_free(extras->parts);
    mem_free(extras->materials);
    mem_free(extras->images);
    mem_free(extras->source_images);
    index_map_free(&extras->textures);
    index_map_free(&extras->extensions);
    index_map_free(&extras->shape_names);
    index_map_free(&extras->image_sources);
    buffer_free(&extras->data);
    shape_keys_free(&extras->shape_keys);
}

// `to` starts as zeros.
static void copy_name(char *to, size_t size, Slice name)
{
    if (!slice_is_empty(name))
        memcpy(to, name.at, strnlen(name.at, MIN(slice_size(name), size - 1)));
    text_make_printable(to);
}

static void copy_name_or_number(char *to, size_t size, Slice name, size_t number)
{
    copy_name(to, size, name);
    if (!*to)
        snprintf(to, size, "%zu", number);
}

bool extras_add_part(Extras *extras, Slice name, size_t end, uint32_t material, bool continues)
{
    size_t number = extras->part_count;
    uint32_t first = number ? extras->parts[number - 1].first_triangle + extras->parts[number - 1].triangle_count : 0;
    if (end == first)
        return true;
    if (number == MOST_PARTS)
        return error_set(extras->err, ERROR_TOO_LARGE, "the model passes the limit of %d parts", MOST_PARTS);
    if (!mem_reserve(&extras->parts, number + 1, extras->err))
        return false;
    assert(end > first && (number || !continues));
    MeshPart *part = &extras->parts[extras->part_count++];
    *part = (MeshPart){
        .first_triangle = first, .triangle_count = (uint32_t)end - first, .material = material, .continues = continues};
    if (continues)
        memcpy(part->name, part[-1].name, sizeof part->name);
    else
        copy_name_or_number(part->name, sizeof part->name, name, number);
    return true;
}

ShapeKey *extras_shape_key(Extras *extras, Slice name, size_t number)
{
    ShapeKeys *keys = &extras->shape_keys;
    ShapeKey key = {0};
    copy_name_or_number(key.name, sizeof key.name, name, number);
    uint32_t index;
    if (!index_map_add(&extras->shape_names, key.name, sizeof key.name, &index, extras->err))
        return NULL;
    if (index == MOST_SHAPE_KEYS) {
        error_record(extras->err, ERROR_TOO_LARGE, "", "the scene passes the limit of %d shape keys", MOST_SHAPE_KEYS);
        return NULL;
    }
    if (index == keys->count) {
        if (!mem_reserve(&keys->items, index + 1, extras->err))
            return NULL;
        keys->items[keys->count++] = key;
    }
    return &keys->items[index];
}

// CODEC_COUNT for any other.
static ImageCodec codec_of(Slice file)
{
    if (slice_starts(file, "\x89PNG"))
        return CODEC_PNG;
    if (slice_starts(file, "\xFF\xD8\xFF"))
        return CODEC_JPEG;
    if (slice_starts(file, "RIFF") && slice_contains(slice_head(file, 12), "WEBP"))
        return CODEC_WEBP;
    return slice_starts(file, "\xABKTX 20") ? CODEC_KTX2 : CODEC_COUNT;
}

bool extras_add_image(Extras *extras, Slice file, const char *name, uint32_t *number)
{
    TextureFile image = {codec_of(file), extras->data.size, slice_size(file)};
    *number = NO_IMAGE;
    if (image.codec == CODEC_COUNT) {
        notes_add(&extras->notes, "the texture %.100s is left out, as it is not a PNG, JPEG, WebP or KTX2 file", name);
        return true;
    }
    if (!budget_check(2 * (image.offset + image.size), extras->err) ||
        !mem_reserve(&extras->images, extras->image_count + 1, extras->err) ||
        !buffer_append(&extras->data, file.at, image.size, extras->err))
        return false;
    *number = (uint32_t)extras->image_count++;
    extras->images[*number] = image;
    return true;
}

bool extras_share_image(Extras *extras, Slice file, const char *name, uint32_t *number)
{
    uint32_t source;
    size_t known = extras->image_sources.count;
    if (!mem_reserve(&extras->source_images, known + 1, extras->err) ||
        !index_map_add(&extras->image_sources, &file.at, sizeof file.at, &source, extras->err) ||
        (source == known && !extras_add_image(extras, file, name, &extras->source_images[source])))
        return false;
    *number = extras->source_images[source];
    return true;
}

bool extras_find_image(Extras *extras, Bundle bundle, const char *from, Slice path, uint32_t *number)
{
    char name[BUNDLE_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)MIN(slice_size(path), sizeof name), path.at);
    const NamedFile *file = bundle_find(bundle, from, name);
    *number = NO_IMAGE;
    if (!file) {
        notes_add(&extras->notes, "the texture %.100s is left out, as it did not come with the model", name);
        return task_continue(extras->err);
    }
    return task_continue(extras->err) && extras_share_image(extras, slice_of_bytes(file->bytes), name, number);
}

bool extras_add_texture(Extras *extras, Texture texture, uint32_t *number)
{
    assert(texture.image < extras->image_count);
    return index_map_add(&extras->textures, &texture, sizeof texture, number, extras->err);
}

bool extras_use_extension(Extras *extras, const char *name)
{
    char key[EXTENSION_BYTES] = "";
    assert(strlen(name) < sizeof key);
    copy_name(key, sizeof key, slice_of_text(name));
    return index_map_add(&extras->extensions, key, sizeof key, &(uint32_t){0}, extras->err);
}

static void read_base_color(const cJSON *json, SurfaceMaterial *material)
{
    const cJSON *older = specular_glossiness_of(json);
    const cJSON *model = older ? older : json_get(json, "pbrMetallicRoughness");
    const cJSON *factor = json_get(model, older ? "diffuseFactor" : "baseColorFactor");
    for (int channel = 0; channel < 4; channel++) {
        const cJSON *value = cJSON_GetArrayItem(factor, channel);
        material->base_color[channel] = value && cJSON_IsNumber(value) ? (float)CLAMP(value->valuedouble, 0, 1) : 1;
    }
    const cJSON *texture = json_get(model, older ? "diffuseTexture" : "baseColorTexture");
    material->base_texture = (uint32_t)json_get_number(texture, "index", NO_TEXTURE);
}

bool extras_add_material(Extras *extras, cJSON *json)
{
    Error *err = extras->err;
    SurfaceMaterial material = {.json = extras->data.size};
    copy_name(material.name, sizeof material.name, slice_of_text(json_get_text(json, "name")));
    read_base_color(json, &material);
    assert(material.base_texture == NO_TEXTURE || material.base_texture < extras->textures.count);
    bool ok = (extras->material_count < MOST_MATERIALS ||
               error_set(err, ERROR_TOO_LARGE, "the model passes the limit of %d materials", MOST_MATERIALS)) &&
              mem_reserve(&extras->materials, extras->material_count + 1, err) &&
              json_print(json, &extras->data, err) && buffer_append(&extras->data, "", 1, err);
    cJSON_Delete(json);
    if (ok)
        extras->materials[extras->material_count++] = material;
    return ok;
}

ClassicMaterial classic_material(Slice name)
{
    ClassicMaterial material = {name, vec3_all(1), .opacity = 1, .roughness = PLAIN_ROUGHNESS};
    for (TextureRole role = 0; role < MAP_COUNT; role++)
        material.maps[role].image = NO_IMAGE;
    return material;
}

// NaN gives 0.
static double saturate(double value)
{
    return value > 0 ? MIN(value, 1) : 0;
}

static cJSON *with_texture(cJSON *object, const char *key, uint32_t texture)
{
    return texture == NO_TEXTURE ? object
                                 : json_with(object, key, json_with_number(cJSON_CreateObject(), "index", texture));
}

// Exporters write a grey, or black, beside a texture and mean the texture alone. Any other colour tints it.
static cJSON *color_factor(Vec3 color, uint32_t texture)
{
    bool is_replaced = texture != NO_TEXTURE && color.x == color.y && color.y == color.z;
    return json_vec3(is_replaced ? vec3_all(1) : vec3(saturate(color.x), saturate(color.y), saturate(color.z)));
}

static cJSON *metallic_roughness(const ClassicMaterial *material, uint32_t texture)
{
    cJSON *base = color_factor(material->diffuse, texture);
    base = json_append(base, cJSON_CreateNumber(saturate(material->opacity)));
    cJSON *model = with_texture(json_with(cJSON_CreateObject(), "baseColorFactor", base), "baseColorTexture", texture);
    model = json_with_number(model, "metallicFactor", saturate(material->metalness));
    return json_with_number(model, "roughnessFactor", saturate(material->roughness));
}

bool extras_add_classic_material(Extras *extras, const ClassicMaterial *material)
{
    uint32_t textures[MAP_COUNT];
    for (TextureRole role = 0; role < MAP_COUNT; role++) {
        uint32_t wrap = material->maps[role].clamps ? WRAP_CLAMP : WRAP_REPEAT;
        Texture texture = {material->maps[role].image, .wraps = {wrap, wrap}};
        textures[role] = NO_TEXTURE;
        if (texture.image != NO_IMAGE && !extras_add_texture(extras, texture, &textures[role]))
            return false;
    }
    char name[sizeof extras->materials->name] = "";
    copy_name(name, sizeof name, material->name);
    cJSON *json = json_with_text(cJSON_CreateObject(), "name", name);
    json = json_with(json, "pbrMetallicRoughness", metallic_roughness(material, textures[MAP_BASE_COLOR]));
    json = with_texture(json, "normalTexture", textures[MAP_NORMAL]);
    json = with_texture(json, "emissiveTexture", textures[MAP_EMISSION]);
    if (textures[MAP_EMISSION] != NO_TEXTURE || vec3_largest(material->emission) > 0)
        json = json_with(json, "emissiveFactor", color_factor(material->emission, textures[MAP_EMISSION]));
    if (material->opacity < 1 || material->has_cutouts)
        json = json_with_text(json, "alphaMode", "BLEND");
    return extras_add_material(extras, json);
}

// Copies an array to *end, and returns where.
static void *pack(uint8_t **end, const void *items, size_t size)
{
    void *start = *end;
    if (size)
        memcpy(start, items, size);
    *end += roundup(size, sizeof(size_t));
    return start;
}

static Appearance *pack_appearance(Extras *extras)
{
    size_t extensions = extras->data.size;
    for (size_t i = 0; i < extras->extensions.count; i++) {
        if (!buffer_print(&extras->data, extras->err, ",\"%s\"", (char *)extras->extensions.keys + i * EXTENSION_BYTES))
            return NULL;
    }
    if (!buffer_append(&extras->data, "", 1, extras->err))
        return NULL;
    size_t sizes[] = {extras->material_count * sizeof(SurfaceMaterial), extras->textures.count * sizeof(Texture),
                      extras->image_count * sizeof(TextureFile), extras->data.size};
    size_t total = sizeof(Appearance);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        total += roundup(sizes[i], sizeof(size_t));
    Appearance *appearance = mem_alloc(total, 1, extras->err);
    if (!appearance)
        return NULL;
    uint8_t *end = (uint8_t *)(appearance + 1);
    *appearance = (Appearance){.material_count = extras->material_count,
                               .texture_count = extras->textures.count,
                               .image_count = extras->image_count};
    appearance->materials = pack(&end, extras->materials, sizes[0]);
    appearance->textures = pack(&end, extras->textures.keys, sizes[1]);
    appearance->images = pack(&end, extras->images, sizes[2]);
    appearance->data = pack(&end, extras->data.data, sizes[3]);
    appearance->extensions = (const char *)appearance->data + extensions;
    appearance->checksum =
        (uint32_t)hash_bytes(hash_bytes(0, appearance->textures, sizes[1]), appearance->data, sizes[3]);
    return appearance;
}

static bool describe(const Extras *extras, Asset *asset)
{
    const struct {
        const char *name;
        size_t count;
    } counts[] = {
        {"parts", asset->mesh.part_count}, {"materials", extras->material_count}, {"images", extras->image_count}};
    cJSON *details = asset->details ? asset->details : cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i].count)
            details = json_with_number(details, counts[i].name, (double)counts[i].count);
    }
    if (asset->shape_keys.count) {
        cJSON *names = cJSON_CreateArray();
        for (size_t i = 0; i < asset->shape_keys.count; i++)
            names = json_append(names, cJSON_CreateString(asset->shape_keys.items[i].name));
        details = json_with(details, "shape_keys", names);
    }
    asset->details = json_checked(details, extras->err);
    return asset->details && asset_add_notes(asset, &extras->notes, extras->err);
}

bool extras_finish(Extras *extras, Asset *asset)
{
    Mesh *mesh = &asset->mesh;
    if (asset->summary.type == ASSET_MESH) {
        if (extras->material_count && !(mesh->appearance = pack_appearance(extras)))
            return false;
        mesh->part_count = extras->part_count;
        mesh->parts = mem_retain(extras->parts);
        asset->shape_keys = extras->shape_keys;
        extras->shape_keys = (ShapeKeys){0};
        asset->summary.shape_keys = asset->shape_keys.count;
        asset->summary.loaded_bytes = mesh_bytes(mesh) + shape_keys_bytes(&asset->shape_keys);
    }
    return describe(extras, asset);
}
