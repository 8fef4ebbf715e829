// Tight bounds on a field over a slab of a region, from a few samples. Interval bounds alone must allow for noise
// at its worst everywhere, which is over twice its usual range. A survey belongs to one thread.
#pragma once

#include "geometry/field_sampler.h"

typedef struct FieldSurvey FieldSurvey;

// Lives in `arena`, and borrows the sampler.
MUST_USE FieldSurvey *field_survey_create(FieldSampler *sampler, Arena *arena, Error *err);

// As field_band(), for the region's samples in these planes, and narrower.
Band field_survey_band(FieldSurvey *survey, int first_z, int last_z);

// Widens each of `ranges` to take in its row.
SIMD_DECLARE(void, field_survey_rows, (const float *values, int width, int row_count, Interval *ranges));
