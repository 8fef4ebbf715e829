// The surfaces in a volume, which is an uploaded file or an array that a program lends: one level of a density, or the
// bodies of a label map. Several volumes are an animation.
#include "base/limits.h"
#include "geometry/default_surface.h"
#include "kinds/scene.h"
#include "kinds/volume_bodies.h"
#include "kinds/volume_outline.h"

// The most frames of an animation that are loaded to choose its surface, and to place its camera.
enum { MOST_SURVEYED_FRAMES = 5, MOST_FRAMED_FRAMES = 24 };

enum { INSIDE_UNSET = -1, INSIDE_ABOVE, INSIDE_BELOW };

typedef struct Volume {
    AssetList volume;
    double surface_level;
    int inside;
    double padding;
    const cJSON *labels;
    bool closed;
    Vec3 spacing;
} Volume;

typedef struct VolumeState {
    VolumeFrames frames;
    HeldVolume typical; // The frame that stands for all.
    bool is_label_map;
    LabelList labels; // Those of the typical frame that are wanted.
    Mesh bodies;      // A still label map's, if placing the camera has made them.
} VolumeState;

static const Param volume_params[] = {
    PARAM_ASSETS(Volume, volume, .asset_type = "volume", .min = 1, .max = LIMIT_FRAMES, .required = true,
                 .help = "A volume file, such as NRRD, NIfTI, MetaImage, VTK, NumPy or a TIFF stack. Its spacing, axes "
                         "and origin are honoured. A list is an animation, as is a file with several frames."),
    PARAM_FLOAT(Volume, surface_level, .min = -1e308, .max = 1e308, .automatic = true,
                .help = "Value at which the surface lies, within the volume's range. Left out, a label map gives its "
                        "bodies, a signed distance is cut at 0, and a density between its low and high values."),
    PARAM_BOOL(Volume, closed, .help = "Cap the solid where it meets the volume's sides. Labels are always closed."),
    PARAM_JSON(Volume, labels, .schema = labels_schema,
               .help = "The labels to mesh, by value or name. Left out, all of a label map's. Giving surface_level "
                       "treats the volume as a density."),
    PARAM_VECTOR(Volume, spacing, .min = 1e-12, .max = 1e12, .uniform = true, .automatic = true,
                 .help = "The distance between samples along each axis, in the file's order, or one for all. The axes "
                         "keep their directions, and the first sample its place. Left out, the file's own."),
    PARAM_CHOICE(Volume, inside, .choices = (const char *const[]){"above", "below", NULL}, .automatic = true,
                 .help = "Whether solid is above or below surface_level. Left out, it is chosen with the level, and is "
                         "above a level that is given."),
    PARAM_FLOAT(Volume, padding, .min = -1e308, .max = 1e308, .automatic = true,
                .help = "Value of the samples that have no data, as outside a CT's circle. The surface ends at them as "
                        "at the volume's sides. Left out, it is recognised with the level, and there is none with a "
                        "level that is given."),
};

static Isosurface surface_of(const Volume *volume, const Grid *grid)
{
    return (Isosurface){march_level(grid->type, volume->surface_level), volume->closed, volume->inside == INSIDE_BELOW,
                        !isnan(volume->padding), march_level(grid->type, volume->padding)};
}

// With caps, a level that has all the samples on its solid side gives the volume's box.
static bool misses_range(const Volume *volume, double level, double lowest, double highest)
{
    bool is_box = volume->closed && (volume->inside == INSIDE_BELOW ? level > highest : level < lowest);
    return (level > highest || level < lowest) && !is_box;
}

static bool refuse_level(double level, double lowest, double highest, Error *err)
{
    // Nine digits name a float, and the ends of a range that is far from zero may need more.
    int digits = MAX(-lowest, highest) < 1e6 * (highest - lowest) ? 9 : 17;
    return error_param(err, "surface_level",
                       "surface_level %.15g is outside the volume's values, which run from %.*g to %.*g", level, digits,
                       lowest, digits, highest);
}

