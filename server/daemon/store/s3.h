// Signed requests for the objects under one prefix of an S3 bucket. Thread-safe.
#pragma once

#include "store/spool.h"

typedef struct Bucket Bucket;

// "s3://bucket/prefix". The endpoint, region and keys come from the AWS_* variables. Sends nothing.
MUST_USE Bucket *s3_open(const char *url, Error *err);

// Accepts NULL.
void s3_close(Bucket *bucket);

// Each heeds the current task. A failure that may pass is ERROR_UNAVAILABLE, and a missing object ERROR_NOT_FOUND.
MUST_USE bool s3_put(Bucket *bucket, const char *name, Bytes body, Error *err);
MUST_USE bool s3_get(Bucket *bucket, const char *name, uint64_t offset, uint64_t size, Spool *out, Error *err);
MUST_USE bool s3_delete(Bucket *bucket, const char *name, Error *err);
