#include "kinds/terrain_field.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/limits.h"
#include "params/params.h"

#define LARGEST 1e9
#define FARTHEST (2 * LIMIT_COORDINATE)

// The members of every kind of node. Each kind's table reads its own.
typedef struct NodeParams {
    int op;
    const cJSON *of, *x, *y, *z;
    Vec3 frequency, center, size, normal, point;
    int64_t octaves, seed;
    double amplitude, persistence, lacunarity, radius, step, sharpness, width;
} NodeParams;

static const Param noise_params[] = {
    PARAM_FLOAT(NodeParams, amplitude, .min = -LARGEST, .max = LARGEST, .initial = 1,
                .help = "The noise runs from about minus this to this."),
    PARAM_VECTOR(NodeParams, frequency, .min = 0, .max = 1000, .uniform = true, .initial_vector = {{1, 1, 1}},
                 .help = "Multiplies noise_scale, for all axes or for each. 0 along y gives a height map, which costs "
                         "next to nothing."),
    PARAM_INT(NodeParams, octaves, .min = 1, .max = NOISE_MOST_OCTAVES, .automatic = true,
              .help = "Left out, the terrain's."),
    PARAM_FLOAT(NodeParams, persistence, .min = 0, .max = 1, .automatic = true, .help = "Left out, the terrain's."),
    PARAM_FLOAT(NodeParams, lacunarity, .min = 1, .max = 4, .automatic = true, .help = "Left out, the terrain's."),
    PARAM_INT(NodeParams, seed, .min = 0, .max = UINT32_MAX, .automatic = true,
              .help = "Mixed with the terrain's seed. Left out, the noise nodes take 0, 1, 2 and so on in order."),
};

static const Param center_params[] = {
    PARAM_VECTOR(NodeParams, center, .min = -FARTHEST, .max = FARTHEST, .required = true, .help = "In world cells."),
};
static const Param radius_params[] = {
    PARAM_FLOAT(NodeParams, radius, .min = 0, .max = LARGEST, .required = true, .help = "In cells."),
};
static const Param size_params[] = {
    PARAM_VECTOR(NodeParams, size, .min = 0, .max = LARGEST, .uniform = true, .required = true,
                 .help = "The lengths of the sides, in cells."),
};

static const Param plane_params[] = {
    PARAM_VECTOR(NodeParams, normal, .min = -LARGEST, .max = LARGEST, .initial_vector = {{0, 1, 0}},
                 .help = "Points away from the solid side."),
    PARAM_VECTOR(NodeParams, point, .min = -FARTHEST, .max = FARTHEST, .automatic = true,
                 .help = "A point on the plane. Left out, [0, ground_height, 0]."),
};

static const Param input_params[] = {
    PARAM_JSON(NodeParams, of, .required = true, .schema = "{\"type\":[\"object\",\"number\"]}", .help = "A node."),
};
static const Param inputs_params[] = {
    PARAM_JSON(NodeParams, of, .required = true, .schema = "{\"type\":\"array\",\"minItems\":1}",
               .help = "A list of nodes."),
};

static const Param warp_params[] = {
    PARAM_JSON(NodeParams, x, .help = "A node: how many cells along x to look aside."),
    PARAM_JSON(NodeParams, y, .help = "The same along y."),
    PARAM_JSON(NodeParams, z, .help = "The same along z."),
};

static const Param terrace_params[] = {
    PARAM_FLOAT(NodeParams, step, .min = 1e-3, .max = LARGEST, .initial = 8, .help = "The distance between terraces."),
    PARAM_FLOAT(NodeParams, sharpness, .min = 0, .max = 1, .initial = 0.5, .help = "0 gives soft steps, and 1 cliffs."),
};

static const Param smooth_params[] = {
    PARAM_FLOAT(NodeParams, width, .min = 1e-3, .max = LARGEST, .initial = 8,
                .help = "Inputs closer than this are blended."),
};

typedef struct NodeKind {
    FieldOp op;
    NoiseType noise;
    ParamTable tables[2];
} NodeKind;

#define TABLE(rows) PARAM_TABLE(NodeParams, rows)

// The two lists are in the same order.
static const char *const node_names[] = {"perlin", "ridged",     "cellular",   "sphere", "box",      "plane",
                                         "warp",   "abs",        "terrace",    "add",    "multiply", "min",
                                         "max",    "smooth_min", "smooth_max", NULL};
