// What the "lz4" and "xz" decoders are given: for each block, a BlockSizes and then its packed bytes.
#pragma once

#include "base/macros.h"

typedef struct BlockSizes {
    uint32_t packed, unpacked;
} BlockSizes;
