#include "formats/write/glb_accessor.h"

#include <meshoptimizer.h>

#include "base/srgb.h"

enum { BYTE = 5120, UNSIGNED_BYTE = 5121, SHORT = 5122, UNSIGNED_SHORT = 5123, UNSIGNED_INT = 5125, FLOAT = 5126 };

static Accessor attribute_of(const char *type, int component_type, size_t item_size, RecordWriter *write,
                             const void *items, size_t count)
{
    return (Accessor){.type = type,
                      .component_type = component_type,
                      .target = TARGET_VERTICES,
                      .normalized = component_type != FLOAT,
                      .count = count,
                      .item_size = item_size,
                      .write = write,
                      .items = items};
}

static uint8_t *write_copies(const void *source, Span span, uint8_t *to)
{
    const Accessor *accessor = source;
    return put_bytes(to, (const uint8_t *)accessor->items + span.first * accessor->item_size,
                     (span.end - span.first) * accessor->item_size);
}

static uint8_t *write_differences(const void *source, Span span, uint8_t *to)
{
    const float *items = ((const Accessor *)source)->items, *base = ((const Accessor *)source)->base;
    for (size_t i = 3 * span.first; i < 3 * span.end; i++)
        to = put_bytes(to, &(float){items[i] - base[i]}, 4);
    return to;
}

// The exponential filter: a signed mantissa of 24 bits under a signed exponent of 8. meshopt_encodeFilterExp() picks
// exponents of its own, which would differ between neighbouring files.
static uint8_t *write_multiples(const void *source, Span span, uint8_t *to)
{
    const Accessor *accessor = source;
    const float *items = accessor->items, *base = accessor->base, scale = (float)(1 / accessor->step);
    uint32_t exponent = (uint32_t)ilogb(accessor->step) << 24;
    for (size_t i = 3 * span.first; i < 3 * span.end; i++) {
        long mantissa = lrintf((base ? items[i] - base[i] : items[i]) * scale);
        to = put_bytes(to, &(uint32_t){exponent | (mantissa & 0xFFFFFF)}, 4);
    }
    return to;
}

Accessor accessor_of_vectors(const float *vectors, const float *base, size_t count, double step)
{
    RecordWriter *write = step ? write_multiples : base ? write_differences : write_copies;
    Accessor accessor = attribute_of("VEC3", FLOAT, 12, write, vectors, count);
    accessor.base = base;
    accessor.step = step;
    accessor.filter = step ? "EXPONENTIAL" : NULL;
    return accessor;
}

enum { BOUNDS_SPAN = 4096 };

typedef struct Bounding {
    const Accessor *accessor;
    Box *boxes; // One per span.
} Bounding;

static bool bound_span(void *context, Span span)
{
    const Bounding *bounding = context;
    const Accessor *accessor = bounding->accessor;
    float differences[3 * BOUNDS_SPAN];
    if (accessor->base)
        write_differences(accessor, span, (uint8_t *)differences);
    const float *positions = accessor->base ? differences : (const float *)accessor->items + 3 * span.first;
    bounding->boxes[span.index] = positions_bounds(positions, span.end - span.first);
    return true;
}

bool accessor_find_bounds(Accessor *accessor, Error *err)
{
    size_t span_count = howmany(accessor->count, BOUNDS_SPAN);
    Bounding bounding = {accessor, mem_alloc(span_count, sizeof(Box), err)};
    bool ok = bounding.boxes && spans_for(accessor->count, BOUNDS_SPAN, bound_span, &bounding, err);
    Box bounds = BOX_EMPTY;
    for (size_t i = 0; ok && i < span_count; i++)
        bounds = box_join(bounds, bounding.boxes[i]);
    mem_free(bounding.boxes);

    // Rounding keeps numbers in order, so the extremes stay the extremes.
    for (int axis = 0; accessor->step && axis < 3; axis++) {
        bounds.low.at[axis] = rint(bounds.low.at[axis] / accessor->step) * accessor->step;
        bounds.high.at[axis] = rint(bounds.high.at[axis] / accessor->step) * accessor->step;
    }
    accessor->bounded_axes = 3;
    accessor->bounds = bounds;
    return ok;
}

static uint8_t *write_directions(const void *source, Span span, uint8_t *to)
{
    enum { BATCH = 256 };
    const float *directions = ((const Accessor *)source)->items;
    float padded[BATCH][4] = {0};
    for (size_t first = span.first; first < span.end; first += BATCH) {
        size_t count = MIN(span.end - first, BATCH);
        for (size_t i = 0; i < count; i++)
            memcpy(padded[i], directions + 3 * (first + i), sizeof(float[3]));
        meshopt_encodeFilterOct(to, count, 4, 8, padded[0]);
        to += 4 * count;
    }
    return to;
}

Accessor accessor_of_directions(const float *directions, size_t count)
{
    Accessor accessor = attribute_of("VEC3", BYTE, 4, write_directions, directions, count);
    accessor.padded = true;
    accessor.filter = "OCTAHEDRAL";
    return accessor;
}

// glTF's v runs downward.
static uint8_t *write_uvs(const void *source, Span span, uint8_t *to)
{
    const float *uvs = ((const Accessor *)source)->items;
    for (size_t vertex = span.first; vertex < span.end; vertex++)
        to = put_bytes(to, (float[]){uvs[2 * vertex], 1 - uvs[2 * vertex + 1]}, 8);
    return to;
}

Accessor accessor_of_uvs(const float *uvs, size_t count)
{
    return attribute_of("VEC2", FLOAT, 8, write_uvs, uvs, count);
}

// glTF's colours are linear, and need 16 bits to tell dark sRGB values apart.
static uint16_t linear_levels[256];

