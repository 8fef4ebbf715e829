// The format `tiles`, which is made tile by tile rather than frame by frame.
#pragma once

#include "kinds/scene.h"
#include "pipeline/produce.h"

// Quick: refuses what a tileset cannot honour.
MUST_USE bool tileset_check(const Scene *scene, Error *err);

// Quick: in how many shares it can be made. That is a world's tiles, but 1 for a tileset that is cut from a mesh.
int tileset_length(const Scene *scene);

MemoryEstimate tileset_estimate_memory(const Scene *scene);

// produce(), with those shares for frames. The production's run of tileset.json comes last, as one piece.
MUST_USE bool tileset_produce(const Production *production, Error *err);
