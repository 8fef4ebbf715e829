// A thread that encodes one frame while its caller makes the next.
#pragma once

#include "formats/format.h"

typedef struct EncoderThread EncoderThread;
typedef bool EncodeFunction(void *context, const Frame *frame, Error *err);

MUST_USE EncoderThread *encoder_thread_start(EncodeFunction *function, void *context, Error *err);

// Waits for the previous frame to be encoded, and fails if that did. Heeds the current task.
MUST_USE bool encoder_thread_wait(EncoderThread *thread, Error *err);

// Takes over the frame. Call encoder_thread_wait() first.
void encoder_thread_pass(EncoderThread *thread, Frame *frame);

// Cancels what is under way, and frees the thread.
void encoder_thread_stop(EncoderThread *thread);
