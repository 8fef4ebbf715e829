// The client's messages, read and checked. Reentrant.
#pragma once

#include "params/params.h"

typedef enum RequestType {
    REQUEST_SUBSCRIBE,
    REQUEST_VIEW,
    REQUEST_SET,
    REQUEST_CLOCK,
    REQUEST_ACK,
    REQUEST_EDIT,
    REQUEST_UNDO,
} RequestType;
typedef enum Medium { MEDIUM_MESH, MEDIUM_IMAGE } Medium;
typedef enum ChunkEncoding { ENCODING_PLAIN, ENCODING_LATTICE } ChunkEncoding;

// How a subscriber wants its scene.
typedef struct Delivery {
    Medium as;
    ChunkEncoding encoding;
    double view_distance; // NaN for the parameter's, with levels of detail, or else the window.
    bool lod, textures;
    int64_t window;
} Delivery;

// Only the members of its type are filled in. What was left out is NaN or PARAM_UNSET.
typedef struct ClientRequest {
    cJSON *json;
    RequestType type;
    int64_t id;

    const char *kind;
    const cJSON *params;
    Delivery delivery;

    Vec3 eye, target, up;
    double fov;
    int64_t width, height;

    double rate, time;

    int64_t sequence;

    const cJSON *edits;
    int64_t revision;
    const char *key;
} ClientRequest;

// The caller frees *out with request_free(), even on failure, when its `id` is valid for the error's reply.
MUST_USE bool request_read(Bytes text, ClientRequest *out, Error *err);
void request_free(ClientRequest *request);
