#include "formats/read/gltf_draco.h"

#include "base/budget.h"
#include "formats/import/draco_output.h"
#include "formats/read/importer.h"

enum { MOST_ARRAYS = 64 }; // In one mesh.

bool draco_take_array(Slice *rest, uint32_t *id, GltfArray *out)
{
    // In the order of draco::DataType, which starts at 1.
    static const Scalar types[] = {SCALAR_INT8,   SCALAR_UINT8, SCALAR_INT16,  SCALAR_UINT16, SCALAR_INT32,
                                   SCALAR_UINT32, SCALAR_INT64, SCALAR_UINT64, SCALAR_FLOAT,  SCALAR_DOUBLE};
    DracoArray array;
    if (slice_size(*rest) < sizeof array)
        return false;
    memcpy(&array, rest->at, sizeof array);
    if (array.type - 1 >= COUNT_OF(types) || array.components - 1 >= UINT8_MAX || array.count > MODEL_MOST_CORNERS)
        return false;
    *id = array.id;
    *out = (GltfArray){rest->at + sizeof array, array.count, array.components * scalar_size(types[array.type - 1]),
                       (int)array.components, .type = types[array.type - 1]};
    if (out->count * out->stride > slice_size(*rest) - sizeof array)
        return false;
    rest->at = out->data + out->count * out->stride;
    return true;
}

static bool take_mesh(Slice *rest, Slice *out)
{
    out->at = rest->at;
    uint32_t id;
    GltfArray array;
    if (!draco_take_array(rest, &id, &array) || id != DRACO_CORNERS)
        return false;
    Slice ahead = *rest;
    for (int count = 1; count < MOST_ARRAYS && draco_take_array(&ahead, &id, &array) && id != DRACO_CORNERS; count++)
        *rest = ahead;
    out->end = rest->at;
    return true;
}

// Until it is decoded, each view's entry is its compressed data.
static bool find_compressed(Gltf *gltf, const cJSON *primitive)
{
    const cJSON *draco = gltf_extension(primitive, GLTF_DRACO), *number = json_get(draco, "bufferView");
    if (!draco)
        return true;
    if (!gltf->draco_meshes)
        gltf->draco_meshes = mem_alloc_zeroed(gltf->counts[GLTF_VIEWS], sizeof(Slice), gltf->err);
    size_t view;
    return gltf->draco_meshes && gltf_item(gltf, GLTF_VIEWS, number, &view) &&
           gltf_view(gltf, number, &gltf->draco_meshes[view]);
}

static bool run_decoder(Gltf *gltf)
{
    Buffer input = {0};
    bool ok = true;
    for (const Slice *mesh = gltf->draco_meshes; ok && mesh < gltf->draco_meshes + gltf->counts[GLTF_VIEWS]; mesh++) {
        uint64_t size = slice_size(*mesh);
        // Views may overlap, so that this is more than the file.
        ok = !mesh->at ||
             (gltf_spend(gltf, (double)size) && budget_check(input.size + size, gltf->err) &&
              buffer_append(&input, &size, sizeof size, gltf->err) && buffer_append(&input, mesh->at, size, gltf->err));
    }
    ok = ok && importer_run("draco", slice_of_bytes(buffer_bytes(&input)), &gltf->draco_output, gltf->err);
    buffer_free(&input);
    return ok;
}

bool gltf_draco_decode(Gltf *gltf)
{
    for (size_t mesh = 0; mesh < gltf->counts[GLTF_MESHES]; mesh++)
        for (const cJSON *item = gltf_first(gltf->items[GLTF_MESHES][mesh], "primitives"); item; item = item->next)
            if (!find_compressed(gltf, item))
                return false;
    if (!gltf->draco_meshes)
        return true;
    if (!run_decoder(gltf))
        return false;
    const char *output = gltf->draco_output.data ? (const char *)gltf->draco_output.data : "";
    Slice rest = {output, output + gltf->draco_output.size};
    for (size_t view = 0; view < gltf->counts[GLTF_VIEWS]; view++)
        if (gltf->draco_meshes[view].at && !take_mesh(&rest, &gltf->draco_meshes[view]))
            return gltf_fail(gltf, "a Draco mesh is damaged, or has over %d attributes", MOST_ARRAYS - 1);
    return true;
}

bool gltf_draco_replace(const Gltf *gltf, const cJSON *primitive, const char *name, GltfArray *accessor)
{
    const cJSON *draco = gltf_extension(primitive, GLTF_DRACO);
    double wanted = name ? json_get_number(json_get(draco, "attributes"), name, -1) : DRACO_CORNERS;
    if (!draco || wanted < 0 || (name && !accessor->data))
        return true;
    Slice rest = gltf->draco_meshes[(size_t)json_get_number(draco, "bufferView", 0)];
    GltfArray array;
    for (uint32_t id; draco_take_array(&rest, &id, &array);) {
        if (id == wanted && (!name || array.components == accessor->components)) {
            array.normalized = accessor->normalized;
            array.owned = accessor->owned;
            *accessor = array;
            return true;
        }
    }
    return gltf_fail(gltf, "a Draco mesh lacks the %s that the glTF says it has", name ? name : "indices");
}
