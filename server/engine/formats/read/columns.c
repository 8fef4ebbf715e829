#include "formats/read/columns.h"

#include <stdio.h>

#include "base/text.h"
#include "formats/read/roles.h"
#include "formats/read/units.h"
#include "formats/spans.h"

enum { MOST_DESCRIBED = 256 };

const ParticleArray *columns_find(const ParticleColumns *columns, size_t number)
{
    for (size_t i = 0; i < columns->count; i++)
        if (number - columns->arrays[i].column < columns->arrays[i].components)
            return &columns->arrays[i];
    return NULL;
}

static Column column_among(const ParticleColumns *columns, size_t number, const void *points, Scalar type, Vec3 origin)
{
    const ParticleArray *array = columns_find(columns, number);
    assert(array);
    size_t component = number - array->column, axis = array->role + component;
    if (array->values)
        return (Column){array, (const char *)array->values + component * scalar_size(array->type), array->type,
                        array->components, 0};
    assert(axis <= ROLE_Z);
    return (Column){array, points ? (const char *)points + axis * scalar_size(type) : NULL, type, 3, origin.at[axis]};
}

Column model_column(const Model *model, size_t number)
{
    _Static_assert(sizeof(Vec3) == sizeof(double[3]), "points are a table of doubles");
    return column_among(&model->columns, number, model->points, SCALAR_DOUBLE, vec3_all(0));
}

Column particles_column(const Particles *particles, size_t number)
{
    return column_among(&particles->columns, number, particles->positions, SCALAR_FLOAT, particles->origin);
}

// Its array's name, and for a component of a vector ":0", ":1" and so on. Returns `text`.
static const char *column_name(const ParticleColumns *columns, size_t number, char text[COLUMN_NAME_BYTES])
{
    const ParticleArray *array = columns_find(columns, number);
    if (array->components == 1)
        snprintf(text, COLUMN_NAME_BYTES, "%s", array->name);
    else
        snprintf(text, COLUMN_NAME_BYTES, "%s:%zu", array->name, number - array->column);
    return text;
}

double column_unit_factor(const ParticleArray *from, const ParticleArray *to)
{
    double source = unit_metres(from->unit), target = unit_metres(to->unit);
    return source && target ? source / target : 1;
}

static bool has_color(unsigned roles)
{
    return (roles & ROLES_COLOR) == ROLES_COLOR;
}

bool columns_make_room(Model *model, unsigned roles, Error *err)
{
    return model_alloc_points(model, roles, err) &&
           (!(roles & 1u << ROLE_STRENGTH) || mem_reserve(&model->strengths, model->point_count, err));
}

typedef struct ColumnGathering {
    const Column *by_role;
    unsigned roles;
    bool place;
    double factors[ROLE_NONE];
    size_t first;
    Model *model;
} ColumnGathering;

// Writes a span of a role's column, or else `otherwise`, to every `stride`th float or double.
ALWAYS_INLINE void gather_role(const ColumnGathering *job, ValueRole role, Span span, double otherwise, void *to,
                               bool wide, size_t stride)
{
    bool given = job->roles & 1u << role;
    const Column column = given ? job->by_role[role] : (Column){.values = &otherwise, .type = SCALAR_DOUBLE};
    const double factor = job->factors[role];
    const size_t first = job->first;
    WITH_SCALAR(column.type, {
        for (size_t i = span.first; i < span.end; i++) {
            double value = (double)((const Number *)column.values)[i * column.stride];
            value = factor * (column.offset ? column.offset + value : value);
            if (wide)
                ((double *)to)[(first + i) * stride] = value;
            else
                ((float *)to)[(first + i) * stride] = (float)value;
        }
    });
}

static bool gather_points(const ColumnGathering *job, Span span)
{
    for (ValueRole axis = ROLE_X; axis <= ROLE_Z; axis++)
        gather_role(job, axis, span, 0, (double *)job->model->points + axis, true, 3);
    for (size_t i = span.first; i < span.end; i++)
        if (!model_point_is_valid(job->model->points[job->first + i]))
            return error_set(span.err, ERROR_UNREADABLE, "particle %zu: " MODEL_BAD_POINT, i + 1);
    return true;
}

static bool gather_radii(const ColumnGathering *job, Span span)
{
    gather_role(job, job->roles & 1u << ROLE_RADIUS ? ROLE_RADIUS : ROLE_DIAMETER, span, 0, job->model->radii, false,
                1);
    for (size_t i = span.first; i < span.end; i++)
        if (!model_radius_is_valid(job->model->radii[job->first + i]))
            return error_set(span.err, ERROR_UNREADABLE, "particle %zu: " MODEL_BAD_RADIUS, i + 1);
    return true;
}

