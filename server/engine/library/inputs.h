// A request's files and arrays, as the engine's asset source.
#pragma once

#include "isoforge.h"
#include "kinds/kind.h"

// What a context remembers of inputs from one request to the next.
typedef struct InputStore {
    Cache *cache;
    uint64_t last_serial; // Numbers the inputs that cannot be known again.
} InputStore;

// Starts as {store}, and needs inputs_close() however far it got.
typedef struct Inputs {
    InputStore *store;
    struct Input *items; // In the order of their ids.
    size_t count;
} Inputs;

// Reads what is new among the request's inputs, and gives their ids to their parameters in `params`.
MUST_USE bool inputs_open(Inputs *inputs, const isoforge_request *request, const Kind *kind, cJSON *params, Error *err);

AssetSource inputs_source(Inputs *inputs);

// Puts paths in place of the ids that an error quotes.
void inputs_explain(const Inputs *inputs, Error *err);

void inputs_close(Inputs *inputs);
