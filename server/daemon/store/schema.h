// The tables, which are the same on both databases, and the migrations that make them.
#pragma once

#include "store/sql.h"

// Notifications. Any other is the id of a job that has ended.
#define NOTIFY_WORK "work"         // There may be a part to claim.
#define NOTIFY_ASSET_GONE "assets" // A space and a key follow: that blob no longer holds an asset.
#define NOTIFY_REVISION "revision" // A world's id and its new revision follow, each after a space.
#define NOTIFY_GONE "gone"         // A space and the id of a deleted world or a revoked ticket follow.

// The names of the tables that hold users' data, then NULL.
extern const char *const schema_tables[];

typedef struct StoreIdentity {
    char id[25];
    bool marked; // The files have been given their marker.
} StoreIdentity;

// Brings an empty or older database to the current format, in one transaction, so that a crash leaves it as it was.
// Daemons that start together take turns. Refuses a newer format, and changes nothing then.
MUST_USE bool schema_migrate(Database *database, StoreIdentity *out, Error *err);
