#include "geometry/balls/emitter.h"
#include "base/hash.h"

// Shares of a lifetime.
#define GROWING 0.06F
#define SHRINKING 0.25F
// The share of `spread` by which the speed along the jet varies.
#define SURGE 0.2F
// With jets: the ring's share of `velocity`, and the shares of `spread` by which chance scatters it and the central
// jet.
#define RING_SPEED 0.74F
#define RING_SCATTER 0.012F
#define CENTRE_SCATTER 0.17F
// Where a jet lands, it keeps this share of its level speed, and chance adds this share of `spread`.
#define SPLASH_KEPT 0.15F
#define SPLASH_SCATTER 0.4F
enum { MOST_BOUNCES = 64 };

// Where each jet of the ring lies on the unit circle.
typedef struct JetRing {
    float first[EMITTER_MOST_JETS], second[EMITTER_MOST_JETS];
} JetRing;

typedef struct VelocityLanes {
    F32x8 at[3];
} VelocityLanes;

// The finaliser of MurmurHash3 (Appleby, 2011).
ALWAYS_INLINE U32x8 scramble(U32x8 bits)
{
    bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return bits ^ bits >> 16;
}

// Uniform in -1…1.
ALWAYS_INLINE F32x8 draw(U32x8 *state)
{
    *state = scramble(*state + 0x9E3779B9U);
    return f32x8_from_int((I32x8)*state >> 8) * 0x1p-23F;
}

// The jet's direction and two across it, each as long as the most speed that chance adds that way.
static void spread_axes(const Emitter *emitter, Vec3 axes[3])
{
    Vec3 along = vec3_length(emitter->velocity) > 0 ? vec3_normalize(emitter->velocity) : vec3(0, 1, 0);
    Vec3 across = vec3_normalize(vec3_cross(along, fabs(along.z) < 0.9 ? vec3(0, 0, 1) : vec3(1, 0, 0)));
    axes[0] = vec3_scale(along, SURGE * emitter->spread);
    axes[1] = vec3_scale(across, emitter->spread);
    axes[2] = vec3_scale(vec3_cross(along, across), emitter->spread);
}

// By the series of exp(i·angle), since the bits of a sine would differ between C libraries.
static JetRing jet_ring(int64_t jets)
{
    JetRing ring = {{0}, {0}};
    for (int jet = 0; jet < jets; jet++) {
        double angle = 2 * M_PI * jet / (double)jets, term = 1, sums[2] = {0, 0};
        for (int power = 0; power < 32; term *= angle / ++power)
            sums[power % 2] += power & 2 ? -term : term;
        ring.first[jet] = (float)sums[0];
        ring.second[jet] = (float)sums[1];
    }
    return ring;
}

ALWAYS_INLINE VelocityLanes launch_velocity(const Emitter *emitter, const Vec3 axes[3], const JetRing *ring, I32x8 slot,
                                            U32x8 *state)
{
    F32x8 surge = draw(state), u = draw(state), v = draw(state), share = f32x8_all(1);
    // This bends the square of (u, v) onto a disc, again with no sine.
    F32x8 first = u * f32x8_sqrt(1 - 0.5F * v * v), second = v * f32x8_sqrt(1 - 0.5F * u * u);
    if (emitter->jets) {
        // Every third particle goes up the middle, and the others take the jets in turn.
        I32x8 central = WHERE(slot % 3, ==, 0), jet = (slot - slot / 3) % (int32_t)emitter->jets;
        first = f32x8_select(central, first * CENTRE_SCATTER, first * RING_SCATTER + f32x8_gather(ring->first, jet));
        second =
            f32x8_select(central, second * CENTRE_SCATTER, second * RING_SCATTER + f32x8_gather(ring->second, jet));
        surge = f32x8_select(central, surge * 2, surge * RING_SCATTER * 8);
        share = f32x8_select(central, share, f32x8_all(RING_SPEED));
    }
    VelocityLanes velocity;
    for (int axis = 0; axis < 3; axis++) {
        velocity.at[axis] = (float)emitter->velocity.at[axis] * share + surge * (float)axes[0].at[axis] +
                            first * (float)axes[1].at[axis] + second * (float)axes[2].at[axis];
    }
    return velocity;
}

