// The shaders' ray tracing as C, as far as it needs nothing of its includer. For *.simd.c files.
#pragma once

#include "render/balls/ray_scene.h"

typedef const RayScene *SceneRef;
#define AT(scene) (*(scene))

// clang-format off
#include "shaders/vectors.glsl"
#include "shaders/studio.glsl"
#include "shaders/rays_roots.glsl"
#include "shaders/rays_grid.glsl"
#include "shaders/rays_hits.glsl"
// clang-format on

// Calls `function(kind, …)` with a constant for the kind, so that each compiles to its own loops.
#define FOR_FIELD_KIND(scene, function, ...)                                                                           \
    ((scene)->cubic      ? (scene)->weighted ? function((FieldKind){true, true}, __VA_ARGS__)                          \
                                             : function((FieldKind){true, false}, __VA_ARGS__)                         \
          : (scene)->weighted ? function((FieldKind){false, true}, __VA_ARGS__)                                        \
                         : function((FieldKind){false, false}, __VA_ARGS__))

// A copy vector by vector. Assigning a struct this large would move it in halves of vectors, which stalls every load.
#define real3_of(v) real3((v).x, (v).y, (v).z)
