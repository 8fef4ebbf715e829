// One request and its reply. The HTTP thread has it, except while it is suspended for another thread's step.
#pragma once

#include <microhttpd.h>

#include "api/service.h"

typedef struct Exchange Exchange;
typedef struct Route Route;
typedef struct Slicer Slicer;

// A step of the work on a request. If it fails, the reply is the problem.
typedef bool Handler(Exchange *exchange, Error *err);

// What becomes of a request's body.
typedef enum BodyUse {
    BODY_NONE,
    BODY_JSON,  // Held in memory.
    BODY_FILE,  // Spooled to disk as it arrives.
    BODY_INPUT, // A file that is held in memory, within the budget for work.
} BodyUse;

enum { PATH_PARTS = 2, PATH_PART_BYTES = 256 };

struct Exchange {
    Api *api;
    struct MHD_Connection *http;
    Connection *connection;
    const char *method, *path;
    bool is_http_1_0;
    const Route *route;                      // NULL if none matches.
    char parts[PATH_PARTS][PATH_PART_BYTES]; // What stands for the route's {names}, in order.
    double started;
    bool offers_ticket;
    Ticket *ticket; // Held. NULL if it came with none, which leaves it the rights of the daemon's token.

    BodyUse body_use;
    Buffer input;      // For BODY_INPUT, in place of `body`.
    Buffer body;       // What has arrived and has not been spooled.
    uint64_t received; // All that has arrived.
    Spool *spool;
    size_t reserved; // Of the memory budget, until the step ends.

    Lane lane;
    Handler *step;
    WorkItem item;
    Task task;
    Waiter waiter;
    Error failure; // ERROR_NONE so far.
    bool handled;

    unsigned status;
    struct MHD_Response *response;
    Slicer *slicer; // What makes a reply that is sent as it is made. The response owns it.
    struct MHD_UpgradeResponseHandle *upgrade;
    bool queued;
    uint64_t reply_bytes;
};

// NULL if it is absent.
const char *exchange_header(const Exchange *exchange, const char *name);

typedef struct HeaderList {
    char text[8192];
} HeaderList;

// A header whose value is a comma-separated list, which may come on several lines. Empty if it is absent.
HeaderList exchange_list(const Exchange *exchange, const char *name);

// Steps through a comma-separated list, leaving out the spaces around items. False at its end, or if *list is NULL.
bool list_next(const char **list, Bytes *item);

// Whether an item of such a list is `word`, in any case.
bool list_has(const char *list, const char *word);

// Whether any value in the query is `word`, or a list or a JSON object that has it.
bool exchange_query_has(const Exchange *exchange, const char *word);

// Adds a value from the query to a JSON object.
typedef bool QueryReader(const void *context, const char *name, const char *text, cJSON *object, Error *err);

// Adds every value of the query. A name that `object` has already is an error.
MUST_USE bool exchange_read_query(const Exchange *exchange, QueryReader *reader, const void *context, cJSON *object,
                                  Error *err);

// Fills in the struct that the route's query table describes. Its text points into the result; delete that afterwards.
MUST_USE cJSON *exchange_query(const Exchange *exchange, void *values, Error *err);

// Parses the body, and frees its text. An empty body is an empty object.
MUST_USE cJSON *exchange_take_json(Exchange *exchange, Error *err);

// Makes room for `bytes` of BODY_INPUT in all.
MUST_USE bool exchange_expect_input(Exchange *exchange, size_t bytes, Error *err);

void exchange_drop_body(Exchange *exchange);

// For the HTTP thread: suspends the connection until `step` has run in the lane. A step that leaves the exchange's
// waiter listed runs again when that is woken, or at its deadline.
void exchange_defer(Exchange *exchange, Lane lane, Handler *step);
