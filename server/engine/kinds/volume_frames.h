// The frames of a list of volumes, any of which may hold several. Thread-safe once they are listed.
#pragma once

#include "kinds/kind.h"

typedef struct VolumeFile {
    const char *id;
    size_t first_frame;
} VolumeFile;

// The caller frees `files`, after a failure too.
typedef struct VolumeFrames {
    size_t count, file_count;
    VolumeFile *files;
    AssetSummary largest; // Of the file with the most samples in a frame.
    size_t most_bytes;    // That any one file takes.
} VolumeFrames;

// One frame, which stays loaded until cache_release(file).
typedef struct HeldVolume {
    CacheEntry *file;
    const Asset *asset;
    Grid grid;     // Layer 0, with the user's spacing. A lent array's range is found only when something needs it.
    char key[128]; // Stands for these samples for good.
} HeldVolume;

// Quick: it loads nothing.
MUST_USE bool volume_frames_list(const Scene *scene, const AssetList *list, VolumeFrames *out, Error *err);

// `spacing` is NaN for the file's own. On failure *out is empty.
MUST_USE bool volume_frames_hold(const Scene *scene, const VolumeFrames *frames, size_t index, Vec3 spacing,
                                 HeldVolume *out, Error *err);

// The number of frame `i` of up to `most` that are spread evenly from the first to the last.
static inline size_t volume_frames_spread(const VolumeFrames *frames, size_t i, size_t most)
{
    return frames->count <= most ? i : i * (frames->count - 1) / (most - 1);
}
