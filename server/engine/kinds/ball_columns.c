#include "kinds/ball_columns.h"

#include <strings.h>

#include "formats/read/columns.h"
#include "formats/read/model_asset.h"
#include "formats/read/roles.h"
#include "formats/read/units.h"

const char ball_columns_schema[] =
    "{\"type\":\"object\",\"propertyNames\":{\"enum\":[\"x\",\"y\",\"z\",\"radius\",\"diameter\",\"strength\",\"red\","
    "\"green\",\"blue\",\"alpha\",\"time\"]},\"additionalProperties\":{\"type\":[\"string\",\"integer\",\"null\"]}}";

static ValueRole role_named(const char *name)
{
    ValueRole role = 0;
    while (role < ROLE_NONE && !(value_role_names[role] && strcmp(value_role_names[role], name) == 0))
        role++;
    return role;
}

// The roles that it mentions, or just those that it gives a column.
static unsigned roles_in(const cJSON *json, bool given)
{
    unsigned roles = 0;
    const cJSON *member;
    cJSON_ArrayForEach (member, json)
        roles |= given && cJSON_IsNull(member) ? 0 : 1u << role_named(member->string);
    return roles;
}

bool ball_columns_check(const cJSON *json, Error *err)
{
    if (!cJSON_IsObject(json))
        return error_param(err, "columns", "columns must be an object, such as {\"radius\": \"d\", \"x\": 2}");
    const cJSON *member;
    cJSON_ArrayForEach (member, json) {
        if (role_named(member->string) == ROLE_NONE)
            return error_param(err, "columns",
                               "columns has no role \"%.40s\"; the roles are x, y, z, radius, diameter, "
                               "strength, red, green, blue, alpha and time",
                               member->string);
        double number = member->valuedouble;
        bool is_count = cJSON_IsNumber(member) && number >= 0 && number <= INT32_MAX && number == floor(number);
        if (!is_count && !cJSON_IsString(member) && !cJSON_IsNull(member))
            return error_param(err, "columns", "columns.%s must be a column's name, its number from 0, or null",
                               member->string);
    }
    if ((roles_in(json, true) & ROLES_SIZE) == ROLES_SIZE)
        return error_param(err, "columns", "columns may give a radius or a diameter, not both");
    return true;
}

bool ball_columns_join_frames(const cJSON *json)
{
    return roles_in(json, false) & ~roles_in(json, true) & 1u << ROLE_TIME;
}

bool ball_columns_place(const cJSON *json)
{
    return roles_in(json, false) & ROLES_POSITION;
}

static bool is_spelled(Slice a, Slice b)
{
    return slice_size(a) == slice_size(b) && strncasecmp(a.at, b.at, slice_size(a)) == 0;
}

size_t ball_columns_named(const ParticleColumns *columns, const char *name)
{
    size_t similar = SIZE_MAX;
    for (size_t i = 0; i < columns->count; i++) {
        const ParticleArray *array = &columns->arrays[i];
        Slice wanted = {name, name + strlen(name)}, own = {array->name, array->name + strlen(array->name)};
        const char *colon = strrchr(name, ':');
        size_t component = 0;
        if (array->components > 1) {
            if (!colon || !slice_count((Slice){colon + 1, wanted.end}, &component) || component >= array->components)
                continue;
            wanted.end = colon;
        }
        if (slice_size(wanted) == slice_size(own) && memcmp(wanted.at, own.at, slice_size(own)) == 0)
            return array->column + component;
        if (similar == SIZE_MAX && (is_spelled(own, wanted) || is_spelled(unit_stem(own), wanted)))
            similar = array->column + component;
    }
    return similar;
}

static bool find_column(const ParticleColumns *columns, const cJSON *member, size_t *out, Error *err)
{
    *out = cJSON_IsString(member) ? ball_columns_named(columns, member->valuestring) : (size_t)member->valuedouble;
    if (columns_find(columns, *out))
        return true;
    if (!cJSON_IsString(member))
        return error_param(err, "columns", "columns.%s: the file has no numbers in column %zu, counting from 0",
                           member->string, *out);
    return error_param(err, "columns",
                       "columns.%s: the file has no column of numbers named \"%.64s\"; the asset's description lists "
                       "its attributes, and a vector's columns are NAME:0, NAME:1 and so on",
                       member->string, member->valuestring);
}

