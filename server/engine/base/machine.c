#include "base/machine.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Limits {
    double memory, cores;
} Limits;

// The number at `place` (0 or 1) in a group's file. Infinite where there is no file, and for "max" and -1.
static double read_limit(const char *group, const char *name, int place)
{
    char path[2 * PATH_MAX], words[2][32] = {"", ""};
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    double limit = fscanf(file, "%31s %31s", words[0], words[1]) > place ? strtod(words[place], NULL) : 0;
    fclose(file);
    return limit > 0 ? limit : INFINITY;
}

// fmin() passes over the NaN that a missing quota and period give.
static void heed_group(const char *group, Limits *limits)
{
    limits->memory = fmin(limits->memory, read_limit(group, "memory.max", 0));
    limits->memory = fmin(limits->memory, read_limit(group, "memory.limit_in_bytes", 0));
    limits->cores = fmin(limits->cores, read_limit(group, "cpu.max", 0) / read_limit(group, "cpu.max", 1));
    limits->cores =
        fmin(limits->cores, read_limit(group, "cpu.cfs_quota_us", 0) / read_limit(group, "cpu.cfs_period_us", 0));
}

// A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH", with no controllers in v2. A container may be told a path
// that it cannot see, and have its own group mounted at the top: the walk upward ends there.
static void heed_hierarchy(const char *root, char *line, Limits *limits)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    while (path) {
        char group[PATH_MAX];
        snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root, controllers, path);
        heed_group(group, limits);
        char *slash = strrchr(path, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
}

Machine machine_limits_under(const char *root)
{
    cpu_set_t allowed;
    Limits limits = {
        .memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
        .cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                     : (double)sysconf(_SC_NPROCESSORS_ONLN),
    };
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (groups) {
        while (fgets(line, sizeof line, groups))
            heed_hierarchy(root, line, &limits);
        fclose(groups);
    }
    return (Machine){(size_t)limits.memory, MAX((int)ceil(limits.cores), 1)};
}

Machine machine_limits(void)
{
    return machine_limits_under("");
}

static bool find_own_folder(char folder[PATH_MAX], Error *err)
{
    static const char landmark;
    struct link_map *object = NULL;
    dladdr1(&landmark, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    // Only a library has a name. Its origin was made absolute as it was loaded, so a chdir() since does no harm.
    if (object && object->l_name[0])
        return dlinfo(object, RTLD_DI_ORIGIN, folder) == 0 || error_set(err, ERROR_INTERNAL, "%s", dlerror());

    // Not realpath(), which fails once an upgrade has replaced the running program's file.
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_from_errno(err, "cannot tell where this program is");
    snprintf(folder, PATH_MAX, "%s", dirname(self));
    return true;
}

bool machine_beside_program(const char *relative, char path[PATH_MAX], Error *err)
{
    if (!find_own_folder(path, err))
        return false;
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "/%s", relative);
    return true;
}
