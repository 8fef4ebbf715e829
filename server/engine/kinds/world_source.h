// Where a scene finds the stored world that its `world` parameter names.
#pragma once

#include "geometry/field/edit_log.h"
#include "params/json.h"

typedef struct StoredWorld {
    cJSON *ground; // What terrain_ground() gave when the world was created.
    EditLog *log;  // The same one for as long as it is in memory, since baked samples are cached by log.
} StoredWorld;

typedef struct WorldSource {
    // Gives the caller a copy of the ground and a reference to the log. The log has reached `revision` if the world
    // has; for PARAM_UNSET it is up to date. ERROR_NOT_FOUND, with advice for the user, if there is no such world.
    // Any thread may call it. Quick, unless it has to load the log.
    bool (*open)(void *context, const char *name, int64_t revision, StoredWorld *out, Error *err);

    void *context;
} WorldSource;
