// A mesh in the studio. Follows studio_mesh.glsl and facing.glsl.

centroid in vec3 v_color;
layout(location = 0) out vec4 pixel;

void main()
{
    Sight sight = sight_of_fragment();
    Pixel shaded = studio_mesh_at(sight, dot(v_position, u_forward) * sight.stretch, normal_of_fragment(),
                                  real3_all(v_color), v_occlusion, shows_front());
    pixel = vec4(shaded.color.x, shaded.color.y, shaded.color.z, shaded.alpha);
}
