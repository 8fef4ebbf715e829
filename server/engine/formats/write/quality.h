// The option that the lossy formats share.
#pragma once

#include "params/params.h"

typedef struct QualityOptions {
    int64_t quality;
} QualityOptions;

extern const Param quality_rows[1];
