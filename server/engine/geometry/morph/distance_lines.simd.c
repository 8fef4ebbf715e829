#include "geometry/morph/distance_lines.h"

#include "base/limits.h"

enum { LONGEST_LINE = LIMIT_CELLS_PER_SIDE + 1, RUN = 8 };

// Spare lanes repeat the last line.
ALWAYS_INLINE F32x8 load_lanes(const Lines *lines, const float *first)
{
    if (lines->across == 1 && lines->count == LANES)
        return f32x8_load(first);
    const float *at[LANES];
    EACH_LANE (lane)
        at[lane] = first + MIN(lane, lines->count - 1) * lines->across;
    return (F32x8){*at[0], *at[1], *at[2], *at[3], *at[4], *at[5], *at[6], *at[7]};
}

ALWAYS_INLINE void store_sample(const Lines *lines, int sample, F32x8 squared)
{
    float *first = lines->to + sample * lines->along;
    if (lines->keeps_lower)
        squared = f32x8_min(squared, load_lanes(lines, first));
    if (lines->across == 1 && lines->count == LANES)
        f32x8_store(first, squared);
    else
        for (int lane = 0; lane < lines->count; lane++)
            first[lane * lines->across] = squared[lane];
}

// Where a hole is capped, no triangle is near and both ends are far: the cap goes half-way between them.
ALWAYS_INLINE F32x8 crossing_share(F32x8 from, F32x8 to)
{
    from = f32x8_min(f32x8_abs(from), f32x8_all(1));
    return from / (from + f32x8_min(f32x8_abs(to), f32x8_all(1)));
}

void SIMD(lines_measure_crossings)(Lines lines)
{
    F32x8 latest[LONGEST_LINE]; // The place of the last crossing before each sample.
    latest[0] = f32x8_all(-INFINITY);
    F32x8 before = load_lanes(&lines, lines.from);
    for (int sample = 1; sample < lines.length; sample++) {
        F32x8 value = load_lanes(&lines, lines.from + sample * lines.along);
        F32x8 place = (float)(sample - 1) + crossing_share(before, value);
        latest[sample] = f32x8_select(WHERE(before, >, 0) ^ WHERE(value, >, 0), place, latest[sample - 1]);
        before = value;
    }
    F32x8 ahead = f32x8_all(INFINITY);
    for (int sample = lines.length - 1; sample >= 0; sample--) {
        F32x8 distance = f32x8_min((float)sample - latest[sample], ahead - (float)sample);
        store_sample(&lines, sample, f32x8_min(distance * distance, f32x8_all(FAR)));
        if (sample)
            ahead = f32x8_select(WHERE(latest[sample], >, latest[sample - 1]), latest[sample], ahead);
    }
}

typedef struct Range {
    int first, last;
} Range;

// Tries every source for each of at most RUN samples.
ALWAYS_INLINE void spread_to_run(const Lines *lines, const F32x8 *heights, Range samples, Range sources)
{
    F32x8 least[RUN];
    for (int i = 0; i < RUN; i++)
        least[i] = f32x8_all(FAR);
    for (int source = sources.first; source <= sources.last; source++) {
        F32x8 way = f32x8_all((float)(samples.first - source));
        for (int i = 0; i < RUN; i++)
            least[i] = f32x8_min(least[i], heights[source] + (way + (float)i) * (way + (float)i));
    }
    for (int i = 0; i <= samples.last - samples.first; i++)
        store_sample(lines, samples.first + i, least[i]);
}

// The range that holds a sample's best source in each line that has any.
ALWAYS_INLINE Range best_sources(const F32x8 *heights, int sample, Range sources)
{
    F32x8 least = f32x8_all(FAR);
    I32x8 best = i32x8_all(-1);
    for (int source = sources.first; source <= sources.last; source++) {
        F32x8 squared = heights[source] + (float)((sample - source) * (sample - source));
        best = i32x8_select(WHERE(squared, <, least), i32x8_all(source), best);
        least = f32x8_min(least, squared);
    }
    Range range = {LONGEST_LINE, -1};
    EACH_LANE (lane)
        range = (Range){(int)MIN((unsigned)range.first, (unsigned)best[lane]), MAX(range.last, best[lane])};
    return range;
}

// A later sample never has an earlier best source, so the middle one's parts the search in two. Neighbouring lines
// mostly agree on it, which lets them share one search with no branch in any lane.
static void spread(const Lines *lines, const F32x8 *heights, Range samples, Range sources)
{
    int runs = howmany(samples.last + 1 - samples.first, RUN), middle = samples.first + runs / 2 * RUN;
    if (runs == 1) {
        spread_to_run(lines, heights, samples, sources);
        return;
    }
    Range best = best_sources(heights, middle, sources);
    spread(lines, heights, (Range){samples.first, middle - 1}, (Range){sources.first, best.last});
    spread(lines, heights, (Range){middle, samples.last}, (Range){best.first, sources.last});
}

void SIMD(lines_spread)(Lines lines)
{
    F32x8 heights[LONGEST_LINE];
    Range sources = {lines.length, -1};
    for (int sample = 0; sample < lines.length; sample++) {
        heights[sample] = load_lanes(&lines, lines.from + sample * lines.along);
        if (i32x8_bits(WHERE(heights[sample], <, FAR)))
            sources = (Range){MIN(sources.first, sample), sample};
    }
    spread(&lines, heights, (Range){0, lines.length - 1}, sources);
}
