// An asset's description: what users see of it, and what a store keeps so that it need not load it. Reentrant.
#pragma once

#include "formats/asset.h"

// NULL if memory runs out.
cJSON *asset_description(const char *id, const Asset *asset);

// All of the summary but `loaded_bytes`.
AssetSummary asset_summary_from_json(const cJSON *json);

// Appends to the `notes` of its description.
MUST_USE bool asset_add_notes(Asset *asset, const Notes *notes, Error *err);
