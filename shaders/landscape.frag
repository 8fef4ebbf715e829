// A landscape's mesh. Follows landscape.glsl and facing.glsl.

centroid in vec4 v_paint_0;
centroid in vec2 v_paint_1;
layout(location = 0) out vec4 pixel;

void main()
{
    Sight sight = sight_of_fragment();
    bool front = shows_front();
    clip_landscape();
    MaterialWeights paint = MaterialWeights(v_paint_0.x, v_paint_0.y, v_paint_0.z, v_paint_0.w, v_paint_1.x, v_paint_1.y);
    float distance = dot(v_position, u_forward) * sight.stretch;
    Real3 color = landscape_at(sight, LandPoint(distance, normal_of_fragment(), v_occlusion, paint, front));
    pixel = vec4(color.x, color.y, color.z, 1.0);
}
