#include "formats/read/roles.h"

#include <ctype.h>

#include "formats/read/units.h"

enum { LAST_RESORT = 1, GUESSED, SURE, LONGEST_NAME = 32 };

#define POSITION_WORDS "pos|position|positions|point|points|coord|coords|coordinate|coordinates|center|centre|location"
#define COLOR_WORDS "rgb|rgba|color|colors|colour|colours|cd"
#define RADIUS_WORDS "radius|radii|particleradius|pscale"
#define DIAMETER_WORDS "diameter|particlediameter"
#define STEP_WORDS "step|timestep|frame|framenumber|frameindex"
#define UNIT_WORDS "m|km|cm|mm|um|nm"

static const char *const plain_names[ROLE_NONE] = {
    [ROLE_X] = "x",
    [ROLE_Y] = "y",
    [ROLE_Z] = "z",
    [ROLE_NORMAL_X] = "nx|normalx",
    [ROLE_NORMAL_Y] = "ny|normaly",
    [ROLE_NORMAL_Z] = "nz|normalz",
    [ROLE_U] = "s|u|textureu|textures",
    [ROLE_V] = "t|v|texturev|texturet",
    [ROLE_RED] = "red|diffusered",
    [ROLE_GREEN] = "green|g|diffusegreen",
    [ROLE_BLUE] = "blue|b|diffuseblue",
    [ROLE_ALPHA] = "alpha",
    [ROLE_RADIUS] = RADIUS_WORDS,
    [ROLE_DIAMETER] = DIAMETER_WORDS,
    [ROLE_STRENGTH] = "strength",
    [ROLE_TIME] = STEP_WORDS,
};

const char *const value_role_names[ROLE_NONE] = {
    [ROLE_X] = "x",
    [ROLE_Y] = "y",
    [ROLE_Z] = "z",
    [ROLE_RED] = "red",
    [ROLE_GREEN] = "green",
    [ROLE_BLUE] = "blue",
    [ROLE_ALPHA] = "alpha",
    [ROLE_RADIUS] = "radius",
    [ROLE_DIAMETER] = "diameter",
    [ROLE_STRENGTH] = "strength",
    [ROLE_TIME] = "time",
};

static bool is_subscripted(Slice name)
{
    return slice_size(name) > 3 && name.end[-3] == '[' && is_among(name.end[-2], "xyzXYZ");
}

// Keeps letters and digits, up to any unit in brackets; [0] and [x] are no units. Empty if the name is too long to be
// one that we know.
static Slice simplify(Slice name, char simple[LONGEST_NAME])
{
    char *end = simple;
    for (const char *at = name.at; at < name.end; at++) {
        if ((*at == '(' || *at == '[') && !(name.end - at == 3 && (is_digit(at[1]) || is_subscripted(name))))
            break;
        if (end == simple + LONGEST_NAME)
            return (Slice){simple, simple};
        if (slice_starts((Slice){at, name.end}, "%20")) // How VTK writes a space.
            at += 2;
        else if (isalnum((unsigned char)*at))
            *end++ = (char)tolower(*at);
    }
    return (Slice){simple, end};
}

// The place in `letters` of a name's last letter, or its last digit, after one of `stems`; else -1.
static int component_of(Slice name, const char *stems, const char *letters)
{
    if (slice_is_empty(name) || !slice_is_any((Slice){name.at, name.end - 1}, stems))
        return -1;
    for (int component = 0; letters[component]; component++)
        if (name.end[-1] == letters[component] || name.end[-1] == '0' + component)
            return component;
    return -1;
}

