// The window, and drawing in it.
#pragma once

#include "client/view/viewer.h"

// A `hidden` window only lends its context to screen_capture(). `renderer` is the flag, or NULL.
MUST_USE bool screen_open(Viewer *viewer, int width, int height, bool hidden, const char *renderer, Error *err);
void screen_close(Viewer *viewer);

// Draws into the back buffer. The native rasteriser draws this share of the window's `resolution`.
MUST_USE bool screen_draw(Viewer *viewer, double resolution, Error *err);

// Draws off screen at the window's size, with smooth edges. Rows run from the top.
MUST_USE bool screen_capture(Viewer *viewer, Color *pixels, Error *err);

// The camera's lens for the whole window.
Lens screen_lens(const Viewer *viewer);
