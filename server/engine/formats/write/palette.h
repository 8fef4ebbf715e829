// Pictures in 255 colours, for GIFs. One thread at a time may use a quantizer.
#pragma once

#include "base/image.h"
#include "base/simd.h"

enum { PALETTE_SIZE = 256, PALETTE_CLEAR = PALETTE_SIZE - 1, PALETTE_SAMPLES = 1 << 15, PALETTE_CELL_BITS = 7 };

// The two entries whose mix comes nearest to a colour. {0, 0} until they have been looked for.
typedef struct PalettePair {
    uint8_t nearest_plus_one, partner;
} PalettePair;

// Starts zeroed. It keeps its palette from one picture to the next for as long as that suits them, as a new one makes
// every pixel flicker.
typedef struct Quantizer {
    Color palette[PALETTE_SIZE];     // PALETTE_CLEAR is transparent.
    float channels[3][PALETTE_SIZE]; // The same, for searching. Unused entries are far away.
    double error;                    // The mean squared error on the picture that it was made for.
    bool has_palette;
    Color samples[PALETTE_SAMPLES];
    PalettePair pairs[1 << 3 * PALETTE_CELL_BITS]; // By the high bits of red, green and blue.
} Quantizer;

// Gives each pixel an index into the quantizer's palette, with ordered dithering. It takes some milliseconds for each
// million pixels.
SIMD_DECLARE(void, quantize, (Quantizer * quantizer, const Image *image, uint8_t *indices));
