#include "store/aws_signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/digest.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

// The key is derived by a chain of HMACs, from the secret through each word of the scope; one more link signs `text`.
static bool sign_text(const char *text, const char *secret, const char *day, const char *region, Digest *out,
                      Error *err)
{
    uint8_t key[sizeof(AwsKeys){0}.secret + 4], next[SHA256_DIGEST_LENGTH];
    int size = snprintf((char *)key, sizeof key, "AWS4%s", secret);
    const char *links[] = {day, region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (!HMAC(EVP_sha256(), key, size, (const uint8_t *)links[i], strlen(links[i]), next, NULL))
            return error_set(err, ERROR_INTERNAL, "libcrypto could not compute an HMAC");
        memcpy(key, next, sizeof next);
        size = sizeof next;
    }
    for (size_t i = 0; i < sizeof next; i++)
        snprintf(out->text + 2 * i, 3, "%02x", next[i]);
    return true;
}

bool aws_sign(const SignedRequest *request, const AwsKeys *keys, Buffer *headers, Error *err)
{
    struct tm parts;
    char day[16], moment[24], scope[160], text[320];
    gmtime_r(&request->time, &parts);
    strftime(day, sizeof day, "%Y%m%d", &parts);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", &parts);
    snprintf(scope, sizeof scope, "%s/%.100s/s3/aws4_request", day, request->region);

    bool has_token = keys->session_token[0];
    const char *names = has_token ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                                  : "host;x-amz-content-sha256;x-amz-date";
    size_t start = headers->size;
    if (!buffer_print(headers, err, "host:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n", request->host,
                      request->body_sha256, moment) ||
        (has_token && !buffer_print(headers, err, "x-amz-security-token:%s\n", keys->session_token)))
        return false;

    Buffer canonical = {0};
    Digest digest, signature;
    bool hashed = buffer_print(&canonical, err, "%s\n%s\n\n%s\n%s\n%s", request->method, request->path,
                               (char *)headers->data + start, names, request->body_sha256) &&
                  digest_bytes(buffer_bytes(&canonical), &digest, err);
    buffer_free(&canonical);
    if (!hashed)
        return false;
    snprintf(text, sizeof text, ALGORITHM "\n%s\n%s\n%s", moment, scope, digest.text);
    return sign_text(text, keys->secret, day, request->region, &signature, err) &&
           buffer_print(headers, err, "Authorization:" ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s\n",
                        keys->id, scope, names, signature.text);
}
