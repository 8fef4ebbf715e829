// Numbers as spreadsheets save them, with either decimal mark and perhaps with their thousands marked. Reentrant.
#pragma once

#include "formats/read/slice.h"

typedef enum Mark { MARK_POINT, MARK_COMMA, MARK_NONE } Mark;

// Cells that show what the marks mean in a file. Starts as {0}; `at` is NULL where there is none.
typedef struct MarkEvidence {
    Slice decimal[MARK_NONE];   // 0.25
    Slice thousands[MARK_NONE]; // 1,250.5 or 1,250,000
    Slice doubtful[MARK_NONE];  // 1,250
} MarkEvidence;

// A doubtful mark is read as a decimal one, unless it is `thousands`.
MUST_USE bool cell_number(Slice cell, Mark thousands, MarkEvidence *evidence, double *out);

void mark_evidence_join(MarkEvidence *earlier, const MarkEvidence *later);

// Decides which mark, if any, the file's doubtful cells use for thousands, or fails if that cannot be known.
// `commas_likely` says that something else about the file speaks for decimal commas.
MUST_USE bool mark_evidence_judge(const MarkEvidence *evidence, Slice file, bool commas_likely, Mark *thousands,
                                  Error *err);
