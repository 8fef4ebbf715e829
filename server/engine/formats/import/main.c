// isoforge-import: runs one decoder on one file, for the engine. Decoders parse strangers' files with a great deal of C
// and C++ that is not ours, so they run here, where they can open nothing and a crash or a hang costs only this
// process.
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/version.h"
#include "formats/import/decoder.h"

static const struct {
    const char *name;
    Decoder *decode;
} decoders[] = {
    // Compressed data.
    {"gzip", decode_deflate},
    {"zlib", decode_deflate},
    {"bzip2", decode_bzip2},
    {"lz4", decode_blocks},
    {"xz", decode_blocks},
    // Markup.
    {"xml", decode_xml},
    // Archives.
    {"zip", decode_zip},
    // Models.
    {"draco", decode_draco},
    {"meshopt", decode_meshopt},
    {"fbx", decode_assimp},
    {"dae", decode_assimp},
    // Images and volumes.
    {"png", decode_png},
    {"jpeg", decode_jpeg},
    {"tiff", decode_tiff},
};

static ImportVerdict verdict;

ImportStatus decoder_refuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(verdict.reason, sizeof verdict.reason, format, values);
    va_end(values);
    return IMPORT_UNREADABLE;
}

void decoder_write(const void *data, size_t size)
{
    // Whoever was reading wants no more.
    if (size && fwrite_unlocked(data, size, 1, stdout) != 1)
        _exit(1);
}

// Sanitizers reserve terabytes of address space, and make system calls of their own.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED true
#endif
#endif
#ifndef SANITIZED
#define SANITIZED false
#endif

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static bool forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(write),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(clock_gettime),
        ALLOW(getrandom),
        ALLOW(exit_group),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}) == 0;
}

// A limit that is lower already stays.
static bool limit(int resource, rlim_t most)
{
    struct rlimit now;
    return getrlimit(resource, &now) == 0 &&
           setrlimit(resource, &(struct rlimit){MIN(most, now.rlim_max), MIN(most, now.rlim_max)}) == 0;
}

static bool report_failed(const char *call)
{
    decoder_refuse("%s failed: %s", call, strerror(errno));
    return false;
}

static bool enter_sandbox(size_t memory_bytes, unsigned seconds)
{
    // The daemon keeps the time. This limit ends a hang that outlives it.
    if (!limit(RLIMIT_CPU, 2 * (rlim_t)seconds) || !limit(RLIMIT_NOFILE, 0) || !limit(RLIMIT_CORE, 0) ||
        !(SANITIZED || limit(RLIMIT_DATA, memory_bytes)))
        return report_failed("setrlimit");
    return SANITIZED || forbid_system_calls() || report_failed("seccomp");
}

static ImportStatus run(const char *name, size_t memory_bytes, unsigned seconds)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0)
        return decoder_refuse("%s", strerror(errno));
    Bytes file = {(const uint8_t *)"", (size_t)input.st_size};
    if (file.size)
        file.data = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (file.data == MAP_FAILED)
        return decoder_refuse("%s", strerror(errno));
    // libarchive gives names in the locale's encoding, and loading a locale opens files.
    if (strcmp(name, "zip") == 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    if (!enter_sandbox(memory_bytes, seconds))
        return IMPORT_NO_SANDBOX;
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (strcmp(name, decoders[i].name) == 0)
            return decoders[i].decode(name, file);
    return decoder_refuse("this isoforge-import, of version " ISOFORGE_VERSION ", has no decoder for %s", name);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("isoforge-import " ISOFORGE_VERSION) < 0;
    if (argc != 4) {
        fputs("isoforge-import is run by isoforged and libisoforge, to decode files in a sandbox.\n", stderr);
        return 2;
    }
    static char output[64 * KIB];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    verdict.status = run(argv[1], strtoull(argv[2], NULL, 10), (unsigned)strtoul(argv[3], NULL, 10));
    bool told = fflush(stdout) == 0 && write(IMPORT_VERDICT_FILENO, &verdict, sizeof verdict) == sizeof verdict;
    // Tidying up would take time, and system calls that are now forbidden.
    _exit(told ? (int)verdict.status : 1);
}
