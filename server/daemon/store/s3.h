// Signed requests for the objects under one prefix of an S3 bucket. Thread-safe.
#pragma once

#include "store/spool.h"

typedef struct S3Bucket S3Bucket;

// "s3://bucket/prefix". The endpoint and region come from the AWS_* variables, and the keys from aws_keys_find(). Sends
// nothing.
MUST_USE S3Bucket *s3_open(const char *url, Error *err);

// Accepts NULL.
void s3_close(S3Bucket *bucket);

// Each heeds the current task, retries for some seconds, and looks for fresh keys if S3 refuses those that it has.
//
// ERROR_UNAVAILABLE   S3 is still failing in a way that may pass.
// ERROR_UNAUTHORIZED  The keys, the region or the bucket are wrong.
// ERROR_FORBIDDEN     Access is denied. For a read, it may only be that the object is missing.
// ERROR_NOT_FOUND     The object is missing.
// ERROR_UNREADABLE    The object is too short.
MUST_USE bool s3_put(S3Bucket *bucket, const char *name, Bytes body, Error *err);
MUST_USE bool s3_get(S3Bucket *bucket, const char *name, uint64_t offset, uint64_t size, Spool *out, Error *err);
MUST_USE bool s3_delete(S3Bucket *bucket, const char *name, Error *err);
