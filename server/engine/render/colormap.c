// Each map is nine even stops, joined linearly in sRGB. Viridis and inferno are van der Walt and Smith's, turbo is
// Mikhailov's, and coolwarm is from Moreland, "Diverging Color Maps for Scientific Visualization", 2009.
#include "render/colormap.h"

#include <math.h>

enum { STOPS = 9 };

const char *const colormap_names[COLORMAP_COUNT + 1] = {"viridis", "inferno", "turbo", "coolwarm", "blues", "gray"};

static const uint32_t stops[COLORMAP_COUNT][STOPS] = {
    {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725},
    {0x000004, 0x210C4A, 0x57106E, 0x8A226A, 0xBC3754, 0xE45A31, 0xF98E09, 0xF9CB35, 0xFCFFA4},
    {0x30123B, 0x466BE3, 0x28BCEB, 0x31F299, 0xA4FC3C, 0xEDD03A, 0xFB8022, 0xD23105, 0x7A0403},
    {0x3B4CC0, 0x6282EA, 0x8DB0FE, 0xB8D0F9, 0xDDDDDD, 0xF5C4AD, 0xF49A7B, 0xDE604D, 0xB40426},
    {0x0A3880, 0x10509E, 0x1C6CBA, 0x3288D0, 0x52A4E0, 0x7CBEEC, 0xA8D6F4, 0xD4EBFA, 0xFFFFFF},
    {0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9F9F9F, 0xBFBFBF, 0xDFDFDF, 0xFFFFFF},
};

static uint8_t mix_channel(const uint32_t pair[2], int shift, double along)
{
    double from = (uint8_t)(pair[0] >> shift), to = (uint8_t)(pair[1] >> shift);
    return (uint8_t)(from + along * (to - from) + 0.5);
}

Color colormap_at(Colormap map, double share)
{
    if (isnan(share))
        return (Color){128, 128, 128, UINT8_MAX};
    double place = CLAMP(share, 0, 1) * (STOPS - 1);
    int stop = MIN((int)place, STOPS - 2);
    const uint32_t *pair = &stops[map][stop];
    return (Color){mix_channel(pair, 16, place - stop), mix_channel(pair, 8, place - stop),
                   mix_channel(pair, 0, place - stop), UINT8_MAX};
}