static const NodeKind node_kinds[] = {
    {FIELD_NOISE, NOISE_PERLIN, {TABLE(noise_params)}},
    {FIELD_NOISE, NOISE_RIDGED, {TABLE(noise_params)}},
    {FIELD_NOISE, NOISE_CELLULAR, {TABLE(noise_params)}},
    {FIELD_SPHERE, .tables = {TABLE(center_params), TABLE(radius_params)}},
    {FIELD_BOX, .tables = {TABLE(center_params), TABLE(size_params)}},
    {FIELD_PLANE, .tables = {TABLE(plane_params)}},
    {FIELD_WARP, .tables = {TABLE(input_params), TABLE(warp_params)}},
    {FIELD_ABS, .tables = {TABLE(input_params)}},
    {FIELD_TERRACE, .tables = {TABLE(input_params), TABLE(terrace_params)}},
    {FIELD_ADD, .tables = {TABLE(inputs_params)}},
    {FIELD_MULTIPLY, .tables = {TABLE(inputs_params)}},
    {FIELD_MIN, .tables = {TABLE(inputs_params)}},
    {FIELD_MAX, .tables = {TABLE(inputs_params)}},
    {FIELD_SMOOTH_MIN, .tables = {TABLE(inputs_params), TABLE(smooth_params)}},
    {FIELD_SMOOTH_MAX, .tables = {TABLE(inputs_params), TABLE(smooth_params)}},
};
_Static_assert(COUNT_OF(node_names) == COUNT_OF(node_kinds) + 1, "each kind of node needs a name");

static const Param op_params[] = {
    PARAM_CHOICE(NodeParams, op, .choices = node_names, .required = true, .help = "What the node does.")};
static const ParamTable op_table = TABLE(op_params);

typedef struct Builder {
    const TerrainShape *shape;
    Field *field;
    ShapeUses *uses;
    int node_count, noise_count;
    Error *err;
} Builder;

// Where a node is.
typedef struct Place {
    FieldNode *parent;
    int depth;
    char path[sizeof((Error *)0)->param];
} Place;

static Noise noise_for(Builder *builder, NoiseType type, const NodeParams *params)
{
    const TerrainShape *shape = builder->shape;
    int64_t ordinal = builder->noise_count++;
    int octaves = (int)(params->octaves == PARAM_UNSET ? shape->octaves : params->octaves);
    ShapeUses *uses = builder->uses;
    uses->noise = true;
    uses->octaves |= params->octaves == PARAM_UNSET;
    uses->persistence |= isnan(params->persistence) && octaves > 1;
    uses->lacunarity |= isnan(params->lacunarity) && octaves > 1;
    return noise_make((NoiseSpec){
        .type = type,
        .seed = hash_mix((uint64_t)shape->seed, (uint64_t)(params->seed == PARAM_UNSET ? ordinal : params->seed)),
        .frequency = vec3_scale(params->frequency, shape->noise_scale),
        .octaves = octaves,
        .persistence = isnan(params->persistence) ? shape->persistence : params->persistence,
        .lacunarity = isnan(params->lacunarity) ? shape->lacunarity : params->lacunarity,
        .amplitude = params->amplitude,
    });
}

// Members that the node's tables do not read are zero.
static FieldNode node_for(const Builder *builder, FieldOp op, const NodeParams *params)
{
    FieldNode node = {op, (float)(params->width + params->step), (float)params->sharpness, .center = params->center};
    vec3_store(node.vector, vec3_add_scaled(vec3_all(params->radius), params->size, 0.5));
    if (op == FIELD_PLANE) {
        vec3_store(node.vector, vec3_normalize(params->normal));
        node.center = isnan(params->point.x) ? vec3(0, builder->shape->ground_height, 0) : params->point;
        builder->uses->ground_height |= isnan(params->point.x) && params->normal.y != 0;
    }
    return node;
}

static bool refuse_node(const Builder *builder, const Place *place, ErrorKind kind, const char *reason)
{
    error_record(builder->err, kind, place->path, "%.300s %s", place->path, reason);
    return false;
}

static bool read_node(Builder *builder, const cJSON *json, const Place *place);

// An input that is left out is zero. `index` is -1 unless the member is a list.
static bool read_input(Builder *builder, const cJSON *json, const Place *place, FieldNode *node, const char *member,
                       int index)
{
    if (!json)
        return field_add(builder->field, node, (FieldNode){.op = FIELD_CONSTANT}, builder->err);
    Place inner = {node, place->depth + 1, ""};
    snprintf(inner.path, sizeof inner.path, index < 0 ? "%.400s.%s" : "%.400s.%s[%d]", place->path, member, index);
    return read_node(builder, json, &inner);
}

static bool read_inputs(Builder *builder, const NodeParams *params, const Place *place, FieldNode *node)
{
    if (node->op == FIELD_WARP &&
        !(read_input(builder, params->x, place, node, "x", -1) &&
          read_input(builder, params->y, place, node, "y", -1) && read_input(builder, params->z, place, node, "z", -1)))
        return false;
    if (node->op < FIELD_ADD)
        return !params->of || read_input(builder, params->of, place, node, "of", -1);
    if (!cJSON_IsArray(params->of) || !params->of->child)
        return refuse_node(builder, place, ERROR_INVALID, "needs a list of one or more nodes as its \"of\"");
    int index = 0;
    const cJSON *input;
    cJSON_ArrayForEach (input, params->of) {
        if (!read_input(builder, input, place, node, "of", index++))
            return false;
    }
    return true;
}

