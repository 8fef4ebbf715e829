#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/progress.h"
#include "client/cli/request.h"
#include "client/local_file.h"
#include "client/program.h"
#include "client/uploads.h"
#include "params/json.h"
#include "params/problem.h"

static bool has_ended(const cJSON *job)
{
    return !json_has_text(job, "status", "queued") && !json_has_text(job, "status", "running");
}

static bool follow(Http *http, cJSON **job, Error *err)
{
    HttpCall poll = {.method = "GET", .wait = progress_is_shown() ? 0.1 : 20};
    while (!has_ended(*job)) {
        cJSON *newer;
        if (!job_call(http, json_get_text(*job, "id"), "", poll, &newer, err))
            return err->kind == ERROR_NOT_FOUND && error_set(err, ERROR_CANCELED, "the job was deleted");
        cJSON_Delete(*job);
        *job = newer;
        if (!has_ended(newer))
            progress_show(json_get_text(newer, "status"), json_get_number(newer, "progress", 0));
    }
    if (json_has_text(*job, "status", "canceled"))
        return error_set(err, ERROR_CANCELED, "the job was canceled");
    return json_has_text(*job, "status", "succeeded") || problem_read(json_get(*job, "error"), err);
}

// Other files name it, as an OBJ does its MTL, so it keeps its name.
static bool is_side_file(const cJSON *file)
{
    return !json_has_text(file, "format", output_extension(json_get_text(file, "name")) ?: "");
}

static OutputPath path_for(const cJSON *file, const OutputTarget *output, bool several)
{
    const char *name = json_get_text(file, "name");
    if (output->folder)
        return output_path_within(output->name, name);
    OutputPath path = output_path(output->name, (int)json_get_number(file, "frame", 0), several);
    return is_side_file(file) ? output_path_beside(path.text, name) : path;
}

static int count_files(const cJSON *job, const OutputTarget *output)
{
    int count = 0;
    const cJSON *file;
    cJSON_ArrayForEach (file, json_get(job, "files"))
        count += json_has_text(file, "format", output->format) && (output->folder || !is_side_file(file));
    return count;
}

// Notes in each of the job's files the path that it was saved to.
static bool save_output(Http *http, cJSON *job, const OutputTarget *output, Error *err)
{
    int count = count_files(job, output), saved = 0;
    cJSON *file;
    cJSON_ArrayForEach (file, json_get(job, "files")) {
        if (!json_has_text(file, "format", output->format) || (is_side_file(file) && output_is_stream(output->name)))
            continue;
        char route[512];
        snprintf(route, sizeof route, "/v1/jobs/%s/files/%s", json_get_text(job, "id"), json_get_text(file, "name"));
        OutputPath path = path_for(file, output, count > 1);
        if (!output_save(http, (HttpCall){.method = "GET", .path = route}, path.text, err))
            return false;
        cJSON_DeleteItemFromObjectCaseSensitive(file, "path");
        if (!json_checked(cJSON_AddStringToObject(file, "path", path.text), err))
            return false;
        saved = MIN(saved + 1, count);
        progress_show("saving", saved / (double)count);
    }
    progress_clear();
    if (count > 1 && !output->numbered && !output->folder && strcmp(output->name, "-") != 0)
        program_say("saved %d frames, starting with %s", count, output_path(output->name, 0, true).text);
    return true;
}

static bool save_outputs(Http *http, cJSON *job, const MakeRequest *request, Error *err)
{
    for (int i = 0; i < request->output_count; i++)
        if (!save_output(http, job, &request->outputs[i], err))
            return false;
    return true;
}

// A job whose files were not all saved stays on a daemon that will outlive this program, so that nothing is lost.
static void clean_up_job(DaemonClient *daemon, const cJSON *job, bool saved)
{
    const char *id = json_get_text(job, "id");
    Error err;
    if (daemon->own.supervisor)
        return;
    HttpCall call = {.method = saved ? "DELETE" : "POST", .timeout = HTTP_CLEANUP_SECONDS, .ignores_stop = true};
    if (saved || (program_interrupted && !has_ended(job))) {
        if (!job_call(daemon->http, id, saved ? "" : "/cancel", call, NULL, &err))
            program_say("job %s is still on the daemon: %s", id, err.detail);
    } else if (!has_ended(job) || json_has_text(job, "status", "succeeded")) {
        program_say("the job is at %s/v1/jobs/%s", http_url(daemon->http), id);
    }
}

