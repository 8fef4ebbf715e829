// Sorting, mostly of records packed into 64-bit words. Reentrant.
#pragma once

#include "base/macros.h"

// Lowest first.
void sort_words(uint64_t *words, size_t count);

// Sorts the values, of which there is at least one, and returns the middle one, or the upper of two.
double sort_median(double *values, size_t count);

// Radix-sorts by the 16 bits from `low_bit` up, keeping the order of equals. `scratch` has room for `count` words.
void sort_by_16_bits(uint64_t *words, uint64_t *scratch, size_t count, int low_bit);

// The middle step of a counting sort: replaces each group's size with the sum of those before it.
void sort_counts_to_starts(uint32_t *counts, size_t group_count);
