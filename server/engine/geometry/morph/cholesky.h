// Solving one sparse, symmetric, positive-definite system for many right-hand sides. All reentrant.
#pragma once

#include "base/memory.h"
#include "base/simd.h"

// By rows, with the diagonal apart. Both halves are there, in any order within a row, and no entry twice.
typedef struct SparseMatrix {
    int size;
    int *starts, *columns; // `starts` has size + 1.
    double *values, *diagonal;
} SparseMatrix;

// L·D·Lᵀ of the matrix, with its rows in another order. L has ones on its diagonal, and is kept by columns.
typedef struct Cholesky {
    int size;
    int *places; // Where each of the matrix's rows went.
    size_t *starts;
    int *rows;
    double *values, *diagonal;
    int *spans; // For each column, how many there are from it to the end of its supernode.
} Cholesky;

// A supernode is a run of columns that have entries in each other's rows, and below that all in the same ones. A panel
// of them is worked on at once, which reads those rows once for all.
enum { PANEL_COLUMNS = 4 };

// The values of a panel's column `k` in the rows below the panel, which are those of its last column.
ALWAYS_INLINE const double *cholesky_below_panel(const Cholesky *factor, int first, int width, int k)
{
    return factor->values + factor->starts[first + k] + (width - 1 - k);
}

// The caller frees *out, after a failure too. Works on the calling thread alone.
MUST_USE bool cholesky_create(const SparseMatrix *matrix, Cholesky *out, Error *err);
void cholesky_free(Cholesky *factor);
size_t cholesky_bytes(const Cholesky *factor);

// Replaces four right-hand sides, which are in the factor's order, with their solutions.
MUST_USE bool cholesky_solve(const Cholesky *factor, F64x4 *sides, Error *err);

// The rest is cholesky.c's kernels: the two substitutions, each for a run of columns.
SIMD_DECLARE(void, cholesky_forward, (const Cholesky *factor, int first, int end, F64x4 *sides));
SIMD_DECLARE(void, cholesky_backward, (const Cholesky *factor, int first, int end, F64x4 *sides));
