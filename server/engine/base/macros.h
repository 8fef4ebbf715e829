// The few macros that every layer uses.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> // MIN and MAX

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index, first_value) __attribute__((format(printf, format_index, first_value)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) // -1, 0 or 1, as qsort() wants.

// The numbers of the bits of a 64-bit set, lowest first. `set` is read once.
#define EACH_BIT(bit, set)                                                                                             \
    for (uint64_t bit##_rest = (set), bit; bit##_rest && (bit = (uint64_t)__builtin_ctzll(bit##_rest), true);          \
         bit##_rest &= bit##_rest - 1)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

// Defines `name` as the NUL-terminated text of a file, whose path is relative to the repository's root.
#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                           \
    extern const char name[] __attribute__((visibility("hidden")))
