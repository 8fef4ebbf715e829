#include "formats/write/mtl.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/shininess.h"
#include "formats/specular_glossiness.h"

void obj_clean_name(char *name)
{
    for (; *name; name++) {
        if ((uint8_t)*name <= ' ' || *name == '#' || *name == '\\')
            *name = '_';
    }
}

MtlName mtl_file_name(const Appearance *appearance)
{
    MtlName name;
    snprintf(name.text, sizeof name.text, "surface-%08" PRIx32 ".mtl", appearance->checksum);
    return name;
}

// The same as the MTL's, with the image's number.
static MtlName image_name(const Appearance *appearance, const MtlName *library, size_t image)
{
    static const char *const extensions[CODEC_COUNT] = {"png", "jpg", "webp", "ktx2"};
    MtlName name;
    snprintf(name.text, sizeof name.text, "%.*s-%zu.%s", (int)strcspn(library->text, "."), library->text, image,
             extensions[appearance->images[image].codec]);
    return name;
}

static MtlName cleaned(const char *text)
{
    MtlName name;
    snprintf(name.text, sizeof name.text, "%s", text);
    obj_clean_name(name.text);
    return name;
}

// Names are compared only where that is quick. In a longer list, each gets its number.
MtlName mtl_material_name(const Appearance *appearance, uint32_t material)
{
    enum { MOST_COMPARED = 256 };
    MtlName name = cleaned(material ? appearance->materials[material - 1].name : "");
    bool is_unique = *name.text && material <= MOST_COMPARED;
    for (uint32_t earlier = 0; is_unique && earlier + 1 < material; earlier++)
        is_unique = strcmp(cleaned(appearance->materials[earlier].name).text, name.text) != 0;
    size_t length = strlen(name.text);
    if (!is_unique)
        snprintf(name.text + length, sizeof name.text - length, "%s.%u", length ? "" : "material", material);
    return name;
}

typedef struct MtlWriter {
    const Appearance *appearance;
    MtlName name;
    bool *is_named; // For each image.
    Buffer text;
    Error *err;
} MtlWriter;

static bool print_map(MtlWriter *writer, const char *keyword, uint32_t number)
{
    if (number == NO_TEXTURE)
        return true;
    const Texture *texture = &writer->appearance->textures[number];
    writer->is_named[texture->image] = true;
    return buffer_print(&writer->text, writer->err, "%s %s%s\n", keyword,
                        texture->wraps[0] == WRAP_CLAMP && texture->wraps[1] == WRAP_CLAMP ? "-clamp on " : "",
                        image_name(writer->appearance, &writer->name, texture->image).text);
}

// An OBJ has only the first set of UVs.
static uint32_t texture_of(const cJSON *material, const char *key)
{
    const cJSON *info = json_get(material, key);
    return json_get(info, "texCoord") ? NO_TEXTURE : (uint32_t)json_get_number(info, "index", NO_TEXTURE);
}

// Ns, Pr and Pm are as Blender writes them.
static bool print_properties(MtlWriter *writer, const SurfaceMaterial *material, const cJSON *json)
{
    const cJSON *model = json_get(json, "pbrMetallicRoughness"), *older = specular_glossiness_of(json);
    const float *color = material->base_color;
    double roughness =
        older ? 1 - json_get_number(older, "glossinessFactor", 1) : json_get_number(model, "roughnessFactor", 1);
    Vec3 emission = json_get_vec3(json, "emissiveFactor", vec3_all(0));
    bool is_opaque = !json_get(json, "alphaMode") || json_has_text(json, "alphaMode", "OPAQUE");
    return buffer_print(&writer->text, writer->err, "Kd %g %g %g\nKe %g %g %g\nd %g\nNs %g\nPr %g\nPm %g\n", color[0],
                        color[1], color[2], emission.x, emission.y, emission.z, is_opaque ? 1 : color[3],
                        shininess_of_roughness(roughness, MTL_MOST_SHININESS), roughness,
                        older ? 0 : json_get_number(model, "metallicFactor", 1)) &&
           print_map(writer, "map_Kd", material->base_texture) &&
           print_map(writer, "map_d", is_opaque ? NO_TEXTURE : material->base_texture) &&
           print_map(writer, "map_Ke", texture_of(json, "emissiveTexture")) &&
           print_map(writer, "norm", texture_of(json, "normalTexture"));
}

static bool print_material(MtlWriter *writer, uint32_t number)
{
    const Appearance *appearance = writer->appearance;
    if (!buffer_print(&writer->text, writer->err, "\nnewmtl %s\n", mtl_material_name(appearance, number).text))
        return false;
    if (!number)
        return buffer_print(&writer->text, writer->err, "Kd 1 1 1\n");
    const char *text = appearance_material_json(appearance, number - 1);
    cJSON *json = json_parse((Bytes){(const uint8_t *)text, strlen(text)}, writer->err);
    bool ok = json && print_properties(writer, &appearance->materials[number - 1], json);
    cJSON_Delete(json);
    return ok;
}

static bool pass_image(const MtlWriter *writer, size_t image, SideFileTaker *take, void *context)
{
    Bytes file = appearance_image(writer->appearance, image);
    Buffer copy = {0};
    bool ok = buffer_append(&copy, file.data, file.size, writer->err) &&
              take(context, image_name(writer->appearance, &writer->name, image).text, &copy, writer->err);
    buffer_free(&copy);
    return ok;
}

bool mtl_write_files(const Frame *frame, SideFileTaker *take, void *context, Error *err)
{
    const Mesh *mesh = &frame->mesh;
    const Appearance *appearance = mesh->appearance;
    if (!appearance)
        return true;
    MtlWriter writer = {appearance, mtl_file_name(appearance),
                        mem_alloc_zeroed(appearance->image_count, sizeof(bool), err), .err = err};
    bool ok = writer.is_named && buffer_print(&writer.text, err, "# isoforge\n"), needs_plain = false;
    for (size_t i = 0; i < mesh->part_count; i++)
        needs_plain |= !mesh->parts[i].material;
    for (uint32_t number = !needs_plain; ok && number <= appearance->material_count; number++)
        ok = print_material(&writer, number);
    ok = ok && take(context, writer.name.text, &writer.text, err);
    for (size_t i = 0; ok && i < appearance->image_count; i++)
        ok = !writer.is_named[i] || pass_image(&writer, i, take, context);
    buffer_free(&writer.text);
    mem_free(writer.is_named);
    return ok;
}
