// The websocket, on a thread of its own. It decodes what arrives, so that drawing never waits for that, and it
// connects again whenever the daemon goes away. One other thread may call these functions.
#pragma once

#include "client/http.h"
#include "wire/message.h"

typedef enum EventType { EVENT_OPENED, EVENT_TEXT, EVENT_BINARY, EVENT_LOST } EventType;

typedef struct Event {
    EventType type;
    double arrival; // By clock_now().
    cJSON *json;    // TEXT: the message. OPENED after a loss: what `revive` returned.
    WireHeader header;
    Mesh mesh;
    Image picture; // Its rows run from the bottom, as OpenGL's do.
    Error *cause;  // Of a loss, or NULL.
    struct Event *next;
} Event;

// Both run on the link's thread.
typedef struct LinkHooks {
    cJSON *(*revive)(void *context, Error *err); // Before each attempt but the first; NULL puts it off.
    void (*wake)(void);                          // An event is waiting.
    void *context;
} LinkHooks;

typedef struct Link Link;

// `http` gives the address and the token, and must outlive the link.
MUST_USE Link *link_open(const Http *http, LinkHooks hooks, Error *err);

// Accepts NULL.
void link_close(Link *link);

// Takes over `message`. It is discarded unless the last EVENT_OPENED that was taken is of the present connection.
void link_send(Link *link, cJSON *message);

// All waiting events as a list, oldest first. Free each with event_free(), which returns the next.
Event *link_take(Link *link);
Event *event_free(Event *event);
