// A GLB's materials: a model's own, or one for each coloured part, or else a plain one.
#include "base/srgb.h"
#include "formats/write/glb_document.h"

#define SPECULAR "\"KHR_materials_specular\""

static const struct {
    const char *media_type, *extension;
} codecs[CODEC_COUNT] = {
    [CODEC_PNG] = {"image/png", NULL},
    [CODEC_JPEG] = {"image/jpeg", NULL},
    [CODEC_WEBP] = {"image/webp", "EXT_texture_webp"},
    [CODEC_KTX2] = {"image/ktx2", "KHR_texture_basisu"},
};

size_t glb_material_of(const Mesh *mesh, const MeshPart *part)
{
    if (part && part->color.given)
        return (size_t)(part - mesh->parts);
    if (part && part->material)
        return part->material - 1;
    return mesh->appearance ? mesh->appearance->material_count : 0;
}

static void print_plain_material(Glb *glb, ColorChoice choice)
{
    PRINT(glb, "\"pbrMetallicRoughness\":{");
    if (choice.given)
        PRINT(glb, "\"baseColorFactor\":[%.6g,%.6g,%.6g,1],", srgb_to_linear(choice.color.red / 255.0),
              srgb_to_linear(choice.color.green / 255.0), srgb_to_linear(choice.color.blue / 255.0));
    // Ground is matt. Even at full roughness, the default sheen would turn its dark greens grey.
    bool matt = mesh_has_weights(glb->animation->poses);
    PRINT(glb, "\"metallicFactor\":0,\"roughnessFactor\":%s}",
          matt ? "1},\"extensions\":{" SPECULAR ":{\"specularFactor\":0}}" : "0.7}");
}

static void print_sampler(Glb *glb, const Texture *texture)
{
    PRINT(glb, "{\"wrapS\":%u,\"wrapT\":%u", texture->wraps[0], texture->wraps[1]);
    if (texture->magnification)
        PRINT(glb, ",\"magFilter\":%u", texture->magnification);
    if (texture->minification)
        PRINT(glb, ",\"minFilter\":%u", texture->minification);
    PRINT(glb, "}");
}

// Each texture has a sampler of its own.
static void print_textures(Glb *glb, const Appearance *appearance)
{
    for (size_t i = 0; i < appearance->texture_count; i++) {
        uint32_t image = appearance->textures[i].image;
        const char *extension = codecs[appearance->images[image].codec].extension;
        PRINT(glb, "%s{\"sampler\":%zu,", i ? "," : ",\"textures\":[", i);
        if (extension)
            PRINT(glb, "\"extensions\":{\"%s\":{\"source\":%u}}}", extension, image);
        else
            PRINT(glb, "\"source\":%u}", image);
    }
    for (size_t i = 0; i < appearance->texture_count; i++) {
        PRINT(glb, "%s", i ? "," : "],\"samplers\":[");
        print_sampler(glb, &appearance->textures[i]);
    }
    PRINT(glb, "%s", appearance->texture_count ? "]" : "");
    for (size_t i = 0; i < appearance->image_count; i++)
        PRINT(glb, "%s{\"bufferView\":%zu,\"mimeType\":\"%s\"}", i ? "," : ",\"images\":[", glb->accessor_count + i,
              codecs[appearance->images[i].codec].media_type);
    PRINT(glb, "%s", appearance->image_count ? "]" : "");
}

void glb_print_materials(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    size_t own_count = mesh->appearance ? mesh->appearance->material_count : 0;
    PRINT(glb, ",\"materials\":[");
    for (size_t i = 0; i < own_count; i++)
        PRINT(glb, "%s%s", i ? "," : "", appearance_material_json(mesh->appearance, i));
    bool needs_plain = !mesh->part_count;
    for (size_t i = 0; i < mesh->part_count; i++) {
        const MeshPart *part = &mesh->parts[i];
        assert(part->color.given == mesh->parts[0].color.given && !(part->color.given && own_count));
        needs_plain |= !part->color.given && !part->material;
        if (part->color.given) {
            print_text(glb, i ? ",{\"name\":" : "{\"name\":", part->name);
            PRINT(glb, ",");
            print_plain_material(glb, part->color);
        }
    }
    if (needs_plain) {
        PRINT(glb, "%s{", own_count ? "," : "");
        print_plain_material(glb, (ColorChoice){0});
    }
    PRINT(glb, "]");
    if (mesh->appearance)
        print_textures(glb, mesh->appearance);
}

// Each name follows a comma. Compressed normals are bytes, which need an extension of their own.
static bool list_required(const Glb *glb, Buffer *list)
{
    const Mesh *mesh = glb->animation->poses;
    bool ok = !glb->settings.compress || buffer_print(list, glb->err, ",\"EXT_meshopt_compression\"%s",
                                                      mesh->normals ? ",\"KHR_mesh_quantization\"" : "");
    bool has[CODEC_COUNT] = {0};
    for (size_t i = 0; i < glb_image_count(glb); i++)
        has[mesh->appearance->images[i].codec] = true;
    for (ImageCodec codec = 0; ok && codec < CODEC_COUNT; codec++) {
        if (has[codec] && codecs[codec].extension)
            ok = buffer_print(list, glb->err, ",\"%s\"", codecs[codec].extension);
    }
    return ok;
}

void glb_print_extensions(Glb *glb)
{
    const Mesh *mesh = glb->animation->poses;
    Buffer list = {0};
    glb->ok = glb->ok && list_required(glb, &list);
    int required = (int)list.size;
    glb->ok = glb->ok && buffer_print(&list, glb->err, "%s%s", mesh_has_weights(mesh) ? "," SPECULAR : "",
                                      mesh->appearance ? mesh->appearance->extensions : "");
    if (list.size)
        PRINT(glb, ",\"extensionsUsed\":[%s]", (char *)list.data + 1);
    if (required)
        PRINT(glb, ",\"extensionsRequired\":[%.*s]", required - 1, (char *)list.data + 1);
    buffer_free(&list);
}
