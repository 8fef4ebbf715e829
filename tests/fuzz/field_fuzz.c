// Field graphs and edits, as {"field", "edits"}. Whatever is accepted must give finite samples and a closed mesh.
#include <stdlib.h>

#include "base/compute.h"
#include "geometry/field/edit_log.h"
#include "geometry/field/field_mesh.h"
#include "kinds/terrain_assets.h"
#include "kinds/terrain_edits.h"
#include "kinds/terrain_field.h"
#include "tests/unit/support/mesh_checks.h"

// An id that starts with 0 is a small image, and any other an open mesh.
static bool read_asset(void *id, void **value, size_t *bytes, Error *err)
{
    static const char mesh[] = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\n",
                      image[] = "a square of heights, four by four";
    bool is_image = *(const char *)id == '0';
    Bytes file = {(const uint8_t *)(is_image ? image : mesh), is_image ? 32 : strlen(mesh)};
    *bytes = sizeof(Asset);
    *value = mem_alloc(1, *bytes, err);
    if (!*value || !asset_read(is_image ? "a.r16" : "a.obj", file, *value, err))
        abort();
    return true;
}

static CacheEntry *load(void *context, const char *id, Error *err)
{
    (void)context;
    static const CacheType type = {read_asset, asset_destroy};
    return context_cache_get(&type, (Bytes){(const uint8_t *)id, 1}, (void *)id, err);
}

static bool describe(void *context, const char *id, AssetSummary *out, Error *err)
{
    CacheEntry *entry = load(context, id, err);
    if (entry)
        *out = ((const Asset *)cache_value(entry))->summary;
    cache_release(entry);
    return entry != NULL;
}

static void check_field(const Field *field, int64_t start)
{
    Region region = {{start, -3, start}, {6, 9, 4}, 1};
    Error err;
    Grid grid;
    Mesh mesh;
    if (!field_grid(field, &region, &grid, &err) || !field_mesh(field, &region, MARCH_ALL_CAPS, &mesh, &err))
        abort();
    bool solid = false;
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++) {
        if (!isfinite(grid.values[i]))
            abort();
        solid |= grid.values[i] > field->level;
    }
    MeshFaults faults = mesh_faults(&mesh);
    if (solid != (mesh.triangle_count > 0) || faults.open_edges || faults.non_manifold_edges || faults.bad_normals)
        abort();
    grid_free(&grid);
    mesh_free(&mesh);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    compute_set_threads(1);
    Error err;
    cJSON *json = json_parse((Bytes){data, size}, &err);
    TerrainShape shape = {7, 0.05, 2, 0.5, 2, 0.5, 0.01, 0, json_get(json, "field"), {describe, .load = load}};
    Field field = {0};
    Buffer change = {0};
    EditLog *log = NULL;
    if (json && terrain_field_build(&shape, &field, &(ShapeUses){0}, &err) && field_assets_bytes(&field) < 4 * MIB &&
        field_assets_load(&field, &shape.assets, &err) && terrain_edits_read(json_get(json, "edits"), &change, &err) &&
        (log = edit_log_create(buffer_bytes(&change), &err)) && edit_log_snapshot(log, 0, &field.edits, &err))
        check_field(&field, size % 2 ? (int64_t)1 << 40 : 0);
    edit_log_release(log);
    buffer_free(&change);
    field_assets_release(&field);
    field_free(&field);
    context_cache_close();
    cJSON_Delete(json);
    return 0;
}
