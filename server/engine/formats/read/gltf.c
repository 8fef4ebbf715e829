// glTF 2.0 and GLB: the default scene at rest, as one mesh.
#include "formats/read/gltf_draco.h"
#include "formats/read/gltf_materials.h"
#include "formats/read/gltf_meshes.h"
#include "formats/read/gltf_meshopt.h"

// Those that are read, then the families that cannot change the surface.
static bool is_known_extension(Slice name)
{
    static const char *const harmless[] = {"KHR_materials_", "KHR_texture_", "EXT_texture_",   "MSFT_texture_",
                                           "KHR_lights_",    "EXT_lights_",  "KHR_techniques", "KHR_technique_",
                                           "KHR_animation_", "KHR_xmp",      "MSFT_packing_"};
    bool known = slice_is_any(name, GLTF_DRACO "|" GLTF_MESHOPT "|EXT_mesh_gpu_instancing|KHR_mesh_quantization");
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        known |= slice_starts(name, harmless[i]);
    return known;
}

static bool check_version(const Gltf *gltf)
{
    const cJSON *about = json_get(gltf->root, "asset");
    double version = json_get_number(about, "version", (double)strtol(json_get_text(about, "version"), NULL, 10));
    return floor(version) == 2 ||
           gltf_fail(gltf, "this glTF has version %g; export it as glTF 2.0, or convert it with gltf-pipeline",
                     version);
}

static bool check_extensions(const Gltf *gltf)
{
    for (const cJSON *item = gltf_first(gltf->root, "extensionsRequired"); item; item = item->next) {
        const char *name = cJSON_GetStringValue(item);
        if (name && !is_known_extension(slice_of_text(name)))
            return gltf_fail(gltf, "the glTF requires the extension %.80s, which is not read; export it without", name);
    }
    return true;
}

static bool read_scene(Gltf *gltf, Asset *out)
{
    GltfScene scene = {0};
    Extras extras = {.err = gltf->err};
    bool ok = check_version(gltf) && check_extensions(gltf) && gltf_scene(gltf, &scene) && gltf_meshopt_decode(gltf) &&
              gltf_draco_decode(gltf) && gltf_materials(gltf, &extras) && gltf_meshes(gltf, &scene, out, &extras) &&
              extras_finish(&extras, out);
    extras_free(&extras);
    mem_free(scene.placed);
    mem_free(scene.nodes);
    return ok;
}

static bool gltf_read(const ReaderInput *input, Asset *out, Error *err)
{
    Gltf gltf;
    bool ok = gltf_open(input, &gltf, err) && read_scene(&gltf, out);
    gltf_close(&gltf);
    return ok;
}

static bool glb_recognises(Slice file)
{
    return slice_starts(file, "glTF") && !reader_sees_text(file);
}

static bool gltf_recognises(Slice file)
{
    return slice_starts(slice_trim(slice_head(file, KIB)), "{") && slice_contains(file, "\"asset\"");
}

const Reader glb_reader = {.extensions = "glb", .recognises = glb_recognises, .read_asset = gltf_read};
const Reader gltf_reader = {.extensions = "gltf", .recognises = gltf_recognises, .read_asset = gltf_read};
