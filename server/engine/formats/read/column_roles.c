#include "formats/read/column_roles.h"

#include "formats/read/columns.h"
#include "formats/read/roles.h"
#include "formats/read/units.h"

enum {
    ROLES_OF_PARTICLES = ROLES_RGBA | ROLES_SIZE | 1u << ROLE_STRENGTH | 1u << ROLE_TIME,
    // A guess at a column's meaning looks at this many of its rows, evenly spread.
    SAMPLED_ROWS = 4096,
};

typedef struct ColumnRange {
    double lowest, highest, mean;
    bool whole, has_nan;
} ColumnRange;

static size_t sampling_step(const Model *model)
{
    return model->point_count / SAMPLED_ROWS | 1;
}

static ColumnRange range_of(const Model *model, size_t number, size_t step)
{
    Column column = model_column(model, number);
    ColumnRange range = {INFINITY, -INFINITY, 0, true, false};
    WITH_SCALAR(column.type, {
        for (size_t i = 0; i < model->point_count; i += step) {
            double value = (double)((const Number *)column.values)[i * column.stride];
            range.lowest = value < range.lowest ? value : range.lowest;
            range.highest = value > range.highest ? value : range.highest;
            range.mean += value;
            range.whole &= fabs(value) < INT32_MAX && value == (int32_t)value;
            range.has_nan |= isnan(value);
        }
    });
    range.mean /= (double)MAX(howmany(model->point_count, step), 1);
    return range;
}

static Slice name_of(const ParticleArray *array)
{
    return slice_of_text(array->name);
}

static const ParticleArray *array_for(const Model *model, ValueRole role)
{
    return columns_find(&model->columns, model->columns.roles.columns[role]);
}

static void give(ColumnRoles *roles, ValueRole first, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++) {
        roles->given |= 1u << (first + i);
        roles->columns[first + i] = column + i;
    }
}

static RoleColumns offer_names(const ParticleColumns *columns)
{
    RoleColumns found = {0};
    for (const ParticleArray *array = columns->arrays; array < columns->arrays + columns->count; array++)
        if (array->role == ROLE_NONE)
            roles_offer_array(&found, name_of(array), array->components, array->column);
    return found;
}

void columns_name_position(ParticleColumns *columns)
{
    RoleColumns found = offer_names(columns);
    if ((roles_found(&found) & ~found.contested & ROLES_POSITION) != ROLES_POSITION)
        return;
    for (ParticleArray *array = columns->arrays; array < columns->arrays + columns->count; array++)
        for (ValueRole axis = ROLE_X; axis <= ROLE_Z; axis++)
            if (array->column == found.columns[axis] &&
                (array->components == 1 || found.columns[ROLE_Z] == array->column + 2))
                array->role = axis;
}

// The position is not among them: the readers know where theirs is.
static void take_names(Model *model, unsigned wanted)
{
    ParticleColumns *columns = &model->columns;
    RoleColumns found = offer_names(columns);
    ColumnRoles *roles = &columns->roles;
    roles->given = roles_found(&found) & wanted;
    memcpy(roles->columns, found.columns, sizeof roles->columns);
    roles->radius_is_guessed =
        roles->given & 1u << ROLE_RADIUS && role_name_is_vague(name_of(array_for(model, ROLE_RADIUS)));
    if ((roles->given & ROLES_SIZE) == ROLES_SIZE)
        roles->given &= ~(1u << (roles->radius_is_guessed ? ROLE_RADIUS : ROLE_DIAMETER));
    for (ValueRole role = ROLE_RED; role <= ROLE_STRENGTH; role++)
        if (found.contested & roles->given & 1u << role & ~(7u << ROLE_GREEN))
            notes_add(&model->doubts, "several columns could be %s, and \"%s\" was taken; set columns to choose",
                      value_role_names[role], array_for(model, role)->name);
    for (const ParticleArray *array = columns->arrays; array < columns->arrays + columns->count; array++) {
        if (array->role == ROLE_NONE || !((wanted | ROLES_POSITION) & 1u << array->role))
            continue;
        roles->given &= array->role == ROLE_RED ? ~(unsigned)ROLES_RGBA : ~0u;
        size_t most = array->role == ROLE_RED ? 4 : array->role == ROLE_X ? 3 : 1;
        give(roles, array->role, MIN(array->components, most), array->column);
    }
}

