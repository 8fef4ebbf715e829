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
} LookMembers;

// The members that only the shaders need.
typedef struct ShaderMembers {
    const cJSON *programs, *uniforms, *clear;
} ShaderMembers;

static const char *const style_names[STYLE_COUNT + 1] = {"studio", "meadow", "alpine", "desert", "cavern"};

static const Param look_rows[] = {
    PARAM_CHOICE(LookMembers, style, .choices = style_names),
    PARAM_FLOAT(LookMembers, low, .min = -DBL_MAX, .max = DBL_MAX),
    PARAM_FLOAT(LookMembers, high, .min = -DBL_MAX, .max = DBL_MAX),
    PARAM_FLOAT(LookMembers, haze_distance, .min = 0, .max = DBL_MAX),
    PARAM_VECTOR(LookMembers, anchor, .min = -DBL_MAX, .max = DBL_MAX),
    PARAM_COLOR(LookMembers, tint, .automatic = true),
    PARAM_COLOR(LookMembers, color, .automatic = true),
    PARAM_COLOR(LookMembers, background, .automatic = true),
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
    LookUniforms uniforms = look_uniforms(look);
    cJSON *object = cJSON_CreateObject();
    for (const Uniform *uniform = uniforms.at; uniform->name; uniform++)
        object = json_with(object, uniform->name, cJSON_CreateFloatArray(uniform->values, uniform->count));
    return object;
}

cJSON *look_json(const Look *look)
{
    LookMembers members = {(int)look->style, look->low,          look->high,  look->haze_distance,
                           look->anchor,     {true, look->tint}, look->color, look->background};
    float clear[4];
    look_background(look, clear);
    cJSON *programs = json_with(cJSON_CreateObject(), "surface", program_json(look->style, LAYER_SURFACE));
    programs = json_with(programs, "backdrop", program_json(look->style, LAYER_BACKDROP));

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
    *out = (Look){(Style)members.style, members.low,        members.high,  members.haze_distance,
                  members.anchor,       members.tint.color, members.color, .background = members.background};
    return true;
}
