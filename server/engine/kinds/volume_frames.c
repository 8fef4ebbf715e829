#include "kinds/volume_frames.h"

#include <stdio.h>

#include "kinds/scene.h"

static double sample_count(const AssetSummary *summary)
{
    return (double)summary->dimensions[0] * summary->dimensions[1] * summary->dimensions[2];
}

bool volume_frames_list(const Scene *scene, const AssetList *list, VolumeFrames *out, Error *err)
{
    *out = (VolumeFrames){.file_count = list->count, .files = mem_alloc(list->count, sizeof(VolumeFile), err)};
    if (!out->files)
        return false;
    const cJSON *id = list->first;
    for (size_t i = 0; i < list->count; i++, id = id->next) {
        AssetSummary summary;
        if (!scene_describe_asset(scene, id->valuestring, &summary, err))
            return false;
        out->files[i] = (VolumeFile){id->valuestring, out->count};
        out->count += summary.later_frames + 1;
        out->most_bytes = MAX(out->most_bytes, summary.loaded_bytes);
        if (sample_count(&summary) > sample_count(&out->largest))
            out->largest = summary;
    }
    return true;
}

bool volume_frames_hold(const Scene *scene, const VolumeFrames *frames, size_t index, Vec3 spacing, HeldVolume *out,
                        Error *err)
{
    const VolumeFile *file = &frames->files[frames->file_count - 1];
    while (file->first_frame > index)
        file--;
    *out = (HeldVolume){.file = scene_load_asset(scene, file->id, err)};
    if (!out->file)
        return false;
    const Asset *whole = cache_value(out->file);
    size_t frame = MIN(index - file->first_frame, whole->summary.later_frames);
    out->asset = asset_frame(whole, frame);
    out->grid = grid_borrow(&out->asset->volume);
    for (int axis = 0; axis < 3 && !isnan(spacing.x); axis++) {
        Vec3 *step = &out->grid.axes[axis];
        *step = vec3_scale(*step, spacing.at[axis] / vec3_length(*step));
    }
    snprintf(out->key, sizeof out->key, "%s %zu", file->id, frame);
    return true;
}
