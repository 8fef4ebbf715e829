// isoforge-view: a window onto a stream. It decodes and draws; the daemon computes.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compute.h"
#include "base/limits.h"
#include "base/version.h"
#include "client/flags.h"
#include "client/help.h"
#include "client/local_file.h"
#include "client/program.h"
#include "client/uploads.h"
#include "client/view/camera_keys.h"
#include "client/view/controls.h"
#include "client/view/loop.h"
#include "client/view/screen.h"
#include "client/view/screenshot.h"
#include "client/view/world.h"
#include "params/json.h"
#include "process.h"

#define DENSITY_STEP 0.01
enum { STEPS_IN_A_VOLUME = 50 };

static const ClientOption options[] = {
    {"screenshot", 0, "FILE", "Wait until all is loaded, save the scene as a PNG or JPEG, and quit."},
    {"view_distance", 0, "CELLS",
     "How far terrain reaches: by default 8 times --size. 0 shows only the box of --size cells."},
    {"lod", 0, "true|false", "Whether terrain is coarser further away. Default: true."},
    {"renderer", 0, "NAME", "What draws meshes: opengl, cpu, or auto (the default), which is opengl on a GPU."},
    {"encoding", 0, "NAME", "How terrain travels: lattice (the default) or plain."},
    {"as", 0, "mesh|image", "Whether meshes or finished pictures are sent. Default: image for metaballs, else mesh."},
    CLIENT_COMMON_OPTIONS,
    {0},
};

static void print_usage(void)
{
    puts("Usage: isoforge-view KIND [--PARAM VALUE]... [OPTION]...\n"
         "       isoforge-view JOB.json [--PARAM VALUE]... [OPTION]...\n"
         "Watch and steer terrain, a volume, metaballs or a morph, live.\n"
         "JOB.json holds a kind and its parameters, as the key J prints them; - is standard input.\n"
         "`isoforge-view KIND --help` lists a kind's parameters and keys.");
    help_options(options);
    puts("\nExamples:\n"
         "  $ isoforge-view terrain --preset canyons --scroll\n"
         "  $ isoforge-view terrain --world home\n"
         "  $ isoforge-view morph --meshes a.obj,b.obj");
}

// What it takes to upload the inputs again to a daemon that has lost them.
typedef struct ViewerSource {
    DaemonClient daemon;
    const cJSON *kind;
    cJSON *params; // From the flags, with paths.
    cJSON *job;    // That was opened, or NULL.
} ViewerSource;

static cJSON *reupload(void *context, Error *err)
{
    ViewerSource *source = context;
    if (!daemon_check(&source->daemon, err))
        return NULL;
    cJSON *params = uploads_resolve(source->daemon.http, source->kind, source->params, err);
    for (cJSON *value = params ? params->child : NULL, *next; value; value = next) {
        next = value->next;
        if (!kind_takes_assets(source->kind, value->string) && !kind_assets_inside(source->kind, value->string))
            cJSON_Delete(cJSON_DetachItemViaPointer(params, value)); // Keys may have changed it since.
    }
    return params;
}

// Sets *out to whether the option's value is `yes`, if it is given.
static bool read_switch(const Arguments *arguments, const char *name, const char *yes, const char *no, bool *out,
                        Error *err)
{
    const char *value = arguments_option(arguments, name);
    if (value)
        *out = !strcmp(value, yes);
    return !value || *out || !strcmp(value, no) || error_param(err, name, "it is %s or %s, not \"%s\"", yes, no, value);
}

static bool read_view_distance(Viewer *viewer, const char *text, Error *err)
{
    ViewerSession *session = &viewer->session;
    char *end = NULL;
    if (text)
        session->view_distance = strtod(text, &end);
    else if (kind_is_endless(session->kind))
        session->view_distance =
            json_get_number(session->given, "view_distance", session->pictures ? 0 : viewer_horizon(viewer));
    cJSON_DeleteItemFromObjectCaseSensitive(session->given, "view_distance");
    return !text || (end != text && !*end && session->view_distance >= 0 && isfinite(session->view_distance)) ||
           error_param(err, "view_distance", "it is a number of cells, not \"%s\"", text);
}

static bool read_options(Viewer *viewer, const Arguments *arguments, Error *err)
{
    ViewerSession *session = &viewer->session;
    session->pictures = json_has_text(session->kind, "best_as", "image");
    session->lod = session->lattice = true;
    return read_switch(arguments, "as", "image", "mesh", &session->pictures, err) &&
           read_switch(arguments, "lod", "true", "false", &session->lod, err) &&
           read_switch(arguments, "encoding", "lattice", "plain", &session->lattice, err) &&
           read_view_distance(viewer, arguments_option(arguments, "view_distance"), err);
}

// A round number that crosses the volume's values in some tens of steps.
static double level_step(Http *http, const cJSON *params)
{
    const cJSON *ids = json_get(params, "volume");
    if (!cJSON_IsArray(ids) || !ids->child)
        return DENSITY_STEP;
    char path[128];
    snprintf(path, sizeof path, "/v1/assets/%s", ids->child->valuestring);
    cJSON *asset = NULL;
    Error err;
    const cJSON *range =
        http_call(http, (HttpCall){.method = "GET", .path = path}, &asset, &err) ? json_get(asset, "range") : NULL;
    double span = cJSON_GetArraySize(range) == 2 ? range->child->next->valuedouble - range->child->valuedouble : 0;
    cJSON_Delete(asset);
    double step = span > 0 ? span / STEPS_IN_A_VOLUME : DENSITY_STEP, unit = pow(10, floor(log10(step)));
    return round(step / unit) * unit;
}

