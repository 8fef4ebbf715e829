#include "geometry/balls/neighbours.h"

#include "base/compute.h"
#include "geometry/sort.h"

// In units. Squares of distances stay finite, and floats could not tell neighbours apart long before.
#define FARTHEST 1e15
enum { KEY_SHIFT = 32, STEP_PARTICLES = 1 << 13, SHORTEST_RADIX_SORT = 48 };

typedef struct RowSort {
    const Particles *particles;
    double scale;
    uint64_t *words, *scratch; // A key above a particle's number.
    size_t *first_rows;        // Of each step, and then the count of rows.
    Clusters *out;
} RowSort;

static float coordinate(const RowSort *sort, uint32_t particle, int axis)
{
    return (float)CLAMP(sort->particles->positions[3 * (size_t)particle + (size_t)axis] * sort->scale, -FARTHEST,
                        FARTHEST);
}

static int64_t round_down(float value)
{
    int64_t whole = (int64_t)value;
    return whole - (value < (float)whole);
}

static bool key_by_row(void *context, Step step)
{
    const RowSort *sort = context;
    size_t first = step.index * STEP_PARTICLES, end = MIN(first + STEP_PARTICLES, sort->particles->count);
    for (uint32_t i = (uint32_t)first; i < end; i++) {
        uint64_t y = (uint16_t)round_down(coordinate(sort, i, 1) / ROW_WIDTH);
        uint64_t z = (uint16_t)round_down(coordinate(sort, i, 2) / ROW_WIDTH);
        sort->words[i] = (z << 16 | y) << KEY_SHIFT | i;
    }
    return true;
}

static bool sort_by_key(uint64_t *words, uint64_t *scratch, size_t count, Error *err)
{
    if (count < SHORTEST_RADIX_SORT) {
        sort_words(words, count);
        return true;
    }
    for (int bit = KEY_SHIFT; bit < 64; bit += 16) {
        if (count > STEP_PARTICLES && !task_continue(err))
            return false;
        sort_by_16_bits(words, scratch, count, bit);
    }
    return true;
}

// Also shares the rows out, each to the step in whose particles it starts.
static bool find_rows(const RowSort *sort, Error *err)
{
    Clusters *out = sort->out;
    size_t count = sort->particles->count, steps = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t key = sort->words[first] >> KEY_SHIFT;
        while (end < count && sort->words[end] >> KEY_SHIFT == key)
            end++;
        while (steps * STEP_PARTICLES <= first)
            sort->first_rows[steps++] = out->row_count;
        if (!mem_reserve(&out->rows, out->row_count + 1, err))
            return false;
        out->rows[out->row_count++] =
            (ParticleRow){(uint16_t)key, (uint16_t)(key >> 16), (uint32_t)first, (uint32_t)end};
    }
    while (steps <= howmany(count, STEP_PARTICLES))
        sort->first_rows[steps++] = out->row_count;
    return true;
}

// Unsigned numbers that are in the order of the floats.
static uint64_t ordered_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1u << 31;
}

static bool fill_row(const RowSort *sort, ParticleRow *row, Error *err)
{
    _Static_assert(ROW_WIDTH == 2, "a row is two unit cubes wide");
    uint64_t *words = sort->words + row->first;
    size_t count = row->end - row->first;
    for (size_t i = 0; i < count; i++)
        words[i] = ordered_bits(coordinate(sort, (uint32_t)words[i], 0)) << KEY_SHIFT | (uint32_t)words[i];
    if (!sort_by_key(words, sort->scratch + row->first, count, err))
        return false;
    int64_t slice = INT64_MIN;
    uint8_t filled[2][2] = {0};
    row->end = row->first;
    for (size_t i = 0; i < count; i++) {
        uint32_t particle = (uint32_t)words[i];
        float at[3] = {coordinate(sort, particle, 0), coordinate(sort, particle, 1), coordinate(sort, particle, 2)};
        if (round_down(at[0]) != slice)
            memset(filled, 0, sizeof filled);
        slice = round_down(at[0]);
        uint8_t *in_cube = &filled[round_down(at[1]) & 1][round_down(at[2]) & 1];
        if (*in_cube == MOST_IN_UNIT_CUBE)
            continue;
        ++*in_cube;
        for (int axis = 0; axis < 3; axis++)
            sort->out->at[axis][row->end] = at[axis];
        sort->out->sources[row->end++] = particle;
    }
    return true;
}

static bool fill_rows(void *context, Step step)
{
    const RowSort *sort = context;
    for (size_t row = sort->first_rows[step.index]; row < sort->first_rows[step.index + 1]; row++)
        if (!fill_row(sort, &sort->out->rows[row], step.err))
            return false;
    return true;
}

static bool cut_rows(Clusters *out, Error *err)
{
    const float *x = out->at[0];
    for (uint32_t row = 0; row < out->row_count; row++) {
        for (uint32_t first = out->rows[row].first, count; first < out->rows[row].end; first += count) {
            count = MIN(out->rows[row].end - first, LANES);
            while (x[first + count - 1] - x[first] > LONGEST_CLUSTER)
                count--;
            if (!mem_reserve(&out->all, out->count + 1, err))
                return false;
            out->all[out->count++] = (Cluster){row, first, count};
        }
    }
    return true;
}

bool clusters_build(const Particles *particles, double unit, Clusters *out, Error *err)
{
    size_t count = particles->count, steps = howmany(count, STEP_PARTICLES);
    *out = (Clusters){.slots = roundup(count, LANES)};
    for (int axis = 0; axis < 3; axis++) {
        out->at[axis] = mem_alloc_zeroed(out->slots, sizeof(float), err);
        if (!out->at[axis])
            return false;
    }
    out->sources = mem_alloc(out->slots, sizeof *out->sources, err);
    RowSort sort = {.particles = particles, .scale = 1 / unit, .out = out};
    sort.words = mem_alloc(count, sizeof *sort.words, err);
    sort.scratch = mem_alloc(count, sizeof *sort.scratch, err);
    sort.first_rows = mem_alloc(steps + 1, sizeof *sort.first_rows, err);
    bool built = out->sources && sort.words && sort.scratch && sort.first_rows &&
                 parallel_for(steps, key_by_row, &sort, err) && sort_by_key(sort.words, sort.scratch, count, err) &&
                 find_rows(&sort, err) && parallel_for(steps, fill_rows, &sort, err) && cut_rows(out, err);
    mem_free(sort.words);
    mem_free(sort.scratch);
    mem_free(sort.first_rows);
    return built;
}

void clusters_free(Clusters *clusters)
{
    for (int axis = 0; axis < 3; axis++)
        mem_free(clusters->at[axis]);
    mem_free(clusters->sources);
    mem_free(clusters->rows);
    mem_free(clusters->all);
    *clusters = (Clusters){0};
}
