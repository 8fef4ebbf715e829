#include "store/checksums.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 8 };

static size_t text_length(uint64_t size)
{
    return DIGITS * howmany(size, CHECKSUM_BLOCK_BYTES);
}

bool checksums_cover(const char *checksums, uint64_t size)
{
    return strlen(checksums) == text_length(size);
}

uint32_t checksums_crc(const char *checksums, uint64_t size)
{
    if (size == 0)
        return 0;
    char digits[DIGITS + 1] = "";
    memcpy(digits, checksums + text_length(size) - DIGITS, DIGITS);
    return (uint32_t)strtoul(digits, NULL, 16);
}

bool checksums_extend(Buffer *checksums, uint64_t size, Bytes more, Error *err)
{
    assert(checksums->size == text_length(size));
    uint32_t crc = checksums_crc((const char *)checksums->data, size);
    for (size_t at = 0; at < more.size;) {
        size_t count = MIN(more.size - at, CHECKSUM_BLOCK_BYTES - (size + at) % CHECKSUM_BLOCK_BYTES);
        crc = crc32_gzip_refl(crc, more.data + at, count);
        at += count;
        checksums->size = text_length(size + at) - DIGITS; // Writes over that of a block which was not full.
        if (!buffer_print(checksums, err, "%08" PRIx32, crc))
            return false;
    }
    return true;
}
