#include "client/cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A "%d" or "%04d" within a name. The name itself is never given to printf.
typedef struct NumberPlace {
    const char *start, *end;
    int digits;
} NumberPlace;

static NumberPlace find_place(const char *name)
{
    for (const char *at = strchr(name, '%'); at; at = strchr(at + 1, '%')) {
        size_t length = strspn(at + 1, "0123456789");
        if (length <= 2 && at[1 + length] == 'd')
            return (NumberPlace){at, at + length + 2, atoi(at + 1)};
    }
    return (NumberPlace){0};
}

const char *output_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot[1] && !strchr(dot, '/') ? dot + 1 : NULL;
}

bool output_is_numbered(const char *name)
{
    return find_place(name).start;
}

OutputPath output_path(const char *name, int frame, bool several)
{
    OutputPath path;
    NumberPlace place = find_place(name);
    const char *extension = output_extension(name), *dot = extension ? extension - 1 : name + strlen(name);
    if (place.start)
        snprintf(path.text, PATH_MAX, "%.*s%0*d%s", (int)(place.start - name), name, place.digits, frame, place.end);
    else if (several && strcmp(name, "-") != 0)
        snprintf(path.text, PATH_MAX, "%.*s_%04d%s", (int)(dot - name), name, frame, dot);
    else
        snprintf(path.text, PATH_MAX, "%s", name);
    return path;
}

OutputPath output_path_within(const char *folder, const char *name)
{
    OutputPath path;
    const char *slash = strrchr(name, '/');
    snprintf(path.text, PATH_MAX, "%s/%s", folder, slash ? slash + 1 : name);
    return path;
}

OutputPath output_path_beside(const char *path, const char *name)
{
    OutputPath copy;
    snprintf(copy.text, PATH_MAX, "%s", path);
    return output_path_within(dirname(copy.text), name);
}

// Whatever the cause, so that it has an exit code of its own.
static bool cannot_write(const char *path, Error *err)
{
    return error_set(err, ERROR_NO_SPACE, "cannot write %s: %s", path, strerror(errno));
}

// A device or a pipe cannot be replaced by renaming.
static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return !strcmp(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool output_prepare(const char *path, Error *err)
{
    if (!strcmp(path, "-"))
        return !isatty(STDOUT_FILENO) || error_param(err, "output", "standard output is a terminal; redirect it");
    OutputPath copy;
    snprintf(copy.text, PATH_MAX, "%s/.", path);
    if (access(copy.text, F_OK) == 0) {
        errno = EISDIR;
        return cannot_write(path, err);
    }
    if (access(path, W_OK) == 0)
        return true;
    if (errno != ENOENT)
        return cannot_write(path, err);

    snprintf(copy.text, PATH_MAX, "%s", path);
    for (char *slash = strchr(copy.text + (*path == '/'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy.text, 0777) != 0 && errno != EEXIST)
            return cannot_write(path, err);
        *slash = '/';
    }
    return access(dirname(copy.text), W_OK | X_OK) == 0 || cannot_write(path, err);
}

static bool download(Http *http, HttpCall call, FILE *file, const char *path, Error *err)
{
    if (!file)
        return cannot_write(path, err);
    // libcurl hands over 16 KiB at a time, and the page cache is much faster to fill in large runs.
    static char buffer[512 * KIB];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    bool fetched = http_download(http, call, file, err);
    bool written = !ferror(file) && fflush(file) == 0;
    if (!written)
        cannot_write(path, err);
    if (file != stdout && fclose(file) != 0 && written)
        return cannot_write(path, err);
    return fetched && written;
}

bool output_save(Http *http, HttpCall call, const char *path, Error *err)
{
    if (!output_prepare(path, err))
        return false;
    if (!strcmp(path, "-"))
        return download(http, call, stdout, "to standard output", err);
    if (is_special(path))
        return download(http, call, fopen(path, "we"), path, err);

    OutputPath target;
    char partial[PATH_MAX + 32];
    if (!realpath(path, target.text)) // Write through a link, not over it.
        snprintf(target.text, PATH_MAX, "%s", path);
    snprintf(partial, sizeof partial, "%s.%d.part", target.text, (int)getpid());
    bool saved = download(http, call, fopen(partial, "wxe"), path, err) &&
                 (rename(partial, target.text) == 0 || cannot_write(path, err));
    if (!saved)
        unlink(partial);
    return saved;
}
