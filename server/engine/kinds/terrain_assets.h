// The images and meshes that a terrain's field names. Reentrant.
#pragma once

#include "base/digest.h"
#include "geometry/field/field.h"
#include "geometry/morph/transform.h"
#include "kinds/asset_source.h"

// One for each heights or mesh node. It lives in the field's arena.
struct FieldAsset {
    FieldNode *node;
    Digest id;
    AssetSummary summary;
    AffineTransform transform; // Of a mesh, to offsets from the node's centre.
    CacheEntry *value;         // What the node's `data` is, once it is loaded.
    FieldAsset *next;
};

// The box of offsets that a mesh lies within.
Box field_asset_bounds(const FieldAsset *asset);

// The most memory that loading them takes.
size_t field_assets_bytes(const Field *field);

// Gives the nodes their data, which is cached. Release it before freeing the field, after a failure too.
MUST_USE bool field_assets_load(const Field *field, const AssetSource *source, Error *err);
void field_assets_release(const Field *field);

// Widens a range of world heights to take in those of the loaded heightmaps.
void field_assets_widen_heights(const Field *field, double *low, double *high);
