// Fills the G-buffer, from which deferred.frag shades a landscape. Follows facing.glsl.

centroid in vec3 v_normal;
centroid in vec2 v_shadow;
layout(location = 0) out vec4 texel;

void main()
{
    // The normal's length carries the depth. The shadows share the last number, whose sign tells the side.
    float shadows = 1.0 + floor(v_shadow.x * 255.0 + 0.5) + clamp(v_shadow.y, 0.0, 1.0) * 0.5;
    texel = vec4(normalize(v_normal) / gl_FragCoord.w, shows_front() ? shadows : -shadows);
}
