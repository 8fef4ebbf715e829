#include "geometry/field/change.h"

#include "base/limits.h"
#include "geometry/materials.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

enum { HEADER_BYTES = 3, MOST_NUMBERS = 7, UNDO_BYTES = 1 + sizeof(int64_t) };

// A sphere has its centre and radius, a box its centre and size, and a capsule its ends and radius.
static const size_t number_counts[EDIT_SHAPE_COUNT] = {[EDIT_SPHERE] = 4, [EDIT_BOX] = 6, [EDIT_CAPSULE] = 7};

bool change_add_brush(Buffer *change, const Brush *brush, Error *err)
{
    Vec3 first = brush->shape == EDIT_CAPSULE ? brush->from : brush->center;
    Vec3 second = brush->shape == EDIT_CAPSULE ? brush->to : brush->size;
    double numbers[MOST_NUMBERS] = {first.x, first.y, first.z, second.x, second.y, second.z};
    size_t count = number_counts[brush->shape];
    if (brush->shape != EDIT_BOX)
        numbers[count - 1] = brush->radius;
    uint8_t header[HEADER_BYTES] = {brush->op, brush->shape, brush->op == EDIT_PAINT ? brush->material : 0};
    return (change->size > 0 || buffer_append(change, &(uint8_t){CHANGE_BRUSHES}, 1, err)) &&
           buffer_append(change, header, sizeof header, err) &&
           buffer_append(change, numbers, count * sizeof *numbers, err);
}

bool change_write_undo(Buffer *change, int64_t revision, Error *err)
{
    assert(change->size == 0);
    return buffer_append(change, &(uint8_t){CHANGE_UNDO}, 1, err) &&
           buffer_append(change, &revision, sizeof revision, err);
}

static Vec3 load_vector(const uint8_t *from)
{
    Vec3 vector;
    memcpy(vector.at, from, sizeof vector);
    return vector;
}

// It leaves *at short of the end if what follows is not a whole brush.
bool change_next_brush(Bytes change, size_t *at, Brush *out)
{
    size_t start = MAX(*at, 1);
    if (start + HEADER_BYTES > change.size || change.data[0] != CHANGE_BRUSHES)
        return false;
    const uint8_t *header = change.data + start, *numbers = header + HEADER_BYTES;
    if (header[0] >= EDIT_OP_COUNT || header[1] >= EDIT_SHAPE_COUNT || header[2] >= MATERIAL_COUNT)
        return false;
    size_t end = start + HEADER_BYTES + number_counts[header[1]] * sizeof(double);
    if (end > change.size)
        return false;
    Vec3 none = vec3_all(NAN);
    *out = (Brush){header[0], header[1], header[0] == EDIT_PAINT ? header[2] : -1, none, none, none, none, NAN};
    *(out->shape == EDIT_CAPSULE ? &out->from : &out->center) = load_vector(numbers);
    if (out->shape != EDIT_SPHERE)
        *(out->shape == EDIT_CAPSULE ? &out->to : &out->size) = load_vector(numbers + sizeof(Vec3));
    if (out->shape != EDIT_BOX)
        memcpy(&out->radius, change.data + end - sizeof(double), sizeof(double));
    *at = end;
    return true;
}

Edit brush_edit(const Brush *brush)
{
    Edit edit = {brush->center, .op = brush->op, .shape = brush->shape, .material = brush->material};
    if (brush->shape == EDIT_CAPSULE) {
        edit.center = box_centre((Box){brush->from, brush->to});
        edit.radius = (float)brush->radius;
        vec3_store(edit.half_size, vec3_scale(vec3_sub(brush->to, brush->from), 0.5));
    } else {
        vec3_store(edit.half_size, brush->shape == EDIT_BOX ? vec3_scale(brush->size, 0.5) : vec3_all(brush->radius));
    }
    return edit;
}

// Far beyond what a request may ask for, and false for NaN.
static bool is_in_world(const Edit *edit)
{
    Vec3 half = edit_half_extent(edit);
    return vec3_dot(edit->center, edit->center) + vec3_dot(half, half) < 64 * LIMIT_COORDINATE * LIMIT_COORDINATE;
}

bool change_summarize(Bytes change, ChangeSummary *out, Error *err)
{
    *out = (ChangeSummary){.is_undo = change.size == UNDO_BYTES && change.data[0] == CHANGE_UNDO};
    if (out->is_undo) {
        memcpy(&out->undoes, change.data + 1, sizeof out->undoes);
        return true;
    }
    size_t at = 0;
    bool sound = true;
    for (Brush brush; change_next_brush(change, &at, &brush); out->brush_count++) {
        Edit edit = brush_edit(&brush);
        sound &= is_in_world(&edit);
        out->widest = MAX(out->widest, 2 * vec3_largest(edit_half_extent(&edit)));
    }
    return (sound && at == change.size && out->brush_count <= LIMIT_EDITS) ||
           error_set(err, ERROR_UNREADABLE, "a stored change is damaged, or was written by a later release");
}
