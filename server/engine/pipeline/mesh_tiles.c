#include "geometry/triangle.h"
#include "pipeline/tile_source.h"

// A tile's bound on its error, in cells of its level. Terrain's is about the same, so one screen-space error suits all.
#define ERROR_IN_CELLS 2.0

// Compressed positions are rounded to a grid that has at least this many steps in a cell, and at most so many in all.
enum { STEPS_IN_CELL = 128, MOST_STEPS = 1 << 20 };

// The root is as large as the mesh, and tiles that are made together are no larger between them than twice that.
size_t mesh_tiles_bytes(const MemoryEstimate *whole)
{
    size_t mesh_bytes = whole->mesh;
    size_t tile =
        mesh_bytes + finish_extra_bytes(&(Finish){.max_triangles = 1, .max_error = 1}, mesh_bytes, whole->has_parts);
    return KD_TREE_EXPANSION * mesh_bytes + 2 * tile;
}

static bool make_tile(const TileSource *source, TileEntry *tile, Mesh *out, Error *err)
{
    int level = tile->place.level;
    tile->error = level ? ERROR_IN_CELLS * ldexp(source->cell, level) : 0;
    if (!kd_tree_tile(&source->kd_tree, tile->place, out, err))
        return false;
    tile->bounds = box_grow(out->triangle_count ? mesh_bounds(out) : (Box){0}, tile->error + source->position_step);
    Finish simplified = {.max_triangles = out->triangle_count >> 2 * level, .max_error = tile->error};
    return level == 0 || mesh_finish(out, &simplified, &(Cut){0}, &(Notes){0}, err);
}

// The side of a square that has the mean area of two triangles.
static double cell_of(const Mesh *mesh)
{
    double twice_area = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++)
        twice_area += vec3_length(triangle_area_vector(mesh->positions, mesh->indices + 3 * i));
    return twice_area > 0 ? sqrt(twice_area / mesh->triangle_count) : 1;
}

bool mesh_tiles_open(TileSource *source, Stats *stats, Error *err)
{
    FrameRequest request = scene_request(source->scene, format_parts(&tiles_format));
    const Mesh *mesh = &source->frame.mesh;
    size_t most_in_leaf = 2 * (size_t)source->tile_size * (size_t)source->tile_size;
    if (!scene_frame(source->scene, &request, &source->frame, stats, err) ||
        !kd_tree_build(mesh, most_in_leaf, &source->kd_tree, err))
        return false;
    source->tree = source->kd_tree.tree;
    source->cell = cell_of(mesh);
    // All levels share one grid, so that they round the vertices of a border alike.
    double finest = MAX(source->cell / STEPS_IN_CELL, 2 * vec3_largest(box_size(mesh_bounds(mesh))) / MOST_STEPS);
    source->position_step = exp2(floor(log2(finest)));
    source->lowest_alone = 2;
    source->make = make_tile;
    return true;
}
