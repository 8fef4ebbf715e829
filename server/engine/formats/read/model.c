#include "formats/read/model.h"

#include <stdio.h>

#include "base/budget.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/read/units.h"
#include "formats/spans.h"

bool model_admit(size_t point_count, size_t face_count, Error *err)
{
    if (face_count == 0 && point_count > LIMIT_PARTICLES)
        return error_set(err, ERROR_TOO_LARGE, "%zu points pass the limit of %d particles", point_count,
                         LIMIT_PARTICLES);
    if (point_count > MODEL_MOST_VERTICES || face_count > MODEL_MOST_VERTICES)
        return error_set(err, ERROR_TOO_LARGE, "%zu vertices and %zu faces pass the limit of %d of each", point_count,
                         face_count, MODEL_MOST_VERTICES);
    return budget_check(point_count * (sizeof(Vec3) + 3 * sizeof(float)) + face_count * 4 * sizeof(uint32_t), err);
}

static bool has_all(unsigned roles, unsigned wanted)
{
    return (roles & wanted) == wanted;
}

bool model_alloc_points(Model *model, unsigned roles, Error *err)
{
    size_t count = model->point_count;
    if (has_all(roles, ROLES_NORMAL) && !mem_reserve(&model->normals, 3 * (model->normal_count = count), err))
        return false;
    if (has_all(roles, ROLES_UV) && !mem_reserve(&model->uvs, 2 * (model->uv_count = count), err))
        return false;
    return (!has_all(roles, ROLES_COLOR) || mem_reserve(&model->colors, 4 * count, err)) &&
           (!(roles & ROLES_SIZE) || mem_reserve(&model->radii, count, err)) && mem_reserve(&model->points, count, err);
}

ALWAYS_INLINE void store_floats(float *array, size_t point, const double *values, int count)
{
    for (int i = 0; i < count; i++)
        array[count * point + i] = (float)values[i];
}

const char *model_set_point(Model *model, size_t point, unsigned roles, const double values[ROLE_NONE])
{
    if (has_all(roles, ROLES_NORMAL))
        store_floats(model->normals, point, &values[ROLE_NORMAL_X], 3);
    if (has_all(roles, ROLES_UV))
        store_floats(model->uvs, point, &values[ROLE_U], 2);
    if (has_all(roles, ROLES_COLOR)) {
        double alpha = roles & 1 << ROLE_ALPHA ? values[ROLE_ALPHA] : NAN;
        store_floats(model->colors, point, (double[]){values[ROLE_RED], values[ROLE_GREEN], values[ROLE_BLUE], alpha},
                     4);
    }
    if (roles & ROLES_SIZE) {
        double radius = roles & 1 << ROLE_RADIUS ? values[ROLE_RADIUS] : values[ROLE_DIAMETER] / 2;
        if (!model_radius_is_valid(radius))
            return MODEL_BAD_RADIUS;
        model->radii[point] = (float)radius;
    }
    if (!has_all(roles, ROLES_POSITION))
        return NULL;
    model->points[point] = vec3(values[ROLE_X], values[ROLE_Y], values[ROLE_Z]);
    return model_point_is_valid(model->points[point]) ? NULL : MODEL_BAD_POINT;
}

static ParticleArray *append_array(Model *model, Slice name, Scalar type, size_t components, Error *err)
{
    ParticleColumns *columns = &model->columns;
    if (!mem_reserve(&columns->arrays, columns->count + 1, err))
        return NULL;
    ParticleArray *array = &columns->arrays[columns->count];
    *array = (ParticleArray){.type = type,
                             .components = components,
                             .column = columns->count++ ? array[-1].column + array[-1].components : 0,
                             .role = ROLE_NONE};
    snprintf(array->name, sizeof array->name, "%.*s", (int)MIN(slice_size(name), sizeof array->name), name.at);
    text_make_printable(array->name);
    unit_copy(unit_in_name(name), array);
    return array;
}

ParticleArray *model_add_array(Model *model, Slice name, Scalar type, size_t components, Error *err)
{
    if (components == 0 || components > MODEL_MOST_COMPONENTS) {
        error_set(err, ERROR_TOO_LARGE, "the array \"%.*s\" has %zu components, and the limits are 1 and %d",
                  SLICE_SHOWN(name), components, MODEL_MOST_COMPONENTS);
        return NULL;
    }
    size_t tuple_size = components * scalar_size(type);
    ParticleArray *array = append_array(model, name, type, components, err);
    if (!array || !budget_check(model->point_count * tuple_size, err))
        return NULL;
    array->values = mem_alloc(model->point_count, tuple_size, err);
    return array->values ? array : NULL;
}

bool model_name_position(Model *model, Slice name, ValueRole axis, size_t components, Error *err)
{
    assert(axis + components <= ROLE_Z + 1);
    ParticleArray *array = append_array(model, name, SCALAR_DOUBLE, components, err);
    if (array)
        array->role = axis;
    return array != NULL;
}

bool model_add_corner(Model *model, uint32_t point, Error *err)
{
    if (!mem_reserve(&model->corner_points, model->corner_count + 1, err))
        return false;
    model->corner_points[model->corner_count++] = point;
    return true;
}

bool model_end_face(Model *model, Error *err)
{
    size_t start = model_face_start(model, model->face_count);
    if (model->corner_count < start + 3) {
        model->corner_count = start;
        return true;
    }
    if (!mem_reserve(&model->face_ends, model->face_count + 1, err))
        return false;
    model->face_ends[model->face_count++] = (uint32_t)model->corner_count;
    return model->face_count % SPAN_ITEMS || task_continue(err);
}

void model_free(Model *model)
{
    void *arrays[] = {model->points,     model->radii,     model->colors,        model->normals,
                      model->uvs,        model->face_ends, model->corner_points, model->corner_normals,
                      model->corner_uvs, model->strengths};
    particle_columns_free(&model->columns);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    *model = (Model){0};
}
