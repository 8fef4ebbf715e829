// The viewer's main loop.
#pragma once

#include "client/view/viewer.h"

// Shows the stream until the window is closed, or until it has settled and is saved as `screenshot`.
MUST_USE bool loop_run(Viewer *viewer, const char *screenshot, Error *err);
