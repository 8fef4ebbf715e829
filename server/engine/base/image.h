// Colours and pictures.
#pragma once

#include "base/memory.h"
#include "base/scalar.h"

// sRGB with straight alpha, in the byte order of a pixel.
typedef struct Color {
    uint8_t red, green, blue, alpha;
} Color;

// A colour that the user may leave to us.
typedef struct ColorChoice {
    bool given;
    Color color;
} ColorChoice;

// Rows run from the top. Either plane is NULL unless it was asked for.
typedef struct Image {
    int width, height;
    Color *pixels;
    float *depth;     // Along the view axis through each pixel's centre; 0 where nothing is hit.
    bool transparent; // False promises that every alpha is 255.
} Image;

// An image's pixels, in the file's own type: rows from the top, with each pixel's channels together.
typedef struct Raster {
    int width, height;
    int channels; // Grey; grey and alpha; RGB; or RGBA.
    Scalar type;
    void *pixels;
} Raster;

static inline void image_free(Image *image)
{
    mem_free(image->pixels);
    mem_free(image->depth);
    *image = (Image){0};
}
