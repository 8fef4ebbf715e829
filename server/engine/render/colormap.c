// Each map is a row of even stops, joined linearly in sRGB. The published maps are sampled at 33. Viridis and inferno
// are van der Walt and Smith's, turbo is Mikhailov's, and coolwarm is from Moreland, "Diverging Color Maps for
// Scientific Visualization", 2009.
#include "render/colormap.h"

#include <math.h>

const char *const colormap_names[COLORMAP_COUNT + 1] = {"viridis", "inferno", "turbo", "coolwarm", "blues", "gray"};

static const uint32_t viridis[] = {
    0x440154, 0x470D60, 0x48186A, 0x482374, 0x472D7B, 0x453681, 0x424086, 0x3F4989, 0x3B528B, 0x375A8D, 0x33638D,
    0x2F6A8E, 0x2C728E, 0x297A8E, 0x26818E, 0x23898E, 0x21908C, 0x1F988B, 0x1F9F88, 0x21A685, 0x28AE80, 0x31B57B,
    0x3EBC74, 0x4CC26C, 0x5DC963, 0x6ECE58, 0x82D34C, 0x96D83F, 0xABDC32, 0xC0DF24, 0xD5E21A, 0xEAE51A, 0xFDE725};
static const uint32_t inferno[] = {
    0x000004, 0x040312, 0x0B0724, 0x150B37, 0x210C4A, 0x2E0A5A, 0x3C0965, 0x4A0C6B, 0x57106D, 0x63146E, 0x70196E,
    0x7D1E6D, 0x89226A, 0x962766, 0xA32B61, 0xAF315C, 0xBB3755, 0xC63E4D, 0xD14644, 0xDB4F3B, 0xE35932, 0xEB6528,
    0xF1711E, 0xF67F14, 0xF98D0A, 0xFB9C06, 0xFCAB0F, 0xFBBA1F, 0xF9CA32, 0xF5D949, 0xF2E865, 0xF3F586, 0xFCFFA4};
static const uint32_t turbo[] = {
    0x30123B, 0x392A73, 0x4040A1, 0x4456C7, 0x466BE3, 0x467FF6, 0x4293FF, 0x37A7FA, 0x29BBEC, 0x1DCDD8, 0x18DCC3,
    0x1EE8B0, 0x31F299, 0x4CF97E, 0x6BFD64, 0x8AFF4D, 0xA3FD3C, 0xB8F735, 0xCCED34, 0xDEE037, 0xEDD03A, 0xF8C03A,
    0xFDAE35, 0xFE982C, 0xFB8022, 0xF56817, 0xEC520F, 0xE04009, 0xD23105, 0xC02302, 0xAC1701, 0x950D01, 0x7A0403};
static const uint32_t coolwarm[] = {
    0x3B4CC0, 0x445ACC, 0x4D68D7, 0x5775E1, 0x6282EA, 0x6C8EF1, 0x779AF7, 0x82A5FB, 0x8DB0FE, 0x98B9FF, 0xA3C2FE,
    0xAEC9FC, 0xB8D0F9, 0xC2D5F4, 0xCCD9EE, 0xD5DBE6, 0xDDDDDD, 0xE5D8D1, 0xECD3C5, 0xF1CCB9, 0xF4C4AD, 0xF7BBA0,
    0xF7B194, 0xF7A687, 0xF49A7B, 0xF18D6F, 0xEC7F63, 0xE57058, 0xDE604D, 0xD55042, 0xCB3E38, 0xC0282F, 0xB40426};
static const uint32_t blues[] = {0x0A3880, 0x10509E, 0x1C6CBA, 0x3288D0, 0x52A4E0,
                                 0x7CBEEC, 0xA8D6F4, 0xD4EBFA, 0xFFFFFF};
static const uint32_t gray[] = {0x000000, 0xFFFFFF};

static const struct {
    const uint32_t *stops;
    int count;
} maps[COLORMAP_COUNT] = {
    [COLORMAP_VIRIDIS] = {viridis, COUNT_OF(viridis)}, [COLORMAP_INFERNO] = {inferno, COUNT_OF(inferno)},
    [COLORMAP_TURBO] = {turbo, COUNT_OF(turbo)},       [COLORMAP_COOLWARM] = {coolwarm, COUNT_OF(coolwarm)},
    [COLORMAP_BLUES] = {blues, COUNT_OF(blues)},       [COLORMAP_GRAY] = {gray, COUNT_OF(gray)},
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
    double place = CLAMP(share, 0, 1) * (maps[map].count - 1);
    int stop = MIN((int)place, maps[map].count - 2);
    const uint32_t *pair = &maps[map].stops[stop];
    return (Color){mix_channel(pair, 16, place - stop), mix_channel(pair, 8, place - stop),
                   mix_channel(pair, 0, place - stop), UINT8_MAX};
}
