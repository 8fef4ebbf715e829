#include "formats/read/gltf_materials.h"

#include "base/budget.h"

static bool read_image(Gltf *gltf, const cJSON *image, Buffer *out)
{
    const char *uri = json_get_text(image, "uri");
    Slice bytes;
    if (!(*uri ? gltf_uri(gltf, uri, out, &bytes) : gltf_view(gltf, json_get(image, "bufferView"), &bytes))) {
        buffer_free(out);
        return false;
    }
    return out->data ||
           (gltf_spend(gltf, (double)slice_size(bytes)) && buffer_append(out, bytes.at, slice_size(bytes), gltf->err));
}

// A texture in a format that needs an extension, such as WebP, names its image there.
static const cJSON *image_number(const cJSON *texture)
{
    const cJSON *number = json_get(texture, "source"), *extension;
    cJSON_ArrayForEach (extension, json_get(texture, "extensions"))
        number = number ? number : json_get(extension, "source");
    return number;
}

typedef struct BaseColor {
    const cJSON *model, *texture;
    const char *factor; // The name of a member of `model`.
} BaseColor;

// Older files have a diffuse colour in an extension, and often nothing else.
static BaseColor base_color_of(const cJSON *material)
{
    const cJSON *older = gltf_extension(material, "KHR_materials_pbrSpecularGlossiness");
    const cJSON *usual = json_get(material, "pbrMetallicRoughness");
    return older ? (BaseColor){older, json_get(older, "diffuseTexture"), "diffuseFactor"}
                 : (BaseColor){usual, json_get(usual, "baseColorTexture"), "baseColorFactor"};
}

static bool read_material(const Gltf *gltf, const cJSON *json, SurfaceMaterial *out)
{
    *out = (SurfaceMaterial){{1, 1, 1, 1}, EXTRAS_NONE};
    BaseColor base = base_color_of(json);
    double color[4] = {1, 1, 1, 1};
    if (!gltf_numbers(gltf, base.model, base.factor, 4, color))
        return false;
    for (int i = 0; i < 4; i++)
        out->base_color[i] = (float)CLAMP(color[i], 0, 1);
    if (!base.texture)
        return true;
    const cJSON *texture = gltf_item(gltf, GLTF_TEXTURES, json_get(base.texture, "index"), NULL);
    size_t image;
    if (!texture || !gltf_item(gltf, GLTF_IMAGES, image_number(texture), &image))
        return false;
    out->base_color_image = (uint32_t)image;
    return true;
}

// Of each sort of fault, only the first is noted.
static bool note_fault(const Gltf *gltf, const char *list, size_t index, bool *is_noted, Notes *notes)
{
    if (gltf->err->kind != ERROR_UNREADABLE)
        return false;
    if (!*is_noted)
        notes_add(notes, "%s[%zu] is left out: %s", list, index, gltf->err->detail);
    *is_noted = true;
    *gltf->err = (Error){0};
    return true;
}

bool gltf_materials(Gltf *gltf, MeshExtras *out, Notes *notes)
{
    out->images = mem_alloc_zeroed(gltf->counts[GLTF_IMAGES], sizeof *out->images, gltf->err);
    out->materials = out->images ? mem_alloc(gltf->counts[GLTF_MATERIALS], sizeof *out->materials, gltf->err) : NULL;
    if (!out->materials)
        return false;
    out->image_count = gltf->counts[GLTF_IMAGES];
    out->material_count = gltf->counts[GLTF_MATERIALS];
    bool ok = true, image_is_noted = false, material_is_noted = false;
    for (size_t i = 0, bytes = 0; ok && i < out->image_count; bytes += out->images[i++].size) {
        ok = budget_check(bytes, gltf->err) && (read_image(gltf, gltf->items[GLTF_IMAGES][i], &out->images[i]) ||
                                                note_fault(gltf, "images", i, &image_is_noted, notes));
    }
    for (size_t i = 0; ok && i < out->material_count; i++) {
        ok = read_material(gltf, gltf->items[GLTF_MATERIALS][i], &out->materials[i]) ||
             note_fault(gltf, "materials", i, &material_is_noted, notes);
    }
    return ok;
}

uint32_t gltf_material_of(const Gltf *gltf, const cJSON *primitive)
{
    double number = json_get_number(primitive, "material", -1);
    return number >= 0 && number < (double)gltf->counts[GLTF_MATERIALS] ? (uint32_t)number : EXTRAS_NONE;
}

static double number_at(const cJSON *object, const char *key, int index, double otherwise)
{
    const cJSON *number = cJSON_GetArrayItem(json_get(object, key), index);
    return number && cJSON_IsNumber(number) ? number->valuedouble : otherwise;
}

UvMapping gltf_uv_mapping(const Gltf *gltf, const cJSON *primitive)
{
    uint32_t material = gltf_material_of(gltf, primitive);
    const cJSON *texture =
        material == EXTRAS_NONE ? NULL : base_color_of(gltf->items[GLTF_MATERIALS][material]).texture;
    const cJSON *transform = gltf_extension(texture, "KHR_texture_transform");
    double angle = json_get_number(transform, "rotation", 0);
    double width = number_at(transform, "scale", 0, 1), height = number_at(transform, "scale", 1, 1);
    return (UvMapping){json_get_number(transform, "texCoord", json_get_number(texture, "texCoord", 0)),
                       {{width * cos(angle), height * sin(angle), number_at(transform, "offset", 0, 0)},
                        {-width * sin(angle), height * cos(angle), number_at(transform, "offset", 1, 0)}}};
}
