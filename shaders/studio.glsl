// The studio's light and backdrop, in the lane dialect, so that meshes and ray-cast surfaces look alike.
//
// The lamps travel with the camera: x is right, y is up and z points at the viewer. Colours go in and come out as
// sRGB from 0 to 1; in between they are squared, which is close to linear light and far cheaper than a power.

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

// `normal` faces the viewer's side of the surface and `toward_eye` points at the eye. Both have unit length.
LANE_FUNCTION Real3 studio_light(Real3 color, Real3 normal, Real3 toward_eye)
{
    Real facing = real_clamp(normal.x * toward_eye.x + normal.y * toward_eye.y + normal.z * toward_eye.z, 0.0f, 1.0f);
    Real twice = facing + facing;
    Real3 mirrored =
        real3(normal.x * twice - toward_eye.x, normal.y * twice - toward_eye.y, normal.z * twice - toward_eye.z);

    Real key = real_max(studio_along(normal, -0.48f, 0.64f, 0.60f) * 0.85f + 0.15f, real(0.0f));
    key = key * (key * 0.55f + 0.45f);
    Real fill = real_max(studio_along(normal, 0.80f, -0.10f, 0.59f), real(0.0f));
    Real ambient = normal.y * 0.045f + 0.085f;

    Real grazing = (1.0f - facing) * (1.0f - facing);
    Real rim = grazing * grazing * real_max(studio_along(normal, 0.62f, 0.30f, 0.0f) + 0.28f, real(0.06f));
    Real key_cosine = studio_along(mirrored, -0.48f, 0.64f, 0.60f);
    Real gloss = studio_softbox(key_cosine, 0.94f) * 0.62f + studio_softbox(key_cosine, 0.45f) * 0.07f +
                 studio_softbox(studio_along(mirrored, 0.86f, 0.10f, 0.50f), 0.90f) * 0.09f;

    Real red = key * 1.08f + fill * 0.12f + ambient + rim * 0.5f;
    Real green = key * 1.02f + fill * 0.15f + ambient + rim * 0.5f;
    Real blue = key * 0.93f + fill * 0.21f + ambient * 1.15f + rim * 0.5f;
    return real3(studio_expose(color.x * color.x * red + gloss + rim * 0.30f),
                 studio_expose(color.y * color.y * green + gloss + rim * 0.36f),
                 studio_expose(color.z * color.z * blue + gloss + rim * 0.45f));
}

// The backdrop at (u, v), each from -1 to 1 across the picture with v upward: a pool of light on slate.
LANE_FUNCTION Real3 studio_backdrop(Real u, Real v)
{
    Real pool = 1.0f / (1.0f + u * u * 0.9f + (v - 0.15f) * (v - 0.15f) * 0.6f);
    return real3(pool * 0.155f + 0.030f, pool * 0.175f + 0.036f, pool * 0.205f + 0.055f);
}
