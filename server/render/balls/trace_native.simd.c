// shaders/rays.glsl as C, eight rays at a time.
#include "base/compute.h"
#include "render/balls/tracer.h"
#include "render/lanes.h"

#include "shaders/studio.glsl"

typedef struct Chord Chord;
typedef struct Probe Probe;
typedef struct Suspect Suspect;
typedef struct Hit Hit;
typedef struct Sample Sample;

typedef struct List {
    int first, end;
    float threshold, tint;
    bool cubic, weighted, colored;
    const struct Crossing *crossings;
} List;

ALWAYS_INLINE Ball list_ball(List list, int i);
ALWAYS_INLINE Chord list_chord(List list, int i, Real3 direction);

#include "shaders/rays.glsl"

// A list this long takes long enough to be worth a look at whether the work was cancelled.
enum { LONG_LIST = 1024 };

// A ball that one of the eight rays meets. Unlike a shader, C can afford to keep its chord.
typedef struct Crossing {
    Chord chord;
    Ball ball;
} Crossing;

ALWAYS_INLINE Ball list_ball(List list, int i)
{
    return list.crossings[i].ball;
}

ALWAYS_INLINE Chord list_chord(List list, int i, Real3 direction)
{
    (void)direction;
    return list.crossings[i].chord;
}

// Spare lanes repeat the first ray, so that they add no work.
ALWAYS_INLINE Real3 aim(const Sweep *sweep, int tile, uint32_t first)
{
    typedef RayCode Codes __attribute__((vector_size(LANES * sizeof(RayCode))));
    Codes stored;
    memcpy(&stored, sweep->rays + sweep->first_ray[tile] + first, sizeof stored);
    I32x8 present = LANE_INDICES < (int32_t)(sweep->ray_count[tile] - first);
    I32x8 codes = i32x8_select(present, __builtin_convertvector(stored, I32x8), i32x8_all(stored[0]));
    Real column = real_fused(f32x8_from_int(codes & 0xFF), real(1 / 16.0F), real((float)sweep_tile_x(sweep, tile)));
    Real row = real_fused(f32x8_from_int(codes >> 8), real(1 / 16.0F), real((float)sweep_tile_y(sweep, tile)));
    const Projection *projection = &sweep->cast->projection;
    return ray_direction(projection->left + column * projection->pixel, projection->top - row * projection->pixel);
}

ALWAYS_INLINE bool trace_variant(const Sweep *sweep, int tile, const Workspace *workspace, List list, Samples *out,
                                 Error *err)
{
    const Ball *balls = workspace->balls, *end = balls + sweep->ball_count[tile];
    for (uint32_t first = 0; first < sweep->ray_count[tile]; first += LANES) {
        if (end - balls > LONG_LIST && !task_continue(err))
            return false;
        Real3 direction = aim(sweep, tile, first);
        Crossing *crossing = workspace->crossings;
        for (const Ball *ball = balls; ball < end; ball++) {
            Chord chord = chord_of(list, *ball, direction);
            crossing->chord = chord;
            f32x8_store(&crossing->ball.x, f32x8_load(&ball->x));
            crossing += mask_any(chord.peak > 0);
        }
        list.end = (int)(crossing - workspace->crossings);
        Sample sample = trace_rays(list, direction, sweep->start, sweep->limit);
        f32x8_store(out->depths + first, sample.depth);
        f32x8_store(out->colors + first, sample.color);
    }
    return true;
}

bool SIMD(trace_tile)(Sweep *sweep, int tile, Workspace *workspace, Error *err)
{
    if (!mem_reserve(&workspace->balls, sweep->ball_count[tile], err) ||
        !mem_reserve(&workspace->crossings, sweep->ball_count[tile], err))
        return false;
    sweep_list(sweep, tile, workspace->balls);
    const Cast *cast = sweep->cast;
    Samples samples;
#define TRACE(cubic, weighted)                                                                                         \
    trace_variant(sweep, tile, workspace,                                                                              \
                  (List){0, 0, cast->side * cast->balls->threshold, cast->tint, cubic, weighted, cast->colored,        \
                         workspace->crossings},                                                                        \
                  &samples, err)
    bool traced = cast->cubic ? (cast->weighted ? TRACE(true, true) : TRACE(true, false))
                              : (cast->weighted ? TRACE(false, true) : TRACE(false, false));
    if (traced)
        sweep_settle(sweep, tile, &samples);
    return traced;
}
