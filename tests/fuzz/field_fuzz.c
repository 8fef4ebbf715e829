// Field graphs and edits, as {"field", "edits"}. Whatever is accepted must give finite samples and a closed mesh.
#include <stdlib.h>

#include "base/compute.h"
#include "geometry/field/edit_log.h"
#include "geometry/field/field_mesh.h"
#include "kinds/terrain_edits.h"
#include "kinds/terrain_field.h"
#include "tests/unit/support/mesh_checks.h"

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
    TerrainShape shape = {7, 0.05, 2, 0.5, 2, 0.5, 0.01, 0, json_get(json, "field")};
    Field field = {0};
    Buffer change = {0};
    EditLog *log = NULL;
    if (json && terrain_field_build(&shape, &field, &(ShapeUses){0}, &err) &&
        terrain_edits_read(json_get(json, "edits"), &change, &err) &&
        (log = edit_log_create(buffer_bytes(&change), &err)) && edit_log_snapshot(log, 0, &field.edits, &err))
        check_field(&field, size % 2 ? (int64_t)1 << 40 : 0);
    edit_log_release(log);
    buffer_free(&change);
    field_free(&field);
    cJSON_Delete(json);
    return 0;
}