// An empty cell leaves a ball its usual strength.
static bool gather_strengths(const ColumnGathering *job, Span span)
{
    gather_role(job, ROLE_STRENGTH, span, 1, job->model->strengths, false, 1);
    float *strengths = job->model->strengths + job->first;
    for (size_t i = span.first; i < span.end; i++) {
        strengths[i] = isnan(strengths[i]) ? 1 : strengths[i];
        if (fabsf(strengths[i]) > PARTICLE_STRONGEST)
            return error_set(span.err, ERROR_UNREADABLE, "particle %zu: a strength is beyond ±%d", i + 1,
                             PARTICLE_STRONGEST);
    }
    return true;
}

static bool gather_span(void *context, Span span)
{
    const ColumnGathering *job = context;
    for (size_t channel = 0; has_color(job->roles) && channel < 4; channel++)
        gather_role(job, ROLE_RED + channel, span, NAN, job->model->colors + channel, false, 4);
    return (!job->place || gather_points(job, span)) && (!(job->roles & ROLES_SIZE) || gather_radii(job, span)) &&
           (!(job->roles & 1u << ROLE_STRENGTH) || gather_strengths(job, span));
}

bool columns_gather(const Column by_role[ROLE_NONE], unsigned roles, bool place, size_t first, size_t count,
                    Model *model, Error *err)
{
    ColumnGathering job = {by_role, roles, place, .first = first, .model = model};
    for (ValueRole role = 0; role < ROLE_NONE; role++) {
        bool converts = roles & 1u << role & (ROLES_POSITION | ROLES_SIZE) && roles & 1u << ROLE_X;
        job.factors[role] = converts ? column_unit_factor(by_role[role].array, by_role[ROLE_X].array) : 1;
    }
    job.factors[ROLE_DIAMETER] /= 2;
    if (has_color(roles))
        model->color_scale = by_role[ROLE_RED].array->color_scale;
    // Short spans keep the rows in the cache while each role is written.
    return spans_for(count, SPAN_ITEMS / 4, gather_span, &job, err);
}

bool columns_apply(Model *model, Error *err)
{
    const ColumnRoles *roles = &model->columns.roles;
    bool place = !model->points;
    if (!model->columns.count || !(place || roles->given & ~ROLES_POSITION))
        return true;
    if (!columns_make_room(model, roles->given, err))
        return false;
    Column by_role[ROLE_NONE];
    for (ValueRole role = 0; role < ROLE_NONE; role++)
        if (roles->given & 1u << role)
            by_role[role] = model_column(model, roles->columns[role]);
    return columns_gather(by_role, roles->given, place, 0, model->point_count, model, err);
}

static cJSON *describe_attributes(const ParticleColumns *columns)
{
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < MIN(columns->count, MOST_DESCRIBED); i++) {
        const ParticleArray *array = &columns->arrays[i];
        if (array->role > ROLE_Z && !json_get(json, array->name))
            json = json_with_number(json, array->name, (double)array->components);
    }
    return json;
}

// In the shape of the metaballs parameter, where a column with no name goes by its number.
static cJSON *describe_roles(const ParticleColumns *columns)
{
    cJSON *json = cJSON_CreateObject();
    for (ValueRole role = 0; role < ROLE_NONE; role++) {
        if (!(columns->roles.given & 1u << role))
            continue;
        char name[COLUMN_NAME_BYTES];
        size_t number = columns->roles.columns[role], spelt;
        column_name(columns, number, name);
        if (slice_count(slice_of_text(name), &spelt) && spelt == number)
            json = json_with_number(json, value_role_names[role], (double)number);
        else
            json = json_with_text(json, value_role_names[role], name);
    }
    return json;
}

bool columns_describe(const ParticleColumns *columns, const Notes *doubts, cJSON **details, Error *err)
{
    cJSON *json = *details ? *details : cJSON_CreateObject();
    json = json_with(json, "attributes", describe_attributes(columns));
    json = json_with(json, "columns", describe_roles(columns));
    if (doubts->count) {
        Notes shown = *doubts;
        for (size_t i = 0; i < shown.count; i++)
            text_make_printable(shown.text[i]); // A long one may have been cut inside a letter.
        json = json_with(json, "notes", json_notes(&shown));
    }
    *details = json_checked(json, err);
    return *details != NULL;
}
