// A landscape's uniforms, as a struct that is both GLSL and C. Colours are squared sRGB, as in studio.glsl.

struct Landscape {
    Float3 sun; // The unit vector toward it.
    Float3 sunlight, skylight;
    Float3 zenith, horizon, nadir;
    Float3 glow; // What the low sky gains toward the sun.
    Float3 cloud, cloud_shade;
    Float3 dark_rock, light_rock, soil, low_grass, high_grass, forest, sand, snow, deep_water;

    // A height runs from 0 to 1 over the world's usual range.
    float rock_slope;                      // Below this upward part of the normal, all is rock.
    float soil_line, sand_line, snow_line; // The heights at which they start.
    float strata;                          // From 0 for blotchy rock to 1 for layered.
    float lamp;                            // The strength of a light at the eye, for where the sky is hidden.

    // In cells above the look's `anchor`.
    float low;         // Where a height is 0.
    float water_level; // Far below everything if there is no water.

    float shows_water; // 1, or 0 in the picture that it mirrors.
    float height_per_cell;
    float anchor_height; // In the world, modulo 40960.
    float haze;          // 1 over the distance at which the land has faded away.
    float least_haze;    // 1 over the distance at which half of it has, however far that is.
};

#ifndef __STDC__
uniform Landscape land;
#endif
