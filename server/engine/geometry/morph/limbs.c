// What keeps a morph in one piece. Transport alone tears a limb off wherever the other solid has none. So each joint
// of both skeletons follows the mass around it, the bones between them become thin capsules that are added to the
// blend, and each limb retracts from its tip as its own solid fades.
//
// A capsule with nothing around it is a bare wire, and half-way it would stand beside the other solid's own limbs. So
// limbs retract early, but no further than the last joint at which the blend still has matter to hold on to.
#include "geometry/morph/limbs.h"

#include "base/compute.h"
#include "geometry/morph/trilinear.h"

// In units.
#define SAMPLE_REACH 6.0
#define THINNEST 1.2
#define THICKEST 3.0
#define TIP_RADIUS 0.8
#define TIP_TAPER 0.25
#define HOLD_REACH 3.0 // A joint this far outside the blend holds nothing.
#define HOLD_DEPTH 2.0 // A limb goes this far past the joint that holds.

// Shares of the morph, counted from the limb's own solid.
#define RETRACTION_START 0.3
#define BARE_RETRACTION_START 0.05
#define BARE_RETRACTION_END 0.55
#define FADE_IN 0.05
#define FADE_OUT 0.15

enum { MOVE_SMOOTHING = 12, JOINTS_PER_STEP = 32 };

static double smoothstep(double from, double to, double at)
{
    double share = CLAMP((at - from) / (to - from), 0, 1);
    return share * share * (3 - 2 * share);
}

// The mean move of the mass samples around a place in one of the solids.
static Vec3 move_near(const Transport *transport, int side, Vec3 place, double reach)
{
    // The samples are in rising z at their own solid, so those in reach are one run.
    const MassSample *samples = transport->samples[side];
    size_t first = 0, count = transport->counts[side];
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (samples[middle].ends[side][2] < place.z - reach)
            first = middle + 1;
        else
            end = middle;
    }
    Vec3 sum = vec3_scale(vec3_sub(transport->affine.centres[!side], transport->affine.centres[side]), 1e-12);
    double total = 1e-12;
    for (const MassSample *sample = samples + first;
         sample < samples + count && sample->ends[side][2] < place.z + reach; sample++) {
        Vec3 start = vec3_load(sample->ends[side]), offset = vec3_sub(start, place);
        double falloff = 1 - vec3_dot(offset, offset) / (reach * reach);
        if (falloff > 0) {
            double weight = sample->mass * falloff * falloff;
            sum = vec3_add_scaled(sum, vec3_sub(vec3_load(sample->ends[!side]), start), weight);
            total += weight;
        }
    }
    return vec3_scale(sum, 1 / total);
}

typedef struct JointMoves {
    Limbs *limbs;
    const Transport *transport;
    int side;
} JointMoves;

static bool move_joints(void *context, Step step)
{
    const JointMoves *job = context;
    const Skeleton *skeleton = &job->limbs->skeletons[job->side];
    size_t first = step.index * JOINTS_PER_STEP, end = MIN(first + JOINTS_PER_STEP, skeleton->count);
    for (size_t joint = first; joint < end; joint++)
        job->limbs->moves[job->side][joint] =
            move_near(job->transport, job->side, skeleton->joints[joint].place, SAMPLE_REACH * job->limbs->unit);
    return true;
}

static bool find_moves(Limbs *limbs, const Transport *transport, int side, Error *err)
{
    const Skeleton *skeleton = &limbs->skeletons[side];
    assert(skeleton->count > 0);
    limbs->moves[side] = mem_alloc(skeleton->count, sizeof(Vec3), err);
    JointMoves job = {limbs, transport, side};
    return limbs->moves[side] && parallel_for(howmany(skeleton->count, JOINTS_PER_STEP), move_joints, &job, err) &&
           skeleton_smooth(skeleton, limbs->moves[side], MOVE_SMOOTHING, err);
}

// `age` is how far the morph is from the joint's own solid.
static Vec3 joint_at(const Limbs *limbs, int side, size_t joint, double age)
{
    return vec3_add_scaled(limbs->skeletons[side].joints[joint].place, limbs->moves[side][joint], age);
}

// A root that transport leaves in a hole or a gap of the other solid is drawn to the nearest joint there.
static LimbAnchor find_anchor(const Limbs *limbs, int side)
{
    const Skeleton *other = &limbs->skeletons[!side];
    Vec3 root = joint_at(limbs, side, 0, 1);
    LimbAnchor anchor = {0};
    double least = INFINITY;
    for (uint32_t joint = 0; joint < other->count; joint++) {
        double distance = vec3_length(vec3_sub(other->joints[joint].place, root));
        anchor.joint = distance < least ? joint : anchor.joint;
        least = MIN(least, distance);
    }
    anchor.pull = smoothstep(0.8, 1.5, least / MAX(other->joints[anchor.joint].radius, limbs->unit));
    return anchor;
}

