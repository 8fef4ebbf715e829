// Finds the bricks of a region that the surface cannot come near. A classifier belongs to one thread.
#pragma once

#include "geometry/field/field_sampler.h"

typedef struct BrickClassifier BrickClassifier;

// Lives in `arena`, and borrows the sampler.
MUST_USE BrickClassifier *brick_classifier_create(FieldSampler *sampler, Arena *arena, Error *err);

// The most memory that a classifier takes.
size_t brick_classifier_bytes(const Field *field, const Region *region);

// The slab that holds plane z. It lasts until another is asked for. NULL on failure.
MUST_USE const Slab *brick_classifier_slab(BrickClassifier *classifier, int z, Error *err);
