// Particles from NumPy arrays. Reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/read/npy.h"

// True of a structured array; of N × 3 up to N × 16, and floats in 3 × N; and of floats in frames × N × 3.
bool npy_holds_particles(const NpyHeader *header);

// The caller frees *out, after a failure too.
MUST_USE bool npy_read_particles(const NpyHeader *header, Asset *out, Error *err);
