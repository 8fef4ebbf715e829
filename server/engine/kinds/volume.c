// The surface in an uploaded volume.
#include <float.h>

#include "kinds/scene.h"
#include "kinds/volume_outline.h"

typedef struct Volume {
    AssetList volume;
    double surface_level;
    bool closed;
} Volume;

typedef struct VolumeState {
    AssetSummary summary;
    CacheEntry *asset;
} VolumeState;

static const Param volume_params[] = {
    PARAM_ASSETS(Volume, volume, .asset_type = "volume", .min = 1, .max = 1, .required = true,
                 .help = "An uploaded NRRD file. Its spacing, axes and origin are honoured."),
    PARAM_FLOAT(Volume, surface_level, .min = -FLT_MAX, .max = FLT_MAX, .automatic = true,
                .help = "Value at which the surface lies; solid is above it. Left out, it lies half-way between "
                        "the mean of the values below it and the mean of those above."),
    PARAM_BOOL(Volume, closed, .help = "Cap the solid where it meets the volume's sides."),
};

static bool volume_check(Scene *scene, Error *err)
{
    const Volume *volume = scene->params;
    return scene_describe_asset(scene, volume->volume.first->valuestring, &((VolumeState *)scene->state)->summary, err);
}

static MemoryEstimate volume_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    // The samples are not loaded yet. Scans and smooth fields cross far fewer edges than this; a volume of noise
    // that crosses more meets the allocator's own limit.
    const AssetSummary *summary = &((const VolumeState *)scene->state)->summary;
    const int *samples = summary->dimensions;
    double sides = (double)samples[0] * samples[1] + (double)samples[1] * samples[2] + (double)samples[2] * samples[0];
    double vertices = request->parts & FRAME_MESH ? 4 * sides : 0;
    return (MemoryEstimate){.setup = summary->loaded_bytes,
                            .frame = march_peak_bytes(vertices),
                            .mesh = march_mesh_bytes(vertices),
                            .grid = summary->loaded_bytes};
}

static const Grid *grid_of(const Scene *scene)
{
    const VolumeState *state = scene->state;
    return &((const Asset *)cache_value(state->asset))->volume;
}

static Isosurface surface_of(const Volume *volume)
{
    return (Isosurface){(float)volume->surface_level, volume->closed};
}

static bool volume_prepare(Scene *scene, Error *err)
{
    Volume *volume = scene->params;
    VolumeState *state = scene->state;
    scene->look.tint = (Color){226, 205, 172, 255};
    if (!(state->asset = scene_load_asset(scene, volume->volume.first->valuestring, err)))
        return false;
    scene->bounds = grid_bounds(grid_of(scene));
    if (isnan(volume->surface_level))
        volume->surface_level = grid_natural_level(grid_of(scene), state->summary.lowest, state->summary.highest);
    return true;
}

static bool volume_aim(Scene *scene, Error *err)
{
    const Volume *volume = scene->params;
    if (!isnan(scene->common.eye.x))
        return true;
    Outline outline;
    if (!volume_outline(volume->volume.first->valuestring, grid_of(scene), surface_of(volume), &outline, err))
        return false;
    scene_aim(scene, outline);
    mem_free(outline.centres);
    return true;
}

static void volume_close(Scene *scene)
{
    cache_release(((VolumeState *)scene->state)->asset);
}

static bool volume_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    (void)request;
    return march_grid(grid_of(scene), surface_of(scene->params), &out->mesh, err);
}

static bool volume_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    (void)request, (void)err;
    out->grid = *grid_of(scene);
    out->borrows_grid = true;
    return true;
}

const Kind volume_kind = {
    .name = "volume",
    .help = "The surface at one level of an uploaded volume, such as a CT scan or a simulation's field.",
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
