#include "kinds/terrain_field.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/limits.h"
#include "geometry/field/heightmap.h"
#include "geometry/field/tube.h"
#include "kinds/terrain_assets.h"

#define LARGEST 1e9
#define FARTHEST (2 * LIMIT_COORDINATE)

// The members of every kind of node. Each kind's table reads its own.
typedef struct NodeParams {
    int op;
    const cJSON *of, *x, *y, *z, *beyond, *points;
    AssetList image, mesh;
    Vec3 frequency, center, size, normal, point, position, scale, rotation;
    int64_t octaves, seed;
    double amplitude, persistence, lacunarity, radius, step, sharpness, width, blend;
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

static const Param asset_params[] = {
    PARAM_ASSETS(NodeParams, image, .asset_type = "image", .min = 1, .max = 1, .required = true,
                 .help = "Its columns run along x, and its rows along z."),
    PARAM_ASSETS(NodeParams, mesh, .asset_type = "mesh", .min = 1, .max = 1, .required = true,
                 .help = "It need not be closed."),
};
const ParamTable terrain_field_assets = PARAM_TABLE(NodeParams, asset_params);

static const Param heightmap_params[] = {
    PARAM_VECTOR(NodeParams, size, .min = 1e-3, .max = LARGEST, .uniform = true, .automatic = true,
                 .help = "Cells from the first column to the last, from black to white, and from the first row to the "
                         "last. Left out, a pixel is a cell and white is 100 cells high."),
    PARAM_VECTOR(NodeParams, position, .min = -FARTHEST, .max = FARTHEST,
                 .help = "Where the first pixel would lie if it were black, in world cells."),
    PARAM_JSON(NodeParams, beyond, .help = "A node: the ground around the image. Left out, its border pixels go on."),
    PARAM_FLOAT(NodeParams, blend, .min = 1e-3, .max = LARGEST, .automatic = true,
                .help = "The width in cells of the image's rim, in which it fades into beyond. Left out, an eighth of "
                        "its shorter side."),
};

static const Param mesh_params[] = {
    PARAM_VECTOR(NodeParams, position, .min = -FARTHEST, .max = FARTHEST,
                 .help = "Where the file's origin lies, in world cells."),
    PARAM_VECTOR(NodeParams, scale, .min = -LARGEST, .max = LARGEST, .uniform = true, .initial_vector = {{1, 1, 1}},
                 .help = "Cells for each of the file's units, for all of its axes or for each."),
    PARAM_VECTOR(NodeParams, rotation, .min = -3600, .max = 3600,
                 .help = "Degrees about the world's x, then its y, then its z."),
};

static const Param path_params[] = {
    PARAM_JSON(NodeParams, points, .required = true,
               .schema =
                   "{\"type\":\"array\",\"minItems\":2,\"items\":{\"type\":\"array\",\"items\":{\"type\":\"number\"},"
                   "\"minItems\":3,\"maxItems\":3}}",
               .help = "The places that its curve passes through, in world cells."),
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
static const char *const node_names[] = {"perlin",     "ridged",     "cellular",  "eroded", "sphere",   "box", "plane",
                                         "warp",       "abs",        "terrace",   "add",    "multiply", "min", "max",
                                         "smooth_min", "smooth_max", "heightmap", "path",   "mesh",     NULL};
static const NodeKind node_kinds[] = {
    {FIELD_NOISE, NOISE_PERLIN, {TABLE(noise_params)}},
    {FIELD_NOISE, NOISE_RIDGED, {TABLE(noise_params)}},
    {FIELD_NOISE, NOISE_CELLULAR, {TABLE(noise_params)}},
    {FIELD_NOISE, NOISE_ERODED, {TABLE(noise_params)}},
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
    {FIELD_HEIGHTS, .tables = {{&asset_params[0], 1, sizeof(NodeParams)}, TABLE(heightmap_params)}},
    {FIELD_PATH, .tables = {TABLE(path_params), TABLE(radius_params)}},
    {FIELD_MESH, .tables = {{&asset_params[1], 1, sizeof(NodeParams)}, TABLE(mesh_params)}},
};
_Static_assert(COUNT_OF(node_names) == COUNT_OF(node_kinds) + 1, "each kind of node needs a name");

static const Param op_params[] = {
    PARAM_CHOICE(NodeParams, op, .choices = node_names, .required = true, .help = "What the node does.")};
static const ParamTable op_table = TABLE(op_params);

typedef struct Builder {
    const TerrainShape *shape;
    Field *field;
    ShapeUses *uses;
    int node_count, noise_count, point_count;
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

static FieldAsset *read_asset(const Builder *builder, const Place *place, const Param *row, AssetList list)
{
    char path[sizeof place->path];
    snprintf(path, sizeof path, "%.400s.%s", place->path, row->name);
    FieldAsset *asset = arena_alloc(&builder->field->arena, 1, sizeof *asset, builder->err);
    if (!asset)
        return NULL;
    *asset = (FieldAsset){0};
    snprintf(asset->id.text, sizeof asset->id.text, "%s", list.first->valuestring);
    return asset_source_check(&builder->shape->assets, path, row->asset_type, asset->id.text, &asset->summary,
                              builder->err)
               ? asset
               : NULL;
}

static bool add_asset_node(const Builder *builder, FieldNode *parent, FieldNode node, FieldAsset *asset)
{
    node.identity =
        hash_bytes(hash_bytes(0, asset->id.text, DIGEST_LENGTH), &asset->transform, sizeof asset->transform);
    asset->node = field_add(builder->field, parent, node, builder->err);
    if (!asset->node)
        return false;
    asset->next = builder->field->assets;
    builder->field->assets = asset;
    return true;
}

// A plane plus heights, which are flat, and so are sampled once for each column.
static bool add_heightmap(Builder *builder, const NodeParams *params, const Place *place)
{
    // Black and white lie this far inside their heights, so that a window of just those heights has no holes.
    const double inset = 1.0 / 512, usual_height = 100;
    FieldAsset *asset = read_asset(builder, place, &asset_params[0], params->image);
    if (!asset)
        return false;
    Vec3 gaps = vec3(asset->summary.dimensions[0] - 1, usual_height, asset->summary.dimensions[1] - 1);
    Vec3 size = isnan(params->size.x) ? gaps : params->size;
    if (gaps.x < 1 || gaps.z < 1)
        return refuse_node(builder, place, ERROR_INVALID, "needs an image of at least 2 by 2 pixels");
    if (!params->beyond && !isnan(params->blend))
        return refuse_node(builder, place, ERROR_INVALID, "needs a node as \"beyond\" to blend into");
    FieldNode plane = {FIELD_PLANE, (float)inset, .vector = {0, 1, 0}, .center = params->position};
    FieldNode heights = {FIELD_HEIGHTS, .center = params->position};
    vec3_store(heights.vector, vec3(gaps.x / size.x, MAX(size.y - 2 * inset, 0) / HEIGHTMAP_WHITE, gaps.z / size.z));
    FieldNode rim = {FIELD_FALLOFF, (float)(isnan(params->blend) ? MIN(size.x, size.z) / 8 : params->blend),
                     .center = vec3_add_scaled(params->position, size, 0.5)};
    vec3_store(rim.vector, vec3_scale(size, 0.5));

    Field *field = builder->field;
    FieldNode *parent =
        params->beyond ? field_add(field, place->parent, (FieldNode){.op = FIELD_MIX}, builder->err) : place->parent;
    FieldNode *sum = parent ? field_add(field, parent, (FieldNode){.op = FIELD_ADD}, builder->err) : NULL;
    return sum && field_add(field, sum, plane, builder->err) && add_asset_node(builder, sum, heights, asset) &&
           (!params->beyond || (read_input(builder, params->beyond, place, parent, "beyond", -1) &&
                                field_add(field, parent, rim, builder->err)));
}

static bool add_mesh(const Builder *builder, const NodeParams *params, const Place *place)
{
    FieldAsset *asset = read_asset(builder, place, &asset_params[1], params->mesh);
    if (!asset)
        return false;
    if (params->scale.x == 0 || params->scale.y == 0 || params->scale.z == 0)
        return refuse_node(builder, place, ERROR_INVALID, "needs a scale that is not zero");
    AffineTransform *transform = &asset->transform;
    for (int axis = 0; axis < 3; axis++)
        transform->rows[axis].at[axis] = params->scale.at[axis];
    for (int axis = 0; axis < 3; axis++)
        transform_rotate(transform, axis, params->rotation.at[axis] * (M_PI / 180));
    // Copies that lie whole cells apart then have one transform, and share their samples.
    Box box = field_asset_bounds(asset);
    Vec3 whole = vec3_floor(params->position), middle = vec3_floor(box_centre(box));
    transform->offset = vec3_sub(vec3_sub(params->position, whole), middle);
    if (!(vec3_largest(box_size(box)) <= LARGEST && vec3_length(middle) <= 2 * FARTHEST))
        return refuse_node(builder, place, ERROR_TOO_LARGE,
                           "is over 1e9 cells wide, or lies outside the world; lower its scale");
    return add_asset_node(builder, place->parent, (FieldNode){FIELD_MESH, .center = vec3_add(whole, middle)}, asset);
}

static bool read_points(const Builder *builder, const cJSON *list, const Place *place, Vec3 *points)
{
    Box box = BOX_EMPTY;
    int index = 0;
    for (const cJSON *item = list->child; item; item = item->next, index++) {
        bool is_point = cJSON_IsArray(item) && cJSON_GetArraySize(item) == 3;
        for (int axis = 0; is_point && axis < 3; axis++) {
            points[index].at[axis] = cJSON_GetNumberValue(cJSON_GetArrayItem(item, axis));
            is_point = fabs(points[index].at[axis]) <= FARTHEST;
        }
        if (!is_point) {
            Place inner = {0};
            snprintf(inner.path, sizeof inner.path, "%.400s.points[%d]", place->path, index);
            return refuse_node(builder, &inner, ERROR_INVALID, "must be [x, y, z], each within ±2^41");
        }
        box = box_include(box, points[index]);
    }
    return vec3_largest(box_size(box)) <= LIMIT_PATH_CELLS ||
           refuse_node(builder, place, ERROR_TOO_LARGE,
                       "spans more than the limit of " TEXT_OF(LIMIT_PATH_CELLS) " cells; split it into several");
}

static bool add_path(Builder *builder, const NodeParams *params, const Place *place)
{
    int count = cJSON_IsArray(params->points) ? cJSON_GetArraySize(params->points) : 0;
    if (count < 2)
        return refuse_node(builder, place, ERROR_INVALID, "needs a list of two or more [x, y, z] as its \"points\"");
    builder->point_count += count;
    if (builder->point_count > LIMIT_PATH_POINTS)
        return refuse_node(builder, place, ERROR_TOO_LARGE,
                           "is past the limit of " TEXT_OF(LIMIT_PATH_POINTS) " points in all paths");
    Arena *arena = &builder->field->arena;
    Vec3 *points = arena_alloc(arena, (size_t)count, sizeof *points, builder->err);
    if (!points || !read_points(builder, params->points, place, points))
        return false;
    FieldNode node = {FIELD_PATH, (float)params->radius,
                      .identity = hash_bytes(0, points, (size_t)count * sizeof *points)};
    node.data = tube_create(points, (size_t)count, params->radius, &node.center, arena, builder->err);
    return node.data && field_add(builder->field, place->parent, node, builder->err);
}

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
    if (kind->op == FIELD_HEIGHTS)
        return add_heightmap(builder, &params, place);
    if (kind->op == FIELD_PATH)
        return add_path(builder, &params, place);
    if (kind->op == FIELD_MESH)
        return add_mesh(builder, &params, place);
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
