// Applying a file's slope and intercept to its samples. Reentrant.
#pragma once

#include "formats/asset.h"

// Gives every frame samples of its own, in the narrowest type that suits: whole numbers stay integers, so a CT with an
// intercept of -1024 keeps its 16 bits. The asset must have no layers. Uses parallel_for().
MUST_USE bool volume_rescale(Asset *asset, double slope, double intercept, Error *err);
