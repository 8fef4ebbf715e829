// A landscape, shaded from what gbuffer.frag recorded. Follows atmosphere.glsl and landscape.glsl.

uniform sampler2D u_gbuffer;

in vec3 v_ray;
layout(location = 0) out vec4 pixel;

void main()
{
    vec4 texel = texelFetch(u_gbuffer, ivec2(gl_FragCoord.xy), 0);
    float depth = length(texel.xyz), shadows = abs(texel.w) - 1.0;
    vec2 hidden = vec2(floor(shadows) / 255.0, fract(shadows) * 2.0);
    MaterialWeights bare = MaterialWeights(0.0, 0.0, 0.0, 0.0, 0.0, 0.0); // The G-buffer has no room for paint.
    pixel = landscape_at(v_ray * depth, texel.xyz / depth, hidden, bare, texel.w > 0.0);
}
