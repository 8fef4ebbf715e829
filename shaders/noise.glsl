// Value noise, in the lane dialect. Follows vectors.glsl.

// The hash of a lattice point, as a number from -1 to 1.
LANE_FUNCTION Real noise_corner(Bits hash)
{
    return real_from_bits((hash ^ hash >> 15) * 0x2c1b3c6du) * (1.0f / 2147483648.0f);
}

// A lattice point's part of the hash along each axis. It repeats after `last` + 1, a power of two.
#define hash_x(whole, last) (((whole) & (last)) * 0x9e3779b1u)
#define hash_y(whole, last) (((whole) & (last)) * 0x85ebca6bu)
#define hash_z(whole, last) (((whole) & (last)) * 0xc2b2ae35u)

LANE_FUNCTION Real eased(Real t)
{
    return t * t * (3.0f - 2.0f * t);
}

LANE_FUNCTION Real eased_slope(Real t)
{
    return 6.0f * t * (1.0f - t);
}

// One layer of the lattice, which `layer` picks: the noise, from -1 to 1, then its slope along each axis.
LANE_FUNCTION Real3 noise_layer(Real x, Real y, uint last, Bits layer)
{
    Real column = real_floor(x), row = real_floor(y), s = x - column, t = y - row;
    Bits left = hash_x(real_to_bits(column), last), right = hash_x(real_to_bits(column) + 1u, last);
    Bits below = hash_y(real_to_bits(row), last) ^ layer, above = hash_y(real_to_bits(row) + 1u, last) ^ layer;
    Real low = noise_corner(left ^ below), low_step = noise_corner(right ^ below) - low;
    Real high = noise_corner(left ^ above), high_step = noise_corner(right ^ above) - high;

    Real across = eased(s), up = eased(t);
    low += low_step * across;
    high += high_step * across;
    return real3(real_mix(low, high, up), real_mix(low_step, high_step, up) * eased_slope(s),
                 (high - low) * eased_slope(t));
}

// The noise on a plane, then its slopes.
LANE_FUNCTION Real3 noise_at(Real x, Real y, uint last)
{
    return noise_layer(x, y, last, real_to_bits(real(0.0f)));
}

struct SolidNoise {
    Real value;
    Real3 slope;
};

// It repeats after 256.
LANE_FUNCTION SolidNoise solid_noise_at(Real3 p)
{
    Real whole = real_floor(p.z), t = p.z - whole;
    Real3 near = noise_layer(p.x, p.y, 255u, hash_z(real_to_bits(whole), 255u));
    Real3 far = noise_layer(p.x, p.y, 255u, hash_z(real_to_bits(whole) + 1u, 255u));
    Real3 between = real3_mix(near, far, eased(t));

    SolidNoise noise;
    noise.value = between.x;
    noise.slope = real3(between.y, between.z, (far.x - near.x) * eased_slope(t));
    return noise;
}

// How much to keep of a pattern whose features are `size` apart, where a pixel is `footprint` wide. What is too fine
// for the pixels would shimmer.
LANE_FUNCTION Real resolved(float size, Real footprint)
{
    return ramp(size * 0.7f, size * -0.45f, footprint);
}

// A byte of a hash, from 0 to 1.
LANE_FUNCTION Real hash_byte(Bits hash, int shift)
{
    return real_from_bits(hash >> shift & 255u) * (1.0f / 255.0f);
}

LANE_FUNCTION Bits mixed(Bits hash)
{
    hash = (hash ^ hash >> 15) * 0x2c1b3c6du;
    return hash ^ hash >> 13;
}

struct Voronoi {
    Real3 offset; // From the nearest site.
    Real3 random; // That site's own, each from -1 to 1.
    Real edge;    // About how far the next cell is.
};

// Worley's cells, about one wide, among the eight sites around the place. They repeat after 256.
LANE_FUNCTION Voronoi voronoi_at(Real3 p)
{
    Real3 whole = real3(real_floor(p.x), real_floor(p.y), real_floor(p.z)), inside = real3_sub(p, whole);
    Real nearest = real(9.0f), second = real(9.0f);
    Voronoi cell;
    cell.offset = cell.random = inside;
    for (uint corner = 0u; corner < 8u; corner++) {
        uint x = corner & 1u, y = corner >> 1 & 1u, z = corner >> 2;
        Bits hash = mixed(hash_x(real_to_bits(whole.x) + x, 255u) ^ hash_y(real_to_bits(whole.y) + y, 255u) ^
                          hash_z(real_to_bits(whole.z) + z, 255u));
        Real3 jitter = real3(hash_byte(hash, 0) - 0.5f, hash_byte(hash, 8) - 0.5f, hash_byte(hash, 16) - 0.5f);
        Real3 offset = real3_add_scaled(real3(inside.x - float_of(x), inside.y - float_of(y), inside.z - float_of(z)),
                                        jitter, real(0.7f));
        Real squared = real3_dot(offset, offset);
        Mask nearer = is_less(squared, nearest);
        second = real_min(second, real_max(squared, nearest));
        nearest = real_min(nearest, squared);
        cell.offset = real3_select(nearer, offset, cell.offset);
        cell.random = real3_select(nearer, jitter, cell.random);
    }
    // Shuffled, or a cell's tilt would follow from its shape.
    cell.random = real3(cell.random.y * 2.0f, cell.random.z * 2.0f, cell.random.x * 2.0f);
    cell.edge = (second - nearest) * 0.5f;
    return cell;
}
