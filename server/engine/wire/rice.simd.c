// Rice, "Some Practical Universal Noiseless Coding Techniques", 1979. Bits fill each byte from its lowest.
#include "wire/rice.h"

#include <stdlib.h>
#include <string.h>

// A code whose unary part would reach ESCAPE zeros has the whole number after those instead. A block's mode is 0 if
// all of it is zero, and otherwise 1 more than the bits that follow each unary part.
enum { BLOCK = 2 * LANES, ESCAPE = 12, ESCAPED_BITS = 24, MOST_MODE = 13, MOST_CODE_BYTES = 5 };

typedef struct BitWriter {
    uint8_t *at; // A word may be stored here.
    uint64_t bits;
    unsigned count;
} BitWriter;

#define ZIGZAG(number) (2 * (number) ^ (number) >> 31)

static int32_t unzigzag(uint32_t code)
{
    return (int32_t)(code >> 1) ^ -(int32_t)(code & 1);
}

// At most 56.
ALWAYS_INLINE void put_bits(BitWriter *writer, uint64_t bits, unsigned length)
{
    writer->bits |= bits << writer->count;
    writer->count += length;
    memcpy(writer->at, &writer->bits, sizeof writer->bits);
    writer->at += writer->count / 8;
    writer->bits >>= writer->count & ~7u;
    writer->count %= 8;
}

// For a code or a vector of them, with fewer than ESCAPE zeros.
#define CODE_BITS(code, low_bits) ((2 * ((code) & ((1 << (low_bits)) - 1)) + 1) << ((code) >> (low_bits)))
#define CODE_LENGTH(code, low_bits) (((code) >> (low_bits)) + 1 + (low_bits))

ALWAYS_INLINE void put_code(BitWriter *writer, int32_t code, int low_bits)
{
    if (code >> low_bits < ESCAPE)
        put_bits(writer, (uint64_t)CODE_BITS(code, low_bits), (unsigned)CODE_LENGTH(code, low_bits));
    else
        put_bits(writer, (uint64_t)code << ESCAPE, ESCAPE + ESCAPED_BITS);
}

// The first `count` of them. Where none escapes, they go two at a time.
ALWAYS_INLINE void put_codes(BitWriter *writer, I32x8 codes, int count, int low_bits)
{
    if (count < LANES || i32x8_bits(WHERE(codes >> low_bits, >=, ESCAPE))) {
        for (int i = 0; i < MIN(count, LANES); i++)
            put_code(writer, codes[i], low_bits);
        return;
    }
    typedef uint64_t Pairs __attribute__((vector_size(sizeof codes)));
    Pairs bits = (Pairs)CODE_BITS(codes, low_bits), lengths = (Pairs)CODE_LENGTH(codes, low_bits);
    bits = (bits & UINT32_MAX) | bits >> 32 << (lengths & UINT32_MAX);
    lengths += lengths >> 32;
#pragma GCC unroll 4
    for (int i = 0; i < LANES / 2; i++)
        put_bits(writer, bits[i], (unsigned)lengths[i]);
}

// One more low bit costs a bit for each code, and halves the unary parts.
ALWAYS_INLINE bool is_too_low(const I32x8 codes[2], int mode)
{
    I32x8 saved = {0};
    for (int half = 0; half < 2; half++) {
        I32x8 halved = ((codes[half] >> (mode - 1)) + 1) >> 1;
        saved += i32x8_select(WHERE(halved, >, ESCAPE / 2), i32x8_all(ESCAPE / 2), halved);
    }
#pragma GCC unroll 3
    for (int apart = 1; apart < LANES; apart *= 2)
        saved += i32x8_permute(saved, LANE_INDICES ^ apart);
    return saved[0] > BLOCK;
}

// The search starts at the last block's.
ALWAYS_INLINE int best_mode(const I32x8 codes[2], int last_mode)
{
    if (!i32x8_bits(WHERE(codes[0] | codes[1], !=, 0)))
        return 0;
    int start = MAX(last_mode, 1), mode = start;
    while (mode < MOST_MODE && is_too_low(codes, mode))
        mode++;
    while (mode <= start && mode > 1 && !is_too_low(codes, mode - 1))
        mode--;
    return mode;
}

bool SIMD(rice_write)(const int32_t *numbers, size_t count, Buffer *out, Error *err)
{
    size_t most_codes = count + howmany(count, BLOCK);
    BitWriter writer = {.at = buffer_room(out, most_codes * MOST_CODE_BYTES + sizeof writer.bits, err)};
    if (!writer.at)
        return false;
    int last_mode = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        int size = (int)MIN(count - first, BLOCK);
        int32_t last[BLOCK];
        const int32_t *block = numbers + first;
        if (size < BLOCK)
            block = memcpy(memset(last, 0, sizeof last), block, (size_t)size * sizeof *block);
        for (int i = 0; i < size; i++)
            assert(abs(block[i]) <= RICE_LARGEST);
        I32x8 codes[] = {ZIGZAG(i32x8_load(block)), ZIGZAG(i32x8_load(block + LANES))};
        int mode = best_mode(codes, last_mode);
        put_code(&writer, ZIGZAG(mode - last_mode), 0);
        for (int half = 0; mode && half < 2; half++)
            put_codes(&writer, codes[half], size - half * LANES, mode - 1);
        last_mode = mode;
    }
    out->size = (size_t)(writer.at - out->data) + (writer.count > 0);
    return true;
}

// Past the end there are zeros.
ALWAYS_INLINE uint32_t take_code(Bytes bytes, size_t *position, unsigned low_bits)
{
    uint64_t bits = 0;
    size_t at = *position / 8;
    if (at + sizeof bits <= bytes.size)
        memcpy(&bits, bytes.data + at, sizeof bits);
    else if (at < bytes.size)
        memcpy(&bits, bytes.data + at, bytes.size - at);
    bits >>= *position % 8;
    unsigned zeros = (unsigned)__builtin_ctzll(bits | 1 << ESCAPE);
    if (zeros == ESCAPE) {
        *position += ESCAPE + ESCAPED_BITS;
        return bits >> ESCAPE & ((1 << ESCAPED_BITS) - 1);
    }
    *position += zeros + 1 + low_bits;
    return zeros << low_bits | (uint32_t)(bits >> (zeros + 1) & ((1u << low_bits) - 1));
}

bool SIMD(rice_read)(Bytes *rest, int32_t *numbers, size_t count)
{
    size_t position = 0;
    int mode = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        mode += unzigzag(take_code(*rest, &position, 0));
        if (mode < 0 || mode > MOST_MODE)
            return false;
        for (size_t i = first; i < MIN(first + BLOCK, count); i++)
            numbers[i] = mode ? unzigzag(take_code(*rest, &position, (unsigned)mode - 1)) : 0;
    }
    size_t size = howmany(position, 8);
    if (size > rest->size)
        return false;
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}
