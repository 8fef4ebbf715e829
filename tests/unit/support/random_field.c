#include "tests/unit/support/random_field.h"

#include "geometry/field/edit_log.h"
#include "geometry/field/heightmap.h"
#include "geometry/field/mesh_solid.h"
#include "geometry/field/tube.h"
#include "geometry/materials.h"
#include "tests/unit/support/check.h"

typedef struct Maker {
    Field field;
    Random *random;
    Vec3 middle;
    double size;
} Maker;

static double between(Maker *maker, double low, double high)
{
    return random_between(maker->random, low, high);
}

static Vec3 vector_between(Maker *maker, double low, double high)
{
    Vec3 vector;
    for (int axis = 0; axis < 3; axis++)
        vector.at[axis] = between(maker, low, high);
    return vector;
}

static FieldNode *add(Maker *maker, FieldNode *parent, FieldNode node)
{
    FieldNode *added;
    assert_succeeds(added = field_add(&maker->field, parent, node, &err));
    return added;
}

static Noise random_noise(Maker *maker)
{
    NoiseSpec spec = {.seed = random_bits(maker->random), .persistence = 0.5};
    spec.type = (NoiseType)between(maker, 0, NOISE_ERODED + 1);
    spec.frequency = vec3_all(pow(2, between(maker, -4, 2)) / maker->size);
    spec.frequency.y *= between(maker, 0, 1) > 0.3;
    spec.octaves = (int)between(maker, 1, 5);
    spec.lacunarity = between(maker, 1.5, 3);
    spec.amplitude = between(maker, -0.5, 0.5) * maker->size;
    return noise_make(spec);
}

// So that it is freed with the field.
static void *copy_into_field(Maker *maker, const void *block)
{
    void *copy;
    assert_succeeds(copy = arena_alloc(&maker->field.arena, mem_size(block), 1, &err));
    return memcpy(copy, block, mem_size(block));
}

