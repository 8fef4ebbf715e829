#include "kinds/ball_values.h"

#include <stdio.h>
#include <strings.h>

#include "formats/read/columns.h"
#include "formats/spans.h"
#include "kinds/ball_columns.h"

// Sums of many such values stay finite.
#define LARGEST_VALUE 1e30

// It has room for one too many.
typedef struct FoundColumns {
    Column at[MOST_COMPONENTS + 1];
    int count;
} FoundColumns;

static bool add_column(const Particles *particles, const char *name, FoundColumns *found)
{
    size_t number = ball_columns_named(&particles->columns, name);
    if (number != SIZE_MAX)
        found->at[found->count++] = particles_column(particles, number);
    return number != SIZE_MAX;
}

static bool find_components(const Particles *particles, const char *stem, FoundColumns *found)
{
    static const struct {
        const char *before, *marks, *after;
    } styles[] = {{":", "01234", ""}, {"", "xyzw", ""},   {"_", "xyzw", ""},   {".", "xyzw", ""},
                  {" ", "xyzw", ""},  {"_", "01234", ""}, {"[", "01234", "]"}, {"[", "xyzw", "]"}};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        found->count = 0;
        for (const char *mark = styles[i].marks; *mark; mark++) {
            char name[BALL_ARRAY_NAME_BYTES + 4];
            snprintf(name, sizeof name, "%s%s%c%s", stem, styles[i].before, *mark, styles[i].after);
            if (!add_column(particles, name, found))
                break;
        }
        if (found->count >= 2)
            return true;
    }
    found->count = 0;
    return false;
}

static bool find_columns(const Particles *particles, const char *name, FoundColumns *found)
{
    found->count = 0;
    return add_column(particles, name, found) || find_components(particles, name, found) ||
           (strcasecmp(name, "velocity") == 0 &&
            (find_components(particles, "v", found) || find_components(particles, "vel", found)));
}

static bool refuse_name(const Particles *particles, const char *param, const char *name, Error *err)
{
    char names[200] = "";
    size_t length = 0;
    for (size_t i = 0; i < particles->columns.count && length < sizeof names; i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                                   particles->columns.arrays[i].name);
    return error_param(err, param, "%s: the particles have no array \"%.64s\"; they have %s%s", param, name,
                       length ? names : "only x, y and z", length < sizeof names ? "" : "…");
}

typedef struct ColumnCopy {
    const FoundColumns *from;
    float *to;
} ColumnCopy;

static bool copy_span(void *context, Span span)
{
    const ColumnCopy *copy = context;
    size_t components = (size_t)copy->from->count;
    for (size_t component = 0; component < components; component++) {
        for (size_t i = span.first; i < span.end; i++) {
            double value = column_get(&copy->from->at[component], i);
            copy->to[i * components + component] =
                (float)(fabs(value) > LARGEST_VALUE ? copysign(LARGEST_VALUE, value) : value);
        }
    }
    return true;
}

// Copies the columns of `count` particles, of which the first is number `first` of `total`.
static bool copy_columns(const FoundColumns *found, size_t first, size_t count, size_t total, BallValues *out,
                         Error *err)
{
    if (first == 0) {
        const ParticleArray *array = found->at[0].array;
        *out = (BallValues){mem_alloc(total, (size_t)found->count * sizeof(float), err), found->count,
                            array ? array->unit : ""};
    }
    assert(first + count <= total && found->count == out->components);
    return out->values && spans_for(count, SPAN_ITEMS, copy_span,
                                    &(ColumnCopy){found, out->values + first * (size_t)found->count}, err);
}

bool ball_values_read(const HeldBalls *held, const char *param, const char *name, BallValues *out, Error *err)
{
    *out = (BallValues){0};
    const Particles *shown = &held->balls.particles;
    FoundColumns found;
    for (size_t i = 0, first = 0; first < shown->count; i++) {
        const Particles *part = held->frame ? held_file_particles(held, i) : shown;
        if (!part->count)
            continue;
        if (!find_columns(part, name, &found)) {
            if (first || strlen(name) != 1 || !strchr("xyz", *name))
                return refuse_name(part, param, name, err);
            int axis = *name - 'x';
            found = (FoundColumns){{{NULL, shown->positions + axis, SCALAR_FLOAT, 3, shown->origin.at[axis]}}, 1};
            part = shown;
        }
        if (found.count > MOST_COMPONENTS)
            return error_param(err, param, "%s: \"%.64s\" has over %d components; name one, as in %.64s:0", param, name,
                               MOST_COMPONENTS, name);
        if (first && found.count != out->components)
            return error_param(err, param, "%s: the frames differ in the components of \"%.64s\"", param, name);
        if (!copy_columns(&found, first, part->count, shown->count, out, err))
            return false;
        first += part->count;
    }
    return true;
}
