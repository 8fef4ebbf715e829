// The up-looking factorisation of Davis, "Direct Methods for Sparse Linear Systems" (2006), in the approximate minimum
// degree order that SuiteSparse's AMD finds. Each row of L is a triangular solve with the rows above it, and its
// pattern is the paths in the elimination tree from the matrix's own entries.
//
// SuiteSparse has this too, but cannot stop for a cancel, or refuse a factor that is too large before it has counted
// it.
#include "geometry/morph/cholesky.h"

#include <suitesparse/amd.h>

#include "base/budget.h"
#include "base/compute.h"

// Between two looks at the task.
enum { POLLED_ROWS = 64, SOLVED_COLUMNS = 4096 };

typedef struct Elimination {
    const SparseMatrix *matrix;
    Cholesky *factor;
    int *order;   // The matrix's row at each place.
    int *parents; // In the elimination tree; -1 for a root.
    int *visits;  // The latest row whose pattern has each column.
    int *pattern;
    size_t *ends; // Of what each column of L has so far.
    double *row;  // Zero between rows.
} Elimination;

static bool find_order(const Elimination *work, Error *err)
{
    const SparseMatrix *matrix = work->matrix;
    int status = amd_order(matrix->size, matrix->starts, matrix->columns, work->order, NULL, NULL);
    assert(status != AMD_INVALID);
    if (status < AMD_OK)
        return error_set(err, ERROR_NO_MEMORY, "there is not enough memory to order %d equations", matrix->size);
    for (int place = 0; place < matrix->size; place++)
        work->factor->places[work->order[place]] = place;
    return true;
}

// Builds the tree, and gives each column its room.
static bool count_entries(const Elimination *work, Error *err)
{
    const SparseMatrix *matrix = work->matrix;
    size_t total = 0, *starts = work->factor->starts;
    for (int row = 0; row < matrix->size; row++) {
        work->parents[row] = -1;
        work->visits[row] = row;
        for (int at = matrix->starts[work->order[row]]; at < matrix->starts[work->order[row] + 1]; at++) {
            int column = work->factor->places[matrix->columns[at]];
            for (; column < row && work->visits[column] != row; column = work->parents[column], total++) {
                work->parents[column] = work->parents[column] < 0 ? row : work->parents[column];
                work->visits[column] = row;
                starts[column + 1]++;
            }
        }
        if (row % POLLED_ROWS == 0 &&
            !(task_continue(err) && budget_check(total * (sizeof(int) + sizeof(double)), err)))
            return false;
    }
    for (int column = 0; column < matrix->size; column++) {
        work->ends[column] = starts[column];
        starts[column + 1] += starts[column];
    }
    return true;
}

// Spreads the matrix's row out, and lists L's columns in it at the end of `pattern`, each before its ancestors. Returns
// where that list starts.
static int spread_row(const Elimination *work, int row)
{
    const SparseMatrix *matrix = work->matrix;
    int top = matrix->size;
    work->visits[row] = row;
    for (int at = matrix->starts[work->order[row]]; at < matrix->starts[work->order[row] + 1]; at++) {
        int column = work->factor->places[matrix->columns[at]], length = 0;
        if (column > row)
            continue;
        work->row[column] = matrix->values[at];
        for (; work->visits[column] != row; column = work->parents[column]) {
            work->visits[column] = row;
            work->pattern[length++] = column;
        }
        while (length)
            work->pattern[--top] = work->pattern[--length];
    }
    return top;
}

static void find_supernodes(const Elimination *work)
{
    const size_t *starts = work->factor->starts;
    int *spans = work->factor->spans;
    for (int column = work->factor->size - 1; column >= 0; column--) {
        bool joins = work->parents[column] == column + 1 &&
                     starts[column + 1] - starts[column] == starts[column + 2] - starts[column + 1] + 1;
        spans[column] = joins ? spans[column + 1] + 1 : 1;
    }
}

