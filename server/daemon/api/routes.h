// The route table, which drives dispatch, access, metrics and the OpenAPI document. Reentrant.
#pragma once

#include "api/exchange.h"

struct Route {
    const char *method, *path; // A {name} in the path stands for one segment, or for its part before a dot.
    const char *name;          // Its operation in openapi.json, which describes its messages.
    Handler *handle;
    Lane lane;
    BodyUse body;
    bool takes_input; // The query can make its body a BODY_INPUT.
    const ParamTable *query;
    bool open;          // It needs no token.
    bool takes_tickets; // Its handler holds the request to the exchange's ticket.
    bool upgrades;      // It is the websocket.
    bool on_workers;    // Daemons in the worker role serve it too.
};

extern const Route routes[];
extern const size_t route_count;

// Fills in the exchange's route and the parts of its path. ERROR_NOT_FOUND or ERROR_METHOD if there is none.
MUST_USE bool routes_match(Exchange *exchange, Error *err);

// The methods that a path takes, as the value of an Allow header.
void routes_list_methods(const Exchange *exchange, char *out, size_t size);

// Whether any route with its path takes tickets.
bool routes_take_tickets(const Exchange *exchange);

// What the query of a list holds.
typedef struct PageQuery {
    int64_t limit;
    const char *cursor;
} PageQuery;

// Replies with one page of what `list` gives.
MUST_USE bool reply_page(Exchange *exchange, cJSON *(*list)(Store *, Page, Error *), Error *err);

typedef struct UploadQuery {
    const char *name;
    bool temporary;
} UploadQuery;

typedef struct AssetDeletionQuery {
    bool temporary;
} AssetDeletionQuery;

typedef struct ChangesQuery {
    int64_t after, limit;
} ChangesQuery;

// Moves what has arrived of an upload to its spool.
MUST_USE bool upload_spool(Exchange *exchange, Error *err);

// Prints the reply to /v1/kinds.
MUST_USE bool kinds_print(Buffer *out, Error *err);

Handler serve_run, serve_query;
Handler serve_job_submit, serve_job_list, serve_job, serve_job_cancel, serve_job_delete, serve_job_file, serve_job_zip;
Handler serve_asset_upload, serve_asset_list, serve_asset, serve_asset_file, serve_asset_delete;
Handler serve_world_create, serve_world_list, serve_world, serve_world_delete, serve_world_edit, serve_world_undo;
Handler serve_world_changes, serve_ticket_issue, serve_ticket_revoke;
Handler serve_kinds, serve_info, serve_health, serve_metrics, serve_openapi, serve_stream, serve_page;
