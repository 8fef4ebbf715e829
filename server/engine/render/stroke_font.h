// Short labels, drawn with a round pen. Reentrant.
#pragma once

#include "base/image.h"

// Lays a colour over one pixel, by its alpha times `coverage`, which is clamped to between 0 and 1.
void pixel_cover(Color *pixel, Color color, double coverage);

// Lengths are in pixels, and `size` is the height of a capital. The text is UTF-8; a character that the font lacks
// shows as a box.
double stroke_font_width(const char *text, double size);

// The text starts at (x, y) on its baseline, and is cut off at the image's sides.
void stroke_font_draw(const Image *image, const char *text, double x, double y, double size, Color ink);
