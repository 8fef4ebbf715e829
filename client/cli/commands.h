// The commands of `isoforge`. Each takes a daemon that is connected.
#pragma once

#include "client/arguments.h"
#include "client/daemon.h"

// Submits a job, follows it, saves its files, and deletes it and its uploads.
MUST_USE bool command_make(DaemonClient *daemon, const Arguments *arguments, Error *err);

MUST_USE bool command_jobs(DaemonClient *daemon, const Arguments *arguments, Error *err);
MUST_USE bool command_cancel(DaemonClient *daemon, const Arguments *arguments, Error *err);
MUST_USE bool command_assets(DaemonClient *daemon, const Arguments *arguments, Error *err);
MUST_USE bool command_worlds(DaemonClient *daemon, const Arguments *arguments, Error *err);

// Calls /v1/jobs/ID, or the route below it that `tail` names. `call.path` is not used.
MUST_USE bool job_call(Http *http, const char *id, const char *tail, HttpCall call, cJSON **reply, Error *err);
