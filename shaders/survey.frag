// Records what deferred.frag needs to shade a landscape's pixel later.

centroid in vec3 v_normal;
centroid in vec3 v_color;
layout(location = 0) out vec4 survey;

void main()
{
    // The normal's length carries the depth. The shadows share the last number, whose sign tells the side.
    float shadows = 1.0 + floor(v_color.r * 255.0 + 0.5) + clamp(v_color.g, 0.0, 1.0) * 0.5;
    survey = vec4(normalize(v_normal) / gl_FragCoord.w, gl_FrontFacing ? shadows : -shadows);
}