// Level ground with spikes and steps, which make the interpolation overshoot.
static void give_heightmap(Maker *maker, FieldNode *node)
{
    enum { MOST_SIDE = 70 };
    uint8_t pixels[MOST_SIDE * MOST_SIDE];
    for (size_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = i == 0 || between(maker, 0, 1) < 0.02 ? (uint8_t)between(maker, 0, 256) : pixels[i - 1];
    Raster image = {(int)between(maker, 2, MOST_SIDE), (int)between(maker, 2, MOST_SIDE), 1, SCALAR_UINT8, pixels};
    Heightmap *made;
    assert_succeeds(made = heightmap_create(&image, 0, UINT8_MAX, &err));
    Heightmap *map = copy_into_field(maker, made);
    map->pixels = copy_into_field(maker, made->pixels);
    map->pyramid.ranges = copy_into_field(maker, made->pyramid.ranges);
    heightmap_destroy(made);
    node->data = map;
    node->center = vec3_sub(maker->middle, vector_between(maker, 0, maker->size));
    vec3_store(node->vector, vector_between(maker, 0.1 / maker->size, MOST_SIDE / maker->size));
    node->vector[1] = (float)(between(maker, 0, 0.5) * maker->size / HEIGHTMAP_WHITE);
}

static void give_tube(Maker *maker, FieldNode *node)
{
    Vec3 points[7];
    for (size_t i = 0; i < COUNT_OF(points); i++)
        points[i] = i > 0 && between(maker, 0, 1) < 0.1
                        ? points[i - 1]
                        : vec3_add(maker->middle, vector_between(maker, -maker->size, maker->size));
    size_t most = COUNT_OF(points), count = (size_t)between(maker, 2, (double)most);
    assert_succeeds(node->data = tube_create(points, count, node->value, &node->center, &maker->field.arena, &err));
}

// A tetrahedron, or some of its faces, on a small grid that is then enlarged.
static void give_mesh(Maker *maker, FieldNode *node)
{
    float positions[4][3];
    for (int i = 0; i < 4; i++)
        vec3_store(positions[i], vector_between(maker, -5, 5));
    uint32_t indices[] = {0, 1, 2, 0, 3, 1, 1, 3, 2, 2, 3, 0};
    Mesh mesh = {4, (uint32_t)between(maker, 2, 5), positions[0], .indices = indices};
    MeshSolid *made;
    assert_succeeds(made = mesh_solid_create(&mesh, &TRANSFORM_IDENTITY, &err));
    MeshSolid *solid = copy_into_field(maker, made);
    solid->sdf.values = copy_into_field(maker, made->sdf.values);
    solid->pyramid.ranges = copy_into_field(maker, made->pyramid.ranges);
    solid->spacing = (float)(between(maker, 0.03, 0.15) * maker->size);
    mesh_solid_destroy(made);
    node->data = solid;
}

static void add_random_node(Maker *maker, FieldNode *parent, int depth)
{
    FieldOp op = (FieldOp)between(maker, 0, depth > 0 ? FIELD_SMOOTH_MAX + 1 : FIELD_WARP);
    op = op < FIELD_WARP && between(maker, 0, 1) < 0.5 ? FIELD_NOISE : op;
    FieldNode node = {.op = op, .center = vec3_add(maker->middle, vector_between(maker, -maker->size, maker->size))};
    node.value = (float)(between(maker, 0.01, 0.3) * maker->size);
    node.sharpness = (float)between(maker, 0, 1);
    vec3_store(node.vector,
               op == FIELD_PLANE ? vector_between(maker, -0.5, 0.5) : vector_between(maker, 0, maker->size));
    Noise noise = random_noise(maker);
    node.noise = op == FIELD_NOISE ? &noise : NULL;
    if (op >= FIELD_HEIGHTS && op <= FIELD_MESH)
        (op == FIELD_HEIGHTS ? give_heightmap : op == FIELD_PATH ? give_tube : give_mesh)(maker, &node);
    node.identity = node.data ? random_bits(maker->random) : 0;
    FieldNode *added = add(maker, parent, node);
    int input_count = op < FIELD_WARP ? 0 : op == FIELD_WARP ? 4 : op < FIELD_MIX ? 1 : 2;
    for (int i = 0; i < input_count; i++)
        add_random_node(maker, added, depth - 1);
    if (op == FIELD_MIX)
        add(maker, added,
            (FieldNode){FIELD_FALLOFF, node.value, .vector = {node.vector[0], 0, node.vector[2]},
                        .center = maker->middle});
    if (op == FIELD_MULTIPLY)
        add(maker, added, (FieldNode){FIELD_CONSTANT, .value = (float)(2 / maker->size)});
}

Brush random_brush(Random *random, Vec3 middle, double spread, double size)
{
    Maker maker = {.random = random};
    Brush brush = {.op = (EditOp)between(&maker, 0, EDIT_OP_COUNT)};
    brush.shape = (EditShape)between(&maker, 0, EDIT_SHAPE_COUNT);
    brush.material = brush.op != EDIT_PAINT ? -1 : (int)between(&maker, 0, MATERIAL_COUNT);
    brush.center = brush.from = vec3_add(middle, vector_between(&maker, -spread, spread));
    brush.to = vec3_add(brush.from, vector_between(&maker, -2 * size, 2 * size));
    brush.size = vector_between(&maker, 0, 2 * size);
    brush.radius = between(&maker, 0, size);
    return brush;
}

static void add_random_edits(Maker *maker)
{
    Buffer change = {0};
    for (int left = (int)between(maker, 0, 12); left > 0; left--) {
        Brush brush = random_brush(maker->random, maker->middle, maker->size, maker->size / 4);
        assert_succeeds(change_add_brush(&change, &brush, &err));
    }
    EditLog *log;
    assert_succeeds((log = edit_log_create(buffer_bytes(&change), &err)) &&
                    edit_log_snapshot(log, 0, &maker->field.edits, &err));
    edit_log_release(log);
    buffer_free(&change);
}

Field random_field(Random *random, Vec3 middle, double size)
{
    Maker maker = {.random = random, .middle = middle, .size = size};
    FieldNode *product = add(&maker, NULL, (FieldNode){.op = FIELD_MULTIPLY});
    add(&maker, product, (FieldNode){FIELD_CONSTANT, .value = FIELD_DENSITY_PER_CELL});
    FieldNode *sum = add(&maker, product, (FieldNode){.op = FIELD_ADD});
    add(&maker, sum, (FieldNode){FIELD_PLANE, .vector = {0, (float)between(&maker, 0, 1.5), 0}, .center = middle});
    add_random_node(&maker, sum, 3);
    add_random_node(&maker, sum, 0);
    add_random_edits(&maker);
    field_finish(&maker.field);
    return maker.field;
}
