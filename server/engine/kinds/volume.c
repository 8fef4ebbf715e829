// The surface in a volume: an uploaded file, or an array that a program lends.
#include "kinds/scene.h"
#include "kinds/volume_outline.h"

typedef struct Volume {
    AssetList volume;
    double surface_level;
    bool closed;
    Vec3 spacing;
} Volume;

typedef struct VolumeState {
    AssetSummary summary;
    CacheEntry *asset;
    Grid grid; // Borrowed from the asset. A lent array's range is found only when something needs it.
} VolumeState;

static const Param volume_params[] = {
    PARAM_ASSETS(Volume, volume, .asset_type = "volume", .min = 1, .max = 1, .required = true,
                 .help = "An uploaded NRRD file. Its spacing, axes and origin are honoured."),
    PARAM_FLOAT(Volume, surface_level, .min = -1e308, .max = 1e308, .automatic = true,
                .help = "Value at which the surface lies, within the volume's range; solid is above it. Left out, it "
                        "lies half-way between "
                        "the mean of the values below it and the mean of those above."),
    PARAM_BOOL(Volume, closed, .help = "Cap the solid where it meets the volume's sides."),
    PARAM_VECTOR(Volume, spacing, .min = 1e-12, .max = 1e12, .uniform = true, .automatic = true,
                 .help = "The distance between samples along each axis, in the file's order, or one for all. The axes "
                         "keep their directions, and the first sample its place. Left out, the file's own."),
};

// With caps, a level below all the samples gives the volume's box.
static bool misses_range(bool closed, double level, double lowest, double highest)
{
    return level > highest || (level < lowest && !closed);
}

static bool refuse_level(double level, double lowest, double highest, Error *err)
{
    // Nine digits name a float, and the ends of a range that is far from zero may need more.
    int digits = MAX(-lowest, highest) < 1e6 * (highest - lowest) ? 9 : 17;
    return error_param(err, "surface_level",
                       "surface_level %.15g is outside the volume's values, which run from %.*g to %.*g", level, digits,
                       lowest, digits, highest);
}

// A stored summary may hold the range rounded to floats, so this refuses only what is outside it as a float too.
static bool volume_check(Scene *scene, Error *err)
{
    const Volume *volume = scene->params;
    AssetSummary *summary = &((VolumeState *)scene->state)->summary;
    if (!scene_describe_asset(scene, volume->volume.first->valuestring, summary, err))
        return false;
    if (misses_range(volume->closed, (float)volume->surface_level, (float)summary->lowest, (float)summary->highest))
        return refuse_level(volume->surface_level, summary->lowest, summary->highest, err);
    return true;
}

static Isosurface surface_of(const Volume *volume, const Grid *grid)
{
    return (Isosurface){march_level(grid->type, volume->surface_level), .closed = volume->closed};
}

// Passes any level if the range is not known.
static bool check_level(const Volume *volume, const Grid *grid, Error *err)
{
    SampleRange range = grid->range;
    if (range.known && misses_range(volume->closed, surface_of(volume, grid).level, range.lowest, range.highest))
        return refuse_level(volume->surface_level, range.lowest, range.highest, err);
    return true;
}

static double estimate_vertices(const Scene *scene)
{
    const VolumeState *state = scene->state;
    const int *samples = state->summary.dimensions;
    // Until the samples are loaded this is one sheet across the volume, since a larger guess would refuse work that
    // fits. Then some rows tell the rest; they err by a few percent, and may miss such a sheet.
    double sheet = (double)samples[0] * MAX(samples[1], samples[2]);
    if (!state->asset)
        return sheet;
    return sheet + 1.05 * march_estimate_vertices(&state->grid, surface_of(scene->params, &state->grid));
}

static MemoryEstimate volume_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const VolumeState *state = scene->state;
    // A stored summary may have counted a float for each sample, whatever their type.
    const AssetSummary *summary = state->asset ? &((const Asset *)cache_value(state->asset))->summary : &state->summary;
    const int *samples = summary->dimensions;
    double vertices = request->parts & FRAME_MESH ? estimate_vertices(scene) : 0;
    return (MemoryEstimate){.setup = summary->loaded_bytes,
                            .frame = march_peak_bytes(vertices),
                            .mesh = march_mesh_bytes(vertices),
                            .grid = sizeof(float) * (size_t)samples[0] * (size_t)samples[1] * (size_t)samples[2]};
}

static bool volume_prepare(Scene *scene, Error *err)
{
    Volume *volume = scene->params;
    VolumeState *state = scene->state;
    scene->look.tint = (Color){226, 205, 172, 255};
    state->asset = scene_load_asset(scene, volume->volume.first->valuestring, err);
    if (!state->asset)
        return false;
    state->grid = grid_borrow(&((const Asset *)cache_value(state->asset))->volume);
    for (int axis = 0; axis < 3 && !isnan(volume->spacing.x); axis++) {
        Vec3 *step = &state->grid.axes[axis];
        *step = vec3_scale(*step, volume->spacing.at[axis] / vec3_length(*step));
    }
    scene->bounds = grid_bounds(&state->grid);
    if (isnan(volume->surface_level))
        return grid_find_range(&state->grid, err) && grid_natural_level(&state->grid, &volume->surface_level, err);
    return check_level(volume, &state->grid, err);
}

static bool volume_aim(Scene *scene, Error *err)
{
    const Volume *volume = scene->params;
    Grid *grid = &((VolumeState *)scene->state)->grid;
    if (!isnan(scene->common.eye.x))
        return true;
    Outline outline;
    if (!grid_find_range(grid, err) ||
        !volume_outline(volume->volume.first->valuestring, grid, surface_of(volume, grid), &outline, err))
        return false;
    outline_drop_outliers(&outline);
    scene_aim(scene, outline);
    mem_free(outline.centres);
    return true;
}

static void volume_close(Scene *scene)
{
    cache_release(((VolumeState *)scene->state)->asset);
}

// Refuses a level outside the range, or notes why one inside it meets nothing.
static bool explain_empty_mesh(const Volume *volume, Grid grid, Notes *notes, Error *err)
{
    if (!grid_find_range(&grid, err) || !check_level(volume, &grid, err))
        return false;
    if (grid.range.lowest == grid.range.highest)
        notes_add(notes, "every sample of the volume is %.7g, so it has no surface", grid.range.lowest);
    else
        notes_add(notes, "surface_level is the volume's highest value, and only what is above it is solid");
    return true;
}

static bool volume_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    (void)request;
    const Grid *grid = &((const VolumeState *)scene->state)->grid;
    if (!march_grid(grid, surface_of(scene->params, grid), &out->mesh, err))
        return false;
    return out->mesh.triangle_count > 0 || explain_empty_mesh(scene->params, *grid, &out->notes, err);
}

static bool volume_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    (void)request;
    out->grid = ((const VolumeState *)scene->state)->grid;
    return grid_find_range(&out->grid, err);
}

const Kind volume_kind = {
    .name = "volume",
    .help = "The surface at one level of an uploaded volume, such as a CT scan or a simulation's field.",
    .when_empty = "no surface lies at this surface_level",
    .params = PARAM_TABLE(Volume, volume_params),
    .state_size = sizeof(VolumeState),
    .still = true,
    .check = volume_check,
    .estimate_memory = volume_estimate_memory,
    .prepare = volume_prepare,
    .aim = volume_aim,
    .close = volume_close,
    .mesh = volume_mesh,
    .grid = volume_grid,
};