bool limbs_plan(Limbs *limbs, const Transport *transport, Error *err)
{
    if (!find_moves(limbs, transport, 0, err) || !find_moves(limbs, transport, 1, err))
        return false;
    for (int side = 0; side < 2; side++)
        limbs->anchors[side] = find_anchor(limbs, side);
    return true;
}

void limbs_free(Limbs *limbs)
{
    for (int side = 0; side < 2; side++) {
        mem_free(limbs->skeletons[side].joints);
        mem_free(limbs->moves[side]);
    }
    *limbs = (Limbs){0};
}

// `left` is the length of limb that has yet to retract past the joint.
static double joint_radius(const Joint *joint, double left, double unit)
{
    // On a coarse grid a capsule must still be thick enough to hold together.
    double thinnest = THINNEST * MAX(unit, 1), tip = TIP_RADIUS * MAX(unit, 1);
    return MIN(MAX(MIN(joint->radius, THICKEST * unit), thinnest), tip + TIP_TAPER * left);
}

static double blend_at(const Grid *blend, Vec3 place)
{
    Trilinear cell = trilinear_at(blend->samples, (Place){(float)place.x, (float)place.y, (float)place.z});
    double value = 0;
    for (int corner = 0; corner < 8; corner++)
        value += trilinear_weight(&cell, corner) * blend->values[cell.corners[corner]];
    return value;
}

// For each joint, the length from the root that is left of the limbs through it.
static void find_lengths(const Limbs *limbs, const Grid *blend, int side, double age, double *lengths)
{
    const Skeleton *skeleton = &limbs->skeletons[side];
    double bare = 1 - smoothstep(BARE_RETRACTION_START, BARE_RETRACTION_END, age);
    for (size_t i = 0; i < skeleton->count; i++)
        lengths[i] = bare * skeleton->joints[i].longest_path;
    for (size_t i = skeleton->count - 1; i > 0; i--) {
        const Joint *joint = &skeleton->joints[i];
        double hold = smoothstep(-HOLD_REACH * limbs->unit, 0, blend_at(blend, joint_at(limbs, side, i, age)));
        lengths[i] = MAX(lengths[i], hold * (joint->length + HOLD_DEPTH * limbs->unit));
        lengths[joint->parent] = MAX(lengths[joint->parent], lengths[i]);
    }
}

// Writes one skeleton's capsules, and returns their end.
static LimbCapsule *add_capsules(const Limbs *limbs, int side, double age, double strength, const double *lengths,
                                 LimbCapsule *capsule)
{
    const Skeleton *skeleton = &limbs->skeletons[side];
    strength *= smoothstep(0, FADE_IN, age) * smoothstep(0, FADE_OUT, 1 - age);
    double kept = 1 - smoothstep(RETRACTION_START, 1, age);
    Vec3 gap = vec3_sub(joint_at(limbs, !side, limbs->anchors[side].joint, 1 - age), joint_at(limbs, side, 0, age));
    for (size_t i = 1; i < skeleton->count; i++) {
        const Joint *joint = &skeleton->joints[i], *parent = &skeleton->joints[joint->parent];
        double left = MIN(kept * joint->longest_path, lengths[i]) - parent->length,
               length = joint->length - parent->length;
        assert(length > 0);
        if (left <= 0)
            continue;
        Vec3 start = joint_at(limbs, side, joint->parent, age);
        vec3_store(capsule->start, vec3_add_scaled(start, gap, limbs->anchors[side].pull * (1 - kept)));
        vec3_store(capsule->along, vec3_scale(vec3_sub(joint_at(limbs, side, i, age), start), MIN(left / length, 1)));
        capsule->radius = (float)(strength * joint_radius(parent, left, limbs->unit));
        capsule->radius_change =
            (float)(strength * joint_radius(joint, MAX(left - length, 0), limbs->unit)) - capsule->radius;
        capsule++;
    }
    return capsule;
}

LimbCapsule *limbs_at(const Limbs *limbs, const Grid *blend, double t, double strength, size_t *count, Error *err)
{
    size_t joints = limbs->skeletons[0].count + limbs->skeletons[1].count;
    double *lengths = mem_alloc(joints, sizeof *lengths, err);
    LimbCapsule *capsules = lengths ? mem_alloc(joints, sizeof *capsules, err) : NULL;
    *count = 0;
    for (int side = 0; capsules && side < 2; side++) {
        double age = side ? 1 - t : t;
        find_lengths(limbs, blend, side, age, lengths);
        *count = (size_t)(add_capsules(limbs, side, age, strength, lengths, capsules + *count) - capsules);
    }
    mem_free(lengths);
    return capsules;
}
