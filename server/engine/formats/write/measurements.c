// A mesh's measurements, as JSON.
#include "formats/format.h"
#include "geometry/finish/pieces.h"

static bool json_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    const Mesh *mesh = &frame->mesh;
    Measurements measured;
    if (!mesh_measure(mesh, &measured, err))
        return false;
    cJSON *json = json_with_number(cJSON_CreateObject(), "vertices", mesh->vertex_count);
    json = json_with_number(json_with_number(json, "triangles", mesh->triangle_count), "area", measured.area);
    bool has_volume = measured.closed || !mesh->triangle_count;
    json = json_with(json, "volume", has_volume ? cJSON_CreateNumber(measured.volume) : cJSON_CreateNull());
    json = json_with_bool(json_with_number(json, "pieces", (double)measured.pieces), "closed", measured.closed);
    json = json_with(json, "bounds", json_box(mesh_bounds(mesh)));
    bool ok = json_print(json, out, err) && buffer_print(out, err, "\n");
    cJSON_Delete(json);
    return ok;
}

const Format json_format = {
    .name = "json",
    .media_type = "application/json",
    .help = "The mesh's measurements: vertices, triangles, area, volume, pieces, closed and bounds.",
    .part = FRAME_MESH,
    .write = json_write,
    .expansion = 0.3,
};
