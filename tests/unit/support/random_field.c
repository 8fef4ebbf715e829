#include "tests/unit/support/random_field.h"

#include "geometry/field/edit_log.h"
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
    spec.type = (NoiseType)between(maker, 0, 2.6);
    spec.frequency = vec3_all(pow(2, between(maker, -4, 2)) / maker->size);
    spec.frequency.y *= between(maker, 0, 1) > 0.3;
    spec.octaves = (int)between(maker, 1, 5);
    spec.lacunarity = between(maker, 1.5, 3);
    spec.amplitude = between(maker, -0.5, 0.5) * maker->size;
    return noise_make(spec);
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
    FieldNode *added = add(maker, parent, node);
    int input_count = op < FIELD_WARP ? 0 : op == FIELD_WARP ? 4 : op < FIELD_ADD ? 1 : 2;
    for (int i = 0; i < input_count; i++)
        add_random_node(maker, added, depth - 1);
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