static bool read_params(const Builder *builder, const cJSON *json, const Place *place, NodeParams *params)
{
    ParamGroup groups[] = {{&op_table, params}, {NULL, params}, {NULL, params}};
    if (!params_read_some(groups[0], json, place->path, builder->err))
        return false;
    groups[1].table = &node_kinds[params->op].tables[0];
    groups[2].table = &node_kinds[params->op].tables[1];
    if (!params_read(groups, COUNT_OF(groups), json, place->path, builder->err))
        return false;
    if (node_kinds[params->op].op == FIELD_PLANE && vec3_length(params->normal) == 0)
        return refuse_node(builder, place, ERROR_INVALID, "needs a normal that is not zero");
    return true;
}

#define TEXT_OF(macro) SPELLED(macro)
#define SPELLED(value) #value

static bool read_node(Builder *builder, const cJSON *json, const Place *place)
{
    if (++builder->node_count > LIMIT_FIELD_NODES)
        return refuse_node(builder, place, ERROR_TOO_LARGE,
                           "is past the limit of " TEXT_OF(LIMIT_FIELD_NODES) " nodes");
    if (place->depth > LIMIT_FIELD_DEPTH)
        return refuse_node(builder, place, ERROR_TOO_LARGE,
                           "is past the limit of " TEXT_OF(LIMIT_FIELD_DEPTH) " levels deep");
    if (cJSON_IsNumber(json) && fabs(json->valuedouble) <= LARGEST)
        return field_add(builder->field, place->parent, (FieldNode){FIELD_CONSTANT, .value = (float)json->valuedouble},
                         builder->err);
    if (!cJSON_IsObject(json))
        return refuse_node(builder, place, ERROR_INVALID,
                           "must be a node such as {\"op\": \"perlin\"}, or a number within ±1e9");

    NodeParams params = {0};
    if (!read_params(builder, json, place, &params))
        return false;
    const NodeKind *kind = &node_kinds[params.op];
    FieldNode fresh = node_for(builder, kind->op, &params);
    Noise noise;
    if (kind->op == FIELD_NOISE) {
        noise = noise_for(builder, kind->noise, &params);
        fresh.noise = &noise;
    }
    FieldNode *node = field_add(builder->field, place->parent, fresh, builder->err);
    return node && read_inputs(builder, &params, place, node);
}

// density = 0.5 + graph/128
static bool add_graph(Builder *builder, FieldNode *sum)
{
    Field *field = builder->field;
    FieldNode *product = field_add(field, sum, (FieldNode){.op = FIELD_MULTIPLY}, builder->err);
    return product && read_node(builder, builder->shape->field, &(Place){product, 1, "field"}) &&
           field_add(field, product, (FieldNode){FIELD_CONSTANT, .value = FIELD_DENSITY_PER_CELL}, builder->err) &&
           field_add(field, sum, (FieldNode){FIELD_CONSTANT, .value = 0.5f}, builder->err);
}

// density = 0.5 - height_penalty·(y - ground_height) + 0.5·fbm
static bool add_plain_graph(Builder *builder, FieldNode *sum)
{
    const TerrainShape *shape = builder->shape;
    FieldNode ground = {FIELD_PLANE, 0.5f, .vector = {0, (float)shape->height_penalty, 0},
                        .center = vec3(0, shape->ground_height, 0)};
    builder->uses->ground_height = shape->height_penalty != 0;
    NodeParams inherited = {
        .amplitude = 0.5, .frequency = vec3_all(1), .octaves = PARAM_UNSET, .persistence = NAN, .lacunarity = NAN};
    Noise noise = noise_for(builder, NOISE_PERLIN, &inherited);
    return field_add(builder->field, sum, ground, builder->err) &&
           field_add(builder->field, sum, (FieldNode){FIELD_NOISE, .noise = &noise}, builder->err);
}

bool terrain_field_build(const TerrainShape *shape, Field *out, ShapeUses *uses, Error *err)
{
    *uses = (ShapeUses){0};
    *out = (Field){.level = (float)shape->surface_level};
    Builder builder = {.shape = shape, .field = out, .uses = uses, .err = err};
    FieldNode *sum = field_add(out, NULL, (FieldNode){.op = FIELD_ADD}, err);
    if (!sum || !(shape->field ? add_graph(&builder, sum) : add_plain_graph(&builder, sum)))
        return false;
    field_finish(out);
    return true;
}

cJSON *terrain_field_schema(void)
{
    cJSON *forms = json_append(cJSON_CreateArray(), json_with_text(cJSON_CreateObject(), "type", "number"));
    for (size_t i = 0; i < COUNT_OF(node_kinds); i++) {
        Param op = op_params[0];
        op.choices = (const char *const[]){node_names[i], NULL};
        ParamGroup groups[] = {
            {&(ParamTable){&op, 1, 0}, NULL}, {&node_kinds[i].tables[0], NULL}, {&node_kinds[i].tables[1], NULL}};
        forms = json_append(forms, params_schema(groups, COUNT_OF(groups)));
    }
    return json_with(cJSON_CreateObject(), "anyOf", forms);
}
