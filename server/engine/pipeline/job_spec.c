#include "pipeline/job_spec.h"

#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "formats/write/glb.h"
#include "kinds/finishing.h"
#include "kinds/horizon.h"
#include "pipeline/tileset.h"

// How much of an animation without end counts as the whole of it.
#define ENDLESS_SECONDS 2.0

typedef struct JobRequest {
    const char *kind;
    const cJSON *params, *formats;
} JobRequest;

static const Param request_rows[] = {
    PARAM_TEXT(JobRequest, kind, .required = true, .help = "The kind of surface."),
    PARAM_JSON(JobRequest, params, .help = "The kind's parameters."),
    PARAM_JSON(JobRequest, formats, .help = "The formats to write each frame in."),
};
static const ParamTable request_table = PARAM_TABLE(JobRequest, request_rows);

static bool check_format(const Kind *kind, const Format *format, Error *err)
{
    return kind_supports(kind, format) ||
           error_param(err, "formats", "%s has no %s to write as %s", kind->name,
                       format->part == FRAME_GRID ? "sampled field" : "heightmap", format->name);
}

static bool add_format(JobSpec *spec, const Kind *kind, const char *name, Error *err)
{
    if (!name)
        return error_param(err, "formats", "formats must be a list of one or more names, such as [\"glb\", \"png\"]");
    const Format *format = format_find(name, err);
    if (!format)
        return error_param(err, "formats", "%s", err->detail);
    for (size_t i = 0; i < spec->format_count; i++)
        if (spec->formats[i] == format)
            return true;
    spec->formats[spec->format_count++] = format;
    if (spec->format_count > 1 && (format->is_tileset || job_spec_is_tileset(spec)))
        return error_param(err, "formats", "tiles must be the only format of its job; ask for the others in another");
    return check_format(kind, format, err);
}

static bool add_formats(JobSpec *spec, const Kind *kind, const cJSON *names, Error *err)
{
    if (!cJSON_IsArray(names) || !names->child)
        return add_format(spec, kind, names ? cJSON_GetStringValue(names) : JOB_USUAL_FORMAT, err);
    for (const cJSON *name = names->child; name; name = name->next)
        if (!add_format(spec, kind, cJSON_GetStringValue(name), err))
            return false;
    return true;
}

// Improves on the error if it is about one of the kind's parameters. Returns false.
static bool point_to_params(const cJSON *request, Error *err)
{
    Error ignored;
    const char *name = cJSON_GetStringValue(json_get(request, "kind"));
    const Kind *kind = name ? kind_find(name, &ignored) : NULL;
    ParamGroups groups = kind ? kind_param_groups(kind, NULL) : (ParamGroups){0};
    if (param_type_name(groups.at, groups.count, err->param))
        error_param(err, err->param, "%s goes inside \"params\", as in {\"kind\": \"%s\", \"params\": {\"%s\": …}}",
                    err->param, kind->name, err->param);
    return false;
}

static bool has_pictures(const JobSpec *spec)
{
    bool has = false;
    for (size_t i = 0; i < spec->format_count; i++)
        has |= (spec->formats[i]->part & PICTURE_PARTS) != 0;
    return has;
}

bool job_spec_moves(const JobSpec *spec)
{
    return has_pictures(spec) ? scene_pictures_move(spec->scene) : spec->scene->moves;
}

static double duration_of(const JobSpec *spec)
{
    return has_pictures(spec) ? scene_duration(spec->scene) : spec->scene->duration;
}

static double frames_in_whole(const JobSpec *spec)
{
    const Common *common = &spec->scene->common;
    double duration = duration_of(spec);
    if (duration == 0 && common->orbit != 0) // It stops one frame short of where it began, so as to loop.
        return MAX(round(360 / fabs(common->orbit) * common->fps), 1);
    double seconds = duration > 0 ? MAX(duration - common->time, 0) : ENDLESS_SECONDS;
    // The last frame is the first one at or past the end; the allowance is for rounding in the product.
    return ceil(seconds * common->fps - 1e-6) + 1;
}

// If `frames` was left out, it is the whole animation if `whole`, and else 1.
static bool count_frames(JobSpec *spec, bool whole, Error *err)
{
    const Common *common = &spec->scene->common;
    for (size_t i = 0; i < spec->format_count; i++) {
        const Format *format = spec->formats[i];
        if (format->most_fps > 0 && common->fps > format->most_fps)
            return error_param(err, "fps", "fps may be at most %g for %s, as players slow down a faster one",
                               format->most_fps, format->name);
    }
    double frames = common->frames != PARAM_UNSET ? (double)common->frames : whole ? frames_in_whole(spec) : 1;
    if (frames > LIMIT_FRAMES) {
        error_set(err, ERROR_TOO_LARGE,
                  "the animation takes %.0f frames, past the limit of %d; lower fps or set frames", frames,
                  LIMIT_FRAMES);
        return error_blame(err, "frames");
    }
    spec->frames = (int)frames;
    return true;
}

