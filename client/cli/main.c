// isoforge: the command line.

#include <string.h>

#include "base/version.h"
#include "client/cli/commands.h"
#include "client/help.h"
#include "client/program.h"
#include "client/uploads.h"
#include "params/problem.h"

static const ClientOption options[] = {
    {"output", 'o', "FILE",
     "Where to save; the extension picks the format. Repeat it for more formats. %04d stands for the frame's number, "
     "and - for standard output."},
    {"format", 0, "NAME", "The format, whatever the extension."},
    {"json", 0, NULL, "Print each job, asset or world, or the problem, as one line of JSON."},
    CLIENT_COMMON_OPTIONS,
    {0},
};

static const char usage[] = "Usage: isoforge KIND [--PARAM VALUE]... -o FILE\n"
                            "  or:  isoforge submit JOB.json [--PARAM VALUE]... -o FILE\n"
                            "  or:  isoforge jobs [ID]...\n"
                            "  or:  isoforge cancel ID...\n"
                            "  or:  isoforge assets [add|delete] [FILE|ID]...\n"
                            "  or:  isoforge worlds [create|edit|undo|delete] [NAME]... [--PARAM VALUE]...\n"
                            "Make meshes and pictures of terrain, volumes, metaballs and morphs.\n"
                            "`isoforge KIND --help` lists a kind's parameters.";

static void print_usage(void)
{
    puts(usage);
    puts("\nCommands:");
    help_row("submit", "Run a job's JSON, such as the viewer prints. Flags override its parameters.");
    help_row("jobs, cancel", "List the daemon's jobs, or cancel some.");
    help_row("assets", "List the files that the daemon keeps, add some to stay, or delete some.");
    help_row("worlds", "List stored terrains, create one from terrain's parameters, append --edits to it, undo a "
                       "change (the latest, or --revision), or delete it.");
    help_options(options);
    puts("\nExamples:\n"
         "  $ isoforge terrain --seed 7 -o world.glb\n"
         "  $ isoforge volume --volume scan.nrrd -o scan.stl\n"
         "  $ isoforge morph --meshes a.obj,b.obj -o morph.apng\n"
         "  $ isoforge terrain --orbit 45 -o orbit.mp4\n"
         "  $ isoforge metaballs --particles 'sim/*.vtk' -o frames/%04d.png");
}

typedef bool CommandFunction(DaemonClient *daemon, const Arguments *arguments, Error *err);

// These are about what a daemon holds, so a private one would be of no use to them.
static CommandFunction *find_managing_command(const char *word)
{
    static const struct {
        const char *name;
        CommandFunction *command;
    } commands[] = {
        {"jobs", command_jobs}, {"cancel", command_cancel}, {"assets", command_assets}, {"worlds", command_worlds}};
    for (size_t i = 0; word && i < COUNT_OF(commands); i++)
        if (!strcmp(commands[i].name, word))
            return commands[i].command;
    return NULL;
}

// Nor has a private daemon any worlds.
static bool names_world(const Arguments *arguments)
{
    for (int i = 0; i < arguments->flag_count; i++)
        if (!strcmp(arguments->flags[i].name.text, "world"))
            return true;
    return false;
}

// In `isoforge KIND --help` or `isoforge help KIND`. The general help covers the commands.
static const char *kind_asked_about(const Arguments *arguments)
{
    int at = arguments->word_count && !strcmp(arguments->words[0], "help");
    const char *word = at < arguments->word_count ? arguments->words[at] : NULL;
    return word && !find_managing_command(word) && strcmp(word, "submit") != 0 ? word : NULL;
}

static bool run(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    const char *url = arguments_option(arguments, "url"), *word = arguments->word_count ? arguments->words[0] : NULL;
    CommandFunction *manage = find_managing_command(word);
    if (arguments_option(arguments, "version"))
        return puts("isoforge " ISOFORGE_VERSION) >= 0;
    if (arguments_option(arguments, "help") || (word && !strcmp(word, "help")))
        return help_print(daemon, arguments, kind_asked_about(arguments), print_usage, err);
    if (!word)
        return error_set(err, ERROR_INVALID, "name a kind, as in `isoforge terrain -o world.glb`; --help lists them");
    if (!daemon_connect(daemon, url, !manage && !names_world(arguments), err))
        return false;
    return (manage ? manage : command_make)(daemon, arguments, err);
}

static void report(const Arguments *arguments, Error *err)
{
    program_complain(err);
    uploads_name_files(err->detail, sizeof err->detail);
    Error ignored;
    cJSON *problem = arguments_option(arguments, "json") ? problem_json(err) : NULL;
    if (problem && !program_print_json(problem, &ignored))
        program_complain(&ignored);
    cJSON_Delete(problem);
}

int main(int argc, char **argv)
{
    static Arguments arguments;
    DaemonClient daemon = {0};
    Error err;
    program_catch_signals();
    bool done = arguments_read(argc, argv, options, &arguments, &err) && run(&daemon, &arguments, &err);
    daemon_close(&daemon);
    if (!done)
        report(&arguments, &err);
    return done ? EXIT_DONE : program_exit_code(&err);
}