static ValueRole guess_role(Slice name)
{
    int axis = component_of(name, POSITION_WORDS "|p", "xyz"), channel = component_of(name, COLOR_WORDS, "rgba");
    if (axis >= 0 && !(slice_size(name) == 2 && is_digit(name.end[-1])))
        return ROLE_X + axis;
    if (channel >= 0)
        return ROLE_RED + channel;
    if (slice_size(name) > 1 && *name.at >= 'x' &&
        slice_is_any((Slice){name.at + 1, name.end}, POSITION_WORDS "|" UNIT_WORDS))
        return ROLE_X + (*name.at - 'x');
    if (slice_is_any(name, "time|times|simtime|simulationtime"))
        return ROLE_TIME;
    if (slice_is_any(name, "r|rad") ||
        (slice_starts(name, "radius") && slice_is_any((Slice){name.at + 6, name.end}, UNIT_WORDS)))
        return ROLE_RADIUS;
    return ROLE_NONE;
}

static void claim(RoleColumns *found, ValueRole role, int confidence, size_t column)
{
    if (role == ROLE_NONE || confidence < found->confidence[role])
        return;
    if (confidence == found->confidence[role]) {
        found->contested |= 1u << role;
        return;
    }
    found->contested &= ~(1u << role);
    found->confidence[role] = confidence;
    found->columns[role] = column;
}

void roles_offer(RoleColumns *found, Slice name, size_t column)
{
    char simple[LONGEST_NAME];
    int guessed = is_subscripted(name) ? LAST_RESORT : GUESSED;
    Slice stem = unit_stem(name);
    int plain = stem.end < name.end && !slice_has(name, '(') && !slice_has(name, '[') ? GUESSED : SURE;
    bool is_small_t = slice_size(stem) == 1 && *stem.at == 't'; // A capital is a temperature.
    name = simplify(stem, simple);
    for (ValueRole role = 0; role < ROLE_NONE; role++)
        if (slice_is_any(name, plain_names[role]))
            claim(found, role, plain, column);
    claim(found, guess_role(name), guessed, column);
    if (is_small_t)
        claim(found, ROLE_TIME, LAST_RESORT, column);
    if (slice_is_any(name, "xu|yu|zu")) // LAMMPS's unwrapped position.
        claim(found, ROLE_X + (*name.at - 'x'), LAST_RESORT, column);
    if (slice_is(name, "r"))
        claim(found, ROLE_RED, GUESSED, column);
}

void roles_offer_array(RoleColumns *found, Slice name, size_t components, size_t column)
{
    if (components == 1)
        roles_offer(found, name, column);
    char simple[LONGEST_NAME];
    name = simplify(name, simple);
    bool is_position = components == 3 && slice_is_any(name, POSITION_WORDS "|p");
    bool is_color = (components == 3 || components == 4) && slice_is_any(name, COLOR_WORDS);
    for (size_t i = 0; (is_position || is_color) && i < components; i++)
        claim(found, (is_color ? ROLE_RED : ROLE_X) + i, GUESSED, column + i);
}

bool role_name_is_vague(Slice name)
{
    char simple[LONGEST_NAME];
    return slice_is_any(simplify(unit_stem(name), simple), "r|rad|t");
}

bool role_name_counts_steps(Slice name)
{
    char simple[LONGEST_NAME];
    return slice_is_any(simplify(name, simple), STEP_WORDS);
}

unsigned roles_found(RoleColumns *found)
{
    unsigned roles = 0;
    for (ValueRole role = 0; role < ROLE_NONE; role++)
        roles |= (unsigned)(found->confidence[role] > 0) << role;
    // "r" is red beside "g" and "b", and else the radius.
    if ((roles & ROLES_COLOR) != ROLES_COLOR)
        return roles & ~(ROLES_COLOR | 1u << ROLE_ALPHA);
    return found->columns[ROLE_RADIUS] == found->columns[ROLE_RED] ? roles & ~(1u << ROLE_RADIUS) : roles;
}

ValueRole role_of_array(Slice name, size_t components)
{
    RoleColumns found = {0};
    roles_offer_array(&found, name, components, 0);
    unsigned roles = roles_found(&found) & (ROLES_COLOR | ROLES_SIZE);
    return roles ? (ValueRole)__builtin_ctz(roles) : ROLE_NONE;
}
