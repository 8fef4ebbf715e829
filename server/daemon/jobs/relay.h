// A thread that finishes one frame while its caller makes the next.
#pragma once

#include "formats/format.h"

typedef struct Relay Relay;
typedef bool RelayFunction(void *context, const Frame *frame, Error *err);

MUST_USE Relay *relay_start(RelayFunction *function, void *context, Error *err);

// Waits for the previous frame to be finished, and fails if that did. Heeds the current task.
MUST_USE bool relay_wait(Relay *relay, Error *err);

// Takes over the frame. Call relay_wait() first.
void relay_pass(Relay *relay, Frame *frame);

// Cancels what is under way, and frees the relay.
void relay_stop(Relay *relay);
