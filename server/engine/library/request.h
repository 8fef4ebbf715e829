// One request of the public interface, from its JSON and inputs to its result.
#pragma once

#include "library/inputs.h"

// Works in the current context, under the current task. *out starts as {0}, and is empty on failure.
MUST_USE bool request_serve(const isoforge_request *request, InputStore *store, isoforge_result *out, Error *err);
