// FFmpeg, as a child process that takes raw frames and makes one file. One thread at a time may use each, and all these
// heed the current task.
#pragma once

#include <limits.h>

#include "base/budget.h"
#include "base/buffer.h"

// Fixed, since the bytes of a film depend on it.
#define FFMPEG_THREADS "2"

typedef struct Ffmpeg Ffmpeg;

// Looks along PATH. The error says what to install for `format`.
MUST_USE bool ffmpeg_find(const char *format, char path[PATH_MAX], Error *err);

typedef struct FfmpegJob {
    const char *path;
    const char *input, *output; // Options, separated by spaces.
    size_t memory_bytes;        // What has been set aside for the process.
    Reservation *reservation;   // It grows with the file, which is held in memory. Or NULL.
} FfmpegJob;

// NULL on failure.
MUST_USE Ffmpeg *ffmpeg_start(FfmpegJob job, Error *err);

MUST_USE bool ffmpeg_send(Ffmpeg *ffmpeg, Bytes frame, Error *err);

// Ends the input, waits for the file, and appends it.
MUST_USE bool ffmpeg_finish(Ffmpeg *ffmpeg, Buffer *out, Error *err);

// Ends the process, wherever it has got to. Accepts NULL.
void ffmpeg_close(Ffmpeg *ffmpeg);
