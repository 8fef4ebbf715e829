#include "render/uniforms.h"

// clang-format off
#define ROW(member) {#member, offsetof(Uniforms, member), sizeof((Uniforms *)0)->member / sizeof(float)}
// clang-format on

const UniformRow landscape_uniform_rows[] = {
    ROW(land.sun),           ROW(land.sunlight),    ROW(land.skylight),    ROW(land.zenith),
    ROW(land.horizon),       ROW(land.nadir),       ROW(land.glow),        ROW(land.cloud),
    ROW(land.cloud_shade),   ROW(land.dark_rock),   ROW(land.light_rock),  ROW(land.soil),
    ROW(land.low_grass),     ROW(land.high_grass),  ROW(land.forest),      ROW(land.sand),
    ROW(land.snow),          ROW(land.deep_water),  ROW(land.rock_slope),  ROW(land.soil_line),
    ROW(land.sand_line),     ROW(land.snow_line),   ROW(land.strata),      ROW(land.lamp),
    ROW(land.low),           ROW(land.water_level), ROW(land.shows_water), ROW(land.height_per_cell),
    ROW(land.anchor_height), ROW(land.haze),        ROW(land.least_haze),  {0}};

const UniformRow studio_uniform_rows[] = {ROW(u_tint), {0}};

const UniformRow camera_uniform_rows[] = {ROW(stage.key),
                                          ROW(stage.up),
                                          ROW(stage.middle),
                                          ROW(stage.per_radius),
                                          ROW(stage.background),
                                          ROW(stage.has_background),
                                          ROW(cascades.across),
                                          ROW(cascades.upward),
                                          ROW(cascades.away),
                                          ROW(cascades.depth),
                                          ROW(cascades.maps[0]),
                                          ROW(cascades.maps[1]),
                                          ROW(cascades.maps[2]),
                                          ROW(cascades.maps[3]),
                                          ROW(cascades.count),
                                          ROW(cascades.lift),
                                          ROW(u_right),
                                          ROW(u_up),
                                          ROW(u_forward),
                                          ROW(u_place),
                                          ROW(u_lens),
                                          ROW(u_crop),
                                          ROW(u_clip),
                                          ROW(u_parallel),
                                          {0}};
