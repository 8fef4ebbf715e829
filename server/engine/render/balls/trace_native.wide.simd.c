// A tile's rays from the eye, in packets as wide as a vector.
//
// A packet's work is one long chain of dependent operations, which would leave the processor mostly waiting. So
// several packets take each step in turn, and whether one goes on is counted rather than branched on.
#include "base/compute.h"
#include "render/balls/packet_search.h"
#include "render/balls/tracer.h"

// A list this long takes long enough to be worth a look at whether the work was cancelled.
enum { LONG_LIST = 256 };
enum { MOST_PACKETS = 8 };
// The distance between the points that are tried on a tile's beam, in reaches, unless that takes too many vectors.
#define BEAM_STEP 0.3F
enum { MOST_BEAM_RUNS = 16 };
// Each packet keeps its own copy of the list. Past this length they go one by one, which bounds memory and time.
enum { LONGEST_SHARED_LIST = 4096 };

static uint32_t packets_at_once(const BinSweep *sweep, int tile)
{
    return sweep->ball_count[tile] > LONGEST_SHARED_LIST ? 1 : MOST_PACKETS;
}

// Spare lanes repeat the first ray, so that they add no work.
ALWAYS_INLINE Real3 aim(const BinSweep *sweep, int tile, uint32_t first)
{
    const RayCode *rays = sweep->rays + sweep->first_ray[tile] + first;
    Mask present = first_lanes(sweep->ray_count[tile] - first);
    I32xN codes = f32xn_to_int(real_select(present, f32xn_from_int(i32xn_load_shorts(rays)), real(rays[0])));
    Real column = real_fused(f32xn_from_int(codes & 0xFF), real(1 / 16.0F), real((float)sweep_tile_x(sweep, tile)));
    Real row = real_fused(f32xn_from_int(codes >> 8), real(1 / 16.0F), real((float)sweep_tile_y(sweep, tile)));
    const Projection *projection = &sweep->cast->projection;
    return ray_direction(projection->left + column * projection->pixel, projection->top - row * projection->pixel);
}

typedef struct RayPacket {
    Real3 direction;
    RootSearch search;
    RaySlab slab;
    HitSurface surface;
    int first, end; // Its crossings.
} RayPacket;

typedef struct PacketQueue {
    RayPacket *at[MOST_PACKETS];
    int count;
} PacketQueue;

ALWAYS_INLINE void queue_if(PacketQueue *queue, RayPacket *packet, bool wanted)
{
    queue->at[queue->count] = packet;
    queue->count += wanted;
}

// Assigning structs this large would send them through the stack in halves of vectors, which stalls every load.
ALWAYS_INLINE void search_copy(RootSearch *to, const RootSearch *from)
{
    to->searching = from->searching;
    to->passed = from->passed;
    to->span = from->span;
    to->found = from->found;
    to->distance = from->distance;
    to->error_bound = from->error_bound;
    to->first = from->first;
    to->end = from->end;
}

ALWAYS_INLINE RootSearch search_of(const RayPacket *packet)
{
    RootSearch search;
    search_copy(&search, &packet->search);
    return search;
}

ALWAYS_INLINE void search_keep(RayPacket *packet, RootSearch search)
{
    search_copy(&packet->search, &search);
}

ALWAYS_INLINE void surface_keep(RayPacket *packet, HitSurface surface)
{
    packet->surface.depth = surface.depth;
    packet->surface.normal = real3(surface.normal.x, surface.normal.y, surface.normal.z);
    packet->surface.color = real3(surface.color.x, surface.color.y, surface.color.z);
}

ALWAYS_INLINE RayList list_of(RayList list, const RayPacket *packet)
{
    list.first = packet->first;
    list.end = packet->end;
    return list;
}

