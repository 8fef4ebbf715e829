// Splits a command line into the program's own options, its plain words, and the flags of a kind's parameters.
// The parameters' types are known only to the daemon, so such a flag takes all words up to the next flag.
#pragma once

#include "base/error.h"

enum { ARGUMENTS_MOST_FLAGS = 128 };

// One of a program's own options. A list of them ends with {0}.
typedef struct ClientOption {
    const char *name;
    char letter;       // Its short form, or 0.
    const char *value; // What the help calls its value; NULL if it takes none.
    const char *help;
} ClientOption;

// clang-format off
#define CLIENT_COMMON_OPTIONS \
    {"url", 0, "URL", "The daemon; also ISOFORGE_URL. Its token comes from ISOFORGE_TOKEN. By default the one on " \
                      "this machine, or if none is running, a private one that lasts as long as this program."}, \
    {"help", 'h', NULL, "Show this help, or after a kind, its parameters."}, \
    {"version", 0, NULL, "Show the version."}
// clang-format on

typedef struct FlagName {
    char text[128];
} FlagName;

typedef struct Flag {
    FlagName name; // With underscores, as in JSON.
    bool own;      // It is one of the program's options.
    char **values; // Points into argv.
    int value_count;
} Flag;

typedef struct Arguments {
    const ClientOption *options;
    const char **words; // The first is the kind or command. They last as long as the program.
    int word_count;
    Flag flags[ARGUMENTS_MOST_FLAGS];
    int flag_count;
} Arguments;

// Changes the pointers in argv.
MUST_USE bool arguments_read(int argc, char **argv, const ClientOption *options, Arguments *out, Error *err);

// The value last given to an option; "" if it takes none, and NULL if it was not given.
const char *arguments_option(const Arguments *arguments, const char *name);

// A parameter's name as a flag spells it.
FlagName flag_spelling(const char *name);
