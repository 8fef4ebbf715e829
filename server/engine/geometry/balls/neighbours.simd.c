#include "geometry/balls/neighbours.h"

enum { WINDOW = 2 * ROWS_AROUND + 1 };

static uint32_t key_of(uint16_t y, uint16_t z)
{
    return (uint32_t)z << 16 | y;
}

// The first row whose key is not below this one, or the last.
static const ParticleRow *row_from(const Clusters *clusters, uint32_t key)
{
    const ParticleRow *row = clusters->rows;
    for (size_t count = clusters->row_count; count > 1; count -= count / 2)
        row += key_of(row[count / 2 - 1].y, row[count / 2 - 1].z) < key ? count / 2 : 0;
    return row;
}

// A slot of the row before which every x is lower.
static uint32_t slot_from(const Clusters *clusters, const ParticleRow *row, float x)
{
    uint32_t slot = row->first;
    for (uint32_t count = row->end - row->first; count > LANES; count -= count / 2)
        slot += clusters->at[0][slot + count / 2] < x ? count / 2 : 0;
    return slot;
}

static void place_cursors(const Clusters *clusters, const ParticleRow *own, float x, RowCursors *cursors)
{
    const ParticleRow *row = NULL, *last = clusters->rows + clusters->row_count - 1;
    for (int near = 0; near < NEAR_ROWS; near++) {
        uint16_t y = (uint16_t)(own->y + near % WINDOW - ROWS_AROUND);
        uint16_t z = (uint16_t)(own->z + near / WINDOW - ROWS_AROUND);
        if (near % WINDOW == 0 || y == 0)
            row = row_from(clusters, key_of(y, z));
        bool exists = row->y == y && row->z == z;
        cursors->next[near] = exists ? slot_from(clusters, row, x) : 0;
        cursors->end[near] = exists ? row->end : 0;
        row += exists && row < last;
    }
}

typedef struct Interval32 {
    float low, high;
} Interval32;

ALWAYS_INLINE Interval32 interval_of(F32x8 lanes)
{
    Interval32 out = {lanes[0], lanes[0]};
    EACH_LANE (lane)
        out = (Interval32){MIN(out.low, lanes[lane]), MAX(out.high, lanes[lane])};
    return out;
}

ALWAYS_INLINE F32x8 squared_gap(F32x8 low, F32x8 high, Interval32 to)
{
    F32x8 gap = f32x8_max(f32x8_max(low - to.high, to.low - high), f32x8_all(0));
    return gap * gap;
}

// From a cluster to each row of the window, along y or z.
ALWAYS_INLINE F32x8 squared_gaps_to_rows(F32x8 own)
{
    F32x8 low = f32x8_from_int(LANE_INDICES - ROWS_AROUND) * ROW_WIDTH;
    return squared_gap(low, low + ROW_WIDTH, interval_of(own - ROW_WIDTH * f32x8_floor(own / ROW_WIDTH)));
}

size_t SIMD(clusters_search)(const Clusters *clusters, const Cluster *cluster, float radius, RowCursors *cursors,
                             uint32_t words[MOST_NEIGHBOUR_WORDS])
{
    assert(radius <= LONGEST_SEARCH);
    const float *xs = clusters->at[0], *ys = clusters->at[1], *zs = clusters->at[2];
    F32x8 own_y = cluster_load(cluster, ys), own_z = cluster_load(cluster, zs);
    Interval32 box[3] = {
        {xs[cluster->first], xs[cluster->first + cluster->count - 1]}, interval_of(own_y), interval_of(own_z)};
    float from = box[0].low - radius, to = box[0].high + radius, limit = radius * radius;
    if (!cursors->last || cursors->last + 1 != cluster || cursors->last->row != cluster->row)
        place_cursors(clusters, &clusters->rows[cluster->row], from, cursors);
    cursors->last = cluster;

    F32x8 gaps_y = squared_gaps_to_rows(own_y), gaps_z = squared_gaps_to_rows(own_z);
    size_t count = 0;
    for (int near = 0; near < NEAR_ROWS; near++) {
        uint32_t next = cursors->next[near], end = cursors->end[near];
        if (gaps_y[near % WINDOW] + gaps_z[near / WINDOW] >= limit)
            continue;
        while ((next | (LANES - 1)) < end && xs[next | (LANES - 1)] < from)
            next = (next | (LANES - 1)) + 1;
        cursors->next[near] = next;
        for (; next < end && xs[next] <= to; next = (next | (LANES - 1)) + 1) {
            uint32_t first = next & -LANES;
            F32x8 x = f32x8_load(xs + first), y = f32x8_load(ys + first), z = f32x8_load(zs + first);
            F32x8 square = squared_gap(x, x, box[0]) + squared_gap(y, y, box[1]) + squared_gap(z, z, box[2]);
            unsigned in_row = ((1u << MIN(end - first, LANES)) - 1) & -(1u << (next - first));
            unsigned lanes = i32x8_bits(WHERE(square, <, limit)) & in_row;
            assert(count < MOST_NEIGHBOUR_WORDS);
            words[count] = first / LANES << LANES | lanes;
            count += lanes != 0;
        }
    }
    return count;
}