// Columns that are no bytes, or all dark, may as well be a normal or a velocity.
static bool are_color_bytes(const Model *model, size_t first)
{
    bool bright = false;
    for (size_t number = first; number < first + 3; number++) {
        ColumnRange range = range_of(model, number, sampling_step(model));
        if (!range.whole || range.lowest < 0 || range.highest > 255)
            return false;
        bright |= range.highest > 15;
    }
    return bright;
}

// A few balls may well stand at x = 0, 1, 2; a long run of such values is more likely the rows' own numbers.
static bool counts_rows(const Model *model, size_t number)
{
    enum { LONG_RUN = 16 };
    Column column = model_column(model, number);
    bool counts = model->point_count >= LONG_RUN;
    for (size_t i = 1; counts && i < model->point_count; i++)
        counts = column_get(&column, i) == column_get(&column, i - 1) + 1;
    return counts;
}

// After x, y and z may come a radius, a colour, a colour with an opaque alpha, or a radius and a colour.
static void guess_bare_roles(Model *model)
{
    ColumnRoles *roles = &model->columns.roles;
    size_t count = model->columns.count;
    bool is_rgba = count == 7 && are_color_bytes(model, 3) && range_of(model, 6, sampling_step(model)).lowest == 255;
    if (is_rgba) {
        give(roles, ROLE_RED, 4, 3);
        return;
    }
    bool colored = (count == 6 || count == 7) && are_color_bytes(model, count - 3);
    if (colored)
        give(roles, ROLE_RED, 3, count - 3);
    // Whole numbers before a colour are a scanner's intensity.
    roles->radius_is_guessed = count == 4 || (count == 7 && colored && !range_of(model, 3, sampling_step(model)).whole);
    if (roles->radius_is_guessed)
        give(roles, ROLE_RADIUS, 1, 3);
}

static void read_unnamed(Model *model)
{
    ParticleColumns *columns = &model->columns;
    if (columns->count <= 3)
        return;
    if (columns->roles.columns[ROLE_X] == 0 && counts_rows(model, 0)) {
        columns->roles.given = 0;
        for (size_t axis = 0; axis < 3; axis++)
            columns->arrays[axis].role = ROLE_NONE;
        notes_add(&model->doubts, "the first column may be x or the row's number; set columns, as in "
                                  "{\"x\": 1, \"y\": 2, \"z\": 3}, or add a header");
        return;
    }
    if (model->naming == COLUMNS_BARE && columns->arrays[columns->count - 1].column == columns->count - 1)
        guess_bare_roles(model);
    const ColumnRoles *roles = &columns->roles;
    if (roles->given & ROLES_COLOR)
        notes_add(&model->doubts, "the columns have no names, and %zu to %zu were read as a colour; set columns if not",
                  roles->columns[ROLE_RED], roles->columns[ROLE_BLUE]);
    else if (!roles->radius_is_guessed)
        notes_add(&model->doubts,
                  "no column is named x, y or z, so %zu to %zu were read as those and the others as nothing; "
                  "set columns to give them roles",
                  roles->columns[ROLE_X], roles->columns[ROLE_Z]);
}

// Whether the column is the distance from the origin, or from one of the axes, as in spherical and cylindrical
// coordinates. A few equal balls may lie at their own radius from the origin by chance.
static bool is_radial_coordinate(const Model *model, const Column *radius, const Column axes[3], ColumnRange range)
{
    bool fits[4] = {true, true, true, true};
    for (size_t i = 0; i < model->point_count; i += sampling_step(model)) {
        double squares[4] = {0}, sum = 0;
        for (size_t axis = 0; axis < 3; axis++) {
            double value = column_get(&axes[axis], i) * column_unit_factor(axes[axis].array, radius->array);
            squares[axis] = value * value;
            sum += value * value;
        }
        bool any = false;
        for (size_t left_out = 0; left_out < 4; left_out++) {
            double distance = sqrt(MAX(sum - squares[left_out], 0));
            fits[left_out] &= fabs(distance - column_get(radius, i)) <= 0.01 * range.highest;
            any |= fits[left_out];
        }
        if (!any)
            return false;
    }
    return model->point_count > (range.lowest < range.highest ? 2 : 8);
}

