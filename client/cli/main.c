// isoforge: the command line.

#include <string.h>

#include "base/version.h"
#include "client/cli/commands.h"
#include "client/help.h"
#include "client/program.h"
#include "params/problem.h"

static const ClientOption options[] = {
    {"output", 'o', "FILE",
     "Where to save; the extension picks the format. Repeat it for more formats. %04d stands for the frame's number, "
     "and - for standard output."},
    {"format", 0, "NAME", "The format, whatever the extension."},
    {"json", 0, NULL, "Print each job, or the problem, as one line of JSON."},
    CLIENT_COMMON_OPTIONS,
    {0},
};

static const char usage[] = "Usage: isoforge KIND [--PARAM VALUE]... -o FILE\n"
                            "  or:  isoforge submit JOB.json [--PARAM VALUE]... -o FILE\n"
                            "  or:  isoforge jobs [ID]...\n"
                            "  or:  isoforge cancel ID...\n"
                            "Make meshes and pictures of terrain, volumes, metaballs and morphs.\n"
                            "`isoforge KIND --help` lists a kind's parameters.";

static void print_usage(void)
{
    puts(usage);
    help_options(options);
    puts("\nExamples:\n"
         "  $ isoforge terrain --seed 7 -o world.glb\n"
         "  $ isoforge morph --meshes a.obj,b.obj -o morph.apng\n"
         "  $ isoforge metaballs --particles 'sim/*.vtk' -o frames/%04d.png");
}

static bool run(Daemon *daemon, const Arguments *arguments, Error *err)
{
    const char *url = arguments_option(arguments, "url"), *word = arguments->word_count ? arguments->words[0] : NULL;
    bool lists = word && !strcmp(word, "jobs"), cancels = word && !strcmp(word, "cancel");
    if (arguments_option(arguments, "version"))
        return puts("isoforge " ISOFORGE_VERSION) >= 0;
    if (arguments_option(arguments, "help") || (word && !strcmp(word, "help"))) {
        bool about_kind = word && !lists && !cancels && strcmp(word, "submit") != 0 && strcmp(word, "help") != 0;
        return help_print(daemon, url, about_kind ? word : NULL, print_usage, err);
    }
    if (!word)
        return error_set(err, ERROR_INVALID, "name a kind, as in `isoforge terrain -o world.glb`; --help lists them");
    if (!daemon_connect(daemon, url, !lists && !cancels, err))
        return false;
    return (lists ? command_jobs : cancels ? command_cancel : command_make)(daemon, arguments, err);
}

static void report(const Arguments *arguments, const Error *err)
{
    program_complain(err);
    Error ignored;
    cJSON *problem = arguments_option(arguments, "json") ? problem_json(err) : NULL;
    if (problem && !program_print_json(problem, &ignored))
        program_complain(&ignored);
    cJSON_Delete(problem);
}

int main(int argc, char **argv)
{
    static Arguments arguments;
    Daemon daemon = {0};
    Error err;
    program_catch_signals();
    bool done = arguments_read(argc, argv, options, &arguments, &err) && run(&daemon, &arguments, &err);
    daemon_close(&daemon);
    if (!done)
        report(&arguments, &err);
    return done ? EXIT_DONE : program_exit_code(&err);
}