static bool make_by_job(DaemonClient *daemon, const MakeRequest *request, bool prints, Error *err)
{
    // An interrupt does not stop it, since a job whose id never arrived could not be canceled.
    HttpCall submit = {.method = "POST", .path = "/v1/jobs", .json = request->job, .ignores_stop = true};
    cJSON *job = NULL;
    bool saved = http_call(daemon->http, submit, &job, err) && follow(daemon->http, &job, err) &&
                 save_outputs(daemon->http, job, request, err);
    progress_clear();
    if (saved)
        program_print_notes(json_get(job, "notes"));
    if (job)
        clean_up_job(daemon, job, saved);
    saved = saved && (!prints || program_print_json(job, err));
    cJSON_Delete(job);
    return saved;
}

static void show_run(double fraction)
{
    progress_show(fraction > 0 ? "saving" : "running", fraction);
}

// Hanging up cancels it. `call` has the parameters and the body.
static bool run(Http *http, const MakeRequest *request, HttpCall call, Error *err)
{
    char route[256];
    snprintf(route, sizeof route, "/v1/run/%s.%s", json_get_text(request->job, "kind"), request->outputs->format);
    cJSON *notes = NULL;
    call.method = "POST";
    call.path = route;
    call.notes = &notes;
    call.show_progress = progress_is_shown() ? show_run : NULL;
    bool saved = output_save(http, call, output_path(request->outputs->name, 0, false).text, err);
    progress_clear();
    if (saved)
        program_print_notes(notes);
    cJSON_Delete(notes);
    return saved;
}

static bool run_with_file(Http *http, const MakeRequest *request, const char *param, const char *path, Error *err)
{
    LocalFile file;
    if (!local_file_open(path, &file, err))
        return error_blame(err, param);
    HttpCall call = {.file_name = path, .bytes = file.bytes};
    cJSON *query = cJSON_Duplicate(json_get(request->job, "params"), true);
    cJSON_DeleteItemFromObjectCaseSensitive(query, param);
    call.query = query = json_checked(json_with_text(query, param, "body"), err);
    bool saved = query && run(http, request, call, err);
    if (!saved && err->kind == ERROR_UNREADABLE)
        error_record(err, err->kind, param, "%s: %s", path, err->detail);
    cJSON_Delete(query);
    local_file_close(&file);
    return saved;
}

static bool fits_in_url(const cJSON *params)
{
    enum { MOST_BYTES = 2 * KIB }; // Escaping may triple it, and proxies take 8 KiB.
    Buffer text = {0};
    bool fits = json_print(params, &text, &(Error){0}) && text.size <= MOST_BYTES;
    buffer_free(&text);
    return fits;
}

// A single file travels as the body, and so is never stored.
static bool make_by_run(DaemonClient *daemon, MakeRequest *request, Error *err)
{
    const cJSON *params = json_get(request->job, "params");
    const char *path, *param = uploads_sole_file(request->kind, params, &path);
    if (param && fits_in_url(params) && (daemon->own.supervisor || !uploads_is_kept(daemon->http, path)))
        return run_with_file(daemon->http, request, param, path, err);
    return make_request_upload(daemon->http, request, err) &&
           run(daemon->http, request, (HttpCall){.json = json_get(request->job, "params")}, err);
}

// A job goes through the daemon's disk, which one frame need not wait for. But it can queue.
static bool make(DaemonClient *daemon, MakeRequest *request, bool prints, Error *err)
{
    bool may_have_side_files = json_has_text(request->job, "kind", "morph") &&
                               !strcmp(request->outputs->format, "obj") && !output_is_stream(request->outputs->name);
    bool is_one_file = request->output_count == 1 && !request->outputs->folder && !may_have_side_files &&
                       json_get_number(json_get(request->job, "params"), "frames", 0) == 1;
    if (is_one_file && !prints) {
        bool made = make_by_run(daemon, request, err);
        if (made || err->kind != ERROR_BUSY)
            return made;
    }
    return make_request_upload(daemon->http, request, err) && make_by_job(daemon, request, prints, err);
}

bool command_make(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    MakeRequest request = {0};
    bool prints = arguments_option(arguments, "json");
    bool ready = daemon_read_catalog(daemon, err) && make_request_read(daemon, arguments, &request, err);
    bool made = ready && make(daemon, &request, prints, err);
    // This is how the daemon reports an asset whose stored file is lost or damaged.
    if (request.job && !made && err->kind == ERROR_INTERNAL && uploads_send_skipped(daemon->http))
        made = make(daemon, &request, prints, err);
    cJSON_Delete(request.job);
    program_release_uploads(daemon);
    return made;
}
