// The camera's uniforms, for GLSL. server/engine/render/uniforms.h is their counterpart in C.

precision highp float;
precision highp int;

#define Float3 vec3
#define Float4 vec4

uniform vec3 u_right, u_up, u_forward;
uniform vec2 u_lens;      // Half the picture's width and height at depth 1.
uniform float u_parallel; // 1 for an orthographic view, or 0.
uniform vec4 u_crop;      // The centre and half the size of the part of the picture that the viewport shows.
uniform vec3 u_depth;     // Clip-space z is x * depth + y. At the far plane it is z.

// For a landscape. The eye in the world, with x and z modulo 4096 and y from the height of the look's `anchor`; and the
// low x and z, then the high x and z, of the window, relative to the eye.
uniform vec3 u_place;
uniform vec4 u_clip;