static void fill_linear_levels(void)
{
    for (int level = 0; level < 256; level++)
        linear_levels[level] = (uint16_t)lround(65535 * srgb_to_linear(level / 255.0));
}

static uint8_t *write_colors(const void *source, Span span, uint8_t *to)
{
    const Color *colors = ((const Accessor *)source)->items;
    for (size_t vertex = span.first; vertex < span.end; vertex++) {
        Color color = colors[vertex];
        uint64_t rgba = linear_levels[color.red] | (uint64_t)linear_levels[color.green] << 16 |
                        (uint64_t)linear_levels[color.blue] << 32 | (uint64_t)(color.alpha * 257) << 48;
        to = put_bytes(to, &rgba, sizeof rgba);
    }
    return to;
}

static uint8_t *write_color_differences(const void *source, Span span, uint8_t *to)
{
    const Color *colors = ((const Accessor *)source)->items, *base = ((const Accessor *)source)->base;
    for (size_t vertex = span.first; vertex < span.end; vertex++) {
        Color a = base[vertex], b = colors[vertex];
        int16_t change[4] = {(int16_t)((linear_levels[b.red] - linear_levels[a.red]) / 2),
                             (int16_t)((linear_levels[b.green] - linear_levels[a.green]) / 2),
                             (int16_t)((linear_levels[b.blue] - linear_levels[a.blue]) / 2),
                             (int16_t)((b.alpha - a.alpha) * 257 / 2)};
        to = put_bytes(to, change, sizeof change);
    }
    return to;
}

Accessor accessor_of_colors(const Color *colors, const Color *base, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_linear_levels);
    Accessor accessor = base ? attribute_of("VEC4", SHORT, 8, write_color_differences, colors, count)
                             : attribute_of("VEC4", UNSIGNED_SHORT, 8, write_colors, colors, count);
    accessor.base = base;
    return accessor;
}

Accessor accessor_of_custom(const Attribute *attribute, size_t count)
{
    static const char *const types[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    const AttributeLayout *layout = &attribute->layout;
    assert(layout->type == COMPONENT_FLOAT32 && layout->components >= 1 && layout->components <= 4);
    return attribute_of(types[layout->components - 1], FLOAT, attribute_stride(layout), write_copies, attribute->values,
                        count);
}

// glTF has each of a vertex's attributes start on a multiple of four bytes.
ALWAYS_INLINE uint8_t *write_weight_pairs(const Accessor *accessor, Span span, int shift, uint8_t *to)
{
    const uint32_t *weights = accessor->items;
    for (size_t vertex = span.first; vertex < span.end; vertex++)
        to = put_bytes(to, &(uint32_t){weights[vertex] >> shift & 0xFFFF}, 4);
    return to;
}

static uint8_t *write_first_weights(const void *source, Span span, uint8_t *to)
{
    return write_weight_pairs(source, span, 0, to);
}

static uint8_t *write_last_weights(const void *source, Span span, uint8_t *to)
{
    return write_weight_pairs(source, span, 16, to);
}

Accessor accessor_of_weights(const Mesh *mesh, Material first)
{
    assert(first % 2 == 0);
    const void *weights = mesh_attribute(mesh, &attribute_weights[first / WEIGHTS_PER_ATTRIBUTE]);
    RecordWriter *write = first % WEIGHTS_PER_ATTRIBUTE ? write_last_weights : write_first_weights;
    Accessor accessor = attribute_of("VEC2", UNSIGNED_BYTE, 4, write, weights, mesh->vertex_count);
    accessor.padded = true;
    return accessor;
}

static uint8_t *write_indices(const void *source, Span span, uint8_t *to)
{
    const uint32_t *indices = ((const Accessor *)source)->items, first = ((const Accessor *)source)->first_vertex;
    for (size_t i = span.first; i < span.end; i++)
        to = put_bytes(to, &(uint32_t){indices[i] - first}, 4);
    return to;
}

static uint8_t *write_short_indices(const void *source, Span span, uint8_t *to)
{
    const uint32_t *indices = ((const Accessor *)source)->items, first = ((const Accessor *)source)->first_vertex;
    for (size_t i = span.first; i < span.end; i++)
        to = put_bytes(to, &(uint16_t){(uint16_t)(indices[i] - first)}, 2);
    return to;
}

Accessor accessor_of_indices(const Mesh *mesh, uint32_t first_vertex, bool shorten)
{
    shorten = shorten && mesh->vertex_count <= UINT16_MAX; // That index itself would restart a strip.
    RecordWriter *write = first_vertex ? write_indices : write_copies;
    return (Accessor){.type = "SCALAR",
                      .component_type = shorten ? UNSIGNED_SHORT : UNSIGNED_INT,
                      .target = TARGET_INDICES,
                      .count = 3 * (size_t)mesh->triangle_count,
                      .item_size = shorten ? 2 : 4,
                      .write = shorten ? write_short_indices : write,
                      .items = mesh->indices,
                      .first_vertex = first_vertex};
}

Accessor accessor_of_floats(const float *values, size_t count)
{
    return (Accessor){"SCALAR", FLOAT, .count = count, .item_size = 4, .write = write_copies, .items = values};
}

static uint8_t *write_scales(const void *source, Span span, uint8_t *to)
{
    const bool *shown = ((const Accessor *)source)->items;
    for (size_t key = span.first; key < span.end; key++)
        to = put_bytes(to, (float[]){shown[key], shown[key], shown[key]}, 12);
    return to;
}

Accessor accessor_of_scales(const bool *shown, size_t count)
{
    return (Accessor){"VEC3", FLOAT, .count = count, .item_size = 12, .write = write_scales, .items = shown};
}
