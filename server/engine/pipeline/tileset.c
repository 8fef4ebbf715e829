#include "pipeline/tileset.h"

#include "base/clock.h"
#include "base/compute.h"
#include "formats/write/glb.h"
#include "pipeline/tile_source.h"

// Tiles are made in batches, a tile to a thread. With several for each, few threads idle at a batch's end.
enum { TILES_PER_THREAD = 8, BUDGET_SHARES = 4 };

// Of tileset.json, for each tile, with room for the buffer's doubling.
enum { ENTRY_BYTES = 512 };

typedef struct MadeTile {
    TileEntry entry;
    Buffer file;
    uint32_t vertices, triangles;
} MadeTile;

typedef struct Tiling {
    const Production *production;
    TileSource source;
    MadeTile *batch;
    Buffer json;
} Tiling;

static int tile_size_of(const Scene *scene)
{
    return (int)((const TilesOptions *)scene_format_options(scene, &tiles_format))->tile_size;
}

bool tileset_check(const Scene *scene, Error *err)
{
    if (scene->common.frames > 1)
        return error_param(err, "frames", "a tileset shows one moment; leave frames out, and choose it with time");
    return !scene_is_endless(scene) || world_tiles_check(scene, tile_size_of(scene), err);
}

int tileset_length(const Scene *scene)
{
    return scene_is_endless(scene) ? quadtree_count(world_tiles_tree(scene, tile_size_of(scene))) : 1;
}

// A batch of a world's tiles keeps to a share of the budget, unless one tile alone passes that.
static size_t batch_size(size_t tile_bytes)
{
    return CLAMP(budget_total() / BUDGET_SHARES / tile_bytes, 1, TILES_PER_THREAD * (size_t)compute_threads());
}

MemoryEstimate tileset_estimate_memory(const Scene *scene)
{
    if (scene_is_endless(scene)) {
        size_t tile = world_tiles_bytes(scene, tile_size_of(scene)), count = (size_t)tileset_length(scene);
        return (MemoryEstimate){.frame = tile * MIN(batch_size(tile), count) + ENTRY_BYTES * count};
    }
    MemoryEstimate estimate = scene_estimate_memory(scene, scene_request(scene, format_parts(&tiles_format)), NULL, 0);
    estimate.frame = MAX(estimate.frame, estimate.mesh + mesh_tiles_bytes(&estimate));
    return estimate;
}

static bool make_tile(void *context, Step step)
{
    const TileSource *source = &((const Tiling *)context)->source;
    MadeTile *made = &((const Tiling *)context)->batch[step.index];
    TileEntry *entry = &made->entry;
    const GlbOptions *options = scene_format_options(source->scene, &glb_format);
    GlbSettings settings = {
        .compress = options->compress,
        .space = source->frame.space,
        .short_indices = true,
        .position_step = ldexp(source->position_step, source->step_follows_level ? entry->place.level : 0),
    };
    Mesh mesh = {0};
    bool ok = source->make(source, entry, &mesh, step.err);
    if (ok && mesh.triangle_count) {
        entry->content = box_grow(mesh_bounds(&mesh), settings.position_step);
        entry->bounds = entry->place.level ? entry->bounds : entry->content;
        made->vertices = mesh.vertex_count;
        made->triangles = mesh.triangle_count;
        ok = glb_encode(&mesh, settings, &made->file, step.err);
    }
    mesh_free(&mesh);
    return ok;
}

static bool pass_on(Tiling *tiling, MadeTile *made, Error *err)
{
    const Production *production = tiling->production;
    const TileSource *source = &tiling->source;
    production->stats->vertices += made->vertices;
    production->stats->triangles += made->triangles;
    TileName name = tile_file_name(made->entry.place);
    FilePiece piece = {.name = name.text, .bytes = &made->file};
    return tileset_print_tile(source->tree, source->frame.space, &made->entry, &tiling->json, err) &&
           (!made->triangles || production->sinks->take(production->sinks->context, &piece, err));
}

// Takes the next tiles, up to `most`, and returns how many. One that is too large for company is a batch by itself.
static size_t fill_batch(Tiling *tiling, int first, size_t most)
{
    for (size_t count = 0; count < most; count++) {
        TilePlace place = quadtree_place(tiling->source.tree, first + (int)count);
        tiling->batch[count] = (MadeTile){.entry = {place, .content = BOX_EMPTY}};
        if (place.level >= tiling->source.lowest_alone)
            return MAX(count, 1);
    }
    return most;
}

// A lone tile is made outside any step, so that its own loops have all the threads.
static bool make_batch(Tiling *tiling, size_t count, Error *err)
{
    double start = clock_now();
    bool ok = count == 1 ? make_tile(tiling, (Step){.err = err}) : parallel_for(count, make_tile, tiling, err);
    tiling->production->stats->mesh_ms += clock_milliseconds_since(start);
    for (MadeTile *made = tiling->batch; made < tiling->batch + count; made++) {
        ok = ok && pass_on(tiling, made, err);
        buffer_free(&made->file);
    }
    return ok && task_continue(err);
}

static bool make_tiles(Tiling *tiling, int first, int count, size_t most_in_batch, Error *err)
{
    const Production *production = tiling->production;
    tiling->batch = mem_alloc(most_in_batch, sizeof *tiling->batch, err);
    if (!tiling->batch)
        return false;
    for (int done = 0; done < count;) {
        size_t taken = fill_batch(tiling, first + done, MIN(most_in_batch, (size_t)(count - done)));
        if (!make_batch(tiling, taken, err))
            return false;
        done += (int)taken;
        if (production->frames_done)
            *production->frames_done = (int)((int64_t)production->frame_count * done / count);
    }
    const TileSource *source = &tiling->source;
    FilePiece piece = {.name = TILESET_FILE_NAME,
                       .frame = first,
                       .origin = scene_is_endless(source->scene) && first == 0 ? &source->corner : NULL,
                       .bytes = &tiling->json};
    return production->sinks->take(production->sinks->context, &piece, err);
}

static bool make_world(Tiling *tiling, Error *err)
{
    const Production *production = tiling->production;
    const Scene *scene = tiling->source.scene;
    world_tiles_open(&tiling->source);
    if (!make_tiles(tiling, production->first_frame, production->frame_count,
                    batch_size(world_tiles_bytes(scene, tiling->source.tile_size)), err))
        return false;
    if (production->frame_count == tileset_length(scene) && !production->stats->triangles)
        notes_add(&production->stats->notes, "the tileset is empty: %s", scene->kind->when_empty);
    return true;
}

static bool cut_mesh(Tiling *tiling, Error *err)
{
    Stats *stats = tiling->production->stats;
    if (!mesh_tiles_open(&tiling->source, stats, err))
        return false;
    stats->vertices = stats->triangles = 0; // The tiles' are counted instead.
    return make_tiles(tiling, 0, quadtree_count(tiling->source.tree), TILES_PER_THREAD * (size_t)compute_threads(),
                      err);
}

bool tileset_produce(const Production *production, Error *err)
{
    const Scene *scene = production->spec->scene;
    Tiling tiling = {production, .source = {scene, .tile_size = tile_size_of(scene)}};
    bool ok = (scene_is_endless(scene) ? make_world : cut_mesh)(&tiling, err);
    kd_tree_free(&tiling.source.kd_tree);
    frame_free(&tiling.source.frame);
    mem_free(tiling.batch);
    buffer_free(&tiling.json);
    return ok;
}
