// A mesh in the studio. Follows studio_mesh.glsl and facing.glsl.

uniform mediump sampler2DArray u_textures; // Only a mesh with texels needs any.

centroid in vec3 v_color;
in vec2 v_texel;
flat in float v_layer;
layout(location = 0) out vec4 pixel;

void main()
{
    vec3 color = v_color;
    if (v_layer > 0.0)
        color *= texture(u_textures, vec3(v_texel, v_layer - 1.0)).rgb;
    Sight sight = sight_of_fragment();
    Pixel shaded = studio_mesh_at(sight, dot(v_position, u_forward) * sight.stretch, normal_of_fragment(),
                                  real3_all(color), v_occlusion, shows_front());
    pixel = vec4(shaded.color.x, shaded.color.y, shaded.color.z, shaded.alpha);
}
