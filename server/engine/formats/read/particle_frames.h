// Particle files that hold several frames. Reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/read/model.h"

// The caller frees *out, after a failure too.
typedef bool FrameReading(void *context, size_t index, Asset *out, Error *err);

// Makes an asset of `count` frames, which come from about `bytes` in all. Small ones are read side by side.
MUST_USE bool particle_frames_make(size_t count, size_t bytes, FrameReading *read, void *context, Asset *out,
                                   Error *err);

// As model_to_asset(), for a model that has nothing but arrays. A column of time steps splits it into frames.
MUST_USE bool model_to_frames(Model *model, Asset *out, Error *err);
