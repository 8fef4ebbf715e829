// What a command line asks for: a job, and where its files go.
#pragma once

#include "client/arguments.h"
#include "client/cli/output.h"
#include "client/daemon.h"

typedef struct MakeRequest {
    const cJSON *kind; // Its entry in the daemon's catalog.
    cJSON *job;        // The body of POST /v1/jobs, once its files are uploaded.
    OutputTarget outputs[ARGUMENTS_MOST_FLAGS];
    int output_count;
} MakeRequest;

// Reads `KIND [--PARAM VALUE]…` or `submit JOB.json [--PARAM VALUE]…`, and checks that the outputs can be written.
// The caller frees out->job with cJSON_Delete(); on failure it is NULL.
MUST_USE bool make_request_read(DaemonClient *daemon, const Arguments *arguments, MakeRequest *out, Error *err);

// Uploads the job's files, and puts their ids in place of their paths.
MUST_USE bool make_request_upload(Http *http, MakeRequest *request, Error *err);