static bool read_job(const char *path, cJSON **job, Error *err)
{
    *job = local_file_json(path, err);
    if (!*job && err->kind == ERROR_UNREADABLE)
        return error_set(err, err->kind,
                         "%s; a file that is no job follows a kind and a flag, as in `volume --volume FILE`",
                         err->detail);
    const cJSON *params = json_get(*job, "params");
    return *job && ((cJSON_IsString(json_get(*job, "kind")) && (!params || cJSON_IsObject(params))) ||
                    error_set(err, ERROR_INVALID, "%s is no job, which is a JSON object with a kind and params", path));
}

static bool open_source(ViewerSource *source, const Arguments *arguments, Error *err)
{
    DaemonClient *daemon = &source->daemon;
    if (!arguments->word_count)
        return error_set(err, ERROR_INVALID, "name a kind, as in `isoforge-view terrain`; --help lists them");
    if (!daemon_connect(daemon, arguments_option(arguments, "url"), true, err) || !daemon_read_catalog(daemon, err))
        return false;
    const char *word = arguments->words[0];
    source->kind = daemon_kind(daemon, word, err);
    if (!source->kind && (!strcmp(word, "-") || strpbrk(word, "./") || access(word, F_OK) == 0) &&
        read_job(word, &source->job, err))
        source->kind = daemon_kind(daemon, json_get_text(source->job, "kind"), err);
    if (!source->kind || !flags_check_words(arguments, 1, source->kind, err))
        return false;
    source->params = flags_read(arguments, source->kind, err);
    return source->params && (source->job || flags_check_input(source->params, source->kind, err));
}

// The flags, on top of any job's parameters. A world that a flag names is opened as it is now, or else created.
static cJSON *first_params(ViewerSource *source, Error *err)
{
    cJSON *flags = uploads_resolve(source->daemon.http, source->kind, source->params, err);
    cJSON *params = flags ? json_merge(json_get(source->job, "params"), flags, err) : NULL;
    cJSON_Delete(flags);
    if (!params || !json_get(source->params, "world") || json_get(source->params, "revision"))
        return params;
    cJSON_DeleteItemFromObjectCaseSensitive(params, "revision");
    if (world_create_or_open(&source->daemon, params, err))
        return params;
    cJSON_Delete(params);
    return NULL;
}

static int window_side(const ViewerSession *session, const char *name)
{
    return (int)CLAMP(session_number(session, name), 1, LIMIT_PIXELS_PER_SIDE);
}

static bool watch(ViewerSource *source, Viewer *viewer, const Arguments *arguments, Error *err)
{
    ViewerSession *session = &viewer->session;
    const char *screenshot = arguments_option(arguments, "screenshot");
    if ((screenshot && !screenshot_check(screenshot, err)) || !open_source(source, arguments, err))
        return false;
    session->kind = source->kind;
    session->given = first_params(source, err);
    if (!session->given || !read_options(viewer, arguments, err) ||
        !screen_open(viewer, window_side(session, "width"), window_side(session, "height"), screenshot,
                     arguments_option(arguments, "renderer"), err))
        return false;
    viewer->input.level_step = level_step(source->daemon.http, session->given);
    session->clock.rate = screenshot ? 0 : 1; // A screenshot shows --time, however long it takes to load.
    if (!screenshot) {
        controls_attach(viewer);
        if (isatty(STDOUT_FILENO))
            controls_print(session->kind);
    }
    session->client = stream_client_open(source->daemon.http, (StreamHooks){reupload, glfwPostEmptyEvent, source}, err);
    return session->client && loop_run(viewer, screenshot, err);
}

static bool run(ViewerSource *source, Viewer *viewer, const Arguments *arguments, Error *err)
{
    if (arguments_option(arguments, "version"))
        return puts("isoforge-view " ISOFORGE_VERSION) >= 0;
    if (!arguments_option(arguments, "help"))
        return watch(source, viewer, arguments, err);
    const char *kind = arguments->word_count ? arguments->words[0] : NULL;
    bool printed = help_print(&source->daemon, arguments, kind, print_usage, err);
    if (printed && kind)
        controls_print(daemon_kind(&source->daemon, kind, err));
    return printed;
}

int main(int argc, char **argv)
{
    static Arguments arguments;
    static Viewer viewer;
    ViewerSource source = {0};
    Error err;
    process_configure(compute_threads());
    program_catch_signals();
    bool done = arguments_read(argc, argv, options, &arguments, &err) && run(&source, &viewer, &arguments, &err);
    if (!done)
        program_complain(&err);

    program_interrupted = true; // Ends an upload that the stream client's thread may be in.
    session_free(&viewer.session);
    keys_free(&viewer);
    screen_close(&viewer);
    if (!viewer.printed_job) // The job names the uploads, and may be run later.
        program_release_uploads(&source.daemon);
    cJSON_Delete(source.params);
    cJSON_Delete(source.job);
    daemon_close(&source.daemon);
    return done ? EXIT_DONE : program_exit_code(&err);
}