// How far above its start a particle is at `age`, having left at the upward speed `rise`. *since_landing is 0
// until it first lands.
ALWAYS_INLINE F32x8 height_at(const Emitter *emitter, F32x8 rise, F32x8 age, F32x8 *since_landing)
{
    float gravity = (float)emitter->gravity, drop = (float)(emitter->position.y - emitter->floor);
    F32x8 speed = f32x8_sqrt(rise * rise + 2 * gravity * drop);
    // Each form of the root avoids the other's cancellation. One that never lands gets infinity or NaN.
    F32x8 landing = f32x8_select(WHERE(rise, >, 0), (speed + rise) / gravity, 2 * drop / (speed - rise));
    I32x8 landed = WHERE(age, >=, landing) | (WHERE(speed, ==, 0) & (drop == 0 ? -1 : 0));
    F32x8 thrown = age * (rise - 0.5F * gravity * age);

    F32x8 since = age - landing;
    *since_landing = f32x8_select(WHERE(since, >, 0), since, f32x8_all(0));
    speed *= (float)emitter->bounce;
    for (int hop = 0; hop < MOST_BOUNCES && gravity > 0; hop++) {
        F32x8 flight = speed * (2 / gravity);
        I32x8 over = landed & WHERE(since, >, flight) & WHERE(flight, >, 1e-3F * (float)emitter->lifetime);
        if (!i32x8_bits(over))
            break;
        since = f32x8_select(over, since - flight, since);
        speed = f32x8_select(over, speed * (float)emitter->bounce, speed);
    }
    F32x8 hopping = f32x8_max(since * (speed - 0.5F * gravity * since), f32x8_all(0));
    return f32x8_select(landed, hopping - drop, thrown);
}

void SIMD(emitter_fill)(const Emitter *emitter, double time, size_t first, size_t end, Particles *out)
{
    // Slot i is i/count of a lifetime ahead of slot 0, and each of its lives has random numbers of its own.
    double lives = floor(time / emitter->lifetime);
    float lead = (float)(time / emitter->lifetime - lives), stagger = 1 / (float)emitter->count;
    int32_t this_life = (int32_t)hash_mix((uint64_t)emitter->seed, (uint64_t)(int64_t)lives);
    int32_t next_life = (int32_t)hash_mix((uint64_t)emitter->seed, (uint64_t)(int64_t)lives + 1);
    Vec3 start = vec3_sub(emitter->position, out->origin), axes[3];
    spread_axes(emitter, axes);
    JetRing ring = jet_ring(emitter->jets);

    for (size_t i = first; i < end; i += LANES) {
        I32x8 slot = LANE_INDICES + (int32_t)i;
        F32x8 phase = lead + (f32x8_from_int(slot) + 0.5F) * stagger;
        I32x8 reborn = WHERE(phase, >=, 1);
        phase = f32x8_select(reborn, phase - 1, phase);
        U32x8 state = scramble((U32x8)slot) ^ (U32x8)i32x8_select(reborn, i32x8_all(next_life), i32x8_all(this_life));

        VelocityLanes velocity = launch_velocity(emitter, axes, &ring, slot, &state);
        F32x8 age = phase * (float)emitter->lifetime;
        F32x8 since, y = (float)start.y + height_at(emitter, velocity.at[1], age, &since);
        F32x8 x = (float)start.x + velocity.at[0] * age, z = (float)start.z + velocity.at[2] * age;
        if (emitter->jets) {
            float scatter = SPLASH_SCATTER * (float)emitter->spread;
            x += (draw(&state) * scatter - (1 - SPLASH_KEPT) * velocity.at[0]) * since;
            z += (draw(&state) * scatter - (1 - SPLASH_KEPT) * velocity.at[2]) * since;
        }
        f32x8_store_xyz(out->positions + 3 * i, x, y, z);
        F32x8 size = f32x8_smoothstep(phase * (1 / GROWING)) * f32x8_smoothstep((1 - phase) * (1 / SHRINKING));
        f32x8_store(out->radii + i, size * (float)emitter->radius);
    }
}
