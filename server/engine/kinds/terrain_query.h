// Heights of a terrain and rays at it, in batches. Thread-safe.
#pragma once

#include "geometry/field/field_query.h"
#include "kinds/scene.h"

#define QUERY_USUAL_DISTANCE 4096.0

// The numbers in a row: x and z, or an origin and a direction.
typedef enum QueryType { QUERY_HEIGHTS = 2, QUERY_RAYS = 6 } QueryType;

typedef struct Query {
    QueryType type;
    const double *rows;
    size_t count;
    double max_distance; // Of rays.
} Query;

static inline const char *query_name(QueryType type)
{
    return type == QUERY_HEIGHTS ? "heights" : "rays";
}

typedef struct QueryResult {
    SurfaceHit *hits; // One for each row, with its Material. The caller frees them.
    int64_t revision; // Of the stored world, or PARAM_UNSET.
} QueryResult;

// Works under the current task, and within the memory budget: ERROR_BUSY if other work leaves no room for some
// seconds. `params` is an object or NULL. On failure there are no hits.
MUST_USE bool terrain_query(AssetSource assets, const cJSON *params, const Query *query, QueryResult *out, Stats *stats,
                            Error *err);
