// When a morph shows which mesh. All reentrant.
#pragma once

#include "geometry/mesh.h"

typedef enum Easing { EASING_LINEAR, EASING_SMOOTH, EASING_IN, EASING_OUT } Easing;
typedef enum Looping { LOOP_ONCE, LOOP_REPEAT, LOOP_PINGPONG } Looping;

typedef struct Timeline {
    size_t steps;    // One fewer than the meshes.
    double duration; // Seconds for each step.
    Easing easing;
    Looping looping;
} Timeline;

// `t` (0 to 1) of the way from mesh `from` to the next.
typedef struct MorphPhase {
    size_t from;
    double t;
} MorphPhase;

// Seconds for the whole animation, or for one cycle of it.
double timeline_length(const Timeline *timeline);

MorphPhase timeline_phase(const Timeline *timeline, double time);

// Fills in the animation's keys, for one cycle. Each of its poses is whole at one of the distinct `places`, which count
// steps from the first mesh, as `from + t` does. If it `takes_turns`, it shows only from the least to the greatest.
MUST_USE bool timeline_keys(const Timeline *timeline, const double *places, bool takes_turns, MeshAnimation *animation,
                            Error *err);