// Why a column that might be the radius cannot be, or NULL.
static const char *objection_to_radius(const Model *model)
{
    // Over the distance that the particles would have if they filled a cube across the cloud's diagonal.
    enum { LARGEST_RADIUS = 8 };
    const ColumnRoles *roles = &model->columns.roles;
    ColumnRange range = range_of(model, roles->columns[ROLE_RADIUS], 1);
    if (range.has_nan || range.lowest < 0 || range.highest > FLT_MAX)
        return "has values that no radius can have";
    if (!(roles->given & ROLES_POSITION))
        return "has nothing to be measured against";
    Column radius = model_column(model, roles->columns[ROLE_RADIUS]), axes[3];
    Vec3 size;
    for (size_t axis = 0; axis < 3; axis++) {
        axes[axis] = model_column(model, roles->columns[axis]);
        ColumnRange along = range_of(model, roles->columns[axis], sampling_step(model));
        size.at[axis] = (along.highest - along.lowest) * column_unit_factor(axes[axis].array, radius.array);
    }
    if (is_radial_coordinate(model, &radius, axes, range))
        return "is the distance from the origin or from an axis";
    double spacing = vec3_length(size) / cbrt((double)model->point_count);
    return spacing > 0 && range.mean > LARGEST_RADIUS * spacing ? "is far too large for the cloud, like an intensity"
                                                                : NULL;
}

static void judge_radius(Model *model)
{
    ColumnRoles *roles = &model->columns.roles;
    roles->radius_is_guessed &= (roles->given & 1u << ROLE_RADIUS) != 0;
    if (!roles->radius_is_guessed)
        return;
    const char *name = array_for(model, ROLE_RADIUS)->name;
    const char *objection = model->point_count ? objection_to_radius(model) : NULL;
    if (!objection) {
        notes_add(&model->doubts, "column \"%s\"" RADIUS_WAS_GUESSED, name);
        return;
    }
    notes_add(&model->doubts, "column \"%s\" %s, so it was not read as the radius; if it is, set columns", name,
              objection);
    roles->given &= ~(1u << ROLE_RADIUS);
    roles->radius_is_guessed = false;
}

static void judge_strength(Model *model)
{
    ColumnRoles *roles = &model->columns.roles;
    if (!(roles->given & 1u << ROLE_STRENGTH))
        return;
    ColumnRange range = range_of(model, roles->columns[ROLE_STRENGTH], 1);
    const char *name = array_for(model, ROLE_STRENGTH)->name;
    if (range.lowest < -PARTICLE_STRONGEST || range.highest > PARTICLE_STRONGEST) {
        notes_add(&model->doubts, "column \"%s\" goes beyond ±%d, so it was not read as the balls' strength", name,
                  PARTICLE_STRONGEST);
        roles->given &= ~(1u << ROLE_STRENGTH);
    } else if (range.has_nan) {
        notes_add(&model->doubts, "column \"%s\" has cells that are no plain numbers, whose balls have strength 1",
                  name);
    }
}

static void note_unmatched_units(Model *model)
{
    unsigned given = model->columns.roles.given;
    for (ValueRole role = ROLE_Y; given & 1u << ROLE_X && role < ROLE_NONE; role++) {
        if (!(given & 1u << role & (ROLES_POSITION | ROLES_SIZE)))
            continue;
        const ParticleArray *array = array_for(model, role), *x = array_for(model, ROLE_X);
        if (*array->unit && !unit_metres(array->unit) != !unit_metres(x->unit))
            notes_add(&model->doubts, "\"%s\" cannot be converted to the unit of \"%s\", and was read as it stands",
                      array->name, x->name);
    }
}

static bool names_position(const ParticleColumns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->arrays[i].role == ROLE_X)
            return true;
    return false;
}

bool columns_find_roles(Model *model, Error *err)
{
    static const char points[] = "Points"; // As ParaView calls them.
    if (!model->columns.count && model->face_count)
        return true;
    if ((model->points || !model->point_count) && !names_position(&model->columns) &&
        !model_name_position(model, slice_of_text(points), ROLE_X, 3, err))
        return false;
    unsigned filled = (model->colors ? ROLES_RGBA : 0) | (model->radii ? ROLES_SIZE : 0);
    take_names(model, (model->face_count ? ROLES_RGBA : ROLES_OF_PARTICLES) & ~filled);
    if (model->face_count)
        return true;
    if ((model->columns.roles.given & ROLES_POSITION) != ROLES_POSITION) {
        model->columns.roles.given &= ~(unsigned)ROLES_POSITION;
        notes_add(&model->doubts, "it is not clear which columns are x, y and z; set columns to say");
    } else if (model->naming != COLUMNS_NAMED) {
        read_unnamed(model);
    }
    judge_radius(model);
    judge_strength(model);
    note_unmatched_units(model);
    return true;
}
