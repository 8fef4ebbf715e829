#include "kinds/ball_attributes.h"

#include <stdio.h>
#include <strings.h>

#include "kinds/ball_values.h"

const char ball_attributes_schema[] =
    "{\"type\":[\"array\",\"string\",\"integer\"],\"items\":{\"type\":[\"string\",\"integer\"]},\"maxItems\":6}";
_Static_assert(MOST_BALL_ARRAYS == 6, "the schema has this limit");

// A vector's components are written as NAME_x and so on, and glTF's names have no case.
static bool names_clash(const char *a, const char *b)
{
    size_t length = MIN(strlen(a), strlen(b));
    const char *rest = a[length] ? a + length : b + length;
    return strncasecmp(a, b, length) == 0 && (!*rest || (strlen(rest) == 2 && *rest == '_' && strchr("xyzw", rest[1])));
}

static bool add_array(BallSource *source, const cJSON *item, Error *err)
{
    if (source->carried_count == MOST_BALL_ARRAYS)
        return error_param(err, "attributes", "attributes may name %d arrays at most", MOST_BALL_ARRAYS);
    CarriedArray *array = &source->carried[source->carried_count++];
    // A column that has no name is called by its number.
    int length = cJSON_IsString(item)   ? snprintf(array->name, sizeof array->name, "%s", item->valuestring)
                 : cJSON_IsNumber(item) ? snprintf(array->name, sizeof array->name, "%.15g", item->valuedouble)
                                        : 0;
    if (length == 0 || (size_t)length >= sizeof array->name)
        return error_param(err, "attributes", "attributes must be names of particle arrays, such as [\"velocity\"]");
    array->layout = (AttributeLayout){"_", COMPONENT_FLOAT32, MOST_COMPONENTS};
    for (size_t i = 0; i < MIN((size_t)length, sizeof array->layout.name - 2); i++) {
        char c = array->name[i];
        bool is_plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        array->layout.name[1 + i] = is_plain ? c : '_';
    }
    for (const CarriedArray *other = source->carried; other < array; other++)
        if (names_clash(other->layout.name, array->layout.name))
            return error_param(err, "attributes", "attributes: \"%s\" and \"%s\" would have one name in a mesh's file",
                               other->name, array->name);
    return true;
}

bool ball_attributes_check(Scene *scene, Error *err)
{
    const cJSON *json = ((const Metaballs *)scene->params)->attributes, *item;
    if (!cJSON_IsArray(json))
        return !json || add_array(scene->state, json, err);
    cJSON_ArrayForEach (item, json)
        if (!add_array(scene->state, item, err))
            return false;
    return true;
}

bool ball_attributes_prepare(Scene *scene, const HeldBalls *typical, Error *err)
{
    BallSource *source = scene->state;
    for (size_t i = 0; typical->balls.particles.count && i < source->carried_count; i++) {
        BallValues read;
        bool found = ball_values_read(typical, "attributes", source->carried[i].name, &read, err);
        mem_free(read.values);
        if (!found)
            return false;
        source->carried[i].layout.components = read.components;
    }
    return true;
}

bool ball_attributes_read(const Scene *scene, HeldBalls *held, Error *err)
{
    const BallSource *source = scene->state;
    size_t count = held->balls.particles.count;
    for (const CarriedArray *array = source->carried; array < source->carried + source->carried_count; array++) {
        BallValues read = {.components = array->layout.components};
        bool found = !count || ball_values_read(held, "attributes", array->name, &read, err);
        held->arrays[held->array_count++] = (Attribute){array->layout, read.values};
        if (!found)
            return false;
        if (read.components != array->layout.components)
            return error_param(err, "attributes",
                               "attributes: \"%s\" has %d components in one frame, and %d in another", array->name,
                               array->layout.components, read.components);
        for (size_t i = 0; i < count * (size_t)read.components; i++) // glTF allows no NaN.
            read.values[i] = isnan(read.values[i]) ? 0 : read.values[i];
    }
    return true;
}

size_t ball_attributes_stride(const Scene *scene)
{
    const BallSource *source = scene->state;
    size_t stride = 0;
    for (size_t i = 0; i < source->carried_count; i++)
        stride += attribute_stride(&source->carried[i].layout);
    return stride;
}
