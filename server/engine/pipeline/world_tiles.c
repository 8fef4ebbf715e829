#include <limits.h>

#include "base/limits.h"
#include "geometry/mesher/march.h"
#include "geometry/tiles/skirts.h"
#include "geometry/triangle.h"
#include "pipeline/tile_source.h"

// Without `max_error`, a tile keeps a least share of its triangles, and so many more for each radian that its normals
// turn across them. The error is then about a tenth of a cell on any ground, and seldom passes half of one.
#define LEAST_SHARE 0.02
#define TRIANGLES_PER_RADIAN 0.6
#define USUAL_ERROR 0.5

Quadtree world_tiles_tree(const Scene *scene, int tile_size)
{
    Vec3 size = box_size(scene_window(scene));
    return (Quadtree){howmany((int)size.x, tile_size), howmany((int)size.z, tile_size)};
}

bool world_tiles_check(const Scene *scene, int tile_size, Error *err)
{
    static const char *const need_whole_mesh[] = {"max_pieces", "min_piece", "smooth", "max_triangles"};
    for (size_t i = 0; i < COUNT_OF(need_whole_mesh); i++) {
        if (scene_overrides(scene, need_whole_mesh[i]))
            return error_param(
                err, need_whole_mesh[i],
                "%s needs the whole mesh, but %s's tiles are made one by one; max_error sets their detail",
                need_whole_mesh[i], scene->kind->name);
    }
    int count = quadtree_count(world_tiles_tree(scene, tile_size));
    if (count <= LIMIT_TILES)
        return true;
    error_set(err, ERROR_TOO_LARGE, "the tileset takes %d tiles, past the limit of %d; raise tile_size or lower size",
              count, LIMIT_TILES);
    return error_blame(err, "tile_size");
}

// The samples that cover a box of whole cells. They may pass its high sides by less than a step.
static Region cover(Box box, int step)
{
    Region region = {.step = step};
    for (int axis = 0; axis < 3; axis++) {
        region.origin[axis] = (int64_t)box.low.at[axis];
        region.samples[axis] = howmany((int)box_size(box).at[axis], step) + 1;
    }
    return region;
}

// One tile says little of the others, so its mesh is taken to be at least as large as the mean.
size_t world_tiles_bytes(const Scene *scene, int tile_size)
{
    Box window = scene_window(scene);
    Quadtree tree = world_tiles_tree(scene, tile_size);
    FrameRequest request = scene_request(scene, format_parts(&tiles_format));
    size_t mean = scene->kind->estimate_memory(scene, &request).mesh / (size_t)(tree.columns * tree.rows);
    Region leaf =
        cover((Box){window.low, vec3_min(window.high, vec3_add(window.low, vec3(tile_size, INFINITY, tile_size)))}, 1);
    request.region = &leaf;
    MemoryEstimate first = scene->kind->estimate_memory(scene, &request);
    size_t mesh = MAX(first.mesh, mean);
    return first.frame - first.mesh + mesh + finish_extra_bytes(&(Finish){.max_error = USUAL_ERROR}, mesh, false);
}

static Box tile_box(const TileSource *source, TilePlace place)
{
    double width = source->tile_size << place.level;
    Vec3 low = vec3(place.x * width, 0, place.z * width);
    return box_overlap((Box){low, vec3_add(low, vec3(width, INFINITY, width))}, source->extent);
}

// The window's walls and ceiling can be in view, so they get caps, with normals and colours of their own, rather than
// skirts. Its floor can be seen only from underground.
static unsigned caps_of(const TileSource *source, Box box)
{
    unsigned caps = 0;
    for (int axis = 0; axis < 3; axis++) {
        caps |= (unsigned)(box.low.at[axis] == source->extent.low.at[axis]) << 2 * axis;
        caps |= (unsigned)(box.high.at[axis] == source->extent.high.at[axis]) << (2 * axis + 1);
    }
    enum { FLOOR = 1 << 2 };
    return source->scene->kind->world->is_closed(source->scene) ? caps : caps & ~FLOOR;
}

// Narrows the last cell along the axis, if it passes the end.
static void fit_last_cell(Mesh *mesh, int axis, int size, int step)
{
    float start = (float)(size - size % step), share = (float)(size % step) / (float)step;
    for (size_t vertex = 0; share > 0 && vertex < mesh->vertex_count; vertex++) {
        float *coordinate = &mesh->positions[3 * vertex + axis];
        *coordinate = *coordinate > start ? start + (*coordinate - start) * share : *coordinate;
    }
}

