// The studio's light, floor and backdrop, in the lane dialect, so that meshes and ray-cast surfaces look alike.
// Follows vectors.glsl.
//
// The lamps travel with the camera: x is right, y is up and z points at the viewer. Colours go in and come out as
// sRGB from 0 to 1; in between they are squared, which is close to linear light and far cheaper than a power.

// The key lamp where there is neither a sun nor a floor. See studio_key() in render/studio.h.
#define STUDIO_KEY real3(real(-0.48f), real(0.64f), real(0.60f))

LANE_FUNCTION Real studio_along(Real3 v, float x, float y, float z)
{
    return real_fused(v.x, real(x), real_fused(v.y, real(y), v.z * z));
}

// A round softbox: 1 where `cosine` is 1, falling smoothly to 0 where it is `edge`.
LANE_FUNCTION Real studio_softbox(Real cosine, float edge)
{
    Real inside = real_max((cosine - edge) * (1.0f / (1.0f - edge)), real(0.0f));
    return inside * inside;
}

// Rolls bright light off toward white instead of clipping it.
LANE_FUNCTION Real studio_expose(Real light)
{
    Real held = real_min(light, real(1.5f));
    return real_sqrt(held - held * held * held * (4.0f / 27.0f));
}

LANE_FUNCTION Real3 studio_exposed(Real3 light)
{
    return real3(studio_expose(light.x), studio_expose(light.y), studio_expose(light.z));
}

// The linear light that plastic sends to the eye. `normal` faces the viewer's side of the surface, `toward_eye` points
// at the eye and `key` at the key lamp; all have unit length. `lit` is how much of that lamp the point sees, and `open`
// how much of its surroundings, each from 0 to 1. Where the surface faces away from the lamp, `lit` hardly matters.
LANE_FUNCTION Real3 studio_radiance(Real3 color, Real3 normal, Real3 toward_eye, Real3 key, Real lit, Real open)
{
    Real facing = real_clamp(real3_dot(normal, toward_eye), 0.0f, 1.0f);
    Real3 mirrored = real3_sub(real3_scale(normal, facing + facing), toward_eye);

    // The lamp is broad, so it reaches a little past the terminator. No shadow takes that much away.
    Real direct = real_max(real3_dot(normal, key) * 0.85f + 0.15f, real(0.0f));
    direct = direct * (direct * 0.55f + 0.45f);
    direct = real_mix(real_min(direct, direct * 0.1f + 0.072f) * open, direct * (open * 0.3f + 0.7f), lit);
    Real fill = real_max(studio_along(normal, 0.80f, -0.10f, 0.59f), real(0.0f)) * open;
    Real ambient = (normal.y * 0.045f + 0.085f) * open;

    Real grazing = (1.0f - facing) * (1.0f - facing);
    Real rim = grazing * grazing * real_max(studio_along(normal, 0.62f, 0.30f, 0.0f) + 0.28f, real(0.06f)) * open;
    Real key_cosine = real3_dot(mirrored, key);
    Real gloss = (studio_softbox(key_cosine, 0.94f) * 0.62f + studio_softbox(key_cosine, 0.45f) * 0.07f) * lit +
                 studio_softbox(studio_along(mirrored, 0.86f, 0.10f, 0.50f), 0.90f) * 0.09f * open;

    Real red = direct * 1.08f + fill * 0.12f + ambient + rim * 0.5f;
    Real green = direct * 1.02f + fill * 0.15f + ambient + rim * 0.5f;
    Real blue = direct * 0.93f + fill * 0.21f + ambient * 1.15f + rim * 0.5f;
    return real3(color.x * color.x * red + gloss + rim * 0.30f, color.y * color.y * green + gloss + rim * 0.36f,
                 color.z * color.z * blue + gloss + rim * 0.45f);
}

// The same as a colour.
LANE_FUNCTION Real3 studio_light(Real3 color, Real3 normal, Real3 toward_eye, Real3 key, Real lit, Real open)
{
    return studio_exposed(studio_radiance(color, normal, toward_eye, key, lit, open));
}

// How much of the floor shows against the backdrop. `away` is the square of the distance from the floor's middle, in
// radii of the subject. It is 0 from three radii on.
LANE_FUNCTION Real studio_floor_cover(Real away)
{
    Real near = real_max(1.0f - away * (1.0f / 9.0f), real(0.0f));
    return near * near * near;
}

LANE_FUNCTION Real3 studio_floor_radiance(Real lit, Real open)
{
    Real direct = lit * (open * 0.3f + 0.7f);
    return real3(direct * 0.250f + open * 0.105f, direct * 0.255f + open * 0.125f, direct * 0.255f + open * 0.160f);
}

// The floor in front of `backdrop`.
LANE_FUNCTION Real3 studio_floor(Real3 backdrop, Real away, Real lit, Real open)
{
    Real cover = studio_floor_cover(away);
    return real3_mix(backdrop, studio_exposed(studio_floor_radiance(lit, open)), cover);
}

// On the user's own background, the floor is only its shadow: black, with this alpha.
LANE_FUNCTION Real studio_floor_shadow(Real away, Real lit, Real open)
{
    Real shade = 1.0f - real_sqrt(lit * (open * 0.18f + 0.42f) + open * 0.4f);
    return real_max(shade, real(0.0f)) * real_min(studio_floor_cover(away) * 4.0f, real(1.0f));
}

// The backdrop at (u, v), each from -1 to 1 across the picture with v upward: a pool of light on slate.
LANE_FUNCTION Real3 studio_backdrop(Real u, Real v)
{
    Real pool = 1.0f / (1.0f + u * u * 0.9f + (v - 0.15f) * (v - 0.15f) * 0.6f);
    return real3(pool * 0.155f + 0.030f, pool * 0.175f + 0.036f, pool * 0.205f + 0.055f);
}