static bool volume_check(Scene *scene, Error *err)
{
    Volume *volume = scene->params;
    VolumeFrames *frames = &((VolumeState *)scene->state)->frames;
    if (!labels_check(volume->labels, err) || !volume_frames_list(scene, &volume->volume, frames, err))
        return false;
    scene->moves = scene->rests = frames->count > 1;
    scene->duration = (double)(frames->count - 1) / scene->common.fps;
    if (isnan(volume->surface_level))
        return true;
    scene_note_unused(scene, "labels", "with a surface_level, which treats the volume as a density");
    if (volume->inside == INSIDE_UNSET)
        volume->inside = INSIDE_ABOVE;
    // A stored summary may hold the range rounded to floats, so this refuses only what is outside it as a float too.
    // Some frames of an animation may well miss the level.
    const AssetSummary *summary = &frames->largest;
    if (!scene->moves &&
        misses_range(volume, (float)volume->surface_level, (float)summary->lowest, (float)summary->highest))
        return refuse_level(volume->surface_level, summary->lowest, summary->highest, err);
    return true;
}

// Passes any level if the range is not known.
static bool check_level(const Scene *scene, const Grid *grid, Error *err)
{
    const Volume *volume = scene->params;
    SampleRange range = grid->range;
    if (!scene->moves && range.known &&
        misses_range(volume, surface_of(volume, grid).level, range.lowest, range.highest))
        return refuse_level(volume->surface_level, range.lowest, range.highest, err);
    return true;
}

static double estimate_vertices(const Scene *scene)
{
    const VolumeState *state = scene->state;
    const Grid *grid = &state->typical.grid;
    const int *samples = state->frames.largest.dimensions;
    // Until the samples are loaded this is one sheet across the volume, since a larger guess would refuse work that
    // fits. Then some rows tell the rest; they err by a few percent, and may miss such a sheet.
    double sheet = (double)samples[0] * MAX(samples[1], samples[2]);
    if (!state->typical.file)
        return sheet;
    if (state->is_label_map)
        return sheet + 1.05 * label_map_estimate_faces(grid) * (double)(state->typical.asset->later_layer_count + 1);
    return sheet + 1.05 * march_estimate_vertices(grid, surface_of(scene->params, grid));
}

static MemoryEstimate volume_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const VolumeState *state = scene->state;
    // A stored summary may have counted a float for each sample, whatever their type.
    const CacheEntry *file = state->typical.file;
    size_t loaded = file ? ((const Asset *)cache_value(file))->summary.loaded_bytes : state->frames.most_bytes;
    const int *samples = state->frames.largest.dimensions;
    double vertices = request->parts & FRAME_MESH ? estimate_vertices(scene) : 0;
    size_t meshing = state->is_label_map ? surface_nets_peak_bytes(vertices) : march_peak_bytes(vertices);
    return (MemoryEstimate){.setup = loaded,
                            .frame = meshing + (state->frames.file_count > 1 ? state->frames.most_bytes : 0),
                            .mesh = march_mesh_bytes(vertices),
                            .has_parts = state->is_label_map,
                            .grid = sizeof(float) * (size_t)samples[0] * (size_t)samples[1] * (size_t)samples[2]};
}

// The caller releases out->file, which is NULL for a still, as the scene holds that.
static bool hold_frame(const Scene *scene, size_t index, HeldVolume *out, Error *err)
{
    const VolumeState *state = scene->state;
    if (scene->moves || !state->typical.file)
        return volume_frames_hold(scene, &state->frames, index, ((const Volume *)scene->params)->spacing, out, err);
    *out = state->typical;
    out->file = NULL;
    return true;
}

// The frame nearest in time. The first and the last stand for all that is before and after.
static bool hold_frame_at(const Scene *scene, double time, HeldVolume *out, Error *err)
{
    double last = (double)((const VolumeState *)scene->state)->frames.count - 1;
    return hold_frame(scene, (size_t)CLAMP(round(time * scene->common.fps), 0, last), out, err);
}

static double span_of(const Grid *grid)
{
    return grid->range.highest - grid->range.lowest;
}

