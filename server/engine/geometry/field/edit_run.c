#include "geometry/field/edit_run.h"

#include <float.h>

#include "base/memory.h"
#include "geometry/sort.h"

enum { INDEX_BITS = 16, RUN_WORDS = RUN_MOST_ENTRIES / 64 };
_Static_assert(RUN_MOST_ENTRIES <= 1 << INDEX_BITS, "an entry's index fits below its Morton code");
_Static_assert(RUN_MOST_ENTRIES <= 1 << 3 * RUN_MOST_LEVELS, "the top level is one group");

// Morton codes count in cubes of this many cells, and wrap, so that an edit far away leaves the others' order alone.
#define MORTON_CELLS 4.0

EditRun *edit_run_create(uint32_t first, uint32_t count, Error *err)
{
    assert(count > 0 && count <= RUN_MOST_ENTRIES);
    size_t starts[RUN_MOST_LEVELS + 1] = {0}, header = roundup(sizeof(EditRun), _Alignof(BoxGroup));
    int levels = 0;
    for (size_t boxes = count; levels == 0 || boxes > 1; levels++) {
        boxes = howmany(boxes, LANES);
        starts[levels + 1] = starts[levels] + boxes;
    }
    size_t entry_bytes = sizeof(Edit) + sizeof(uint32_t) + sizeof(uint16_t);
    EditRun *run = mem_alloc(1, header + starts[levels] * sizeof(BoxGroup) + count * entry_bytes, err);
    if (!run)
        return NULL;
    BoxGroup *groups = (BoxGroup *)((char *)run + header);
    *run = (EditRun){first, count, (Edit *)(groups + starts[levels]), .top_level = levels - 1};
    run->links = (_Atomic uint32_t *)(run->edits + count);
    run->leaves = (uint16_t *)(run->links + count);
    for (int level = 0; level < levels; level++)
        run->levels[level] = groups + starts[level];
    return run;
}

// Puts two zeros after each of the low 16 bits.
static uint64_t spread_bits(uint64_t x)
{
    x &= 0xFFFF;
    x = (x | x << 16) & 0x0000FF0000FF;
    x = (x | x << 8) & 0x00F00F00F00F;
    x = (x | x << 4) & 0x0C30C30C30C3;
    return (x | x << 2) & 0x249249249249;
}

static bool sort_leaves(EditRun *run, Error *err)
{
    uint64_t *keys = mem_alloc(run->count, 2 * sizeof *keys, err), varying = 0;
    if (!keys)
        return false;
    for (uint32_t i = 0; i < run->count; i++) {
        uint64_t code = 0;
        for (int axis = 0; axis < 3; axis++)
            code |= spread_bits((uint64_t)(int64_t)(run->edits[i].center.at[axis] * (1 / MORTON_CELLS))) << axis;
        keys[i] = code << INDEX_BITS | i;
        varying |= keys[i] ^ keys[0];
    }
    for (int bit = INDEX_BITS; bit < 64 && varying >> bit; bit += 16)
        sort_by_16_bits(keys, keys + run->count, run->count, bit);
    for (uint32_t i = 0; i < run->count; i++)
        run->leaves[i] = (uint16_t)keys[i];
    mem_free(keys);
    return true;
}

// Rounding never reverses an order, so boxes that meet as doubles meet as floats. Searches check the rest exactly.
static void store_box(const EditRun *run, Box box, float low[3], float high[3])
{
    vec3_store(low, vec3_sub(box.low, run->origin));
    vec3_store(high, vec3_sub(box.high, run->origin));
}

// A lane that holds no box repeats the one before, with no ops.
static void fill_leaves(const EditRun *run, size_t index, BoxGroup *group)
{
    EACH_LANE (lane) {
        size_t leaf = index * LANES + lane;
        const Edit *edit = &run->edits[run->leaves[MIN(leaf, run->count - 1)]];
        float low[3], high[3];
        store_box(run, edit_reach(edit), low, high);
        for (int axis = 0; axis < 3; axis++) {
            group->low[axis][lane] = low[axis];
            group->high[axis][lane] = high[axis];
        }
        group->ops[lane] = (leaf < run->count) << edit->op;
    }
}

static void fill_parents(const BoxGroup *children, size_t child_count, BoxGroup *group)
{
    EACH_LANE (lane) {
        const BoxGroup *child = &children[MIN((size_t)lane, child_count - 1)];
        for (int axis = 0; axis < 3; axis++) {
            float low = INFINITY, high = -INFINITY;
            EACH_LANE (inner) {
                low = MIN(low, child->low[axis][inner]);
                high = MAX(high, child->high[axis][inner]);
            }
            group->low[axis][lane] = low;
            group->high[axis][lane] = high;
        }
        int32_t ops = 0;
        EACH_LANE (inner)
            ops |= child->ops[inner];
        group->ops[lane] = (size_t)lane < child_count ? ops : 0;
    }
}

