// The store's insides, for this folder and for jobs/.
#pragma once

#include <stdatomic.h>

#include "base/cache.h"
#include "store/files.h"
#include "store/sql.h"

struct Store {
    Database *database;
    Files *files;
    Cache *assets, *summaries;
    atomic_uint_least64_t asset_deletions; // Heard of, on any daemon.
    SqlListener listener;
    int folder;
    bool shared;
    uint64_t most_bytes;
    atomic_uint_least64_t file_outages;
};

// As store_open(), but it leaves alone what a crash has left behind.
MUST_USE Store *store_attach(const StoreOptions *options, Error *err);

// Rises whenever the database or the files cannot be reached, which tells an outage from other failures.
uint64_t store_outages(Store *store);

// store_has_room() for the storage limit alone. In a writing transaction, no other can take the room meanwhile.
void store_check_limit(const Store *store, Sql *sql, uint64_t bytes);
