// AWS Signature Version 4, for S3 requests that have no query. Reentrant.
//
// libcurl can sign too, but version 7.81 leaves the x-amz-* headers out of its signature, which S3 then refuses.
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "store/aws_keys.h"

typedef struct SignedRequest {
    const char *method, *host, *region;
    const char *path;        // Of characters that need no escaping.
    const char *body_sha256; // In hexadecimal.
    time_t time;
} SignedRequest;

// Appends the headers that are signed, and then Authorization, each as "name:value\n".
MUST_USE bool aws_sign(const SignedRequest *request, const AwsKeys *keys, Buffer *headers, Error *err);
