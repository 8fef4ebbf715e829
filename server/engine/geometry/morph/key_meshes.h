// A step of a field morph as a few meshes that take turns, each with morph targets. Reentrant.
#pragma once

#include "geometry/finish/finish.h"
#include "geometry/morph/field_morph.h"

// A step is looked at in this many frames after its first. A key is at one, and each gap has one in its middle.
enum { STEP_FRAMES = 64, MOST_STEP_GAPS = STEP_FRAMES / 2 };

// The surface at one moment, and carried to the middle of the gap before it and of the gap after it. Where there is no
// such gap, that pose is empty.
enum { KEY_OWN, KEY_BEFORE, KEY_AFTER, KEY_POSES };
typedef struct KeyMesh {
    Mesh poses[KEY_POSES];
    double ts[KEY_POSES];
} KeyMesh;

void key_mesh_free(KeyMesh *key);

// Fills in gap_count + 1 keys, from t = 0 to 1, which start as {0}; the moment's own `t` is not used. The first and the
// last depend only on their solids, so consecutive steps agree on the key that they share. `finish` makes each key.
// The caller frees them all, after a failure too. Uses parallel_for().
MUST_USE bool key_meshes_create(FieldMoment step, const Finish *finish, size_t gap_count, KeyMesh *out, Notes *notes,
                                Error *err);

// What that takes besides its results and the making of one frame, on a grid of this many samples.
size_t key_meshes_peak_bytes(size_t sample_count);
