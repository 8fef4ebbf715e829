#include "geometry/field/field.h"

#include "base/hash.h"

FieldNode *field_add(Field *field, FieldNode *parent, FieldNode node, Error *err)
{
    FieldNode *added = arena_alloc(&field->arena, 1, sizeof(FieldNode) + (node.noise ? sizeof(Noise) : 0), err);
    if (!added)
        return NULL;
    *added = node;
    if (node.noise)
        added->noise = memcpy(added + 1, node.noise, sizeof(Noise));
    FieldNode **place = parent ? &parent->input : &field->root;
    while (*place)
        place = &(*place)->next;
    *place = added;
    return added;
}

static bool varies_with_height(const FieldNode *node)
{
    return node->op == FIELD_SPHERE || node->op == FIELD_BOX || node->op == FIELD_PATH || node->op == FIELD_MESH ||
           (node->op == FIELD_PLANE && node->vector[1] != 0) ||
           (node->noise && node->noise->octaves[0].frequency.y != 0);
}

static uint64_t hash_node(uint64_t hash, const FieldNode *node, int depth)
{
    hash = hash_mix(hash_mix(hash_mix(hash, node->op), (uint64_t)depth), node->identity);
    hash = hash_bytes(hash, (float[]){node->value, node->sharpness}, 2 * sizeof(float));
    hash = hash_bytes(hash_bytes(hash, node->vector, sizeof node->vector), node->center.at, sizeof node->center);
    return node->noise ? hash_bytes(hash, node->noise, sizeof(Noise)) : hash;
}

// `flat_shift` is false under a warp that varies with height.
static void finish_node(Field *field, FieldNode *node, int depth, bool flat_shift)
{
    node->index = field->node_count++;
    field->octave_count += node->noise ? node->noise->octave_count : 0;
    field->depth = MAX(field->depth, depth);
    field->fingerprint = hash_node(field->fingerprint, node, depth);
    node->flat = node->op == FIELD_CONSTANT || (flat_shift && !varies_with_height(node));
    for (FieldNode *input = node->input; input; input = input->next) {
        bool is_shifted = node->op == FIELD_WARP && !input->next;
        finish_node(field, input, depth + 1, is_shifted ? node->flat : flat_shift);
        node->flat &= input->flat;
    }
}

void field_finish(Field *field)
{
    assert(field->root && field->node_count == 0);
    field->fingerprint = hash_bytes(0, &field->level, sizeof field->level);
    finish_node(field, field->root, 1, true);
}

void field_free(Field *field)
{
    arena_free(&field->arena);
    edits_free(&field->edits);
    *field = (Field){0};
}

Occupancy field_occupancy(const Field *field, Box box)
{
    Intervals density;
    SIMD(field_node_bounds)(field->root, &(BoxRow){.first = box}, &density);
    Occupancy occupancy = field_occupancy_for(field, density.low[0], density.high[0]);
    if (occupancy == OCCUPANCY_UNKNOWN ||
        edits_touch(&field->edits, occupancy == OCCUPANCY_SOLID ? EDITS_EMPTYING : EDITS_FILLING, box))
        return OCCUPANCY_UNKNOWN;
    return occupancy;
}

// By bisection, how many of `most` layers from one face of the box are proved to be filled alike.
static int64_t uniform_layers(const Field *field, Box box, double signed_step, int64_t most, Occupancy *occupancy)
{
    double start = signed_step > 0 ? box.low.y : box.high.y;
    int64_t proved = 0, doubted = most + 1;
    for (int64_t tried = most; doubted - proved > 1; tried = (proved + doubted) / 2) {
        double end = start + (double)(tried - 1) * signed_step;
        box.low.y = MIN(start, end);
        box.high.y = MAX(start, end);
        Occupancy found = field_occupancy(field, box);
        if (found == OCCUPANCY_UNKNOWN) {
            doubted = tried;
        } else {
            proved = tried;
            *occupancy = found;
        }
    }
    return proved;
}

HeightBand field_band(const Field *field, Box box, int step)
{
    HeightBand band = {0};
    int64_t layers = (int64_t)(box_size(box).y / step) + 1;
    band.first = uniform_layers(field, box, step, layers, &band.below);
    band.above = band.below;
    band.last = layers - 1 - uniform_layers(field, box, -step, layers - band.first, &band.above);
    return band;
}

Box field_narrow(const Field *field, Box box)
{
    HeightBand band = field_band(field, box, 1);
    box.high.y = MIN(box.high.y, box.low.y + (double)band.last + 1);
    box.low.y += (double)MAX(band.first - 1, 0);
    return box;
}

uint64_t field_fingerprint(const Field *field, EditOps ops, Box box)
{
    return hash_mix(field->fingerprint, edits_fingerprint(&field->edits, ops, box));
}
