#include "render/look_json.h"

#include <float.h>

#include "params/params.h"
#include "render/look.h"
#include "render/shaders.h"

// A Look in the types that a parameter table can hold.
typedef struct LookMembers {
    int style;
    double low, high, haze_distance;
    Vec3 anchor;
    ColorChoice tint, color, background;
    int lighting;
    Vec3 sun, floor_normal, stage_low, stage_high;
    double floor_level, water_level; // The last is NaN if there is none.
} LookMembers;

// The members that only the shaders need.
typedef struct ShaderMembers {
    const cJSON *programs, *uniforms, *clear;
} ShaderMembers;

static const char *const style_names[STYLE_COUNT + 1] = {"studio", "meadow", "alpine", "desert", "cavern"};

#define ANY_NUMBER .min = -DBL_MAX, .max = DBL_MAX

static const Param look_rows[] = {
    PARAM_CHOICE(LookMembers, style, .choices = style_names),
    PARAM_FLOAT(LookMembers, low, ANY_NUMBER),
    PARAM_FLOAT(LookMembers, high, ANY_NUMBER),
    PARAM_FLOAT(LookMembers, haze_distance, .min = 0, .max = DBL_MAX),
    PARAM_VECTOR(LookMembers, anchor, ANY_NUMBER),
    PARAM_COLOR(LookMembers, tint, .automatic = true),
    PARAM_COLOR(LookMembers, color, .automatic = true),
    PARAM_COLOR(LookMembers, background, .automatic = true),
    PARAM_CHOICE(LookMembers, lighting, .choices = lighting_names),
    PARAM_VECTOR(LookMembers, sun, ANY_NUMBER),
    PARAM_VECTOR(LookMembers, floor_normal, ANY_NUMBER),
    PARAM_VECTOR(LookMembers, stage_low, ANY_NUMBER),
    PARAM_VECTOR(LookMembers, stage_high, ANY_NUMBER),
    PARAM_FLOAT(LookMembers, floor_level, ANY_NUMBER),
    PARAM_FLOAT(LookMembers, water_level, ANY_NUMBER, .automatic = true),
};
static const Param shader_rows[] = {
    PARAM_JSON(ShaderMembers, programs, .automatic = true),
    PARAM_JSON(ShaderMembers, uniforms, .automatic = true),
    PARAM_JSON(ShaderMembers, clear, .automatic = true),
};
static const ParamTable look_table = PARAM_TABLE(LookMembers, look_rows);
static const ParamTable shader_table = PARAM_TABLE(ShaderMembers, shader_rows);

static cJSON *program_json(Style style, ShaderLayer layer)
{
    const ShaderFiles *files = shader_files(style, layer);
    cJSON *program = json_with(cJSON_CreateObject(), "vertex", json_text_list(files->vertex));
    return json_with(program, "fragment", json_text_list(files->fragment));
}

static cJSON *uniforms_json(const Look *look)
{
    Uniforms uniforms;
    cJSON *object = cJSON_CreateObject();
    for (const UniformRow *row = look_uniforms(look, &uniforms); row->name; row++)
        object = json_with(object, row->name, cJSON_CreateFloatArray(uniform_values(&uniforms, row), row->count));
    return object;
}

cJSON *look_json(const Look *look)
{
    Box stage = box_is_empty(look->stage) ? (Box){0} : look->stage;
    LookMembers members = {
        .style = (int)look->style,
        .low = look->low,
        .high = look->high,
        .haze_distance = look->haze_distance,
        .anchor = look->anchor,
        .tint = {true, look->tint},
        .color = look->color,
        .background = look->background,
        .lighting = (int)look->lighting,
        .sun = look->sun,
        .floor_normal = look->floor_normal,
        .stage_low = stage.low,
        .stage_high = stage.high,
        .floor_level = look->floor_level,
        .water_level = look->has_water ? look->water_level : NAN,
    };
    Float4 background = look_background(look);
    const float clear[] = {background.x, background.y, background.z, background.w};
    cJSON *programs = json_with(cJSON_CreateObject(), "surface", program_json(look->style, LAYER_SURFACE));
    programs = json_with(programs, "backdrop", program_json(look->style, LAYER_BACKDROP));
    programs = json_with(programs, "depth", program_json(look->style, LAYER_DEPTH));

    cJSON *json = json_with(params_json(&(ParamGroup){&look_table, &members}, 1), "programs", programs);
    json = json_with(json, "uniforms", uniforms_json(look));
    return json_with(json, "clear", look->background.given ? cJSON_CreateFloatArray(clear, 4) : cJSON_CreateNull());
}

bool look_read(const cJSON *json, Look *out, Error *err)
{
    LookMembers members;
    ShaderMembers unused;
    const ParamGroup groups[] = {{&look_table, &members}, {&shader_table, &unused}};
    if (!params_read(groups, COUNT_OF(groups), json, "look", err))
        return false;
    *out = (Look){
        .style = (Style)members.style,
        .low = members.low,
        .high = members.high,
        .haze_distance = members.haze_distance,
        .anchor = members.anchor,
        .tint = members.tint.color,
        .color = members.color,
        .background = members.background,
        .lighting = (Lighting)members.lighting,
        .sun = members.sun,
        .floor_normal = members.floor_normal,
        .floor_level = members.floor_level,
        .stage = {members.stage_low, members.stage_high},
        .has_water = !isnan(members.water_level),
        .water_level = isnan(members.water_level) ? 0 : members.water_level,
    };
    return true;
}
