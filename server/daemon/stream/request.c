#include "stream/request.h"

#include "base/limits.h"
#include "geometry/mesher/coverage.h"

#define LARGEST_INTEGER 9007199254740991.0
#define FARTHEST 1e15

static const char *const type_names[] = {"subscribe", "view", "set", "clock", "ack", "edit", "undo", NULL};
static const char *const medium_names[] = {"mesh", "image", NULL};
static const char *const encoding_names[] = {"plain", "lattice", NULL};

static const Param envelope_rows[] = {
    PARAM_INT(ClientRequest, id, .min = -LARGEST_INTEGER, .max = LARGEST_INTEGER, .automatic = true),
    PARAM_CHOICE(ClientRequest, type, .choices = type_names, .required = true),
};

static const Param subscribe_rows[] = {
    PARAM_TEXT(ClientRequest, kind, .required = true),
    PARAM_JSON(ClientRequest, params, .automatic = true),
};

static const Param delivery_rows[] = {
    PARAM_CHOICE(Delivery, as, .choices = medium_names),
    PARAM_CHOICE(Delivery, encoding, .choices = encoding_names),
    PARAM_FLOAT(Delivery, view_distance, .min = 1, .max = COVERAGE_MOST_LOD_DISTANCE, .automatic = true),
    PARAM_BOOL(Delivery, lod, .initial = false),
    PARAM_BOOL(Delivery, textures, .initial = false),
    PARAM_INT(Delivery, window, .min = 1, .max = 1024, .initial = 64),
};

static const Param view_rows[] = {
    PARAM_VECTOR(ClientRequest, eye, .min = -FARTHEST, .max = FARTHEST, .automatic = true),
    PARAM_VECTOR(ClientRequest, target, .min = -FARTHEST, .max = FARTHEST, .automatic = true),
    PARAM_VECTOR(ClientRequest, up, .min = -FARTHEST, .max = FARTHEST, .automatic = true),
    PARAM_FLOAT(ClientRequest, fov, .min = 0.1, .max = 170, .automatic = true),
    PARAM_INT(ClientRequest, width, .min = 1, .max = LIMIT_PIXELS_PER_SIDE, .automatic = true),
    PARAM_INT(ClientRequest, height, .min = 1, .max = LIMIT_PIXELS_PER_SIDE, .automatic = true),
};

static const Param set_rows[] = {PARAM_JSON(ClientRequest, params, .required = true)};

static const Param clock_rows[] = {
    PARAM_FLOAT(ClientRequest, rate, .min = -1000, .max = 1000, .automatic = true),
    PARAM_FLOAT(ClientRequest, time, .min = -1e6, .max = 1e6, .automatic = true),
};

static const Param ack_rows[] = {PARAM_INT(ClientRequest, sequence, .min = 0, .max = UINT32_MAX, .required = true)};

static const Param edit_rows[] = {
    PARAM_JSON(ClientRequest, edits, .required = true),
    PARAM_TEXT(ClientRequest, key, .automatic = true),
};

static const Param undo_rows[] = {
    PARAM_INT(ClientRequest, revision, .min = 1, .max = LARGEST_INTEGER, .automatic = true),
    PARAM_TEXT(ClientRequest, key, .automatic = true),
};

static const ParamTable envelope_table = PARAM_TABLE(ClientRequest, envelope_rows);
static const ParamTable delivery_table = PARAM_TABLE(Delivery, delivery_rows);
static const ParamTable tables[] = {
    [REQUEST_SUBSCRIBE] = PARAM_TABLE(ClientRequest, subscribe_rows),
    [REQUEST_VIEW] = PARAM_TABLE(ClientRequest, view_rows),
    [REQUEST_SET] = PARAM_TABLE(ClientRequest, set_rows),
    [REQUEST_CLOCK] = PARAM_TABLE(ClientRequest, clock_rows),
    [REQUEST_ACK] = PARAM_TABLE(ClientRequest, ack_rows),
    [REQUEST_EDIT] = PARAM_TABLE(ClientRequest, edit_rows),
    [REQUEST_UNDO] = PARAM_TABLE(ClientRequest, undo_rows),
};

static bool check_delivery(const Delivery *delivery, Error *err)
{
    if (!delivery->lod && delivery->view_distance > COVERAGE_MOST_DISTANCE)
        return error_param(err, "view_distance", "view_distance has a limit of %d cells, or %d with lod",
                           COVERAGE_MOST_DISTANCE, COVERAGE_MOST_LOD_DISTANCE);
    return true;
}

bool request_read(Bytes text, ClientRequest *out, Error *err)
{
    *out = (ClientRequest){.id = PARAM_UNSET};
    if (!(out->json = json_parse(text, err)))
        return false;
    if (!cJSON_IsObject(out->json))
        return error_set(err, ERROR_INVALID, "a message must be a JSON object with a \"type\"");
    // The type decides which other members are allowed, and the id labels any error about them.
    if (!params_read_some((ParamGroup){&envelope_table, out}, out->json, "", err))
        return false;
    bool subscribes = out->type == REQUEST_SUBSCRIBE;
    ParamGroup groups[] = {{&envelope_table, out}, {&tables[out->type], out}, {&delivery_table, &out->delivery}};
    if (!params_read(groups, subscribes ? 3 : 2, out->json, "", err))
        return false;
    if (out->params && !cJSON_IsObject(out->params))
        return error_param(err, "params", "params must be a JSON object");
    if (cJSON_IsArray(out->edits) && !out->edits->child)
        return error_param(err, "edits", "edits must have at least one brush");
    return !subscribes || check_delivery(&out->delivery, err);
}

void request_free(ClientRequest *request)
{
    cJSON_Delete(request->json);
    *request = (ClientRequest){0};
}
