// OpenGL's look-ups in the shadow maps and in the water's mirror image. Follows sight.glsl and cascades.glsl. Unless
// HAS_MAPS is defined, a program needs no texture.

#ifdef HAS_MAPS
uniform highp sampler2DArrayShadow u_shadow_maps;
uniform sampler2D u_mirror;
#endif

// x and y are in texels. A linear filter compares 2 x 2 texels, so four look-ups weigh all sixteen.
float shadow_map_lit(int map, float x, float y, float depth)
{
#ifdef HAS_MAPS
    vec2 corner = floor(vec2(x, y) - 0.5) + 0.5, past = vec2(x, y) - corner;
    vec2 low_weight = 3.0 - 2.0 * past, high_weight = 1.0 + 2.0 * past;
    vec4 places = (corner.xyxy + vec4((2.0 - past) / low_weight - 1.0, past / high_weight + 1.0)) /
                  vec2(textureSize(u_shadow_maps, 0)).xyxy;
    vec2 rest = vec2(map, min(depth, 1.0));
    vec4 lit = vec4(texture(u_shadow_maps, vec4(places.xy, rest)), texture(u_shadow_maps, vec4(places.zy, rest)),
                    texture(u_shadow_maps, vec4(places.xw, rest)), texture(u_shadow_maps, vec4(places.zw, rest)));
    vec2 across = vec2(low_weight.x, high_weight.x);
    return (dot(lit.xy, across) * low_weight.y + dot(lit.zw, across) * high_weight.y) * (1.0 / 16.0);
#else
    return 1.0;
#endif
}

Pixel mirrored_land(float u, float v)
{
    vec4 texel = vec4(0.0);
#ifdef HAS_MAPS
    texel = textureLod(u_mirror, vec2(0.5 - 0.5 * u, 0.5 + 0.5 * v), 0.0);
#endif
    return Pixel(real3_all(texel), texel.a);
}
