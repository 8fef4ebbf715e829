// Saving the scene as a picture.
#pragma once

#include "client/view/viewer.h"

// Fails unless the path's extension is that of a picture.
MUST_USE bool screenshot_check(const char *path, Error *err);

MUST_USE bool screenshot_save(Viewer *viewer, const char *path, Error *err);
