// The `columns` parameter: which of a particle file's columns has which role. Reentrant.
#pragma once

#include "formats/asset.h"

extern const char ball_columns_schema[];

// Checks its form. The calls below take only what has passed, or NULL.
MUST_USE bool ball_columns_check(const cJSON *json, Error *err);

// Whether it takes the role of time away, so that a file's frames are shown together.
bool ball_columns_join_frames(const cJSON *json);

// Whether it says where x, y or z is, so that the files' own bounds say nothing.
bool ball_columns_place(const cJSON *json);

// The number of the column with this name, or SIZE_MAX. A vector's columns are NAME:0, NAME:1 and so on. A name as it
// stands wins over one in another case, or without its unit.
size_t ball_columns_named(const ParticleColumns *columns, const char *name);

// Makes one set of particles from `count` frames of a file, starting at `first`. The caller frees *out, after a failure
// too.
MUST_USE bool ball_columns_apply(const cJSON *json, const Asset *file, size_t first, size_t count, Asset *out,
                                 Error *err);
