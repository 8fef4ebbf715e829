// Lists of small signed numbers in few bits: Rice codes, with a parameter for each block. docs/lattice.md has the
// layout. Reentrant.
#pragma once

#include "base/buffer.h"
#include "base/simd.h"

enum { RICE_LARGEST = (1 << 23) - 1 }; // In size.

// Appends whole bytes.
SIMD_DECLARE(bool, rice_write, (const int32_t *numbers, size_t count, Buffer *out, Error *err));

// Takes the list off the front of `rest`. False if it is cut short or malformed. No number's size passes
// RICE_LARGEST + 1.
SIMD_DECLARE(bool, rice_read, (Bytes * rest, int32_t *numbers, size_t count));
