#include "api/settings.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/text.h"

#define DEFAULT_LISTEN "127.0.0.1:8080"
enum { NAME_BYTES = 64 };

const char *const role_names[] = {"all", "api", "worker", NULL};
static const char *const renderer_names[] = {"auto", "egl", "cpu", NULL};

static const Param flags[] = {
    PARAM_TEXT(Settings, listen,
               .help = "HOST:PORT to serve on; port 0 picks a free one. Default: " DEFAULT_LISTEN "."),
    PARAM_TEXT(Settings, data, .help = "Folder for jobs and assets. Default: $XDG_DATA_HOME/isoforge."),
    PARAM_INT(Settings, threads, .min = 1, .max = 1024, .automatic = true,
              .help = "Threads that compute. Default: the cores that this process may use."),
    PARAM_CHOICE(Settings, renderer, .choices = renderer_names,
                 .help =
                     "Where pictures are drawn; auto takes EGL on a GPU that agrees with the processor and is faster."),
    PARAM_INT(Settings, gpu, .min = 0, .max = 31, .automatic = true,
              .help = "EGL device, as `isoforged check` numbers them. Default: the first GPU that works."),
    PARAM_TEXT(Settings, public_url, .help = "URL at which a proxy offers the daemon. Makes a token necessary."),
    PARAM_TEXT(Settings, token_file, .help = "File that holds the bearer token, in place of ISOFORGE_TOKEN."),
    PARAM_TEXT(Settings, allow_origin, .help = "Origins whose pages may call the daemon, separated by commas."),
    PARAM_TEXT(Settings, database,
               .help = "postgresql://… URL of a shared database. Default: SQLite in the data folder."),
    PARAM_TEXT(Settings, files,
               .help = "s3://bucket/prefix, or a shared folder, for files. Default: in the data folder."),
    PARAM_CHOICE(Settings, role, .choices = role_names,
                 .help = "An api node runs no stored jobs; a worker serves only /healthz and /metrics."),
    PARAM_TEXT(Settings, max_memory,
               .help = "Memory to stay within, such as 4G. Default: all that this process may use."),
    PARAM_TEXT(Settings, max_storage, .help = "Room for assets and results, such as 500G. Default: the whole disk."),
    PARAM_FLOAT(Settings, keep_days, .min = 0, .max = 1e5,
                .help = "Delete jobs this many days after they end, and assets after their last use; 0 for never."),
    PARAM_INT(Settings, max_queue, .min = 1, .max = 1e9, .initial = 1000, .help = "Most unfinished jobs."),
    PARAM_INT(Settings, max_runs, .min = 1, .max = 100000, .initial = 256,
              .help = "Most /v1/run requests and uploads being worked on or waiting for their turn."),
    PARAM_INT(Settings, max_streams, .min = 0, .max = 100000, .initial = 1024, .help = "Most websockets."),
    PARAM_INT(Settings, max_connections, .min = 1, .max = 1000000, .initial = 4096,
              .help = "Most HTTP connections; a newcomer displaces the one that has idled longest."),
    PARAM_FLOAT(Settings, max_job_seconds, .min = 0, .max = 1e9, .initial = 3600,
                .help = "Longest that a job or a /v1/run request may take; 0 for no limit."),
    PARAM_FLOAT(Settings, idle_seconds, .min = 1, .max = 86400, .initial = 75,
                .help = "Longest that a connection may idle, or take to send a request's headers."),
    PARAM_FLOAT(Settings, lease_seconds, .min = 0.1, .max = 86400, .initial = 15,
                .help = "How long a silent worker keeps its work before another takes it."),
    PARAM_FLOAT(Settings, drain_seconds, .min = 0, .max = 86400, .initial = 8,
                .help = "How long running work may go on after SIGTERM."),
};
static const ParamTable flag_table = PARAM_TABLE(Settings, flags);

static void spell_flag(const char *name, char flag[NAME_BYTES])
{
    snprintf(flag, NAME_BYTES, "--%.60s", name);
    text_replace(flag, '_', '-');
}

static void spell_variable(const char *name, char variable[NAME_BYTES])
{
    snprintf(variable, NAME_BYTES, "ISOFORGE_%s", name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
}

static bool give(Settings *settings, const char *name, const char *text, Error *err)
{
    cJSON_DeleteItemFromObjectCaseSensitive(settings->given, name);
    return params_add_text(&(ParamGroup){&flag_table, settings}, 1, name, text, settings->given, err);
}

static bool read_variables(Settings *settings, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        char variable[NAME_BYTES];
        spell_variable(flags[i].name, variable);
        const char *text = getenv(variable);
        if (text && *text && !give(settings, flags[i].name, text, err))
            return false;
    }
    return true;
}

// Reads `--name value` or `--name=value`, and leaves *word at the last word that it used.
static bool read_flag(Settings *settings, char ***word, Error *err)
{
    const char *flag = **word;
    if (strncmp(flag, "--", 2) != 0)
        return error_set(err, ERROR_INVALID, "'%s' is neither a flag nor a command", flag);
    char name[NAME_BYTES];
    int length = (int)strcspn(flag + 2, "=");
    snprintf(name, sizeof name, "%.*s", length, flag + 2);
    text_replace(name, '-', '_');
    if (strcmp(name, "token") == 0)
        return error_set(err, ERROR_INVALID, "other users can read a command line: set ISOFORGE_TOKEN or --token-file");
    const char *text = flag[2 + length] ? flag + 3 + length : *++*word;
    return text ? give(settings, name, text, err) : error_set(err, ERROR_INVALID, "%s needs a value", flag);
}

