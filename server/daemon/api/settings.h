// The daemon's flags and their ISOFORGE_* variables, from one table.
#pragma once

#include <stdio.h>

#include "params/params.h"
#include "render/gl_thread.h"

typedef enum Role { ROLE_ALL, ROLE_API, ROLE_WORKER } Role;
typedef enum Command { COMMAND_SERVE, COMMAND_MIGRATE, COMMAND_CHECK, COMMAND_HELP, COMMAND_VERSION } Command;

// The names of the roles, then NULL.
extern const char *const role_names[];

typedef struct Settings {
    // The flags. What is automatic is filled in; text that was left out is NULL.
    const char *listen, *data, *public_url, *token_file, *allow_origin, *database, *files, *max_memory, *max_storage;
    int64_t threads, gpu, max_queue, max_runs, max_streams, max_connections;
    double max_job_seconds, idle_seconds, lease_seconds, drain_seconds, keep_days;
    RendererChoice renderer;
    Role role;

    Command command;
    size_t memory_bytes;  // For the whole process.
    size_t storage_bytes; // 0 for no limit.
    cJSON *given;         // Owns the text above.
    char default_data[4096];
} Settings;

// Call settings_free() afterwards, even on failure. An error's detail names the flag.
MUST_USE bool settings_read(int count, char **arguments, Settings *out, Error *err);
void settings_free(Settings *settings);

void settings_print_help(FILE *out);
