// A nameless file in the data folder, which vanishes unless it is stored. One thread at a time may use each.
#pragma once

#include "base/buffer.h"

typedef struct Spool {
    int descriptor;
    uint64_t size;
    bool will_be_flushed; // Its store keeps files in a folder.
} Spool;

// Neither of these asks the database or waits for a flush. A full disk is ERROR_NO_SPACE.
MUST_USE Spool *spool_open(int folder, bool will_be_flushed, Error *err);
MUST_USE bool spool_write(Spool *spool, Bytes bytes, Error *err);

// Accepts NULL.
void spool_close(Spool *spool);
