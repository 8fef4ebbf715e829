#include "client/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/machine.h"

#define READY "listening on "

typedef struct Launch {
    char program[PATH_MAX + 16];
    const char *token;
    int ready_socket; // The daemon's standard output. The supervisor also reads it, to learn that its client has gone.
    int log;          // Its standard error, kept only to explain a failure to start.
} Launch;

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

// The user's settings could point it at a shared store or a public address. Only those about speed carry over.
static void forget_settings(void)
{
    for (char **entry = environ; *entry;) {
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        bool foreign = !strncmp(name, "ISOFORGE_", 9) && strcmp(name, "ISOFORGE_THREADS") != 0 &&
                       strcmp(name, "ISOFORGE_RENDERER") != 0 && getenv(name);
        if (foreign)
            unsetenv(name);
        entry = foreign ? environ : entry + 1;
    }
}

static _Noreturn void become_daemon(const Launch *launch, const char *folder)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        signal(ending_signals[i], SIG_DFL);
    dup2(launch->ready_socket, STDOUT_FILENO);
    forget_settings();
    setenv("ISOFORGE_TOKEN", launch->token, 1);
    execl(launch->program, launch->program, "--listen", "127.0.0.1:0", "--data", folder, (char *)NULL);
    perror(launch->program);
    _exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

// Waits for the daemon or the client to end, whichever is first.
static void wait_for_either(pid_t daemon, int lifeline)
{
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, SIGIO);
    sigprocmask(SIG_BLOCK, &wakers, NULL);
    fcntl(lifeline, F_SETOWN, getpid());
    fcntl(lifeline, F_SETFL, O_ASYNC);
    char byte;
    int waker;
    while (recv(lifeline, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN) {
        if (waitpid(daemon, NULL, WNOHANG))
            return;
        sigwait(&wakers, &waker);
    }
    kill(daemon, SIGKILL); // It holds nothing worth draining.
    waitpid(daemon, NULL, 0);
}

static _Noreturn void become_supervisor(const Launch *launch)
{
    setsid(); // Out of reach of the terminal's Ctrl-C, which is for the client to act on.
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        signal(ending_signals[i], SIG_IGN);
    dup2(launch->log, STDERR_FILENO);
    dup2(launch->log, STDOUT_FILENO);

    char folder[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/isoforge-XXXXXX", temporary && *temporary ? temporary : P_tmpdir);
    if (!mkdtemp(folder)) {
        perror(folder);
        _exit(EXIT_FAILURE);
    }
    pid_t daemon = fork();
    if (daemon == 0)
        become_daemon(launch, folder);
    if (daemon > 0)
        wait_for_either(daemon, launch->ready_socket);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    _exit(EXIT_SUCCESS);
}

static bool start_supervisor(PrivateDaemon *daemon, Launch *launch, Error *err)
{
    int ends[2];
    if (launch->log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, "cannot start a private daemon");
    launch->ready_socket = ends[1];
    pid_t supervisor = fork();
    if (supervisor == 0) {
        close(ends[0]);
        become_supervisor(launch);
    }
    close(ends[1]);
    if (supervisor < 0) {
        close(ends[0]);
        return error_from_errno(err, "cannot start a private daemon");
    }
    daemon->supervisor = supervisor;
    daemon->lifeline = ends[0];
    return true;
}

static bool read_ready_line(PrivateDaemon *daemon, int log, Error *err)
{
    char line[sizeof daemon->url] = "", reason[400] = "";
    size_t length = 0;
    while (length + 1 < sizeof line && read(daemon->lifeline, line + length, 1) == 1 && line[length] != '\n')
        length++;
    if (line[length] == '\n' && sscanf(line, READY "%127s", daemon->url) == 1)
        return true;
    ssize_t size = pread(log, reason, sizeof reason - 1, 0);
    return error_set(err, ERROR_UNAVAILABLE, "no daemon is running, and a private one did not start: %.*s",
                     (int)MAX(size - 1, 0), reason);
}

bool private_daemon_start(PrivateDaemon *out, Error *err)
{
    *out = (PrivateDaemon){0};
    Launch launch = {.token = out->token, .log = memfd_create("isoforged.log", MFD_CLOEXEC)};
    bool started = machine_beside_program("isoforged", launch.program, err) &&
                   digest_random(out->token, sizeof out->token, err) && start_supervisor(out, &launch, err) &&
                   read_ready_line(out, launch.log, err);
    close(launch.log);
    if (!started)
        private_daemon_stop(out);
    return started;
}

void private_daemon_stop(PrivateDaemon *daemon)
{
    if (!daemon->supervisor)
        return;
    close(daemon->lifeline);
    TEMP_FAILURE_RETRY(waitpid(daemon->supervisor, NULL, 0));
    *daemon = (PrivateDaemon){0};
}
