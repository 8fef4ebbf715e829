// A change to a terrain, as it is stored: some brushes, or the undoing of an earlier change. All reentrant.
//
// Its first byte is a ChangeType; a new layout takes a new type. Numbers are little-endian.
//   CHANGE_BRUSHES  For each brush: a byte each for its op, shape and material, then its numbers as binary64.
//   CHANGE_UNDO     The revision that it cancels, in 8 bytes.
#pragma once

#include "base/buffer.h"
#include "geometry/field/brush.h"

typedef enum ChangeType { CHANGE_BRUSHES = 1, CHANGE_UNDO = 2 } ChangeType;

// A brush with the numbers that its user gave. Those that its shape does not have are NaN.
typedef struct Brush {
    EditOp op;
    EditShape shape;
    int material; // A Material for EDIT_PAINT, or else -1.
    Vec3 center, size, from, to;
    double radius;
} Brush;

// These write a change into an empty buffer; the first is called for each brush in turn.
MUST_USE bool change_add_brush(Buffer *change, const Brush *brush, Error *err);
MUST_USE bool change_write_undo(Buffer *change, int64_t revision, Error *err);

typedef struct ChangeSummary {
    size_t brush_count;
    bool is_undo;
    int64_t undoes; // The revision that it cancels, or 0.
    double widest;  // The longest side of any brush's bounding box, in cells.
} ChangeSummary;

// Fails if the bytes are not a change that this release knows. No bytes at all are a change of no brushes.
MUST_USE bool change_summarize(Bytes change, ChangeSummary *out, Error *err);

// Reads the brushes of a change that has passed that. *at starts as 0. False after the last.
bool change_next_brush(Bytes change, size_t *at, Brush *out);

Edit brush_edit(const Brush *brush);
