#include "kinds/terrain_assets.h"

#include "geometry/field/heightmap.h"
#include "geometry/field/mesh_solid.h"

Box field_asset_bounds(const FieldAsset *asset)
{
    Box own = asset->summary.bounds, box = BOX_EMPTY;
    for (int corner = 0; corner < 8; corner++) {
        Vec3 point = vec3((corner & 1 ? own.high : own.low).x, (corner & 2 ? own.high : own.low).y,
                          (corner & 4 ? own.high : own.low).z);
        box = box_include(box, transform_point(&asset->transform, point));
    }
    return box;
}

static size_t peak_bytes(const FieldAsset *asset)
{
    const AssetSummary *summary = &asset->summary;
    if (summary->type == ASSET_MESH)
        return mesh_solid_peak_bytes(field_asset_bounds(asset), summary->triangles);
    return heightmap_peak_bytes(summary->dimensions[0], summary->dimensions[1], summary->highest <= UINT8_MAX);
}

size_t field_assets_bytes(const Field *field)
{
    size_t made = 0, largest_input = 0; // Each input is let go before the next is loaded.
    for (const FieldAsset *asset = field->assets; asset; asset = asset->next) {
        const FieldAsset *first = field->assets;
        while (first->node->identity != asset->node->identity)
            first = first->next;
        made += first == asset ? peak_bytes(asset) : 0;
        largest_input = MAX(largest_input, asset->summary.loaded_bytes);
    }
    return made + largest_input;
}

typedef struct AssetLoad {
    const FieldAsset *asset;
    const AssetSource *source;
} AssetLoad;

// Bytes and 16-bit words use all of their range, and floats that keep to it run from 0 to 1. Anything else is taken to
// be a survey's elevations, and runs from its lowest to its highest.
static Heightmap *heightmap_of(const Asset *asset, Error *err)
{
    Scalar type = asset->image.type;
    double lowest = asset->summary.lowest, highest = asset->summary.highest;
    double white = type == SCALAR_UINT8 ? UINT8_MAX : type == SCALAR_UINT16 ? UINT16_MAX : 1;
    bool keeps_to_range = lowest >= 0 && highest <= white;
    return heightmap_create(&asset->image, keeps_to_range ? 0 : lowest, keeps_to_range ? white : highest, err);
}

static bool build_data(void *context, void **value, size_t *bytes, Error *err)
{
    const AssetLoad *load = context;
    CacheEntry *entry = load->source->load(load->source->context, load->asset->id.text, err);
    if (!entry)
        return false;
    const Asset *input = cache_value(entry);
    bool is_mesh = load->asset->summary.type == ASSET_MESH;
    *value = is_mesh ? (void *)mesh_solid_create(&input->mesh, &load->asset->transform, err) : heightmap_of(input, err);
    cache_release(entry);
    if (*value)
        *bytes = is_mesh ? mesh_solid_bytes(*value) : heightmap_bytes(*value);
    return *value != NULL;
}

static const CacheType heightmap_type = {build_data, heightmap_destroy}, solid_type = {build_data, mesh_solid_destroy};

bool field_assets_load(const Field *field, const AssetSource *source, Error *err)
{
    for (FieldAsset *asset = field->assets; asset; asset = asset->next) {
        bool is_mesh = asset->summary.type == ASSET_MESH;
        uint8_t key[DIGEST_LENGTH + sizeof asset->transform];
        memcpy(key, asset->id.text, DIGEST_LENGTH);
        memcpy(key + DIGEST_LENGTH, &asset->transform, sizeof asset->transform);
        asset->value =
            context_cache_get(is_mesh ? &solid_type : &heightmap_type,
                              (Bytes){key, is_mesh ? sizeof key : DIGEST_LENGTH}, &(AssetLoad){asset, source}, err);
        if (!asset->value)
            return false;
        asset->node->data = cache_value(asset->value);
    }
    return true;
}

void field_assets_release(const Field *field)
{
    for (const FieldAsset *asset = field->assets; asset; asset = asset->next)
        cache_release(asset->value);
}

void field_assets_widen_heights(const Field *field, double *low, double *high)
{
    for (const FieldAsset *asset = field->assets; asset; asset = asset->next) {
        if (asset->summary.type != ASSET_IMAGE)
            continue;
        const Pyramid *pyramid = &((const Heightmap *)asset->node->data)->pyramid;
        Interval levels =
            pyramid_range(pyramid, (int[3]){0}, (int[]){pyramid->blocks[0] - 1, 0, pyramid->blocks[2] - 1});
        *low = MIN(*low, asset->node->center.y + levels.low * asset->node->vector[1]);
        *high = MAX(*high, asset->node->center.y + levels.high * asset->node->vector[1]);
    }
}
