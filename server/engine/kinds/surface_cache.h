// Surfaces, cached apart from the pictures of them, so that a camera can move without the scene being meshed again.
#pragma once

#include "kinds/scene.h"

// Holds the finished surface that the request shows, which all scenes with the same parameters share. cache_value() of
// the result is a `const Frame *`, for FrameRequest.surface.
MUST_USE CacheEntry *surface_cache_get(const Scene *scene, const FrameRequest *request, Error *err);
