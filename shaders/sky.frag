// What lies behind a landscape's mesh. Follows landscape.glsl.

in vec2 v_screen;
layout(location = 0) out vec4 pixel;

void main()
{
    Real3 color = beyond_land(sight_through(v_screen.x, v_screen.y, abs(dFdy(v_screen.y))));
    pixel = vec4(color.x, color.y, color.z, 1.0);
}