// A simulation may start empty, or fade away. Of the frames that have contrast, the one with the median stands for all.
static bool find_typical_frame(const Scene *scene, size_t *index, Error *err)
{
    const VolumeFrames *frames = &((const VolumeState *)scene->state)->frames;
    size_t found[MOST_SURVEYED_FRAMES], count = 0;
    double spans[MOST_SURVEYED_FRAMES];
    for (size_t i = 0; i < MIN(frames->count, MOST_SURVEYED_FRAMES); i++) {
        size_t frame = volume_frames_spread(frames, i, MOST_SURVEYED_FRAMES);
        HeldVolume held;
        bool ok = hold_frame(scene, frame, &held, err) && grid_find_range(&held.grid, err);
        cache_release(held.file);
        if (!ok)
            return false;
        if (span_of(&held.grid) == 0)
            continue;
        size_t at = count++;
        for (; at > 0 && spans[at - 1] > span_of(&held.grid); at--) {
            spans[at] = spans[at - 1];
            found[at] = found[at - 1];
        }
        spans[at] = span_of(&held.grid);
        found[at] = frame;
    }
    *index = count ? found[(count - 1) / 2] : 0;
    return true;
}

static bool choose_surface(Scene *scene, Error *err)
{
    Volume *volume = scene->params;
    VolumeState *state = scene->state;
    const Asset *asset = state->typical.asset;
    if (!volume_labels(asset, volume->labels != NULL, &state->labels, err))
        return false;
    state->is_label_map = volume->labels || asset->declares_labels || state->labels.count;
    if (state->is_label_map) {
        scene_note_unused(scene, "inside padding", "on a label map, unless surface_level is given");
        if (!scene->moves && !labels_check_present(volume->labels, &state->labels, err))
            return false;
        labels_pick(volume->labels, &state->labels);
        return true;
    }
    Grid *grid = &state->typical.grid;
    Isosurface surface;
    if (!grid_find_range(grid, err) || !default_surface(grid, march_level(grid->type, volume->padding), &surface, err))
        return false;
    volume->surface_level = CLAMP(surface.level, grid->range.lowest, grid->range.highest);
    if (surface.has_padding)
        volume->padding = surface.padding;
    if (volume->inside == INSIDE_UNSET)
        volume->inside = surface.below ? INSIDE_BELOW : INSIDE_ABOVE;
    return true;
}

static bool volume_prepare(Scene *scene, Error *err)
{
    VolumeState *state = scene->state;
    bool has_level = !isnan(((const Volume *)scene->params)->surface_level);
    scene->look.tint = VOLUME_TINT;
    size_t typical = 0;
    if ((scene->moves && !has_level && !find_typical_frame(scene, &typical, err)) ||
        !hold_frame(scene, typical, &state->typical, err))
        return false;
    scene->bounds = grid_bounds(&state->typical.grid);
    scene->space = state->typical.asset->space;
    return has_level ? check_level(scene, &state->typical.grid, err) : choose_surface(scene, err);
}

static bool mesh_bodies(const Scene *scene, const HeldVolume *held, Mesh *out, Error *err)
{
    const VolumeState *state = scene->state;
    if (state->bodies.positions) {
        *out = mesh_share(&state->bodies);
        return true;
    }
    if (!scene->moves)
        return labels_mesh(held, &state->labels, out, err);
    LabelList labels;
    bool ok = volume_labels(held->asset, true, &labels, err);
    labels_pick(((const Volume *)scene->params)->labels, &labels);
    ok = ok && labels_mesh(held, &labels, out, err);
    mem_free(labels.at);
    return ok;
}

// It has no balls if the frame has no surface. The caller frees out->centres, after a failure too.
static bool outline_frame(Scene *scene, HeldVolume *held, Outline *out, Error *err)
{
    VolumeState *state = scene->state;
    if (!state->is_label_map) {
        if (!grid_find_range(&held->grid, err) ||
            !volume_outline(held->key, &held->grid, surface_of(scene->params, &held->grid), out, err))
            return false;
        outline_drop_outliers(out);
        return true;
    }
    Mesh mesh = {0};
    bool ok = mesh_bodies(scene, held, &mesh, err) &&
              outline_begin(mesh.vertex_count ? mesh_bounds(&mesh) : grid_bounds(&held->grid), out, err);
    if (ok)
        outline_add(out, &mesh);
    if (scene->moves)
        mesh_free(&mesh);
    else
        state->bodies = mesh;
    return ok;
}