// Lists the balls that the packet meets, from `packet->first` on. Returns how many of them are too weak to make any
// surface, even if all their peaks fell together: no ray need search in front of the next.
ALWAYS_INLINE int cross_balls(RayList list, const TraceScratch *scratch, size_t count, RayPacket *packet)
{
    Real3 direction = {packet->direction.x, packet->direction.y, packet->direction.z};
    BallCrossing *out = scratch->crossings + packet->first;
    Real most = real(0);
    int weak = 0;
    for (const ViewBall *ball = scratch->balls; ball < scratch->balls + count; ball++) {
        Chord chord = chord_of(list, *ball, direction);
        out->chord = chord;
        f32x8_store(&out->ball.x, f32x8_load(&ball->x));
        most = add_falloff(list, most, (ViewBall){.strength = MAX(ball->strength, 0)}, chord, real(0));
        bool met = mask_any(is_less(real(0), chord.peak));
        weak += met & !mask_any(is_less(real(list.threshold), most));
        out += met;
    }
    packet->end = (int)(out - scratch->crossings);
    return weak;
}

ALWAYS_INLINE bool search_packets(RayList list, PacketQueue *walking, float limit, Error *err)
{
    PacketQueue searching = {.count = 0};
    while (walking->count || searching.count) {
        for (int i = 0; i < walking->count; i++) {
            RayPacket *packet = walking->at[i];
            packet->slab = slab_next(list_of(list, packet), packet->slab, limit);
            search_keep(packet, search_enter(search_of(packet), packet->slab));
            queue_if(&searching, packet, packet->slab.stop > packet->slab.start);
        }
        int count = searching.count;
        walking->count = searching.count = 0;
        for (int i = 0; i < count; i++) {
            RayPacket *packet = searching.at[i];
            if (packet->slab.end - packet->slab.first > LONG_LIST && !task_continue(err))
                return false;
            RootSearch search = search_step(list, packet->slab, search_of(packet));
            search_keep(packet, search);
            bool goes_on = mask_any(search.searching);
            queue_if(&searching, packet, goes_on);
            queue_if(walking, packet, !goes_on & mask_any(mask_not(search.found)));
        }
    }
    return true;
}

// The part of a round that a tile's rays must search, and how many balls reach it.
typedef struct TileRound {
    size_t count;
    float start, limit;
} TileRound;

// Which points on a ray have solid all around them, out to `margin`. Every strength is negated, and no ball carves.
ALWAYS_INLINE Mask are_deep(const RayCast *cast, const ViewBall *balls, size_t count, Real3 points, Real margin,
                            float start, float stop)
{
    Tangent tangent = tangent_start();
    for (const ViewBall *ball = balls; ball < balls + count && ball->front < stop; ball++) {
        if (ball->back < start)
            continue;
        Real3 to_ball = real3_add_scaled(centre_of(*ball), points, real(-ball->scale));
        tangent = tangent_add(cast->cubic, tangent, to_ball, ball->scale, -ball->strength);
    }
    return tangent_is_deep(cast->cubic, tangent, margin, -cast->threshold);
}

// From inside the solid, leaves out the ends of the round in which the tile's whole beam is inside too. Returns whether
// anything is left.
static bool skip_interior(const BinSweep *sweep, int tile, ViewBall *balls, TileRound *round)
{
    float back = 0, scales = 0;
    for (const ViewBall *ball = balls; ball < balls + round->count; ball++) {
        if (ball->strength > 0)
            return true;
        back = MAX(back, ball->back);
        scales += ball->scale;
    }
    float length = MIN(round->limit, back) - round->start, spread = sweep_tile_spread(sweep);
    int runs = (int)CLAMP(length * scales / ((float)round->count * BEAM_STEP * WIDE_LANES) + 1, 1, MOST_BEAM_RUNS);
    float step = length / (float)(runs * WIDE_LANES), first = INFINITY, last = 0;
    Real3 direction = {real(sweep->tile_rays[0][tile]), real(sweep->tile_rays[1][tile]),
                       real(sweep->tile_rays[2][tile])};
    for (int run = 0; run < runs; run++) {
        float start = round->start + (float)(run * WIDE_LANES) * step;
        Real along = start + (f32xn_from_int(WIDE_INDICES) + 0.5F) * step, aside = (along + 0.5F * step) * spread;
        Real margin = real_sqrt(aside * aside + 0.25F * step * step);
        Mask deep = are_deep(sweep->cast, balls, round->count, real3_scale(direction, along), margin, start,
                             start + WIDE_LANES * step);
        unsigned shallow = wide_mask_bits(mask_not(deep));
        if (shallow) {
            first = MIN(first, start + (float)__builtin_ctz(shallow) * step);
            last = start + (float)(32 - __builtin_clz(shallow)) * step;
        }
    }
    if (first == INFINITY)
        return back < round->limit;
    size_t count = round->count;
    *round = (TileRound){0, first, back < round->limit ? round->limit : MIN(last, round->limit)};
    for (size_t i = 0; i < count; i++) {
        balls[round->count] = balls[i];
        round->count += balls[i].back > round->start && balls[i].front < round->limit;
    }
    return round->count > 0;
}

