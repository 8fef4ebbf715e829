#include "geometry/field/edits.h"

#include "base/limits.h"
#include "base/memory.h"
#include "geometry/sort.h"

enum { MORTON_BITS = 16, INDEX_BITS = 16 };
_Static_assert(LIMIT_EDITS <= 1 << INDEX_BITS, "an edit's index fits below its Morton code");

Box edit_reach(const Edit *edit)
{
    Vec3 half = edit_half_reach(edit);
    return (Box){vec3_sub(edit->center, half), vec3_add(edit->center, half)};
}

static uint64_t morton_code(Vec3 point, Box all)
{
    double scale = ((1 << MORTON_BITS) - 1) / vec3_largest(box_size(all));
    uint64_t code = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t cell = (uint64_t)((point.at[axis] - all.low.at[axis]) * scale);
        for (int bit = 0; bit < MORTON_BITS; bit++)
            code |= (cell >> bit & 1) << (3 * bit + axis);
    }
    return code;
}

static bool sort_leaves(Edits *edits, Error *err)
{
    uint64_t *keys = mem_alloc(edits->count, sizeof *keys, err);
    if (!keys)
        return false;
    Box all = BOX_EMPTY;
    for (size_t i = 0; i < edits->count; i++)
        all = box_join(all, edit_reach(&edits->list[i]));
    for (size_t i = 0; i < edits->count; i++)
        keys[i] = morton_code(edits->list[i].center, all) << INDEX_BITS | i;
    sort_words(keys, edits->count);
    for (size_t i = 0; i < edits->count; i++)
        edits->order[i] = keys[i] & ((1 << INDEX_BITS) - 1);
    mem_free(keys);
    return true;
}

bool edits_index(Edits *edits, Error *err)
{
    assert(edits->count <= LIMIT_EDITS); // edits_find() has a bit for each.
    for (edits->leaf_count = 1; edits->leaf_count < edits->count;)
        edits->leaf_count *= 2;
    edits->order = mem_alloc(edits->count, sizeof(uint32_t), err);
    edits->boxes = mem_alloc(2 * edits->leaf_count, sizeof(Box), err);
    if (!edits->order || !edits->boxes || !sort_leaves(edits, err))
        return false;
    for (size_t i = 0; i < edits->leaf_count; i++)
        edits->boxes[edits->leaf_count + i] = i < edits->count ? edit_reach(&edits->list[edits->order[i]]) : BOX_EMPTY;
    for (size_t node = edits->leaf_count - 1; node > 0; node--)
        edits->boxes[node] = box_join(edits->boxes[2 * node], edits->boxes[2 * node + 1]);
    return true;
}

void edits_free(Edits *edits)
{
    mem_free(edits->list);
    mem_free(edits->order);
    mem_free(edits->boxes);
    *edits = (Edits){0};
}

// Climbs past every right child, then steps to the right; 0 past the root.
static size_t next_subtree(size_t node)
{
    node >>= __builtin_ctzll(~node);
    return node ? node + 1 : 0;
}

// The next leaf that reaches into the box, searching on from `node` and its subtree; 0 when there is none.
static size_t next_leaf(const Edits *edits, const Box *box, size_t node)
{
    while (node) {
        if (box_is_empty(box_overlap(edits->boxes[node], *box)))
            node = next_subtree(node);
        else if (node < edits->leaf_count)
            node *= 2;
        else
            break;
    }
    return node;
}

static size_t first_leaf(const Edits *edits, const Box *box)
{
    return edits->count ? next_leaf(edits, box, 1) : 0;
}

bool edits_touch(const Edits *edits, EditOp op, Box box)
{
    for (size_t node = first_leaf(edits, &box); node; node = next_leaf(edits, &box, next_subtree(node))) {
        if (edits->list[edits->order[node - edits->leaf_count]].op == op)
            return true;
    }
    return false;
}

// The tree finds them in its own order, and a set of bits puts them back in theirs.
size_t edits_find(const Edits *edits, Box box, uint32_t *found)
{
    uint64_t reached[howmany(LIMIT_EDITS, 64)];
    size_t word_count = howmany(edits->count, 64), count = 0;
    memset(reached, 0, word_count * sizeof *reached);
    for (size_t node = first_leaf(edits, &box); node; node = next_leaf(edits, &box, next_subtree(node))) {
        uint32_t index = edits->order[node - edits->leaf_count];
        reached[index / 64] |= (uint64_t)1 << index % 64;
    }
    for (size_t word = 0; word < word_count; word++) {
        EACH_BIT (bit, reached[word])
            found[count++] = (uint32_t)(64 * word + bit);
    }
    return count;
}