bool job_spec_wants_animation(const JobSpec *spec)
{
    bool has_format = false;
    for (size_t i = 0; i < spec->format_count; i++)
        has_format = has_format || spec->formats[i]->write_animation;
    return spec->animates && has_format;
}

static bool measure(JobSpec *spec, Error *err)
{
    FrameRequest request = scene_request(spec->scene, 0);
    request.with_animation = job_spec_wants_animation(spec);
    spec->memory = job_spec_is_tileset(spec)
                       ? tileset_estimate_memory(spec->scene)
                       : scene_estimate_memory(spec->scene, request, spec->formats, spec->format_count);
    spec->encoder_bytes = 0;
    for (size_t i = 0; i < spec->format_count; i++) {
        if (spec->formats[i]->lasting_bytes)
            spec->encoder_bytes += spec->formats[i]->lasting_bytes(request.view.width, request.view.height);
    }
    return budget_check(spec->memory.setup + spec->memory.frame + spec->encoder_bytes, err);
}

bool job_spec_read(AssetSource assets, const cJSON *request, JobSpec *out, Error *err)
{
    JobRequest asked;
    if (!params_read(&(ParamGroup){&request_table, &asked}, 1, request, "", err))
        return point_to_params(request, err);
    const Kind *kind = kind_find(asked.kind, err);
    if (!kind)
        return error_param(err, "kind", "%s", err->detail);
    if (asked.params && !cJSON_IsObject(asked.params))
        return error_param(err, "params", "params must be an object, such as {\"width\": 640}");
    if (!add_formats(out, kind, asked.formats, err))
        return false;
    bool tiled = job_spec_is_tileset(out);
    out->scene = (tiled ? scene_open_for_tiles : scene_open)(kind, json_borrow(asked.params), assets, err);
    if (!out->scene || (tiled && !tileset_check(out->scene, err)))
        return false;
    bool whole = duration_of(out) > 0 && !tiled;
    for (size_t i = 0; i < out->format_count; i++)
        whole = whole || out->formats[i]->holds_frames;
    if (!count_frames(out, whole, err))
        return false;
    out->animates = out->frames > 1;
    return measure(out, err);
}

bool job_spec_for_file(AssetSource assets, const Kind *kind, const cJSON *params, const Format *format, JobSpec *out,
                       Error *err)
{
    *out = (JobSpec){.formats = {format}, .format_count = 1};
    if (format->is_tileset)
        return error_param(err, "format",
                           "a tileset is a folder of files, not one file; POST a job with \"formats\": "
                           "[\"tiles\"], or save it to a folder");
    out->scene = scene_open(kind, json_borrow(params), assets, err);
    if (!out->scene || !check_format(kind, format, err) || !count_frames(out, format->holds_frames, err))
        return false;
    const Scene *scene = out->scene;
    // A vertex animation is not made of frames, so it needs no count of them, however long it lasts.
    bool several = scene->common.frames == PARAM_UNSET ? scene->common.time < scene->duration : out->frames > 1;
    out->animates = format->write_animation && scene->duration > 0 && several;
    return measure(out, err);
}

static size_t own_bytes(const JobSpec *spec, bool overlaps)
{
    return (overlaps ? 2 : 1) * spec->memory.frame + spec->encoder_bytes;
}

bool job_spec_admit(JobSpec *spec, double seconds, Error *err)
{
    // Making a frame while the last is encoded saves time but takes twice the memory, so it must leave half the budget
    // to others.
    size_t bytes = spec->memory.setup + own_bytes(spec, true);
    spec->overlaps = job_spec_moves(spec) && spec->frames > 1 && budget_reserved() + bytes <= budget_total() / 2;
    Reservation wanted = {.own = own_bytes(spec, spec->overlaps), .cached = spec->memory.setup};
    return reservation_add(&spec->reservation, wanted, seconds, err);
}

static NameList formats_with_options(const ParamTable *options)
{
    NameList names = {0};
    for (const Format *const *format = formats; *format; format++) {
        if ((*format)->options.rows == options->rows)
            name_list_add(&names, (*format)->name);
    }
    return names;
}

// A job's own `params` has these filled in, whatever its formats.
static bool places_camera(const Param *row)
{
    return strcmp(row->name, "eye") == 0 || strcmp(row->name, "target") == 0 || strcmp(row->name, "up") == 0;
}