static bool read_words(Settings *settings, char **word, Error *err)
{
    for (; *word && settings->command < COMMAND_HELP; word++) {
        if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)
            settings->command = COMMAND_HELP;
        else if (strcmp(*word, "--version") == 0)
            settings->command = COMMAND_VERSION;
        else if (strcmp(*word, "migrate") == 0)
            settings->command = COMMAND_MIGRATE;
        else if (strcmp(*word, "check") == 0)
            settings->command = COMMAND_CHECK;
        else if (!read_flag(settings, &word, err))
            return false;
    }
    return true;
}

// Leaves *out alone if `text` is NULL.
static bool read_size(const char *name, const char *text, size_t *out, Error *err)
{
    static const char prefixes[] = "KMGT";
    if (!text)
        return true;
    char *unit;
    double bytes = strtod(text, &unit);
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (!(bytes >= 1 && bytes < 0x1p62) || (*unit && strcasecmp(unit, "B") != 0))
        return error_param(err, name, "'%s' is no size; give bytes, or a number with K, M, G or T", text);
    *out = (size_t)bytes;
    return true;
}

static bool choose_data_folder(Settings *settings, Error *err)
{
    if (settings->data)
        return true;
    const char *root = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (root && *root == '/')
        snprintf(settings->default_data, sizeof settings->default_data, "%s/isoforge", root);
    else if (home && *home)
        snprintf(settings->default_data, sizeof settings->default_data, "%s/.local/share/isoforge", home);
    else
        return error_param(err, "data", "it is needed, as neither XDG_DATA_HOME nor HOME is set");
    settings->data = settings->default_data;
    return true;
}

static bool check_public_url(Settings *settings, Error *err)
{
    cJSON *given = json_get(settings->given, "public_url");
    if (!given)
        return true;
    char *url = given->valuestring;
    for (size_t length = strlen(url); length > 0 && url[length - 1] == '/';)
        url[--length] = '\0';
    if ((strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0) || strpbrk(url, " \t\r\n?#@"))
        return error_param(err, "public_url", "give a plain URL such as https://isoforge.example.com");
    return true;
}

static bool complete(Settings *settings, Error *err)
{
    Machine machine = machine_limits();
    if (!settings->listen)
        settings->listen = DEFAULT_LISTEN;
    if (settings->threads == PARAM_UNSET)
        settings->threads = machine.cores;
    if (settings->gpu == PARAM_UNSET)
        settings->gpu = ANY_DEVICE;
    settings->memory_bytes = machine.memory;
    bool valid = read_size("max_memory", settings->max_memory, &settings->memory_bytes, err) &&
                 read_size("max_storage", settings->max_storage, &settings->storage_bytes, err) &&
                 choose_data_folder(settings, err) && check_public_url(settings, err);
    settings->memory_bytes = MIN(settings->memory_bytes, machine.memory);
    return valid;
}

static bool read_values(Settings *settings, Error *err)
{
    Settings values = {0};
    if (!params_read(&(ParamGroup){&flag_table, &values}, 1, settings->given, "", err))
        return false;
    values.command = settings->command;
    values.given = settings->given;
    *settings = values;
    return complete(settings, err);
}

bool settings_read(int count, char **arguments, Settings *out, Error *err)
{
    *out = (Settings){.given = json_checked(cJSON_CreateObject(), err)};
    if (out->given && read_variables(out, err) && read_words(out, arguments + (count > 0), err) &&
        (out->command >= COMMAND_HELP || read_values(out, err)))
        return true;
    if (!err->param[0])
        return false;
    char flag[NAME_BYTES];
    spell_flag(err->param, flag);
    return error_set(err, ERROR_INVALID, "%s: %s", flag, err->detail);
}

void settings_free(Settings *settings)
{
    cJSON_Delete(settings->given);
    settings->given = NULL;
}

static void print_flag(FILE *out, const Param *row)
{
    char flag[NAME_BYTES];
    spell_flag(row->name, flag);
    fprintf(out, "  %s ", flag);
    if (row->type == PARAM_TYPE_CHOICE) {
        for (const char *const *choice = row->choices; *choice; choice++)
            fprintf(out, "%s%s", choice == row->choices ? "" : "|", *choice);
        fprintf(out, "\n      %s Default: %s.\n", row->help, row->choices[(int)row->initial]);
    } else if (row->type == PARAM_TYPE_TEXT || row->automatic) {
        fprintf(out, "%s\n      %s\n", row->automatic ? "N" : "TEXT", row->help);
    } else {
        fprintf(out, "N\n      %s Default: %g.\n", row->help, row->initial);
    }
}

void settings_print_help(FILE *out)
{
    fputs("Usage: isoforged [FLAG]...\n"
          "       isoforged check [--gpu N]\n"
          "       isoforged migrate --data DIR --database URL --files URL\n\n"
          "Turns fields into surfaces, and serves them over HTTP and websockets.\n"
          "`check` lists the EGL devices, and holds each one's pictures to the processor's.\n"
          "`migrate` copies a SQLite store and its files into an empty cluster.\n\nFlags:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        print_flag(out, &flags[i]);
    fputs("  --help\n      Print this text.\n  --version\n      Print the version.\n\n"
          "Each flag is also a variable, which the flag overrides: ISOFORGE_MAX_QUEUE for --max-queue.\n"
          "ISOFORGE_TOKEN holds the bearer token that clients must send.\n",
          out);
}
