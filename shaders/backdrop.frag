// The studio's backdrop. Follows lanes.glsl and studio.glsl.

in vec2 v_screen;
layout(location = 0) out vec4 pixel;

void main()
{
    Real3 color = studio_backdrop(v_screen.x, v_screen.y);
    pixel = vec4(color.x, color.y, color.z, 1.0);
}
