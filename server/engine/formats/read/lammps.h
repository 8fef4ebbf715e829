// The scaled positions of a LAMMPS dump, which run from 0 to 1 across the simulation's box. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

#define LAMMPS_ATOMS "ITEM: ATOMS"
#define LAMMPS_BOX "ITEM: BOX BOUNDS"

// "x" for "xs" or "xsu", and so on; any other name stays.
static inline Slice lammps_unscaled_name(Slice name)
{
    return slice_is_any(name, "xs|ys|zs|xsu|ysu|zsu") ? slice_head(name, 1) : name;
}

// Places the points in the box that `head`, the dump above its atoms, gives. With no box they stay.
MUST_USE bool lammps_unscale(Slice head, Model *model, Error *err);
