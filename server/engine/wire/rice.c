// Rice, "Some Practical Universal Noiseless Coding Techniques", 1979. Bits fill each byte from its lowest.
#include "wire/rice.h"

#include <stdlib.h>
#include <string.h>

// A code whose unary part would reach ESCAPE zeros has the whole number after those instead. A block's mode is 0 if
// all of it is zero, and otherwise 1 more than the bits that follow each unary part.
enum { BLOCK = 16, ESCAPE = 12, ESCAPED_BITS = 24, MOST_MODE = 13, MOST_CODE_BYTES = 5 };

typedef struct BitWriter {
    uint8_t *at; // A word may be stored here.
    uint64_t bits;
    unsigned count;
} BitWriter;

static uint32_t zigzag(int32_t number)
{
    assert(abs(number) <= RICE_LARGEST);
    return (uint32_t)number << 1 ^ (uint32_t)(number >> 31);
}

static int32_t unzigzag(uint32_t code)
{
    return (int32_t)(code >> 1) ^ -(int32_t)(code & 1);
}

ALWAYS_INLINE void put_code(BitWriter *writer, uint32_t code, unsigned low_bits)
{
    unsigned zeros = code >> low_bits, length = zeros + 1 + low_bits;
    uint64_t bits = (uint64_t)(2 * (code & ((1u << low_bits) - 1)) + 1) << MIN(zeros, ESCAPE);
    if (zeros >= ESCAPE) {
        bits = (uint64_t)code << ESCAPE;
        length = ESCAPE + ESCAPED_BITS;
    }
    writer->bits |= bits << writer->count;
    writer->count += length;
    memcpy(writer->at, &writer->bits, sizeof writer->bits);
    writer->at += writer->count / 8;
    writer->bits >>= writer->count & ~7u;
    writer->count %= 8;
}

// One more low bit costs a bit for each code, and halves the unary parts.
static int best_mode(const uint32_t codes[BLOCK])
{
    int mode = 0;
    for (; mode < MOST_MODE; mode++) {
        uint32_t saved = 0;
        for (int i = 0; i < BLOCK; i++)
            saved += mode ? MIN(((codes[i] >> (mode - 1)) + 1) / 2, ESCAPE / 2) : codes[i];
        if (saved <= (mode ? BLOCK : 0))
            break;
    }
    return mode;
}

bool rice_write(const int32_t *numbers, size_t count, Buffer *out, Error *err)
{
    size_t most_codes = count + howmany(count, BLOCK);
    BitWriter writer = {.at = buffer_room(out, most_codes * MOST_CODE_BYTES + sizeof writer.bits, err)};
    if (!writer.at)
        return false;
    int last_mode = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = MIN(count - first, BLOCK);
        uint32_t codes[BLOCK] = {0};
        for (size_t i = 0; i < size; i++)
            codes[i] = zigzag(numbers[first + i]);
        int mode = best_mode(codes);
        put_code(&writer, zigzag(mode - last_mode), 0);
        for (size_t i = 0; mode && i < size; i++)
            put_code(&writer, codes[i], (unsigned)mode - 1);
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

bool rice_read(Bytes *rest, int32_t *numbers, size_t count)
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
