#include "formats/read/importer.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/machine.h"
#include "base/memory.h"
#include "formats/import/protocol.h"

#define PROGRAM "isoforge-import"
#define PIPE_BYTES (1 * MIB)

struct Import {
    const char *decoder;
    size_t memory_bytes;
    unsigned seconds;
    double deadline;
    int output[2], verdict[2];
    pid_t child; // 0 if there is none.
    bool has_succeeded;
};

// In a build or a wheel it is in bin, from which the library in lib finds it too. Once installed, it is in libexec.
static bool find_program(char path[PATH_MAX], Error *err)
{
    static const char *const places[] = {PROGRAM, "../bin/" PROGRAM, "../libexec/isoforge/" PROGRAM};
    for (size_t i = 0; i < COUNT_OF(places) && machine_beside_program(places[i], path, err); i++) {
        if (access(path, X_OK) == 0)
            return true;
    }
    return error_set(err, ERROR_UNAVAILABLE, "this format needs " PROGRAM ", which is not installed");
}

static bool load_input(int input, Slice piece, Error *err)
{
    while (!slice_is_empty(piece)) {
        if (!task_continue(err))
            return false;
        ssize_t written = write(input, piece.at, MIN(slice_size(piece), 4 * MIB));
        if (written < 0)
            return error_from_errno(err, "handing the file to " PROGRAM);
        piece.at += written;
    }
    return true;
}

static bool start(Import *import, const char *path, int input, Error *err)
{
    if (pipe2(import->output, O_CLOEXEC) != 0 || pipe2(import->verdict, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_from_errno(err, "starting " PROGRAM);
    fcntl(import->output[0], F_SETPIPE_SZ, PIPE_BYTES); // Only for speed, so it may fail.
    char memory[24], seconds[24];
    snprintf(memory, sizeof memory, "%zu", import->memory_bytes);
    snprintf(seconds, sizeof seconds, "%u", import->seconds);
    int descriptors[CHILD_DESCRIPTORS] = {input, import->output[1], -1, [IMPORT_VERDICT_FILENO] = import->verdict[1]};
    import->child =
        child_start(path, (const char *[]){PROGRAM, import->decoder, memory, seconds, NULL}, descriptors, err);
    close_once(&import->output[1]);
    close_once(&import->verdict[1]);
    import->deadline = clock_now() + import->seconds;
    return import->child != 0;
}

Import *importer_open(const char *decoder, const Slice *pieces, size_t piece_count, Error *err)
{
    char path[PATH_MAX];
    Import *import = find_program(path, err) ? mem_alloc(1, sizeof *import, err) : NULL;
    if (!import)
        return NULL;
    int input = memfd_create(PROGRAM, MFD_CLOEXEC);
    bool ok = input >= 0 || error_from_errno(err, "handing the file to " PROGRAM);
    size_t size = 0;
    for (size_t i = 0; ok && i < piece_count; i++) {
        ok = load_input(input, pieces[i], err);
        size += slice_size(pieces[i]);
    }
    // Compressed FBX arrays, unpacked to a vertex for each corner, grow the most.
    *import = (Import){decoder, MIN(512 * MIB + 64 * size, budget_total()), 20 + (unsigned)(size / MIB),
                       .output = {-1, -1}, .verdict = {-1, -1}};
    ok = ok && start(import, path, input, err);
    close_once(&input);
    if (!ok)
        importer_close(import);
    return ok ? import : NULL;
}

void importer_close(Import *import)
{
    if (!import)
        return;
    child_end(import->child, import->output[0]);
    for (int end = 0; end < 2; end++) {
        close_once(&import->output[end]);
        close_once(&import->verdict[end]);
    }
    mem_free(import);
}

static bool refuse_memory(const Import *import, Error *err)
{
    return error_set(err, ERROR_TOO_LARGE, "reading the file passes the limit of %zu MiB of memory for its size",
                     import->memory_bytes / MIB);
}

static bool judge(Import *import, Error *err)
{
    ImportVerdict verdict;
    if (read(import->verdict[0], &verdict, sizeof verdict) != sizeof verdict)
        return error_set(err, ERROR_UNREADABLE, "the %s data is damaged: it crashed the importer", import->decoder);
    verdict.reason[sizeof verdict.reason - 1] = '\0';
    if (verdict.status == IMPORT_NO_MEMORY)
        return refuse_memory(import, err);
    if (verdict.status == IMPORT_NO_SANDBOX)
        return error_set(err, ERROR_UNAVAILABLE, "%s data is read only in a sandbox, and %s", import->decoder,
                         verdict.reason);
    import->has_succeeded = verdict.status == IMPORT_DONE;
    return import->has_succeeded || error_set(err, ERROR_UNREADABLE, "%s", verdict.reason);
}

bool importer_read_some(Import *import, void *to, size_t size, size_t *count, Error *err)
{
    enum { CANCEL_MILLISECONDS = 50 };
    char dropped[16 * KIB];
    for (*count = 0; *count < size && !import->has_succeeded;) {
        if (!task_continue(err))
            return false;
        if (clock_now() > import->deadline)
            return error_set(err, ERROR_TOO_LARGE, "reading the file passes the limit of %u s", import->seconds);
        if (poll(&(struct pollfd){.fd = import->output[0], .events = POLLIN}, 1, CANCEL_MILLISECONDS) <= 0)
            continue;
        size_t wanted = MIN(size - *count, to ? PIPE_BYTES : sizeof dropped);
        ssize_t got = read(import->output[0], to ? (char *)to + *count : dropped, wanted);
        if (got < 0)
            return error_from_errno(err, "reading from " PROGRAM);
        if (got == 0 && !judge(import, err))
            return false;
        *count += (size_t)got;
        // Output earns time, as bzip2 may make gigabytes from kilobytes. The caller bounds how much there is.
        import->deadline += (double)got / (8 * MIB);
    }
    return true;
}

bool importer_read(Import *import, void *to, size_t size, Error *err)
{
    size_t count;
    return importer_read_some(import, to, size, &count, err) &&
           (count == size || error_set(err, ERROR_UNREADABLE, "the %s data ends early, %zu bytes short once decoded",
                                       import->decoder, size - count));
}

bool importer_finish(Import *import, Error *err)
{
    size_t count;
    return importer_read_some(import, NULL, 1, &count, err) &&
           (!count ||
            error_set(err, ERROR_UNREADABLE, "the %s data runs past the limit that the header's type and sizes set",
                      import->decoder));
}

bool importer_run(const char *decoder, Slice file, Buffer *output, Error *err)
{
    enum { STEP_BYTES = 64 * KIB };
    Import *import = importer_open(decoder, &file, 1, err);
    bool ok = import;
    while (ok && !import->has_succeeded) {
        size_t count = 0;
        uint8_t *room = buffer_room(output, STEP_BYTES, err);
        ok = room && importer_read_some(import, room, STEP_BYTES, &count, err);
        output->size += count;
        ok = ok && (output->size <= import->memory_bytes || refuse_memory(import, err));
    }
    importer_close(import);
    return ok;
}

bool importer_decompress(const char *codec, Slice data, size_t skipped, void *to, size_t size, Error *err)
{
    Import *import = importer_open(codec, &data, 1, err);
    bool ok = import && importer_read(import, NULL, skipped, err) && importer_read(import, to, size, err) &&
              importer_finish(import, err);
    importer_close(import);
    return ok;
}
