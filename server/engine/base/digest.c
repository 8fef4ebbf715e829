#include "base/digest.h"

#include <openssl/sha.h>
#include <unistd.h>

static void write_digits(const uint8_t *bytes, size_t digit_count, char *text)
{
    for (size_t i = 0; i < digit_count; i++)
        text[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    text[digit_count] = '\0';
}

bool digest_bytes(Bytes bytes, Digest *out, Error *err)
{
    uint8_t sum[SHA256_DIGEST_LENGTH];
    if (!SHA256(bytes.data, bytes.size, sum))
        return error_set(err, ERROR_INTERNAL, "libcrypto could not compute a SHA-256");
    write_digits(sum, DIGEST_LENGTH, out->text);
    return true;
}

bool digest_random(char *text, size_t size, Error *err)
{
    uint8_t bytes[DIGEST_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return error_from_errno(err, "cannot get random numbers");
    write_digits(bytes, MIN(size - 1, DIGEST_LENGTH), text);
    return true;
}
