// Turning a model into a Mesh or Particles. Reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/read/model.h"

// Fills in the asset, taking arrays from the model. On failure the caller frees both.
MUST_USE bool model_to_asset(Model *model, Asset *out, Error *err);

// The same for a model whose columns have their roles already.
MUST_USE bool model_with_roles_to_asset(Model *model, Asset *out, Error *err);
