// A density field as a graph of nodes, with edits on top. All reentrant; a finished field is only read.
#pragma once

#include "geometry/field/edits.h"
#include "geometry/field/noise.h"

// The density that stands for one cell of signed distance, in shapes and edits.
#define FIELD_DENSITY_PER_CELL (1.0f / 128)

typedef enum FieldOp {
    FIELD_CONSTANT,
    FIELD_NOISE,
    FIELD_SPHERE,
    FIELD_BOX,
    FIELD_PLANE,
    FIELD_FALLOFF, // 1 well inside a rectangle on the ground, and 0 from its sides on.
    FIELD_HEIGHTS, // Its data is a Heightmap,
    FIELD_PATH,    // a Tube,
    FIELD_MESH,    // or a MeshSolid.
    FIELD_WARP,    // Its inputs are the shifts along x, y and z, then what is shifted.
    FIELD_ABS,
    FIELD_TERRACE,
    FIELD_MIX, // Its first input where its third is 1, and its second where that is 0.
    FIELD_ADD,
    FIELD_MULTIPLY,
    FIELD_MIN,
    FIELD_MAX,
    FIELD_SMOOTH_MIN,
    FIELD_SMOOTH_MAX,
} FieldOp;

typedef struct FieldNode {
    FieldOp op;
    float value;     // A constant; what a plane is at `center`; the width of a blend or falloff; a terrace's step.
    float sharpness; // Of a terrace, from 0 to 1.
    float vector[3]; // Half a shape's size; how fast a plane's value falls along each axis; a heightmap's scale.
    Vec3 center;
    const Noise *noise;
    const void *data;  // It must outlive the field. Until an asset is loaded it is NULL, and the node's value is 0.
    uint64_t identity; // Stands for `data` in fingerprints.
    struct FieldNode *input, *next; // The first input, and the next input of the same parent.

    // Set by field_finish().
    int index;
    bool flat; // The same at every height, so one row stands for a whole plane.
} FieldNode;

typedef struct FieldAsset FieldAsset;

// Starts as {0}. Solid is where the density is above `level`.
typedef struct Field {
    Arena arena;
    FieldNode *root;
    float level;
    Edits edits;
    FieldAsset *assets; // A list that is its maker's own.

    // Set by field_finish().
    int node_count, depth, octave_count;
    uint64_t fingerprint; // Of all but the edits.
} Field;

// Copies `node`, and the noise that it points to, into the field, as the last input of `parent` or else as the root.
MUST_USE FieldNode *field_add(Field *field, FieldNode *parent, FieldNode node, Error *err);

// Call once the nodes and the level are in place.
void field_finish(Field *field);
void field_free(Field *field);

// Eight boxes in a row along x, whose points a warp may have shifted.
typedef struct BoxRow {
    Box first;
    double spacing; // 0 makes them one box.
    bool warped;
    Intervals shift[3];
    const Intervals *const *known_bounds; // NULL, or by node: known bounds on its samples here, or NULL.
} BoxRow;

// Bounds on a node's value in each box.
SIMD_DECLARE(void, field_node_bounds, (const FieldNode *node, const BoxRow *boxes, Intervals *out));

// Where two parts differ, the & of their occupancies is unknown.
typedef enum Occupancy { OCCUPANCY_UNKNOWN, OCCUPANCY_EMPTY, OCCUPANCY_SOLID } Occupancy;

// What bounds on the density prove, before edits.
static inline Occupancy field_occupancy_for(const Field *field, float low, float high)
{
    return (Occupancy)((low > field->level) * OCCUPANCY_SOLID | (high <= field->level) * OCCUPANCY_EMPTY);
}

// What can be proved of every point in the box.
Occupancy field_occupancy(const Field *field, Box box);

// The heights between which the surface may lie within the box, to a whole number of steps from the box's bottom.
typedef struct HeightBand {
    int64_t first, last; // Steps. All below `first` is filled with `below`, and all above `last` with `above`.
    Occupancy below, above;
} HeightBand;

HeightBand field_band(const Field *field, Box box, int step);

// Raises the box's bottom and lowers its top, by whole cells, as far as surface can be ruled out.
Box field_narrow(const Field *field, Box box);

// Equal for two fields that are the same throughout the box, as far as edits of these ops go.
uint64_t field_fingerprint(const Field *field, EditOps ops, Box box);
