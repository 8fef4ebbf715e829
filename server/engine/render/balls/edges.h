// Finding the pixels that one sample draws badly. Reentrant.
#pragma once

#include "base/image.h"

// One bit for each pixel of the 8×8 square at (x, y), row by row, whose colour or alpha is far from the mean of its
// neighbours on either side, or above and below. Outlines and small highlights are; smooth shading is not.
uint64_t edges_in_tile(const Image *image, int x, int y);
