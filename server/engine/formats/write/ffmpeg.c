#include "formats/write/ffmpeg.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/compute.h"
#include "base/memory.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"
#define PIPE_BYTES (1 * MIB)

// RLIMIT_DATA also counts what is mapped and never touched: threads' stacks, and the data of FFmpeg's 200 libraries.
#define UNTOUCHED_BYTES (512 * MIB)

enum { CANCEL_MILLISECONDS = 20, MOST_ARGUMENTS = 96 };

struct Ffmpeg {
    pid_t child;     // 0 if there is none.
    int frames[2];   // The reading end stays open here, so that a write cannot raise SIGPIPE in the library's host.
    int progress[2]; // It hangs up when the child ends.
    int log, file;   // In memory. MP4 and WebM have an index, which cannot be written to a pipe.
    bool has_ended;
    char report[256]; // The last that came through `progress`.
    Reservation *reservation;
    size_t file_bytes; // As many as have been reserved.
};

bool ffmpeg_find(const char *format, char path[PATH_MAX], Error *err)
{
    for (const char *rest = getenv("PATH") ?: USUAL_PATH; *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        bool fits = snprintf(path, PATH_MAX, "%.*s/ffmpeg", length, rest) < PATH_MAX;
        if (fits && *rest == '/' && access(path, X_OK) == 0)
            return true;
        rest += length;
    }
    return error_set(err, ERROR_UNAVAILABLE,
                     "%s needs FFmpeg, which is not on the PATH; install it, as with `sudo apt install ffmpeg`, or ask "
                     "for apng",
                     format);
}

