// Joins a chunk to finer neighbours, with no skirts and nothing special to draw. Reentrant.
//
// Where a cell touches a finer chunk it takes on that chunk's samples: the middles of its edges and the centres of its
// faces. The rule in contour.h then cuts each shared face exactly as the other side does.
#pragma once

#include "geometry/mesher/lattice.h"

enum { SEAMS_MOST_STRIPS = 18 };

// A face or an edge of the chunk, sampled at half its step.
typedef struct Strip {
    int first[3]; // In half cells.
    int samples[3];
    Lattice *lattice; // The caller makes it, keeping its signs.
} Strip;

// The strips that these seams need. Returns how many.
int seams_list_strips(uint32_t seams, Strip strips[SEAMS_MOST_STRIPS]);

// Fills in the patch of a whole chunk's lattice, which must have kept its signs.
MUST_USE bool seams_patch(Lattice *lattice, Strip *strips, int strip_count, Error *err);
