// A terrain's field, from its parameters and its graph. docs/terrain.md describes the nodes. Reentrant.
#pragma once

#include "geometry/field/field.h"
#include "kinds/asset_source.h"
#include "params/params.h"

typedef struct TerrainShape {
    int64_t seed;
    double noise_scale;
    int64_t octaves;
    double persistence, lacunarity, surface_level, height_penalty, ground_height;
    const cJSON *field; // Or NULL.
    AssetSource assets;
} TerrainShape;

// Which of those the field turned out to depend on.
typedef struct ShapeUses {
    bool noise; // The seed and the noise's scale.
    bool octaves, persistence, lacunarity, ground_height;
} ShapeUses;

// An error gives the path of the node at fault. The caller frees *out with field_free(), even on failure. Its assets
// are checked, but not loaded: see terrain_assets.h.
MUST_USE bool terrain_field_build(const TerrainShape *shape, Field *out, ShapeUses *uses, Error *err);

// The members of nodes that name assets.
extern const ParamTable terrain_field_assets;

// The JSON Schema of `field`.
cJSON *terrain_field_schema(void);
