// Errors as RFC 9457 problem objects. Reentrant.
#pragma once

#include "params/json.h"

int problem_status(ErrorKind kind);

// {"type", "title", "status", "detail"} and, where one is at fault, "param". NULL if memory runs out.
cJSON *problem_json(const Error *err);

// Reads back what problem_json() wrote. Returns false, like error_set().
bool problem_read(const cJSON *problem, Error *err);
