// A scene and the formats that it is wanted in. One thread at a time may use each.
#pragma once

#include "kinds/scene.h"
#include "store/assets.h"

enum { MOST_FORMATS = 16 };

// Starts as {0}, and needs recipe_close() however far it got.
typedef struct Recipe {
    Scene *scene;
    const Format *formats[MOST_FORMATS];
    size_t format_count;

    size_t frame_bytes; // The most memory that one frame takes.
    size_t reserved;    // Of the memory budget.
    bool overlaps;      // Two frames may be in memory at once.
} Recipe;

// Quick: validates and measures a job's {"kind", "params", "formats"}, which must outlive the recipe.
MUST_USE bool recipe_read(Store *store, const cJSON *request, Recipe *out, Error *err);

// Counts the frames as scene_count_frames() does, and checks that one fits in memory.
MUST_USE bool recipe_measure(Recipe *recipe, bool whole, Error *err);

// Reserves the measured memory, waiting up to `seconds` for it.
MUST_USE bool recipe_admit(Recipe *recipe, double seconds, Error *err);

// Whether this format gets the prepared scene's whole animation as one file, made without frames.
bool recipe_animates(const Recipe *recipe, const Format *format);

void recipe_close(Recipe *recipe);
