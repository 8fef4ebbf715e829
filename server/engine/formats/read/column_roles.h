// Deciding what a model's named arrays mean, from their names and, where those leave doubt, their values. Reentrant.
#pragma once

#include "formats/read/model.h"

// The end of the doubt that the parameter `radius` settles.
#define RADIUS_WAS_GUESSED " was read as the radius; if it is none, set radius or columns"

// For a reader whose format does not say which arrays are the position: marks those whose names do, if any.
void columns_name_position(ParticleColumns *columns);

// Fills in `columns.roles`, and adds to `doubts`. The role of time is only a candidate: see particle_frames.h.
MUST_USE bool columns_find_roles(Model *model, Error *err);
