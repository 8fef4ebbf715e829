#include "client/cli/request.h"

#include <string.h>

#include "client/flags.h"
#include "client/local_file.h"
#include "client/uploads.h"
#include "params/json.h"

// A picture format that can hold an animation is for nothing else. A mesh format holds only a morph's.
static bool holds_animation(const cJSON *format, const cJSON *kind)
{
    return json_get_bool(format, "animated") && (json_get_bool(format, "picture") || kind_has_param(kind, "duration"));
}

static bool add_output(const DaemonClient *daemon, const cJSON *kind, const char *name, const char *chosen,
                       MakeRequest *request, Error *err)
{
    const char *wanted = chosen ? chosen : output_extension(name);
    if (!wanted)
        return error_param(err, "output", "\"%s\" has no extension to tell its format; add one, or --format", name);
    const cJSON *format = daemon_format(daemon, strcasecmp(wanted, "jpeg") != 0 ? wanted : "jpg", err);
    if (!format)
        return error_blame(err, chosen ? "format" : "output");
    bool folder = json_get_bool(format, "folder");
    if (folder && !strcmp(name, "-"))
        return error_param(err, "output", "%s is a folder of files, which standard output cannot take", wanted);
    request->outputs[request->output_count++] = (OutputTarget){
        .name = name,
        .format = json_get_text(format, "name"),
        .animated = holds_animation(format, kind),
        .folder = folder,
        .numbered = !folder && output_is_numbered(name),
    };
    return true;
}

static bool read_outputs(const DaemonClient *daemon, const cJSON *kind, const Arguments *arguments,
                         MakeRequest *request, Error *err)
{
    for (int i = 0; i < arguments->flag_count; i++) {
        const Flag *flag = &arguments->flags[i];
        if (!flag->own || strcmp(flag->name.text, "output") != 0)
            continue;
        if (!strcmp(flag->values[0], "-") && arguments_option(arguments, "json"))
            return error_param(err, "json", "it cannot share standard output with -o -");
        if (!add_output(daemon, kind, flag->values[0], arguments_option(arguments, "format"), request, err))
            return false;
    }
    return request->output_count || error_set(err, ERROR_INVALID, "say where the result goes, as in -o result.glb");
}

static bool prepare_outputs(const MakeRequest *request, Error *err)
{
    for (const OutputTarget *output = request->outputs; output < request->outputs + request->output_count; output++) {
        OutputPath first =
            output->folder ? output_path_within(output->name, "file") : output_path(output->name, 0, false);
        if (!output_prepare(first.text, err))
            return false;
    }
    return true;
}

static cJSON *list_formats(const MakeRequest *request)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < request->output_count; i++) {
        int first = 0;
        while (request->outputs[first].format != request->outputs[i].format)
            first++;
        if (first == i)
            list = json_append(list, cJSON_CreateString(request->outputs[i].format));
    }
    return list;
}

// A plain name asks for one file, where a job would make one for each frame of an animation.
static bool names_one_frame(const MakeRequest *request)
{
    for (int i = 0; i < request->output_count; i++)
        if (request->outputs[i].numbered || request->outputs[i].animated)
            return false;
    return true;
}

// With no `time`, a field morph's GLB is one file, whatever its name.
static bool numbers_an_animation(const MakeRequest *request)
{
    for (int i = 0; i < request->output_count; i++)
        if (request->outputs[i].numbered && request->outputs[i].animated)
            return true;
    return false;
}

static bool build_job(DaemonClient *daemon, const Arguments *arguments, const cJSON *saved, MakeRequest *request,
                      Error *err)
{
    const cJSON *kind = daemon_kind(daemon, saved ? json_get_text(saved, "kind") : arguments->words[0], err);
    if (!kind || !flags_check_words(arguments, saved ? 2 : 1, kind, err))
        return false;
    request->kind = kind;
    cJSON *flags = flags_read(arguments, kind, err); // Before the outputs, so that a misspelt --output is named.
    cJSON *params = flags ? json_merge(json_get(saved, "params"), flags, err) : NULL;
    cJSON_Delete(flags);
    if (!params || !flags_check_input(params, kind, err) || !read_outputs(daemon, kind, arguments, request, err) ||
        !prepare_outputs(request, err)) {
        cJSON_Delete(params);
        return false;
    }
    if (!json_get(params, "frames") && names_one_frame(request))
        params = json_with_number(params, "frames", 1);
    else if (!json_get(params, "time") && numbers_an_animation(request))
        params = json_with_number(params, "time", 0);
    cJSON *job = json_with_text(cJSON_CreateObject(), "kind", json_get_text(kind, "name"));
    job = json_with(json_with(job, "params", params), "formats", list_formats(request));
    request->job = json_checked(job, err);
    return request->job;
}

bool make_request_read(DaemonClient *daemon, const Arguments *arguments, MakeRequest *out, Error *err)
{
    out->job = NULL;
    out->output_count = 0;
    bool from_file = !strcmp(arguments->words[0], "submit");
    if (from_file && arguments->word_count < 2)
        return error_set(err, ERROR_INVALID, "submit needs a file that holds a job's JSON");
    cJSON *saved = from_file ? local_file_json(arguments->words[1], err) : NULL;
    bool made = (saved || !from_file) && build_job(daemon, arguments, saved, out, err);
    cJSON_Delete(saved);
    return made;
}

bool make_request_upload(Http *http, MakeRequest *request, Error *err)
{
    cJSON *params = uploads_resolve(http, request->kind, json_get(request->job, "params"), err);
    if (!params)
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(request->job, "params");
    request->job = json_checked(json_with(request->job, "params", params), err);
    return request->job;
}