// Solves for the row's entries in `width` columns of a supernode. Returns what they take from its pivot.
ALWAYS_INLINE double eliminate(const Elimination *work, int row, int first, int width)
{
    const Cholesky *factor = work->factor;
    double *restrict spread = work->row, known[2 * PANEL_COLUMNS], taken = 0;
    const double *below[2 * PANEL_COLUMNS];
    size_t start = factor->starts[first + width - 1], count = work->ends[first + width - 1] - start;
    for (int k = 0; k < width; k++) {
        int column = first + k;
        known[k] = spread[column];
        spread[column] = 0;
        for (int later = k + 1; later < width; later++)
            spread[first + later] -= factor->values[factor->starts[column] + (size_t)(later - k - 1)] * known[k];
        below[k] = cholesky_below_panel(factor, first, width, k);
        size_t end = work->ends[column]++;
        factor->rows[end] = row;
        factor->values[end] = known[k] / factor->diagonal[column];
        taken += factor->values[end] * known[k];
    }
    const int *rows = factor->rows + start;
    for (size_t at = 0; at < count; at++) {
        double sum = below[0][at] * known[0];
        for (int k = 1; k < width; k++)
            sum += below[k][at] * known[k];
        spread[rows[at]] -= sum;
    }
    return taken;
}

// Whether so many columns of one supernode come next in the pattern, which may hold others between two of its runs.
ALWAYS_INLINE bool starts_panel(const Elimination *work, int at, int width)
{
    int first = work->pattern[at];
    bool does = work->factor->spans[first] >= width && at + width <= work->factor->size;
    for (int k = 1; does && k < width; k++)
        does = work->pattern[at + k] == first + k;
    return does;
}

static void factor_row(const Elimination *work, int row)
{
    double pivot = work->matrix->diagonal[work->order[row]];
    for (int at = spread_row(work, row); at < work->factor->size;) {
        if (starts_panel(work, at, 2 * PANEL_COLUMNS)) {
            pivot -= eliminate(work, row, work->pattern[at], 2 * PANEL_COLUMNS);
            at += 2 * PANEL_COLUMNS;
        } else if (starts_panel(work, at, PANEL_COLUMNS)) {
            pivot -= eliminate(work, row, work->pattern[at], PANEL_COLUMNS);
            at += PANEL_COLUMNS;
        } else {
            pivot -= eliminate(work, row, work->pattern[at++], 1);
        }
    }
    assert(pivot > 0);
    work->factor->diagonal[row] = pivot;
}

bool cholesky_create(const SparseMatrix *matrix, Cholesky *out, Error *err)
{
    size_t size = (size_t)matrix->size;
    *out = (Cholesky){.size = matrix->size,
                      .places = mem_alloc(size, sizeof(int), err),
                      .starts = mem_alloc_zeroed(size + 1, sizeof(size_t), err),
                      .diagonal = mem_alloc(size, sizeof(double), err),
                      .spans = mem_alloc(size, sizeof(int), err)};
    int *lists = mem_alloc(size, 4 * sizeof(int), err);
    Elimination work = {matrix, out, .ends = mem_alloc(size, sizeof(size_t), err),
                        .row = mem_alloc_zeroed(size, sizeof(double), err)};
    bool ok = out->places && out->starts && out->diagonal && out->spans && lists && work.ends && work.row;
    if (ok) {
        work.order = lists;
        work.parents = lists + size;
        work.visits = lists + 2 * size;
        work.pattern = lists + 3 * size;
    }
    ok = ok && find_order(&work, err) && count_entries(&work, err) && mem_reserve(&out->rows, out->starts[size], err) &&
         mem_reserve(&out->values, out->starts[size], err);
    if (ok)
        find_supernodes(&work);
    for (int row = 0; ok && row < matrix->size; row++) {
        factor_row(&work, row);
        ok = row % POLLED_ROWS || task_continue(err);
    }
    mem_free(lists);
    mem_free(work.ends);
    mem_free(work.row);
    return ok;
}

void cholesky_free(Cholesky *factor)
{
    void *arrays[] = {factor->places, factor->starts, factor->rows, factor->values, factor->diagonal, factor->spans};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    *factor = (Cholesky){0};
}

size_t cholesky_bytes(const Cholesky *factor)
{
    return mem_size(factor->places) + mem_size(factor->starts) + mem_size(factor->rows) + mem_size(factor->values) +
           mem_size(factor->diagonal) + mem_size(factor->spans);
}

bool cholesky_solve(const Cholesky *factor, F64x4 *sides, Error *err)
{
    bool ok = true;
    for (int first = 0; ok && first < factor->size; first += SOLVED_COLUMNS) {
        SIMD(cholesky_forward)(factor, first, MIN(first + SOLVED_COLUMNS, factor->size), sides);
        ok = task_continue(err);
    }
    for (int end = factor->size; ok && end > 0; end -= SOLVED_COLUMNS) {
        SIMD(cholesky_backward)(factor, MAX(end - SOLVED_COLUMNS, 0), end, sides);
        ok = task_continue(err);
    }
    return ok;
}
