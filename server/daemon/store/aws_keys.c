#include "store/aws_keys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compute.h"
#include "params/json.h"

enum { PROCESS_SECONDS = 30, POLL_MILLISECONDS = 20, MOST_OUTPUT_BYTES = 32768 };

// A profile's settings, in malloc() blocks, or NULL.
enum { KEY_ID, SECRET, SESSION_TOKEN, PROCESS, SETTING_COUNT };
static const char *const setting_names[] = {"aws_access_key_id", "aws_secret_access_key", "aws_session_token",
                                            "credential_process"};

const char *aws_variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

// Keys go into headers, where a line break would start another.
static bool copy_key(char *out, size_t size, const char *key)
{
    for (const char *letter = key; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            return false;
    return (size_t)snprintf(out, size, "%s", key) < size;
}

static bool set_keys(AwsKeys *out, const char *id, const char *secret, const char *token, const char *source,
                     Error *err)
{
    if (!id || !*id || !secret || !*secret)
        return error_set(err, ERROR_INVALID, "%s must give both an access key's id and its secret", source);
    return (copy_key(out->id, sizeof out->id, id) && copy_key(out->secret, sizeof out->secret, secret) &&
            copy_key(out->session_token, sizeof out->session_token, token ? token : "")) ||
           error_set(err, ERROR_INVALID, "%s gives a key that is too long, or holds a control character", source);
}

// The child leads a process group, so that whatever its shell starts can be killed with it. Returns an errno.
static int spawn_shell(const char *command, int output, pid_t *child)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    failure = failure ?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    failure = failure ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    failure = failure ?: posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

// Reads until the child has ended and the pipe is empty. An agent that it leaves behind may keep the pipe open.
static bool await_output(pid_t child, int input, char out[MOST_OUTPUT_BYTES], Error *err)
{
    double deadline = clock_now() + PROCESS_SECONDS;
    struct pollfd source = {input, POLLIN, 0};
    for (size_t size = 0; task_continue(err);) {
        if (clock_now() > deadline)
            return error_set(err, ERROR_INVALID, "credential_process took over %d s", PROCESS_SECONDS);
        if (size == MOST_OUTPUT_BYTES - 1)
            return error_set(err, ERROR_INVALID, "credential_process printed far more than keys");
        siginfo_t end = {0};
        waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT);
        if (poll(&source, 1, end.si_pid ? 0 : POLL_MILLISECONDS) > 0) {
            ssize_t count = read(input, out + size, MOST_OUTPUT_BYTES - 1 - size);
            size += MAX(count, 0);
            source.fd = count > 0 ? input : -1;
        } else if (end.si_pid) {
            out[size] = '\0';
            return end.si_status == 0 ||
                   error_set(err, ERROR_INVALID, "credential_process failed with status %d", end.si_status);
        }
    }
    return false;
}

static bool run_process(const char *command, char out[MOST_OUTPUT_BYTES], Error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, "cannot run credential_process");
    pid_t child;
    int failure = spawn_shell(command, ends[1], &child);
    close(ends[1]);
    errno = failure;
    bool ok = failure ? error_from_errno(err, "cannot run credential_process") : await_output(child, ends[0], out, err);
    close(ends[0]);
    if (!failure) {
        if (!ok)
            kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return ok;
}

static bool keys_from_process(const char *command, AwsKeys *out, Error *err)
{
    char output[MOST_OUTPUT_BYTES];
    if (!run_process(command, output, err))
        return false;
    cJSON *json = json_parse((Bytes){(const uint8_t *)output, strlen(output)}, &(Error){0}); // Its error quotes text.
    bool ok = json_get_number(json, "Version", 0) == 1
                  ? set_keys(out, json_get_text(json, "AccessKeyId"), json_get_text(json, "SecretAccessKey"),
                             json_get_text(json, "SessionToken"), "credential_process", err)
                  : error_set(err, ERROR_INVALID, "credential_process must print JSON with \"Version\": 1");
    cJSON_Delete(json);
    return ok;
}

static char *trim(char *text)
{
    static const char spaces[] = " \t\r\n";
    for (size_t length = strlen(text); length > 0 && strchr(spaces, text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, spaces);
}

// The config file writes [profile NAME], and the credentials file [NAME]. Both may write [default].
static bool heads_profile(char *heading, bool is_config, const char *profile)
{
    heading[strcspn(heading, "]")] = '\0';
    char *name = trim(heading + 1);
    if (is_config && strncmp(name, "profile ", 8) == 0)
        name = trim(name + 8);
    else if (is_config && strcmp(name, "default") != 0)
        return false;
    return strcmp(name, profile) == 0;
}

static void read_profile(FILE *file, bool is_config, const char *profile, char *settings[SETTING_COUNT])
{
    char *line = NULL;
    bool inside = false;
    for (size_t room = 0; getline(&line, &room, file) >= 0;) {
        char *text = trim(line), *equals = strchr(text, '=');
        if (*text == '[') {
            inside = heads_profile(text, is_config, profile);
        } else if (inside && equals) {
            *equals = '\0';
            for (int i = 0; i < SETTING_COUNT; i++)
                if (!settings[i] && strcasecmp(trim(text), setting_names[i]) == 0)
                    settings[i] = strdup(trim(equals + 1));
        }
    }
    free(line);
}

// Fails with ERROR_NOT_FOUND if the file, or the profile in it, says nothing of keys.
static bool keys_from_file(bool is_config, const char *profile, AwsKeys *out, Error *err)
{
    char usual[PATH_MAX];
    snprintf(usual, sizeof usual, "%s/.aws/%s", aws_variable("HOME", ""), is_config ? "config" : "credentials");
    const char *path = aws_variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE", usual);
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT)
        return error_from_errno(err, "cannot read %s", path);
    char *settings[SETTING_COUNT] = {0};
    if (file) {
        read_profile(file, is_config, profile, settings);
        fclose(file);
    }
    bool ok;
    if (settings[KEY_ID])
        ok = set_keys(out, settings[KEY_ID], settings[SECRET], settings[SESSION_TOKEN], path, err);
    else if (settings[PROCESS])
        ok = keys_from_process(settings[PROCESS], out, err);
    else
        ok = error_set(err, ERROR_NOT_FOUND,
                       "files on S3 need AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or else keys or a "
                       "credential_process for the profile \"%.80s\" in AWS's credentials or config file",
                       profile);
    for (int i = 0; i < SETTING_COUNT; i++)
        free(settings[i]);
    return ok;
}

bool aws_keys_find(AwsKeys *out, Error *err)
{
    const char *id = aws_variable("AWS_ACCESS_KEY_ID", NULL), *profile = aws_variable("AWS_PROFILE", "default");
    if (id)
        return set_keys(out, id, getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN"),
                        "the environment, in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,", err);
    return keys_from_file(false, profile, out, err) ||
           (err->kind == ERROR_NOT_FOUND && keys_from_file(true, profile, out, err));
}