// Roles that stand or fall together.
static unsigned group_of(ValueRole role)
{
    return 1u << role & ROLES_SIZE ? ROLES_SIZE : 1u << role & ROLES_COLOR ? ROLES_RGBA : 1u << role;
}

// What the user does not mention stays as it was read, unless its column is now wanted for something else.
static bool resolve_roles(const cJSON *json, const ParticleColumns *columns, ColumnRoles *out, Error *err)
{
    const ColumnRoles *read = &columns->roles;
    unsigned mentioned = roles_in(json, false), named = roles_in(json, true),
             dropped = mentioned & ROLES_SIZE ? ROLES_SIZE : 0;
    *out = *read;
    const cJSON *member;
    cJSON_ArrayForEach (member, json) {
        ValueRole role = role_named(member->string);
        if (cJSON_IsNull(member)) {
            dropped |= group_of(role);
            continue;
        }
        if (!find_column(columns, member, &out->columns[role], err))
            return false;
        for (ValueRole other = ROLE_RED; other < ROLE_TIME; other++)
            if (read->given & ~mentioned & 1u << other && read->columns[other] == out->columns[role])
                dropped |= group_of(other);
    }
    if (named & 1u << ROLE_TIME &&
        !(read->given & 1u << ROLE_TIME && read->columns[ROLE_TIME] == out->columns[ROLE_TIME]))
        return error_param(err, "columns",
                           "columns.time can only be null, since a file is split into frames when it is "
                           "read; to split it by this column, name that \"step\" in the file");
    out->given = ((read->given & ~dropped) | named) & ~(1u << ROLE_TIME);
    out->radius_is_guessed &= !(dropped & ROLES_SIZE);
    if (((read->given | mentioned) & ROLES_POSITION) != ROLES_POSITION)
        return error_param(err, "columns",
                           "it is not clear which of the file's columns are x, y and z; say so in columns, by name or "
                           "by number from 0, as in {\"x\": \"east\", \"y\": \"height\", \"z\": 3}");
    if (named & ROLES_RGBA && (out->given & ROLES_COLOR) != ROLES_COLOR)
        return error_param(err, "columns", "a colour needs columns for all of red, green and blue");
    return true;
}

// The first frame that has particles settles which roles there are.
static bool add_frame(const cJSON *json, const Particles *frame, size_t first, ColumnRoles *settled, Model *model,
                      Error *err)
{
    ColumnRoles roles;
    if (!resolve_roles(json, &frame->columns, &roles, err))
        return false;
    if (first == 0)
        *settled = roles;
    if (roles.given != settled->given)
        return error_param(err, "columns",
                           "the file's frames have different columns, so they cannot be shown together");
    Column by_role[ROLE_NONE];
    for (ValueRole role = 0; role < ROLE_NONE; role++)
        if (roles.given & 1u << role)
            by_role[role] = particles_column(frame, roles.columns[role]);
    if (!columns_make_room(model, roles.given, err))
        return false;
    if (columns_gather(by_role, roles.given, true, first, frame->count, model, err))
        return true;
    if (err->kind == ERROR_UNREADABLE) { // The file was good as it was read.
        err->kind = ERROR_INVALID;
        error_blame(err, "columns");
    }
    return false;
}

// Some sources give radii or colours without a column.
static void keep_unnamed(const Particles *from, unsigned mentioned, Particles *to)
{
    unsigned named = mentioned | from->columns.roles.given;
    if (!(named & ROLES_SIZE))
        to->radii = mem_retain(from->radii);
    if (!(named & ROLES_COLOR))
        to->colors = mem_retain(from->colors);
}

bool ball_columns_apply(const cJSON *json, const Asset *file, size_t first, size_t count, Asset *out, Error *err)
{
    Model model = {0};
    for (size_t i = first; i < first + count; i++)
        model.point_count += asset_frame(file, i)->particles.count;
    ColumnRoles settled = {0};
    bool ok = model_admit(model.point_count, 0, err);
    for (size_t i = first, filled = 0; ok && i < first + count; i++) {
        const Particles *frame = &asset_frame(file, i)->particles;
        ok = !frame->count || add_frame(json, frame, filled, &settled, &model, err);
        filled += frame->count;
    }
    ok = ok && model_with_roles_to_asset(&model, out, err);
    model_free(&model);
    if (ok && count == 1)
        keep_unnamed(&asset_frame(file, first)->particles, roles_in(json, false), &out->particles);
    out->particles.columns.roles.radius_is_guessed = settled.radius_is_guessed;
    return ok;
}
