// Names are compared a character or a number at a time. Whether 1.10 is a decimal, or a counter that follows 1.9,
// cannot be told from two names, so it is settled first, from all of them, for each place that a number has in a name.
#include "base/natural_order.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define DIGITS "0123456789"

typedef struct Numeral {
    char text[NAME_MAX + 1];
} Numeral;

// Bit n of each is about the names' nth numbers.
typedef struct NumberForms {
    uint64_t decimal, counter;
} NumberForms;

static bool is_digit(char character)
{
    return isdigit((unsigned char)character);
}

// The length of the number at `at`, such as 12, -0.5, 1e-05 or 1.2.3; else 0. In "frame-1" the dash is no sign.
static size_t number_length(const char *name, const char *at)
{
    const char *end = at + (*at == '-' && (at == name || strchr("_=/ ", at[-1])));
    if (!is_digit(*end))
        return 0;
    while (is_digit(*end) || (*end == '.' && is_digit(end[1])))
        end++;
    if (tolower((unsigned char)*end) == 'e' && (end[1] == '-' || end[1] == '+') && is_digit(end[2]))
        end += 2 + strspn(end + 2, DIGITS);
    return (size_t)(end - at);
}

static Numeral numeral_at(const char *at, size_t length)
{
    Numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, "%.*s", (int)length, at);
    return numeral;
}

// Only a decimal has a zero after its point, as in 0.05. A counter shows as v1.2, 1.2.3 or 1.10: decimals end in a
// zero only when all are of one width, and then both readings give the same order.
static void classify_numbers(const char *name, NumberForms *forms)
{
    uint64_t place = 1;
    for (const char *at = name; *at;) {
        size_t length = number_length(name, at);
        const char *point = memchr(at, '.', length);
        if (point) {
            size_t digits = strspn(point + 1, DIGITS);
            bool is_version = at > name && at[-1] == 'v' && (at - 1 == name || !isalpha((unsigned char)at[-2]));
            bool has_third_part = point + 1 + digits < at + length && point[1 + digits] == '.';
            if (digits > 1 && point[1] == '0')
                forms->decimal |= place;
            if (is_version || has_third_part || (digits > 1 && point[digits] == '0'))
                forms->counter |= place;
        }
        place <<= length > 0;
        at += MAX(length, 1);
    }
}

static int compare_numerals(const Numeral *a, const Numeral *b, bool are_counters)
{
    int by_value = are_counters ? 0 : COMPARE(strtold(a->text, NULL), strtold(b->text, NULL));
    return by_value ? by_value : strverscmp(a->text, b->text);
}

static int compare_names(const void *first, const void *second, void *context)
{
    const NumberForms *forms = context;
    const char *name_a = *(char *const *)first, *name_b = *(char *const *)second, *a = name_a, *b = name_b;
    for (uint64_t place = 1; *a || *b;) {
        size_t length_a = number_length(name_a, a), length_b = number_length(name_b, b);
        int order = (length_a ? '0' : (unsigned char)*a) - (length_b ? '0' : (unsigned char)*b);
        if (length_a && length_b) {
            Numeral numeral_a = numeral_at(a, length_a), numeral_b = numeral_at(b, length_b);
            order = compare_numerals(&numeral_a, &numeral_b, forms->counter & ~forms->decimal & place);
            place <<= 1;
        }
        if (order)
            return order;
        a += MAX(length_a, 1);
        b += MAX(length_b, 1);
    }
    return strcmp(name_a, name_b);
}

void natural_sort_by_name(void *items, size_t count, size_t item_size)
{
    NumberForms forms = {0};
    for (size_t i = 0; i < count; i++)
        classify_numbers(*(char **)((char *)items + i * item_size), &forms);
    qsort_r(items, count, item_size, compare_names, &forms);
}

void natural_sort(char **names, size_t count)
{
    natural_sort_by_name(names, count, sizeof *names);
}
