// A column counts as solid below its samples and empty above them, so it changes an odd number of times. Plain ground
// changes once, at a height that the columns beside it predict well.
#include "wire/lattice_signs.h"

#include "geometry/mesher/lattice.h"

// By z and x, after a row and a column that change once, at 0. Bit y is set if sample y differs from the one below.
typedef struct SignChanges {
    uint64_t changes[CHUNK_MOST_SAMPLES + 1][CHUNK_MOST_SAMPLES + 1];
    uint8_t counts[CHUNK_MOST_SAMPLES + 1][CHUNK_MOST_SAMPLES + 1];
} SignChanges;

static void columns_from_rows(const Lattice *lattice, SignChanges *columns)
{
    const int *samples = lattice->shape.samples;
    uint64_t all = ((uint64_t)1 << samples[0]) - 1;
    for (int z = 0; z < samples[2]; z++) {
        uint64_t below = all;
        for (int y = 0; y <= samples[1]; y++) {
            uint64_t row = 0;
            if (y < samples[1])
                memcpy(&row, lattice->layers[z].signs + (size_t)y * signs_row_bytes(&lattice->shape), sizeof row);
            EACH_BIT (x, (row ^ below) & all) {
                columns->changes[z + 1][x + 1] |= (uint64_t)1 << y;
                columns->counts[z + 1][x + 1]++;
            }
            below = row;
        }
    }
}

static void rows_from_columns(const SignChanges *columns, Lattice *lattice)
{
    const int *samples = lattice->shape.samples;
    for (int z = 0; z < samples[2]; z++) {
        uint64_t changes[CHUNK_MOST_SAMPLES + 1] = {0}, row = ((uint64_t)1 << samples[0]) - 1;
        for (int x = 0; x < samples[0]; x++) {
            EACH_BIT (y, columns->changes[z + 1][x + 1])
                changes[y] |= (uint64_t)1 << x;
        }
        for (int y = 0; y < samples[1]; y++) {
            row ^= changes[y];
            uint64_t padded = row | row >> (samples[0] - 1) << samples[0];
            memcpy(lattice->layers[z].signs + (size_t)y * signs_row_bytes(&lattice->shape), &padded, sizeof padded);
        }
    }
}

// Each column's further pairs of changes, less those of the column before it along z.
static bool code_counts(Coder *coder, const int samples[3], SignChanges *columns, size_t *total)
{
    int32_t *residual = coder_begin(coder, (size_t)samples[0] * (size_t)samples[2]);
    if (!residual)
        return false;
    for (int z = 1; z <= samples[2]; z++) {
        for (int x = 1; x <= samples[0]; x++) {
            uint8_t *count = &columns->counts[z][x];
            int pairs = coder_number(coder->out, residual++, columns->counts[z - 1][x] / 2, *count / 2);
            if (pairs < 0 || 2 * pairs > samples[1])
                return coder_corrupt(coder, "a column changes too often");
            *count = (uint8_t)(2 * pairs + 1);
            *total += *count;
        }
    }
    return coder_end(coder);
}

// The lowest height that is left, which is used up unless it is the last.
ALWAYS_INLINE int next_height(uint64_t *changes)
{
    int height = __builtin_ctzll(*changes);
    uint64_t rest = *changes & (*changes - 1);
    *changes = rest ? rest : *changes;
    return height;
}

ALWAYS_INLINE bool code_column(bool writing, SignChanges *columns, int x, int z, int top, int32_t *residuals)
{
    uint64_t own = columns->changes[z][x], left = columns->changes[z][x - 1], back = columns->changes[z - 1][x];
    uint64_t corner = columns->changes[z - 1][x - 1];
    int count = columns->counts[z][x], last = -1;
    bool like_left = columns->counts[z][x - 1] == count;
    bool like_all = like_left && columns->counts[z - 1][x] == count && columns->counts[z - 1][x - 1] == count;
    for (int i = 0; i < count; i++) {
        int beside = next_height(&left), behind = next_height(&back), plane = beside + behind - next_height(&corner);
        int predicted = like_all ? CLAMP(plane, 0, top) : like_left ? beside : behind;
        int height = coder_number(writing, &residuals[i], predicted, writing ? next_height(&own) : 0);
        if (height <= last || height > top)
            return false;
        columns->changes[z][x] |= (uint64_t)1 << height;
        last = height;
    }
    return true;
}

static bool code_heights(Coder *coder, const int samples[3], SignChanges *columns, size_t total)
{
    int32_t *residuals = coder_begin(coder, total);
    if (!residuals)
        return false;
    for (int z = 1; z <= samples[2]; z++) {
        for (int x = 1; x <= samples[0]; residuals += columns->counts[z][x++]) {
            if (!code_column(coder->out, columns, x, z, samples[1], residuals))
                return coder_corrupt(coder, "a column's heights are out of order");
        }
    }
    return coder_end(coder);
}

bool code_signs(Coder *coder, Lattice *lattice)
{
    SignChanges columns = {0};
    for (int i = 0; i <= CHUNK_MOST_SAMPLES; i++)
        columns.changes[0][i] = columns.changes[i][0] = columns.counts[0][i] = columns.counts[i][0] = 1;
    if (coder->out)
        columns_from_rows(lattice, &columns);
    size_t total = 0;
    if (!code_counts(coder, lattice->shape.samples, &columns, &total) ||
        !code_heights(coder, lattice->shape.samples, &columns, total))
        return false;
    if (!coder->out)
        rows_from_columns(&columns, lattice);
    return true;
}
