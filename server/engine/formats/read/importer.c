#include "formats/read/importer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/machine.h"
#include "formats/import/protocol.h"

#define PROGRAM "isoforge-import"
#define READ_BYTES (64 * KIB)

typedef struct Import {
    const char *extension;
    size_t memory_bytes;
    unsigned seconds;
    int input, output;
    pid_t child;
} Import;

// In a build or a wheel it is in bin, from which the library in lib finds it too. Once installed, it is in libexec.
static bool find_program(char path[PATH_MAX], Error *err)
{
    static const char *const places[] = {PROGRAM, "../bin/" PROGRAM, "../libexec/isoforge/" PROGRAM};
    for (size_t i = 0; i < COUNT_OF(places) && machine_beside_program(places[i], path, err); i++) {
        if (access(path, X_OK) == 0)
            return true;
    }
    return error_set(err, ERROR_UNAVAILABLE, "glTF, FBX and Collada files need " PROGRAM ", which is not installed");
}

static bool load_input(Import *import, Slice file, Error *err)
{
    import->input = memfd_create(PROGRAM, MFD_CLOEXEC);
    while (import->input >= 0 && !slice_is_empty(file)) {
        ssize_t written = write(import->input, file.at, slice_size(file));
        if (written < 0)
            break;
        file.at += written;
    }
    return slice_is_empty(file) || error_from_errno(err, "handing the file to " PROGRAM);
}

// The child gets no environment and no other descriptor, so it holds no token, socket or store.
static int spawn(Import *import, const char *path, int pipe_end)
{
    char memory[24], seconds[24];
    snprintf(memory, sizeof memory, "%zu", import->memory_bytes);
    snprintf(seconds, sizeof seconds, "%u", import->seconds);
    char *arguments[] = {PROGRAM, (char *)import->extension, memory, seconds, NULL}, *environment[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, import->input, STDIN_FILENO);
    failure = failure ?: posix_spawn_file_actions_adddup2(&actions, pipe_end, STDOUT_FILENO);
    failure = failure ?: posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    failure = failure ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    failure = failure ?: posix_spawn(&import->child, path, &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start(Import *import, const char *path, Error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, "starting " PROGRAM);
    import->output = ends[0];
    int failure = spawn(import, path, ends[1]);
    close(ends[1]);
    errno = failure;
    return !failure || error_from_errno(err, "starting " PROGRAM);
}

static bool refuse_memory(const Import *import, Error *err)
{
    return error_set(err, ERROR_TOO_LARGE, "reading the model passes the limit of %zu MiB of memory for its size",
                     import->memory_bytes / MIB);
}

static bool collect(const Import *import, Buffer *output, Error *err)
{
    enum { CANCEL_MILLISECONDS = 50 };
    double deadline = clock_now() + import->seconds;
    while (task_continue(err)) {
        if (clock_now() > deadline)
            return error_set(err, ERROR_TOO_LARGE, "reading the model passes the limit of %u s", import->seconds);
        if (output->size > import->memory_bytes)
            return refuse_memory(import, err);
        if (poll(&(struct pollfd){.fd = import->output, .events = POLLIN}, 1, CANCEL_MILLISECONDS) <= 0)
            continue;
        uint8_t *room = buffer_room(output, READ_BYTES, err);
        if (!room)
            return false;
        ssize_t count = read(import->output, room, READ_BYTES);
        if (count <= 0)
            return count == 0 || error_from_errno(err, "reading from " PROGRAM);
        output->size += (size_t)count;
    }
    return false;
}

// Takes the end mark off the output. What is left of it is an ImportStatus, unless the program crashed.
static uint64_t take_status(Buffer *output)
{
    uint64_t mark = 0;
    if (output->size >= sizeof mark) {
        output->size -= sizeof mark;
        memcpy(&mark, output->data + output->size, sizeof mark);
    }
    return mark - IMPORT_END_MARK;
}

static bool judge(const Import *import, Buffer *output, Error *err)
{
    uint64_t code = take_status(output);
    Slice reason = slice_trim(slice_head((Slice){(char *)output->data, (char *)output->data + output->size}, 300));
    if (code == IMPORT_DONE)
        return true;
    if (code == IMPORT_NO_MEMORY)
        return refuse_memory(import, err);
    if (code == IMPORT_NO_SANDBOX)
        return error_set(err, ERROR_UNAVAILABLE, "glTF, FBX and Collada files are read only in a sandbox, and %.*s",
                         (int)slice_size(reason), reason.at);
    if (code != IMPORT_UNREADABLE)
        return error_set(err, ERROR_UNREADABLE, "the .%s file is damaged: it crashed the importer", import->extension);
    if (slice_contains(reason, "No suitable reader"))
        return error_set(err, ERROR_UNREADABLE,
                         "the .%s file cannot be read: it is damaged, or is not glTF 2.0, FBX or Collada",
                         import->extension);
    bool refers_out = slice_contains(reason, "could not open referenced file");
    return error_set(err, ERROR_UNREADABLE, "the .%s file cannot be read: %.*s%s", import->extension,
                     (int)slice_size(reason), reason.at,
                     refers_out ? "; other files are never opened, so export one .glb" : "");
}

static bool supervise(const Import *import, Buffer *output, Error *err)
{
    bool ok = collect(import, output, err);
    if (!ok)
        kill(import->child, SIGKILL);
    while (waitpid(import->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return ok && judge(import, output, err);
}

bool importer_run(const char *extension, Slice file, Buffer *output, Error *err)
{
    // Compressed FBX arrays, unpacked to a vertex for each corner, grow the most.
    Import import = {extension, MIN(512 * MIB + 64 * slice_size(file), budget_total()),
                     20 + (unsigned)(slice_size(file) / MIB), .input = -1, .output = -1};
    char path[PATH_MAX];
    bool ok = find_program(path, err) && load_input(&import, file, err) && start(&import, path, err) &&
              supervise(&import, output, err);
    if (import.input >= 0)
        close(import.input);
    if (import.output >= 0)
        close(import.output);
    return ok;
}
