// What a command line asks for: a job, and where its files go.
#pragma once

#include "client/arguments.h"
#include "client/cli/output.h"
#include "client/daemon.h"

typedef struct Order {
    cJSON *request; // The body of POST /v1/jobs.
    Output outputs[ARGUMENTS_MOST_FLAGS];
    int output_count;
} Order;

// Reads `KIND [--PARAM VALUE]…` or `submit JOB.json [--PARAM VALUE]…`, checks that the outputs can be written, and
// uploads the inputs. The caller frees out->request with cJSON_Delete(); on failure it is NULL.
MUST_USE bool order_read(Daemon *daemon, const Arguments *arguments, Order *out, Error *err);
