#include "kinds/ball_list.h"

#include <stdio.h>

typedef struct ListedBall {
    double x, y, z;
    Vec3 position;
    double radius, strength;
    ColorChoice color;
} ListedBall;

#define COORDINATE .min = -BALL_FARTHEST, .max = BALL_FARTHEST, .automatic = true

static const Param ball_rows[] = {
    PARAM_FLOAT(ListedBall, x, COORDINATE),
    PARAM_FLOAT(ListedBall, y, COORDINATE),
    PARAM_FLOAT(ListedBall, z, COORDINATE),
    PARAM_VECTOR(ListedBall, position, COORDINATE),
    PARAM_FLOAT(ListedBall, radius, .min = 0, .max = BALL_FARTHEST, .automatic = true),
    PARAM_FLOAT(ListedBall, strength, .min = -PARTICLE_STRONGEST, .max = PARTICLE_STRONGEST, .initial = 1),
    PARAM_COLOR(ListedBall, color, .automatic = true),
};

static const ParamTable ball_table = PARAM_TABLE(ListedBall, ball_rows);

const char ball_list_schema[] =
    "{\"type\":\"array\",\"items\":{\"oneOf\":["
    "{\"type\":\"array\",\"items\":{\"type\":\"number\"},\"minItems\":3,\"maxItems\":4},"
    "{\"type\":\"object\",\"additionalProperties\":false,\"properties\":{"
    "\"x\":{\"type\":\"number\"},\"y\":{\"type\":\"number\"},\"z\":{\"type\":\"number\"},"
    "\"position\":{\"type\":\"array\",\"items\":{\"type\":\"number\"},\"minItems\":3,\"maxItems\":3},"
    "\"radius\":{\"type\":\"number\",\"minimum\":0},"
    "\"strength\":{\"type\":\"number\",\"minimum\":-1000,\"maximum\":1000},"
    "\"color\":{\"type\":[\"string\",\"array\"]}}}]}}";

static const char *path_of(size_t index, char path[32])
{
    snprintf(path, 32, "balls[%zu]", index);
    return path;
}

static bool read_object(const cJSON *json, size_t index, ListedBall *out, Error *err)
{
    char path[32];
    if (!params_read(&(ParamGroup){&ball_table, out}, 1, json, path_of(index, path), err))
        return false;
    int given = !isnan(out->x) + !isnan(out->y) + !isnan(out->z);
    if (given != (isnan(out->position.x) ? 3 : 0))
        return error_param(err, path, "%s needs either all of x, y and z, or position", path);
    if (given)
        out->position = vec3(out->x, out->y, out->z);
    return true;
}

static bool read_numbers(const cJSON *json, size_t index, ListedBall *out, Error *err)
{
    double numbers[4] = {[3] = NAN};
    size_t count = 0;
    const cJSON *part = cJSON_IsArray(json) ? json->child : NULL;
    for (; part && count < 4 && cJSON_IsNumber(part) && fabs(part->valuedouble) <= BALL_FARTHEST; part = part->next)
        numbers[count++] = part->valuedouble;
    *out = (ListedBall){.position = vec3(numbers[0], numbers[1], numbers[2]), .radius = numbers[3], .strength = 1};
    char path[32];
    if (part || count < 3) {
        path_of(index, path);
        return error_param(err, path, "%s must be [x, y, z, radius], each within ±%g, or an object with those names",
                           path, BALL_FARTHEST);
    }
    if (out->radius < 0) {
        path_of(index, path);
        return error_param(err, path,
                           "%s has a negative radius; to carve, write it as an object with a negative strength", path);
    }
    return true;
}

static void store(const ListedBall *balls, Color plain, BallList *out)
{
    Particles *particles = &out->particles;
    for (size_t i = 0; i < particles->count; i++) {
        vec3_store(particles->positions + 3 * i, vec3_sub(balls[i].position, particles->origin));
        particles->radii[i] = (float)balls[i].radius;
        if (particles->strengths)
            particles->strengths[i] = (float)balls[i].strength;
        if (particles->colors) {
            particles->colors[i] = balls[i].color.given ? balls[i].color.color : plain;
            out->has_alpha |= particles->colors[i].alpha < UINT8_MAX;
            particles->colors[i].alpha = UINT8_MAX;
        }
    }
}

static bool allocate(const ListedBall *balls, size_t count, BallList *out, Error *err)
{
    Box bounds = BOX_EMPTY;
    bool weighted = false, colored = false;
    for (const ListedBall *ball = balls; ball < balls + count; ball++) {
        bounds = box_join(bounds, box_grow((Box){ball->position, ball->position}, fmax(ball->radius, 0)));
        weighted |= ball->strength != 1;
        colored |= ball->color.given;
    }
    Particles *particles = &out->particles;
    *particles =
        (Particles){.count = count, .origin = particles_origin_for(&balls->position, count, sizeof *balls, bounds)};
    particles->positions = mem_alloc(count, 3 * sizeof(float), err);
    particles->radii = mem_alloc(count, sizeof(float), err);
    particles->strengths = weighted ? mem_alloc(count, sizeof(float), err) : NULL;
    particles->colors = colored ? mem_alloc(count, sizeof(Color), err) : NULL;
    return particles->positions && particles->radii && (!weighted || particles->strengths) &&
           (!colored || particles->colors);
}

bool ball_list_read(const cJSON *json, Color plain, BallList *out, Error *err)
{
    *out = (BallList){0};
    if (!cJSON_IsArray(json))
        return error_param(err, "balls", "balls must be a list, such as [[0, 0, 0, 1], [1.5, 0, 0, 0.7]]");
    ListedBall *balls = mem_alloc((size_t)cJSON_GetArraySize(json), sizeof *balls, err);
    bool read = balls;
    size_t count = 0;
    for (const cJSON *item = json->child; read && item; item = item->next, count++)
        read = (cJSON_IsObject(item) ? read_object : read_numbers)(item, count, &balls[count], err);
    read = read && allocate(balls, count, out, err);
    if (read)
        store(balls, plain, out);
    mem_free(balls);
    return read;
}

void ball_list_free(BallList *list)
{
    particles_free(&list->particles);
    *list = (BallList){0};
}
