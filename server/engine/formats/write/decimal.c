#include "formats/write/decimal.h"

uint32_t decimal_four_digits[10000];

__attribute__((constructor)) static void tabulate_digits(void)
{
    for (uint32_t value = 0; value < COUNT_OF(decimal_four_digits); value++)
        decimal_four_digits[value] = value / 1000 | value / 100 % 10 << 8 | value / 10 % 10 << 16 | value % 10 << 24;
}
