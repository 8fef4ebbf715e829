// A scene with the frames and formats that it is wanted in, and the memory set aside for that. One thread at a time may
// use each.
#pragma once

#include "base/budget.h"
#include "kinds/scene.h"

#define JOB_USUAL_FORMAT "glb"

// Starts as {0}, and needs job_spec_close() however far it got.
typedef struct JobSpec {
    Scene *scene;
    const Format *formats[MOST_FORMATS];
    size_t format_count;
    int frames;
    bool animates; // A format that can hold a vertex animation gets that, if the scene turns out to have one.

    MemoryEstimate memory; // For one frame.
    size_t encoder_bytes;  // What the formats hold besides, throughout.
    Reservation reservation;
    bool overlaps; // Two frames may be in memory at once.
} JobSpec;

// Quick: validates and measures a job's {"kind", "params", "formats"}, which must outlive the spec.
MUST_USE bool job_spec_read(AssetSource assets, const cJSON *request, JobSpec *out, Error *err);

// Quick: the same for one file. `params` is an object or NULL, and must outlive the spec.
MUST_USE bool job_spec_for_file(AssetSource assets, const Kind *kind, const cJSON *params, const Format *format,
                                JobSpec *out, Error *err);

// Reserves the measured memory, waiting up to `seconds` for it.
MUST_USE bool job_spec_admit(JobSpec *spec, double seconds, Error *err);

// Prepares the admitted scene, and measures it again. ERROR_BUSY if it needs more memory than other work leaves it.
MUST_USE bool job_spec_prepare(JobSpec *spec, bool place_camera, Stats *stats, Error *err);

// Whether one of its formats gets the scene's vertex animation, if there is one.
bool job_spec_wants_animation(const JobSpec *spec);

// A tileset is the only format of its job.
static inline bool job_spec_is_tileset(const JobSpec *spec)
{
    return spec->formats[0]->is_tileset;
}

// False promises that it gets the same from every frame.
bool job_spec_moves(const JobSpec *spec);

// What produce() counts as its frames: those, or the shares of a tileset.
int job_spec_length(const JobSpec *spec);

// Whether they may be shared out among several calls of produce().
bool job_spec_splits(const JobSpec *spec);

// scene_params(), with the number of frames.
cJSON *job_spec_params(const JobSpec *spec);

void job_spec_close(JobSpec *spec);
