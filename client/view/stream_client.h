// The websocket, on a thread of its own. It decodes what arrives, so that drawing never waits for that, and it
// connects again whenever the daemon goes away. One other thread may call these functions.
#pragma once

#include "client/http.h"
#include "wire/message.h"

typedef enum StreamEventType { EVENT_OPENED, EVENT_TEXT, EVENT_BINARY, EVENT_LOST } StreamEventType;

typedef struct StreamEvent {
    StreamEventType type;
    double arrival; // By clock_now().
    cJSON *json;    // TEXT: the message. OPENED after a loss: what `reupload` returned.
    WireHeader header;
    Mesh mesh;
    Image picture; // Its rows run from the bottom, as OpenGL's do.
    Error *cause;  // Of a loss, or NULL.
    struct StreamEvent *next;
} StreamEvent;

// Both run on the client's thread.
typedef struct StreamHooks {
    cJSON *(*reupload)(void *context, Error *err); // Before each attempt but the first; NULL puts it off.
    void (*wake)(void);                            // An event is waiting.
    void *context;
} StreamHooks;

typedef struct StreamClient StreamClient;

// `http` gives the address and the token, and must outlive the client.
MUST_USE StreamClient *stream_client_open(const Http *http, StreamHooks hooks, Error *err);

// Accepts NULL.
void stream_client_close(StreamClient *client);

// Takes over `json`. It is discarded unless the last EVENT_OPENED that was taken is of the present connection.
void stream_client_send(StreamClient *client, cJSON *json);

// All waiting events as a list, oldest first. Free each with event_free(), which returns the next.
StreamEvent *stream_client_take(StreamClient *client);
StreamEvent *event_free(StreamEvent *event);
