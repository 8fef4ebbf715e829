// Finds AWS keys where Amazon's own tools do. Reentrant.
#pragma once

#include "base/error.h"

typedef struct AwsKeys {
    char id[256], secret[256];
    char session_token[8192]; // Empty for keys that do not expire.
} AwsKeys;

// From AWS_ACCESS_KEY_ID and its kin if they are set; else from the profile AWS_PROFILE in the credentials file or the
// config file, which either holds keys or names a credential_process. Reads the files, and runs the process, each time.
// Heeds the current task. No error quotes a key.
MUST_USE bool aws_keys_find(AwsKeys *out, Error *err);

// The variable's value, unless it is unset or empty.
const char *aws_variable(const char *name, const char *otherwise);