static bool spawn(Ffmpeg *ffmpeg, FfmpegJob job, Error *err)
{
    char line[1024], *rest = line;
    snprintf(line, sizeof line,
             "ffmpeg -nostdin -nostats -loglevel error -progress pipe:1 -stats_period 86400 -filter_threads 1 "
             "-threads 1 -f rawvideo %s -i pipe:0 -threads " FFMPEG_THREADS " -fflags +bitexact %s -y /proc/self/fd/3",
             job.input, job.output);
    const char *arguments[MOST_ARGUMENTS + 1] = {0};
    for (int i = 0; rest && i < MOST_ARGUMENTS; i++)
        arguments[i] = strsep(&rest, " ");
    assert(!rest);
    ffmpeg->child = child_start(job.path, arguments,
                                (int[]){ffmpeg->frames[0], ffmpeg->progress[1], ffmpeg->log, ffmpeg->file}, err);
    close_once(&ffmpeg->progress[1]);
    if (!ffmpeg->child)
        return false;
    // It takes no memory to speak of before its first frame. These fail only if it has ended, or has lower limits.
    rlim_t most = job.memory_bytes + UNTOUCHED_BYTES;
    prlimit(ffmpeg->child, RLIMIT_DATA, &(struct rlimit){most, most}, NULL);
    prlimit(ffmpeg->child, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
    return true;
}

static bool open_descriptors(Ffmpeg *ffmpeg, Error *err)
{
    ffmpeg->log = memfd_create("ffmpeg-log", MFD_CLOEXEC);
    ffmpeg->file = memfd_create("ffmpeg-file", MFD_CLOEXEC);
    if (ffmpeg->log < 0 || ffmpeg->file < 0 || pipe2(ffmpeg->frames, O_CLOEXEC) != 0 ||
        pipe2(ffmpeg->progress, O_CLOEXEC) != 0 || fcntl(ffmpeg->frames[1], F_SETFL, O_NONBLOCK) != 0)
        return error_from_errno(err, "starting FFmpeg");
    fcntl(ffmpeg->frames[1], F_SETPIPE_SZ, PIPE_BYTES); // Only for speed, so it may fail.
    return true;
}

Ffmpeg *ffmpeg_start(FfmpegJob job, Error *err)
{
    Ffmpeg *ffmpeg = mem_alloc(1, sizeof *ffmpeg, err);
    if (!ffmpeg)
        return NULL;
    *ffmpeg = (Ffmpeg){.frames = {-1, -1}, .progress = {-1, -1}, .reservation = job.reservation};
    if (open_descriptors(ffmpeg, err) && spawn(ffmpeg, job, err))
        return ffmpeg;
    ffmpeg_close(ffmpeg);
    return NULL;
}

static int end_child(Ffmpeg *ffmpeg)
{
    int status = child_end(ffmpeg->child, ffmpeg->progress[0]);
    ffmpeg->child = 0;
    return status;
}

void ffmpeg_close(Ffmpeg *ffmpeg)
{
    if (!ffmpeg)
        return;
    end_child(ffmpeg);
    for (int end = 0; end < 2; end++) {
        close_once(&ffmpeg->frames[end]);
        close_once(&ffmpeg->progress[end]);
    }
    close_once(&ffmpeg->log);
    close_once(&ffmpeg->file);
    mem_free(ffmpeg);
}

// Returns false.
static bool explain_failure(const Ffmpeg *ffmpeg, int status, Error *err)
{
    char log[400] = "";
    if (pread(ffmpeg->log, log, sizeof log - 1, 0) <= 0)
        return error_set(err, ERROR_INTERNAL, "FFmpeg ended early: %s",
                         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave no reason");
    for (char *letter = log; *letter; letter++) { // It may be in any encoding, and cut short.
        if (*letter < ' ' || *letter > '~')
            *letter = letter[1] ? ' ' : '\0';
    }
    return error_set(err, ERROR_INTERNAL, "FFmpeg failed: %s", log);
}

static void read_progress(Ffmpeg *ffmpeg)
{
    enum { ROOM = sizeof ffmpeg->report - 1 };
    char *report = ffmpeg->report, more[ROOM];
    ssize_t count = read(ffmpeg->progress[0], more, sizeof more);
    ffmpeg->has_ended = count == 0;
    if (count > 0) {
        memmove(report, report + count, ROOM - (size_t)count);
        memcpy(report + ROOM - count, more, (size_t)count);
    }
}

// Waits a moment for the child to want input, or to end.
static bool await_child(Ffmpeg *ffmpeg, Error *err)
{
    struct pollfd events[] = {{ffmpeg->progress[0], .events = POLLIN}, {ffmpeg->frames[1], .events = POLLOUT}};
    if (poll(events, COUNT_OF(events), CANCEL_MILLISECONDS) > 0 && events[0].revents)
        read_progress(ffmpeg);
    return task_continue(err);
}

// The file counts twice, as it is copied in the end.
static bool reserve_file(Ffmpeg *ffmpeg, Error *err)
{
    struct stat file;
    if (fstat(ffmpeg->file, &file) != 0)
        return error_from_errno(err, "measuring FFmpeg's file");
    size_t more = (size_t)file.st_size - MIN(ffmpeg->file_bytes, (size_t)file.st_size);
    ffmpeg->file_bytes = (size_t)file.st_size;
    return !more || !ffmpeg->reservation || reservation_grow(ffmpeg->reservation, 2 * more, err);
}

bool ffmpeg_send(Ffmpeg *ffmpeg, Bytes frame, Error *err)
{
    for (size_t sent = 0; sent < frame.size;) {
        if (!await_child(ffmpeg, err))
            return false;
        if (ffmpeg->has_ended)
            return explain_failure(ffmpeg, end_child(ffmpeg), err);
        ssize_t count = write(ffmpeg->frames[1], frame.data + sent, frame.size - sent);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return error_from_errno(err, "handing a frame to FFmpeg");
        sent += (size_t)MAX(count, 0);
    }
    return reserve_file(ffmpeg, err);
}

static bool append_file(const Ffmpeg *ffmpeg, Buffer *out, Error *err)
{
    uint8_t *to = buffer_extend(out, ffmpeg->file_bytes, err);
    for (size_t done = 0; to && done < ffmpeg->file_bytes;) {
        ssize_t count = pread(ffmpeg->file, to + done, MIN(ffmpeg->file_bytes - done, 16 * MIB), (off_t)done);
        if (count <= 0)
            return error_from_errno(err, "reading FFmpeg's file");
        done += (size_t)count;
    }
    return to != NULL;
}

bool ffmpeg_finish(Ffmpeg *ffmpeg, Buffer *out, Error *err)
{
    static const char last_report[] = "progress=end\n";
    close_once(&ffmpeg->frames[1]);
    while (!ffmpeg->has_ended) {
        if (!await_child(ffmpeg, err))
            return false;
    }
    // The status alone would not do: see child_end().
    int status = end_child(ffmpeg);
    if (status != 0 || strcmp(ffmpeg->report + sizeof ffmpeg->report - sizeof last_report, last_report) != 0)
        return explain_failure(ffmpeg, status, err);
    return reserve_file(ffmpeg, err) && append_file(ffmpeg, out, err);
}
