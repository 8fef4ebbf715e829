// The items of a LAMMPS dump, and its scaled positions, which run from 0 to 1 across the simulation's box. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

#define LAMMPS_ITEM "ITEM:"
#define LAMMPS_ATOMS "ITEM: ATOMS"
#define LAMMPS_BOX "ITEM: BOX BOUNDS"

// "x" for "xs" or "xsu", and so on; any other name stays.
static inline Slice lammps_unscaled_name(Slice name)
{
    return slice_is_any(name, "xs|ys|zs|xsu|ysu|zsu") ? slice_head(name, 1) : name;
}

// Where the text first has this item, or NULL.
static inline const char *lammps_find(Slice text, const char *item)
{
    return memmem(text.at, slice_size(text), item, strlen(item));
}

// In these two, `head` is the part of `file` that stands above a frame's atoms.

// The number of atoms that it states, or SIZE_MAX.
size_t lammps_stated_count(Slice head);

// Places the points, which have a column for each axis, in the box that it gives. With no box they stay.
MUST_USE bool lammps_unscale(Slice file, Slice head, double *const axes[3], size_t count, Error *err);
