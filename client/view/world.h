// The stored world that `--world` names.
#pragma once

#include "client/daemon.h"

// Creates the world that `params` names from the rest of them, unless it exists. Removes those that it then fixes.
MUST_USE bool world_create_or_open(const DaemonClient *daemon, cJSON *params, Error *err);
