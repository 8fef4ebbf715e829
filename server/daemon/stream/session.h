// One viewer's conversation: requests come in through a mailbox, and replies, meshes and commits go out through it.
// It knows nothing of sockets. One thread at a time may use a session, except where a function says otherwise.
#pragma once

#include "base/compute.h"
#include "kinds/chunk_cache.h"
#include "stream/mailbox.h"
#include "stream/subscription.h"

typedef struct Session Session;

// Asks for a call of session_advance(), from any thread. It is not used once session_cancel() has returned.
typedef struct SessionWaker {
    void (*wake)(void *context);
    void *context;
} SessionWaker;

// The arguments must outlive the session, but for the ticket, which it retains. Quick.
MUST_USE Session *session_create(Mailbox *mailbox, SceneAccess access, ChunkCache *cache, SessionWaker waker,
                                 Error *err);

// Accepts NULL.
void session_destroy(Session *session);

// Reads what has come, and does a little of what is pending. *due is the clock_now() at which to call again, or
// INFINITY to wait until a message comes or the outgoing queue is no longer full. Problems are reported to the client;
// it fails only if it cannot do even that, or its ticket is no longer good. The connection must then be closed.
MUST_USE bool session_advance(Session *session, double *due, Error *err);

// For any thread: puts a message in the incoming queue. A `set` stops the slow preparing of an earlier one.
void session_post(Session *session, SocketMessage *message);

// For any thread: fails the work under way, and all that follows.
void session_cancel(Session *session);

// The task that its work runs under.
Task *session_task(Session *session);