// Takes back what simplifying has moved past the caps, and what the top cell has above the window. Narrowing that cell
// instead would lower all the ground in it, and in the coarsest tiles it is the only one.
static void keep_within(Mesh *mesh, Box box)
{
    for (float *position = mesh->positions; position < mesh->positions + 3 * (size_t)mesh->vertex_count; position += 3)
        vec3_store(position, vec3_min(vec3_max(vec3_load(position), box.low), box.high));
}

// An edge of length l strays about l²/8 times the curvature from the surface, so at a given error the triangles that a
// surface needs follow the integral of its curvature. Simplifying to a count is several times as fast as to an error.
static int64_t count_by_curvature(const Mesh *mesh)
{
    double radians = 0;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        Vec3 turns[2];
        triangle_edges(mesh->normals, mesh->indices + 3 * i, turns);
        radians += sqrt(MAX(vec3_dot(turns[0], turns[0]), vec3_dot(turns[1], turns[1])));
    }
    return (int64_t)ceil(LEAST_SHARE * mesh->triangle_count + TRIANGLES_PER_RADIAN * radians);
}

static bool make_tile(const TileSource *source, TileEntry *tile, Mesh *out, Error *err)
{
    const Scene *scene = source->scene;
    int step = 1 << tile->place.level;
    bool has_limit = scene->finish.max_error > 0;
    double max_error = step * (has_limit ? scene->finish.max_error : USUAL_ERROR);
    Box box = tile_box(source, tile->place);
    tile->bounds = box_grow(box, step / 16.0);
    // A triangle lies in a cell that the finest surface crosses too, so no further from it than the cell's diagonal.
    tile->error = step > 1 ? sqrt(3) * step + max_error : 0;

    Region region = cover(box_move(box, source->corner), step);
    FrameRequest request = scene_request(scene, format_parts(&tiles_format));
    request.region = &region;
    request.caps = caps_of(source, box);
    Frame frame = {0};
    bool ok = scene->kind->mesh(scene, &request, &frame, err);
    *out = frame.mesh;
    if (!ok || !out->triangle_count)
        return ok;

    Vec3 size = box_size(box);
    fit_last_cell(out, 0, (int)size.x, step);
    fit_last_cell(out, 2, (int)size.z, step);
    Finish simplified =
        has_limit ? (Finish){.max_error = max_error} : (Finish){.max_triangles = count_by_curvature(out)};
    if (!mesh_finish(out, &simplified, &(Cut){0}, &frame.notes, err) ||
        !mesh_add_skirts(out, vec3(size.x, (region.samples[1] - 1) * step, size.z), err))
        return false;
    keep_within(out, box_grow((Box){vec3_all(0), size}, (double)step / CROSSING_STEPS));
    out->origin = box.low;
    return true;
}

// A tile's skirts reach as low as a neighbour's surface can lie, and that may be a cell of the root's from the finest.
static Box find_extent(const TileSource *source)
{
    const World *world = source->scene->kind->world;
    Box window = {vec3_all(0), box_size(scene_window(source->scene))};
    double coarsest = 1 << quadtree_root_level(source->tree);
    Box sampled = {source->corner, vec3_add(source->corner, vec3_add(window.high, vec3(coarsest, 0, coarsest)))};
    Box extent = box_move(world->narrow_to_surface(source->scene, sampled), vec3_scale(source->corner, -1));
    if (world->is_closed(source->scene) || box_is_empty(extent))
        return window;
    extent.low.y = floor(extent.low.y / coarsest) * coarsest;
    extent.high.y = ceil(extent.high.y / coarsest) * coarsest;
    return box_overlap(extent, window);
}

void world_tiles_open(TileSource *source)
{
    const Scene *scene = source->scene;
    FrameRequest request = scene_request(scene, format_parts(&tiles_format));
    source->tree = world_tiles_tree(scene, source->tile_size);
    source->corner = vec3_add(scene_window(scene).low, scene_scrolled_cells(scene, &request));
    source->extent = find_extent(source);
    source->position_step = 1.0 / CROSSING_STEPS;
    source->step_follows_level = true;
    source->lowest_alone = INT_MAX;
    source->make = make_tile;
}
