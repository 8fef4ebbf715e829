// Gives libwebsockets a connection whose 101 reply another library has already sent. For the websocket thread only.
//
// libwebsockets cannot adopt a finished handshake: it would send a second 101. So it adopts one end of a socket pair,
// is fed a minimal handshake there, and its reply is thrown away. The real socket is then duplicated over the adopted
// descriptor. That step is no documented API. It relies on the library's default poll() loop, which knows a
// connection only by its descriptor's number.
#pragma once

#include <libwebsockets.h>

#include "base/buffer.h"

// The context's `pt_serv_buf_size`: the handshake and the client's early bytes must arrive in one read.
#define HANDOVER_READ_BYTES (64 * KIB)

// Returns the new connection, whose opaque user data is `opaque`, or NULL. *decoy is the other end of the pair.
MUST_USE struct lws *handover_begin(struct lws_context *context, Bytes early, void *opaque, int *decoy, Error *err);

// On LWS_CALLBACK_ESTABLISHED: puts a duplicate of `socket` in place of the pair, and closes *decoy.
MUST_USE bool handover_finish(struct lws *connection, int socket, int *decoy, Error *err);

// Closes *decoy, unless it is -1, and sets it to -1.
void handover_close_decoy(int *decoy);