static void note_names(const JobSpec *spec, const NameList *names, const char *users, Notes *notes)
{
    char reason[NOTE_BYTES + 64];
    snprintf(reason, sizeof reason, "on %s, but only on %s", spec->formats[0]->name, users);
    notes_add_unused(notes, names, reason);
}

static void note_dropped_attributes(const JobSpec *spec, Notes *notes)
{
    for (size_t i = 0; i < spec->format_count; i++) {
        if (spec->formats[i]->holds_attributes)
            return;
    }
    NameList holders = {0};
    for (const Format *const *format = formats; *format; format++) {
        if ((*format)->holds_attributes)
            name_list_add(&holders, (*format)->name);
    }
    note_names(spec, &(NameList){"attributes", 1}, holders.text, notes);
}

static void note_unused(const JobSpec *spec, Notes *notes)
{
    NameList for_pictures = {0};
    ParamGroups groups = kind_param_groups(spec->scene->kind, spec->scene);
    for (const ParamGroup *group = groups.at; group < groups.at + groups.count; group++) {
        const Format *owner = NULL;
        for (const Format *const *format = formats; *format; format++)
            owner = group->table == &(*format)->options ? *format : owner;
        bool has_owner = job_spec_is_tileset(spec) && owner == &glb_format;
        for (size_t i = 0; i < spec->format_count; i++)
            has_owner |= spec->formats[i]->options.rows == group->table->rows;
        NameList options = {0};
        for (const Param *row = group->table->rows; row < group->table->rows + group->table->count; row++) {
            bool unused = owner ? !has_owner : row->pictures_only && !has_pictures(spec);
            if (unused && !places_camera(row) && scene_overrides(spec->scene, row->name))
                name_list_add(owner ? &options : &for_pictures, row->name);
        }
        note_names(spec, &options, formats_with_options(group->table).text, notes);
    }
    note_names(spec, &for_pictures, "pictures", notes);
    if (scene_overrides(spec->scene, "attributes"))
        note_dropped_attributes(spec, notes);
}

static bool has_surface(const JobSpec *spec)
{
    bool has = false;
    for (size_t i = 0; i < spec->format_count; i++)
        has |= !(spec->formats[i]->part & (FRAME_GRID | FRAME_HEIGHTS));
    return has;
}

// The default camera stands back by the size of the land, however near the horizon is.
static void note_short_view(const Scene *scene, Notes *notes)
{
    double distance = vec3_length(vec3_sub(scene->common.eye, scene->common.target));
    if (horizon_distance(scene) > 0 && distance > horizon_distance(scene))
        notes_add(notes,
                  "the camera stands %.0f cells from its target, which view_distance does not reach; raise that, or "
                  "give an eye",
                  distance);
}

bool job_spec_prepare(JobSpec *spec, bool place_camera, Stats *stats, Error *err)
{
    if (!has_surface(spec))
        finishing_note_unused(spec->scene, "on a sampled field or its heights, but only on meshes and pictures");
    bool chooses_eye = has_pictures(spec) && isnan(spec->scene->common.eye.x);
    if (!scene_prepare(spec->scene, place_camera, stats, err))
        return reservation_explain(&spec->reservation, err);
    note_unused(spec, &stats->notes);
    if (chooses_eye)
        note_short_view(spec->scene, &stats->notes);
    if (!measure(spec, err))
        return false;
    spec->overlaps = spec->overlaps && own_bytes(spec, true) <= spec->reservation.own;
    if (own_bytes(spec, false) <= spec->reservation.own)
        return true;
    reservation_shrink(&spec->reservation, (Reservation){0});
    return reservation_grow(&spec->reservation, own_bytes(spec, false), err);
}

int job_spec_length(const JobSpec *spec)
{
    return job_spec_is_tileset(spec) ? tileset_length(spec->scene) : spec->frames;
}

bool job_spec_splits(const JobSpec *spec)
{
    // Frames that are all the same are made, and stored, once.
    bool splits = job_spec_moves(spec) || job_spec_is_tileset(spec);
    for (size_t i = 0; i < spec->format_count; i++)
        splits = splits && !spec->formats[i]->sequential;
    return splits;
}

cJSON *job_spec_params(const JobSpec *spec)
{
    cJSON *params = scene_params(spec->scene), *frames = cJSON_GetObjectItemCaseSensitive(params, "frames");
    if (frames) {
        frames->type = cJSON_Number; // It may have been null, which holds nothing to free.
        cJSON_SetNumberValue(frames, spec->frames);
    }
    return params;
}

void job_spec_close(JobSpec *spec)
{
    scene_close(spec->scene);
    reservation_shrink(&spec->reservation, (Reservation){0});
    *spec = (JobSpec){0};
}
