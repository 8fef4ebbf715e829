// Value noise on a plane, in the lane dialect. Follows lanes.glsl.

// The hash of a lattice point, as a number from -1 to 1.
LANE_FUNCTION Real noise_corner(Bits hash)
{
    return real_from_bits((hash ^ hash >> 15) * 0x2c1b3c6du) * (1.0f / 2147483648.0f);
}

// The noise, from -1 to 1, then its slope along each axis. It repeats after `last` + 1, a power of two.
LANE_FUNCTION Real3 noise_at(Real x, Real y, uint last)
{
    Real column = real_floor(x), row = real_floor(y), s = x - column, t = y - row;
    Bits left = (real_to_bits(column) & last) * 0x9e3779b1u, right = ((real_to_bits(column) + 1u) & last) * 0x9e3779b1u;
    Bits below = (real_to_bits(row) & last) * 0x85ebca6bu, above = ((real_to_bits(row) + 1u) & last) * 0x85ebca6bu;
    Real low = noise_corner(left ^ below), low_step = noise_corner(right ^ below) - low;
    Real high = noise_corner(left ^ above), high_step = noise_corner(right ^ above) - high;

    Real across = s * s * (3.0f - 2.0f * s), up = t * t * (3.0f - 2.0f * t);
    low += low_step * across;
    high += high_step * across;
    return real3(real_mix(low, high, up), real_mix(low_step, high_step, up) * (6.0f * s * (1.0f - s)),
                 (high - low) * (6.0f * t * (1.0f - t)));
}
