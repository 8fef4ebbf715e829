// SHA-256, and secrets that cannot be guessed, as lower-case hexadecimal text. All reentrant.
#pragma once

#include <string.h>

#include "base/buffer.h"

enum { DIGEST_LENGTH = 64 };

typedef struct Digest {
    char text[DIGEST_LENGTH + 1];
} Digest;

static inline bool is_digest(const char *text)
{
    return strspn(text, "0123456789abcdef") == DIGEST_LENGTH && !text[DIGEST_LENGTH];
}

MUST_USE bool digest_bytes(Bytes bytes, Digest *out, Error *err);

// Fills `text` with `size` - 1 random digits, DIGEST_LENGTH at most, and a NUL.
MUST_USE bool digest_random(char *text, size_t size, Error *err);
