// A request's body as an asset that lasts only as long as the request.
#pragma once

#include "base/digest.h"
#include "kinds/kind.h"

// The word that stands for it in an asset parameter.
#define BODY_ASSET_WORD "body"

// Starts as {0}, and needs body_asset_close() however far it got.
typedef struct BodyAsset {
    Digest id; // Random, as hashing the file would take longer than meshing it.
    CacheEntry *value;
    AssetSource others;
} BodyAsset;

// Reads `file`, which must outlive the asset, and puts its id wherever the kind's asset parameters have the word.
MUST_USE bool body_asset_open(BodyAsset *asset, const char *name, Bytes file, const Kind *kind, cJSON *params,
                              Error *err);

// It, and whatever `others` has.
AssetSource body_asset_source(BodyAsset *asset, AssetSource others);

// Puts the file's name, or else the word, wherever an error has the id.
void body_asset_explain(const BodyAsset *asset, const char *name, Error *err);

void body_asset_close(BodyAsset *asset);
