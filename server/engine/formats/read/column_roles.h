// Deciding what a model's named arrays mean, from their names and, where those leave doubt, their values. Reentrant.
#pragma once

#include "formats/read/model.h"

// Fills in `columns.roles`, and adds to `doubts`. The role of time is only a candidate: see time_steps.h.
MUST_USE bool columns_find_roles(Model *model, Error *err);
