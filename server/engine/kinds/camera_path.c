#include "kinds/camera_path.h"

#include <stdio.h>

#include "base/limits.h"

#define SHORTEST_STEP 1e-6 // Seconds from one key to the next.

static const Param key_rows[] = {
    PARAM_FLOAT(CameraKey, time, .min = 0, .max = 1e6, .required = true,
                .help = "When the camera is here, in seconds."),
    PARAM_VECTOR(CameraKey, eye, CAMERA_PLACE_RANGE, .automatic = true, .help = "Position of the camera."),
    PARAM_VECTOR(CameraKey, target, CAMERA_PLACE_RANGE, .automatic = true, .help = "Point that it looks at."),
    PARAM_FLOAT(CameraKey, fov, CAMERA_FOV_RANGE, .automatic = true, .help = "Vertical field of view, in degrees."),
};
static const ParamTable key_table = PARAM_TABLE(CameraKey, key_rows);

static const char *const track_names[TRACK_COUNT] = {"eye", "target", "fov"};

static bool add_key(const cJSON *json, int index, CameraMotion *motion, Error *err)
{
    char path[32];
    snprintf(path, sizeof path, "camera_path[%d]", index);
    CameraKey key;
    if (!params_read(&(ParamGroup){&key_table, &key}, 1, json, path, err))
        return false;
    if (index > 0 && key.time < motion->end + SHORTEST_STEP)
        return error_param(err, path, "%s is at %g s, which is not after the key before it, at %g s", path, key.time,
                           motion->end);
    if (vec3_length(vec3_sub(key.eye, key.target)) == 0)
        return error_param(err, path, "%s looks nowhere: its target must differ from its eye", path);
    motion->end = key.time;
    Vec3 values[TRACK_COUNT] = {key.eye, key.target, vec3(key.fov, 0, 0)};
    for (int track = 0; track < TRACK_COUNT; track++) {
        Spline *spline = &motion->tracks[track];
        if (isnan(values[track].x))
            continue;
        if (!mem_reserve(&spline->keys, spline->count + 1, err))
            return false;
        spline->keys[spline->count++] = (SplineKey){key.time, .value = values[track]};
    }
    return true;
}

static bool ends_as_it_starts(const CameraMotion *motion)
{
    bool same = true;
    for (const Spline *track = motion->tracks; track < motion->tracks + TRACK_COUNT; track++)
        same &= !track->count || vec3_length(vec3_sub(track->keys[0].value, track->keys[track->count - 1].value)) == 0;
    return same;
}

bool camera_path_read(const cJSON *path, double orbit, CameraMotion *out, Error *err)
{
    *out = (CameraMotion){.orbit = orbit};
    if (path && !cJSON_IsArray(path))
        return error_param(err, "camera_path",
                           "camera_path must be a list of keys, such as [{\"time\": 0, \"eye\": [0, 2, 9]}, "
                           "{\"time\": 4, \"eye\": [9, 2, 0]}]");
    int count = cJSON_GetArraySize(path), index = 0;
    if (count > LIMIT_FRAMES) {
        error_record(err, ERROR_TOO_LARGE, "camera_path", "%d keys pass the limit of %d", count, LIMIT_FRAMES);
        return false;
    }
    const cJSON *key;
    cJSON_ArrayForEach (key, path) {
        if (!add_key(key, index++, out, err))
            return false;
    }
    bool loops = ends_as_it_starts(out);
    for (int track = 0; track < TRACK_COUNT; track++)
        spline_fit(out->tracks[track], 0, out->end, loops);
    return true;
}

cJSON *camera_key_json(CameraKey key)
{
    return params_json(&(ParamGroup){&key_table, &key}, 1);
}

cJSON *camera_path_schema(void)
{
    cJSON *list = json_with_number(json_with_text(cJSON_CreateObject(), "type", "array"), "maxItems", LIMIT_FRAMES);
    return json_with(list, "items", params_schema(&(ParamGroup){&key_table, NULL}, 1));
}

cJSON *camera_motion_json(const CameraMotion *motion)
{
    if (!camera_motion_moves(motion) && !motion->tracks[TRACK_EYE].count && motion->end == 0)
        return cJSON_CreateNull();
    cJSON *json = json_with_number(cJSON_CreateObject(), "orbit", motion->orbit);
    json = json_with_number(json, "end", motion->end);
    for (int track = 0; track < TRACK_COUNT; track++) {
        const Spline *spline = &motion->tracks[track];
        int parts = track == TRACK_FOV ? 1 : 3;
        cJSON *keys = cJSON_CreateArray();
        for (size_t i = 0; i < spline->count; i++) {
            cJSON *key = json_with_number(cJSON_CreateObject(), "time", spline->keys[i].time);
            key = json_with(key, "value", cJSON_CreateDoubleArray(spline->keys[i].value.at, parts));
            key = json_with(key, "velocity", cJSON_CreateDoubleArray(spline->keys[i].velocity.at, parts));
            keys = json_append(keys, key);
        }
        json = json_with(json, track_names[track], keys);
    }
    return json;
}