static bool volume_aim(Scene *scene, Error *err)
{
    const VolumeState *state = scene->state;
    // An animation's bounds place the floor and the shadows too, which must not move with the eye.
    if (!scene->moves && !isnan(scene->common.eye.x))
        return true;
    Box all = BOX_EMPTY;
    bool ok = true;
    for (size_t i = 0; ok && i < MIN(state->frames.count, MOST_FRAMED_FRAMES); i++) {
        HeldVolume held;
        Outline outline = {0};
        ok = hold_frame(scene, volume_frames_spread(&state->frames, i, MOST_FRAMED_FRAMES), &held, err) &&
             outline_frame(scene, &held, &outline, err);
        if (ok && !scene->moves)
            scene_aim(scene, outline);
        else if (outline.count)
            all = box_join(all, outline.bounds);
        mem_free(outline.centres);
        cache_release(held.file);
    }
    if (ok && scene->moves && !box_is_empty(all))
        scene->bounds = all;
    return ok;
}

static void volume_close(Scene *scene)
{
    VolumeState *state = scene->state;
    mesh_free(&state->bodies);
    mem_free(state->labels.at);
    cache_release(state->typical.file);
    mem_free(state->frames.files);
}

// Refuses a level outside the range, or notes why there is nothing to mesh.
static bool explain_empty_mesh(const Scene *scene, Grid grid, Notes *notes, Error *err)
{
    bool below = ((const Volume *)scene->params)->inside == INSIDE_BELOW;
    if (((const VolumeState *)scene->state)->is_label_map) {
        notes_add(notes, "the mesh is empty: no voxel has any of the labels");
        return true;
    }
    if (!grid_find_range(&grid, err) || !check_level(scene, &grid, err))
        return false;
    if (span_of(&grid) == 0)
        notes_add(notes, "every sample of the volume is %.7g, so it has no surface", grid.range.lowest);
    else if (!scene->moves && isnan(((const Volume *)scene->params)->padding))
        notes_add(notes, "surface_level is the volume's %s value, and only what is %s it is solid",
                  below ? "lowest" : "highest", below ? "below" : "above");
    return true;
}

static bool volume_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldVolume held;
    if (!hold_frame_at(scene, request->time, &held, err))
        return false;
    out->space = held.asset->space;
    bool is_label_map = ((const VolumeState *)scene->state)->is_label_map;
    bool ok = is_label_map ? mesh_bodies(scene, &held, &out->mesh, err)
                           : march_grid(&held.grid, surface_of(scene->params, &held.grid), &out->mesh, err);
    out->cut = cut_at_grid(&held.grid, out->mesh.origin);
    out->cut.has_sides = !is_label_map; // Bodies are rounded off there.
    ok = ok && (out->mesh.triangle_count > 0 || explain_empty_mesh(scene, held.grid, &out->notes, err));
    cache_release(held.file);
    return ok;
}

static bool volume_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    HeldVolume held;
    if (!hold_frame_at(scene, request->time, &held, err))
        return false;
    out->grid = held.grid;
    out->surface = surface_of(scene->params, &held.grid);
    // The frame may outlast a file that the scene does not hold.
    out->grid.borrowed = held.asset->volume.borrowed;
    if (!out->grid.borrowed)
        mem_retain(out->grid.values);
    cache_release(held.file);
    return grid_find_range(&out->grid, err);
}

const Kind volume_kind = {
    .name = "volume",
    .help = "The surface in an uploaded volume, such as a CT scan or a simulation's field, or the bodies of a "
            "segmentation.",
    .when_empty = "no surface lies at this surface_level",
    .params = PARAM_TABLE(Volume, volume_params),
    .state_size = sizeof(VolumeState),
    .check = volume_check,
    .estimate_memory = volume_estimate_memory,
    .prepare = volume_prepare,
    .aim = volume_aim,
    .close = volume_close,
    .mesh = volume_mesh,
    .grid = volume_grid,
};