bool edit_run_index(EditRun *run, Error *err)
{
    if (!sort_leaves(run, err))
        return false;
    run->origin = run->edits[run->leaves[run->count / 2]].center;
    size_t groups = howmany(run->count, LANES);
    for (size_t i = 0; i < groups; i++)
        fill_leaves(run, i, &run->levels[0][i]);
    for (int level = 1; level <= run->top_level; level++, groups = howmany(groups, LANES)) {
        for (size_t first = 0; first < groups; first += LANES)
            fill_parents(run->levels[level - 1] + first, groups - first, &run->levels[level][first / LANES]);
    }
    return true;
}

typedef struct Search {
    const EditRun *run;
    const EditQuery *query;
    float low[3], high[3];
    float slack; // For rounding, if the search leaves out what falls between samples; else 0.
    EntryVisitor *visit;
    void *context;

    // The tree finds entries in its own order, and a set of bits puts them back in theirs. Most searches find few, so
    // a word of `reached` is cleared only when its bit in `used` is first set.
    uint64_t *reached, used[RUN_WORDS / 64];
} Search;

static bool offer(const Search *search, uint32_t index)
{
    return box_is_empty(box_overlap(edit_reach(&search->run->edits[index]), search->query->box)) ||
           search->visit(search->context, search->run, index);
}

static void remember(Search *search, uint32_t index)
{
    uint32_t word = index / 64;
    uint64_t before = search->used[word / 64] >> word % 64 & 1 ? search->reached[word] : 0;
    search->used[word / 64] |= (uint64_t)1 << word % 64;
    search->reached[word] = before | (uint64_t)1 << index % 64;
    __builtin_prefetch(&search->run->edits[index]);
}

static bool reach_leaf(Search *search, uint32_t index)
{
    uint32_t position = search->run->first + index;
    if (position < search->query->first || position >= search->query->end)
        return true;
    if (!search->reached)
        return offer(search, index);
    remember(search, index);
    return true;
}

// At a coarse level of detail, most brushes are smaller than a cell.
static I32x8 holds_samples(const Search *search, const BoxGroup *group, int axis)
{
    float per_cell = 1.0f / (float)search->query->step, length = search->high[axis] - search->low[axis];
    F32x8 low = f32x8_clamp(group->low[axis] - search->low[axis], 0, length) - search->slack;
    F32x8 high = f32x8_clamp(group->high[axis] - search->low[axis], 0, length) + search->slack;
    return WHERE(__builtin_convertvector(f32x8_to_int(high * per_cell), F32x8), >=, low * per_cell);
}

static bool descend(Search *search, int level, size_t index)
{
    const EditRun *run = search->run;
    const BoxGroup *group = &run->levels[level][index];
    I32x8 meets = WHERE(group->ops & (int32_t)search->query->ops, !=, 0);
    for (int axis = 0; axis < 3; axis++)
        meets &= WHERE(group->low[axis], <=, search->high[axis]) & WHERE(group->high[axis], >=, search->low[axis]);
    for (int axis = 0; level == 0 && search->slack > 0 && axis < 3; axis++)
        meets &= holds_samples(search, group, axis);
    EACH_BIT (lane, i32x8_bits(meets)) {
        size_t child = index * LANES + lane;
        if (level > 0 ? !descend(search, level - 1, child) : !reach_leaf(search, run->leaves[child]))
            return false;
    }
    return true;
}

static float sampling_slack(const Search *search)
{
    float largest = 1;
    for (int axis = 0; axis < 3; axis++)
        largest = MAX(largest, MAX(fabsf(search->low[axis]), fabsf(search->high[axis])));
    float slack = 8 * FLT_EPSILON * largest;
    return search->query->step > 2 * EDIT_MARGIN && slack < 1 ? slack : 0;
}

bool edit_run_search(const EditRun *run, const EditQuery *query, EntryVisitor *visit, void *context)
{
    if (run->first + run->count <= query->first)
        return true;
    uint64_t reached[RUN_WORDS];
    Search search = {run, query, .visit = visit, .context = context, .reached = query->in_order ? reached : NULL};
    store_box(run, query->box, search.low, search.high);
    search.slack = sampling_slack(&search);
    if (!descend(&search, run->top_level, 0))
        return false;
    for (uint32_t i = 0; query->in_order && i < howmany(run->count, 64 * 64); i++) {
        EACH_BIT (word, search.used[i]) {
            EACH_BIT (bit, reached[64 * i + word]) {
                if (!offer(&search, 64 * (64 * i + word) + bit))
                    return false;
            }
        }
    }
    return true;
}
