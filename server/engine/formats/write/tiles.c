#include "formats/write/tiles.h"

#include <stdio.h>

#include "base/version.h"
#include "formats/write/glb.h"

TileName tile_file_name(TilePlace place)
{
    TileName name;
    snprintf(name.text, sizeof name.text, "%d_%d_%d.glb", place.level, place.x, place.z);
    return name;
}

// glTF has y up, and 3D Tiles z: a reader turns the contents by a quarter about x, but takes boxes as they are.
static Vec3 to_tileset(AssetSpace space, Vec3 point)
{
    Vec3 upright = glb_point(space, point);
    return vec3(upright.x + 0, 0 - upright.z, upright.y + 0);
}

static bool print_box(AssetSpace space, Box box, Buffer *out, Error *err)
{
    Vec3 centre = to_tileset(space, box_centre(box)), half = vec3_scale(box_size(box), 0.5);
    bool ok = buffer_print(out, err, "\"boundingVolume\":{\"box\":[%.15g,%.15g,%.15g", centre.x, centre.y, centre.z);
    // In this order they are the tileset's x, y and z, unless the space is turned.
    const Vec3 half_axes[] = {vec3(half.x, 0, 0), vec3(0, 0, -half.z), vec3(0, half.y, 0)};
    for (size_t i = 0; ok && i < COUNT_OF(half_axes); i++) {
        Vec3 axis = to_tileset(space, half_axes[i]);
        ok = buffer_print(out, err, ",%.7g,%.7g,%.7g", axis.x, axis.y, axis.z);
    }
    return ok && buffer_print(out, err, "]}");
}

static bool print_content(AssetSpace space, const TileEntry *tile, Buffer *out, Error *err)
{
    bool ok = buffer_print(out, err, ",\"content\":{\"uri\":\"%s\"", tile_file_name(tile->place).text);
    if (tile->place.level > 0)
        ok = ok && buffer_print(out, err, ",") && print_box(space, tile->content, out, err);
    return ok && buffer_print(out, err, "}");
}

// The tileset's own error is that of drawing nothing.
static bool print_head(const TileEntry *root, double metres, Buffer *out, Error *err)
{
    return buffer_print(out, err,
                        "{\"asset\":{\"version\":\"1.1\",\"generator\":\"isoforge " ISOFORGE_VERSION "\"},"
                        "\"geometricError\":%.7g,\"root\":\n{\"refine\":\"REPLACE\",",
                        metres * (vec3_length(box_size(root->bounds)) + root->error));
}

bool tileset_print_tile(Quadtree tree, AssetSpace space, const TileEntry *tile, Buffer *out, Error *err)
{
    double metres = vec3_length(to_tileset(space, vec3(1, 0, 0)));
    int root_level = quadtree_root_level(tree);
    bool ok = (tile->place.level == root_level ? print_head(tile, metres, out, err) : buffer_print(out, err, "\n{")) &&
              print_box(space, tile->bounds, out, err) &&
              buffer_print(out, err, ",\"geometricError\":%.7g", metres * tile->error) &&
              (box_is_empty(tile->content) || print_content(space, tile, out, err));
    if (tile->place.level > 0)
        return ok && buffer_print(out, err, ",\"children\":[");
    for (int i = 0; i < tile->place.closes; i++)
        ok = ok && buffer_print(out, err, "}]");
    return ok && buffer_print(out, err, tile->place.closes == root_level ? "}}\n" : "},");
}

static const Param tiles_params[] = {
    PARAM_INT(TilesOptions, tile_size, .min = 16, .max = 1024, .initial = 128, .slider_min = 32, .slider_max = 512,
              .help = "For tiles: the width of the finest ones, in cells. Kinds other than terrain get tiles of at "
                      "most as many triangles as a flat sheet of that width has."),
};

const Format tiles_format = {
    .name = "tiles",
    .media_type = "application/json",
    .help = "A 3D Tiles 1.1 tileset with levels of detail: " TILESET_FILE_NAME " and a GLB for each tile.",
    .part = FRAME_MESH,
    .options = PARAM_TABLE(TilesOptions, tiles_params),
    .shows_materials = true,
    .is_tileset = true,
};
