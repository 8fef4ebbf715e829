#include "geometry/morph/limbs.h"

#include "base/compute.h"

// In units.
#define PARCEL_REACH 6.0
#define THINNEST 1.2
#define THICKEST 3.0
#define TIP_RADIUS 0.8
#define TIP_TAPER 0.25

// Shares of the morph, counted from the limb's own body.
#define RETRACTION_START 0.3
#define FADE_IN 0.05
#define FADE_OUT 0.15

enum { MOVE_SMOOTHING = 12 };

static double smoothstep(double from, double to, double at)
{
    double share = CLAMP((at - from) / (to - from), 0, 1);
    return share * share * (3 - 2 * share);
}

// The mean move of the parcels around a place in one of the bodies.
static Vec3 move_near(const Transport *transport, int side, Vec3 place, double reach)
{
    // Parcels are in rising z at their own body, so those in reach are one run.
    const Parcel *parcels = transport->parcels[side];
    size_t first = 0, count = transport->counts[side];
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (parcels[middle].ends[side][2] < place.z - reach)
            first = middle + 1;
        else
            end = middle;
    }
    Vec3 sum = vec3_scale(vec3_sub(transport->stretch.centres[!side], transport->stretch.centres[side]), 1e-12);
    double total = 1e-12;
    for (const Parcel *parcel = parcels + first; parcel < parcels + count && parcel->ends[side][2] < place.z + reach;
         parcel++) {
        Vec3 start = vec3_load(parcel->ends[side]), offset = vec3_sub(start, place);
        double nearness = 1 - vec3_dot(offset, offset) / (reach * reach);
        if (nearness > 0) {
            double weight = parcel->mass * nearness * nearness;
            sum = vec3_add_scaled(sum, vec3_sub(vec3_load(parcel->ends[!side]), start), weight);
            total += weight;
        }
    }
    return vec3_scale(sum, 1 / total);
}

static bool find_moves(Limbs *limbs, const Transport *transport, int side, Error *err)
{
    const Skeleton *skeleton = limbs->skeletons[side];
    if (!(limbs->moves[side] = mem_alloc(skeleton->count, sizeof(Vec3), err)))
        return false;
    for (size_t joint = 0; joint < skeleton->count; joint++)
        limbs->moves[side][joint] =
            move_near(transport, side, skeleton->joints[joint].place, PARCEL_REACH * limbs->unit);
    return task_continue(err) && skeleton_smooth(skeleton, limbs->moves[side], MOVE_SMOOTHING, err);
}

// `age` is how far the morph is from the joint's own body.
static Vec3 joint_at(const Limbs *limbs, int side, size_t joint, double age)
{
    return vec3_add_scaled(limbs->skeletons[side]->joints[joint].place, limbs->moves[side][joint], age);
}

// A root that transport leaves in a hole or a gap of the other body is drawn to the nearest joint there.
static Anchor find_anchor(const Limbs *limbs, int side)
{
    const Skeleton *other = limbs->skeletons[!side];
    Vec3 root = joint_at(limbs, side, 0, 1);
    Anchor anchor = {0};
    double least = INFINITY;
    for (uint32_t joint = 0; joint < other->count; joint++) {
        double distance = vec3_length(vec3_sub(other->joints[joint].place, root));
        anchor.joint = distance < least ? joint : anchor.joint;
        least = MIN(least, distance);
    }
    anchor.pull = smoothstep(0.8, 1.5, least / MAX(other->joints[anchor.joint].depth, limbs->unit));
    return anchor;
}

bool limbs_plan(const Skeleton skeletons[2], const Transport *transport, double unit, Limbs *out, Error *err)
{
    *out = (Limbs){{&skeletons[0], &skeletons[1]}, .unit = unit};
    if (!find_moves(out, transport, 0, err) || !find_moves(out, transport, 1, err)) {
        limbs_free(out);
        return false;
    }
    for (int side = 0; side < 2; side++)
        out->anchors[side] = find_anchor(out, side);
    return true;
}

void limbs_free(Limbs *limbs)
{
    mem_free(limbs->moves[0]);
    mem_free(limbs->moves[1]);
    *limbs = (Limbs){0};
}

// `left` is the length of limb that has yet to retract past the joint.
static double joint_radius(const Joint *joint, double left, double unit)
{
    // On a coarse grid a capsule must still be thick enough to hold together.
    double thinnest = THINNEST * MAX(unit, 1), tip = TIP_RADIUS * MAX(unit, 1);
    return MIN(MAX(MIN(joint->depth, THICKEST * unit), thinnest), tip + TIP_TAPER * left);
}

static Capsule *add_capsules(const Limbs *limbs, int side, double age, double strength, Capsule *capsule)
{
    const Skeleton *skeleton = limbs->skeletons[side];
    strength *= smoothstep(0, FADE_IN, age) * smoothstep(0, FADE_OUT, 1 - age);
    double kept = 1 - smoothstep(RETRACTION_START, 1, age);
    Vec3 gap = vec3_sub(joint_at(limbs, !side, limbs->anchors[side].joint, 1 - age), joint_at(limbs, side, 0, age));
    for (size_t i = 1; i < skeleton->count; i++) {
        const Joint *joint = &skeleton->joints[i], *parent = &skeleton->joints[joint->parent];
        double left = kept * joint->reach - parent->length, length = joint->length - parent->length;
        if (left <= 0)
            continue;
        Vec3 start = joint_at(limbs, side, joint->parent, age);
        vec3_store(capsule->start, vec3_add_scaled(start, gap, limbs->anchors[side].pull * (1 - kept)));
        vec3_store(capsule->along, vec3_scale(vec3_sub(joint_at(limbs, side, i, age), start), MIN(left / length, 1)));
        capsule->radius = (float)(strength * joint_radius(parent, left, limbs->unit));
        capsule->flare = (float)(strength * joint_radius(joint, MAX(left - length, 0), limbs->unit)) - capsule->radius;
        capsule++;
    }
    return capsule;
}

Capsule *limbs_at(const Limbs *limbs, double t, double strength, size_t *count, Error *err)
{
    Capsule *capsules = mem_alloc(limbs->skeletons[0]->count + limbs->skeletons[1]->count, sizeof *capsules, err);
    if (!capsules)
        return NULL;
    *count =
        (size_t)(add_capsules(limbs, 1, 1 - t, strength, add_capsules(limbs, 0, t, strength, capsules)) - capsules);
    return capsules;
}
