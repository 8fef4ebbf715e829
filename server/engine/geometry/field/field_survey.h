// Finds the bricks of a region that the surface cannot come near. A survey belongs to one thread.
#pragma once

#include "geometry/field/field_sampler.h"

typedef struct FieldSurvey FieldSurvey;

// Lives in `arena`, and borrows the sampler.
MUST_USE FieldSurvey *field_survey_create(FieldSampler *sampler, Arena *arena, Error *err);

// The most memory that a survey takes.
size_t field_survey_bytes(const Field *field, const Region *region);

// The slab that holds plane z. It lasts until another is asked for. NULL if the task is cancelled.
MUST_USE const Slab *field_survey_slab(FieldSurvey *survey, int z, Error *err);
