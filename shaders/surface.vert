// Places a mesh relative to the eye, so that precision does not depend on where in the world the eye is.
// Follows camera.glsl.

layout(location = 0) in vec3 a_position;
layout(location = 1) in vec3 a_normal;
layout(location = 2) in vec4 a_color; // All zero where the mesh has none.
layout(location = 3) in float a_occlusion; // How much of the ambient light is hidden, or zero.
layout(location = 4) in vec4 a_paint_0; // How much of each material is painted on a landscape, or zero.
layout(location = 5) in vec4 a_paint_1; // Ends in two zeros, so a w of 1, as when neither is set, means no paint.
layout(location = 6) in vec3 a_texel; // The place in u_textures, with the layer counted from 1; or zero.

// Both from the whole cell that holds the eye. A chunk's position plus its offset is then exact, so neighbouring
// chunks put a shared vertex in the very same place.
uniform vec3 u_offset, u_eye;

uniform vec4 u_tint; // The colour of a mesh that has none, or of any mesh if its alpha is 1.

invariant gl_Position; // Where there is no `precise`, this keeps some compilers from regrouping the sums.

// With multisampling a pixel's centre may lie far outside a small triangle, and values there would be wild.
centroid out vec3 v_position;
centroid out vec3 v_normal;
centroid out vec3 v_color;
centroid out float v_occlusion;
centroid out vec4 v_paint_0;
centroid out vec2 v_paint_1;
out vec2 v_upward;
out vec2 v_texel;
flat out float v_layer;

void main()
{
#if __VERSION__ >= 400
    precise
#endif
    vec3 position = (a_position + u_offset) - u_eye;
    v_position = position;
    v_normal = a_normal;
    v_color = u_tint.a > 0.0 || a_color == vec4(0.0) ? u_tint.rgb : a_color.rgb;
    v_texel = a_texel.xy;
    v_layer = u_tint.a > 0.0 ? 0.0 : a_texel.z;
    v_occlusion = a_occlusion;
    v_paint_0 = a_paint_0 * (1.0 - a_paint_1.w);
    v_paint_1 = a_paint_1.xy;

    float depth = dot(v_position, u_forward), w = u_parallel > 0.0 ? 1.0 : depth;
    vec2 across = vec2(dot(v_position, u_right), dot(v_position, u_up)) / u_lens;
    v_upward = vec2(across.y, w);
    gl_Position = vec4((across - u_crop.xy * w) / u_crop.zw, u_depth.x * depth + u_depth.y, w);
}
