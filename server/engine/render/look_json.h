// A Look as JSON, for those who draw a stream themselves. Reentrant.
#pragma once

#include "params/json.h"
#include "render/view.h"

// The members of Look but `window_size`, and for a client that has only the shaders' texts (see docs/pictures.md):
//   "programs": {"surface": {"vertex": [FILE…], "fragment": [FILE…]}, "backdrop": the same}
//   "uniforms": {NAME: [1 to 4 numbers]}, for both programs
//   "clear": null, or the premultiplied [r, g, b, a] that takes the backdrop's place
// NULL if memory runs out.
cJSON *look_json(const Look *look);

MUST_USE bool look_read(const cJSON *json, Look *out, Error *err);
