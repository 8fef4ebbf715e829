// Which of a chunk's samples are solid, as the heights at which each column of them changes. Reentrant.
#pragma once

#include "geometry/mesher/chunk.h"
#include "wire/coder.h"

enum { CHUNK_MOST_SAMPLES = CHUNK_CELLS + 3 }; // Along an axis, with both caps.

// When reading, each layer's signs start as zeros.
MUST_USE bool code_signs(Coder *coder, Lattice *lattice);
