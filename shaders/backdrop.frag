// The studio's backdrop and floor. Follows studio_mesh.glsl.

in vec2 v_screen;
layout(location = 0) out vec4 pixel;

void main()
{
    Pixel shaded = beyond_mesh(sight_through(v_screen.x, v_screen.y, 0.0));
    pixel = vec4(shaded.color.x, shaded.color.y, shaded.color.z, shaded.alpha);
}
