// The checksums of a result, which let any range of it be verified without reading the rest. Reentrant.
//
// They are text, with 8 hexadecimal digits for each block: the CRC-32 of all bytes from the start to that block's end.
// Each is thus where the next block's CRC starts from, and the last is the CRC-32 of the whole, as a zip file needs it.
#pragma once

#include "base/buffer.h"

#define CHECKSUM_BLOCK_BYTES (256 * KIB) // Part of the store's format.

// Extends `checksums`, which are those of the `size` bytes before, over `more`. Leaves a NUL after the text.
MUST_USE bool checksums_extend(Buffer *checksums, uint64_t size, Bytes more, Error *err);

// Whether the text has as many checksums as `size` bytes need.
bool checksums_cover(const char *checksums, uint64_t size);

// The CRC-32 of the first `size` bytes, which end at the end of a block or of the result.
uint32_t checksums_crc(const char *checksums, uint64_t size);
