#include "geometry/sort.h"

#include <stdlib.h>

enum { DIGITS = 256 };

static int compare_words(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void sort_words(uint64_t *words, size_t count)
{
    qsort(words, count, sizeof *words, compare_words);
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double sort_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

void sort_counts_to_starts(uint32_t *counts, size_t group_count)
{
    uint32_t start = 0;
    for (size_t group = 0; group < group_count; group++) {
        uint32_t count = counts[group];
        counts[group] = start;
        start += count;
    }
}

static void scatter(const uint64_t *from, uint64_t *to, size_t count, int low_bit, uint32_t counts[DIGITS])
{
    sort_counts_to_starts(counts, DIGITS);
    for (size_t i = 0; i < count; i++)
        to[counts[(uint8_t)(from[i] >> low_bit)]++] = from[i];
}

void sort_by_16_bits(uint64_t *words, uint64_t *scratch, size_t count, int low_bit)
{
    uint32_t low[DIGITS] = {0}, high[DIGITS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t key = words[i] >> low_bit;
        low[(uint8_t)key]++;
        high[(uint8_t)(key >> 8)]++;
    }
    scatter(words, scratch, count, low_bit, low);
    scatter(scratch, words, count, low_bit + 8, high);
}