// Traces the next few packets of the tile's rays, from `first` on.
ALWAYS_INLINE bool trace_packets(RayList list, const BinSweep *sweep, int tile, uint32_t first,
                                 const TraceScratch *scratch, TileRound round, TileHits *out, Error *err)
{
    RayPacket packets[MOST_PACKETS];
    int count = (int)MIN(howmany(sweep->ray_count[tile] - first, WIDE_LANES), packets_at_once(sweep, tile));
    for (int i = 0; i < count; i++)
        packets[i].direction = aim(sweep, tile, first + (uint32_t)i * WIDE_LANES);

    PacketQueue walking = {.count = 0};
    for (RayPacket *packet = packets; packet < packets + count; packet++) {
        packet->first = packet > packets ? packet[-1].end : 0;
        int strong = packet->first + cross_balls(list, scratch, round.count, packet);
        // If there is no such ball, this place still holds one that was tried.
        float front = scratch->crossings[MIN(strong, MAX(packet->end - 1, packet->first))].ball.front;
        search_keep(packet, search_start());
        packet->slab = slab_before(list_of(list, packet), MAX(round.start, front));
        queue_if(&walking, packet, strong < packet->end);
    }
    if (!search_packets(list, &walking, round.limit, err))
        return false;

    // Two loops, as each is a chain short enough for the processor to overlap with the next packet's.
    for (RayPacket *packet = packets; packet < packets + count; packet++) {
        if (mask_any(packet->search.found))
            surface_keep(packet, refine_hits(list, sweep->cast, packet->direction, search_of(packet)));
    }
    for (int i = 0; i < count; i++) {
        EyeHit sample = {{0}, {0}};
        if (mask_any(packets[i].search.found) && sweep->cast->image->pixels)
            sample = shade_hits(sweep->cast, packets[i].direction, packets[i].surface);
        else if (mask_any(packets[i].search.found))
            sample.depth = packets[i].surface.depth;
        real_store(out->depths + first + i * WIDE_LANES, sample.depth);
        real_store(out->colors + first + i * WIDE_LANES, sample.color);
    }
    return true;
}

bool WIDE(trace_tile)(BinSweep *sweep, int tile, TraceScratch *scratch, Error *err)
{
    uint32_t packets = packets_at_once(sweep, tile);
    if (!mem_reserve(&scratch->balls, sweep->ball_count[tile], err) ||
        !mem_reserve(&scratch->crossings, packets * (size_t)sweep->ball_count[tile], err))
        return false;
    sweep_list(sweep, tile, scratch->balls);
    const RayCast *cast = sweep->cast;
    TileRound round = {sweep->ball_count[tile], sweep->start, sweep->limit};
    if (cast->side < 0 && !skip_interior(sweep, tile, scratch->balls, &round))
        return true;
    TileHits samples;
#define TRACE(cubic, weighted)                                                                                         \
    trace_packets((RayList){0, 0, cast->threshold, cubic, weighted, cast->colored, scratch->crossings}, sweep, tile,   \
                  first, scratch, round, &samples, err)
    for (uint32_t first = 0; first < sweep->ray_count[tile]; first += packets * WIDE_LANES) {
        if (sweep->ball_count[tile] > LONG_LIST && !task_continue(err))
            return false;
        if (!(cast->cubic ? (cast->weighted ? TRACE(true, true) : TRACE(true, false))
                          : (cast->weighted ? TRACE(false, true) : TRACE(false, false))))
            return false;
    }
    sweep_store_hits(sweep, tile, &samples);
    return true;
}
