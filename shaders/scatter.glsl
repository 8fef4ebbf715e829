// Trees, stones and blades of grass, in the lane dialect. Follows noise.glsl.
//
// None has any geometry. From the ground that a pixel shows, its ray is followed back toward the eye through a few
// cells of a grid on the tangent plane, and is tested against the one ellipsoid that stands in each.

// One grid of them.
struct Scatter {
    float cosine, sine; // Of its turn, over its spacing. Both are multiples of 1/16, so that it repeats with the land.
    float radius;       // The greatest, as a share of the spacing; under a half.
    Real aspect;        // An ellipsoid's height over its width.
    float sunk;         // How far its centre is below the ground, in its own radii.
    Real roughness;     // How ragged its outline is.
    int cells;          // How many a ray is followed through.
};

// The nearest to the eye so far.
struct Scattered {
    Real rise;    // How far back along the ray, in the world's cells; 0 for none.
    Real3 normal; // Not of unit length.
    Real tone;    // From -1 to 1, and the same all over one of them.
    Real crown;   // From 0 at the ground to about 1 at its top.
};

LANE_FUNCTION Scattered nothing_scattered(void)
{
    Scattered none;
    none.rise = none.tone = none.crown = real(0.0f);
    none.normal = real3(real(0.0f), real(1.0f), real(0.0f));
    return none;
}

// `back` is the unit vector along the ray away from the ground, and `cover` the share of the cells that are taken.
LANE_FUNCTION Scattered scatter(Scatter grid, Real3 place, Real3 normal, Real3 back, Real cover, Scattered nearest)
{
    // In the grid's space the ground is level, the cells are 1 wide, and the ellipsoids are spheres.
    Real x = place.x * grid.cosine + place.z * grid.sine, z = place.z * grid.cosine - place.x * grid.sine;
    Real per_cell = real_sqrt(real(grid.cosine * grid.cosine + grid.sine * grid.sine));
    Real3 ray = real3(back.x * grid.cosine + back.z * grid.sine,
                      real_max(real3_dot(back, normal), real(0.02f)) / real_max(normal.y, real(0.5f)) * per_cell,
                      back.z * grid.cosine - back.x * grid.sine);
    ray.y *= 1.0f / grid.aspect;
    // A ray that grazes the ground would leave the last cell below their tops, so it is made steeper.
    Real run = real_abs(ray.x) + real_abs(ray.z);
    ray.y = real_max(ray.y, run * ((grid.radius - grid.radius * grid.sunk) / float_of(grid.cells - 1)));
    Real length_squared = real3_dot(ray, ray), per_length_squared = 1.0f / length_squared;

    Real column = real_floor(x), row = real_floor(z);
    Real per_x = 1.0f / real_max(real_abs(ray.x), real(1e-6f)), per_z = 1.0f / real_max(real_abs(ray.z), real(1e-6f));
    Mask leftward = is_less(ray.x, 0.0f), backward = is_less(ray.z, 0.0f);
    Real exit_x = real_select(leftward, x - column, column + 1.0f - x) * per_x;
    Real exit_z = real_select(backward, z - row, row + 1.0f - z) * per_z;

    for (int cell = 0; cell < grid.cells; cell++) {
        Bits hash = mixed(hash_x(real_to_bits(column), 255u) ^ hash_y(real_to_bits(row), 255u));
        Real chance = hash_byte(hash, 24);
        Real radius = grid.radius * (1.0f - 0.35f * chance) * real_clamp((cover - chance) * 6.0f, 0.0f, 1.0f);
        Real room = 1.0f - 2.0f * radius;
        Real3 centre = real3(column - x + radius + room * hash_byte(hash, 0), radius * -grid.sunk,
                             row - z + radius + room * hash_byte(hash, 8));

        Real along = real3_dot(centre, ray) * per_length_squared;
        Real3 miss = real3_add_scaled(centre, ray, -along);
        Real inside = radius * radius - real3_dot(miss, miss);
        Real rise = along + real_sqrt(real_max(inside, real(0.0f)) * per_length_squared);
        if (mask_any(is_less(0.0f, inside * grid.roughness))) {
            Real across = miss.x * 9.0f + miss.y * 11.0f + column, down = miss.z * 9.0f - miss.y * 7.0f + row;
            Real lumps = noise_at(across, down, 255u).x + noise_at((across + down) * 3.0f, (across - down) * 3.0f, 255u).x * 0.7f;
            inside -= real_max(lumps + 0.8f, real(0.0f)) * radius * radius * grid.roughness;
        }
        Mask nearer = mask_and(is_less(0.0f, inside), is_less(nearest.rise, rise));
        if (mask_any(nearer)) {
            Real3 outward = real3_scale(real3_sub(real3_scale(ray, rise), centre), 1.0f / (radius * per_cell + 1e-6f));
            Real3 turned = real3(outward.x * grid.cosine - outward.z * grid.sine, outward.y * per_cell * (1.0f / grid.aspect),
                                 outward.z * grid.cosine + outward.x * grid.sine);
            nearest.rise = real_select(nearer, rise, nearest.rise);
            nearest.normal = real3_select(nearer, turned, nearest.normal);
            nearest.tone = real_select(nearer, hash_byte(hash, 16) * 2.0f - 1.0f, nearest.tone);
            nearest.crown = real_select(nearer, rise * ray.y * (1.05f / (grid.radius - grid.radius * grid.sunk)), nearest.crown);
        }

        Mask sideways = is_less(exit_x, exit_z);
        if (!mask_any(is_less(real_min(exit_x, exit_z) * ray.y, grid.radius - grid.radius * grid.sunk)))
            break;
        column += real_where(sideways, real_select(leftward, real(-1.0f), real(1.0f)));
        row += real_where(mask_not(sideways), real_select(backward, real(-1.0f), real(1.0f)));
        exit_x += real_where(sideways, per_x);
        exit_z += real_where(mask_not(sideways), per_z);
    }
    return nearest;
}
