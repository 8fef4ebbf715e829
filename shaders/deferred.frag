// A landscape, shaded from what survey.frag recorded. Follows air.glsl and landscape.glsl.

uniform sampler2D u_survey;

in vec3 v_ray;
layout(location = 0) out vec4 pixel;

void main()
{
    vec4 survey = texelFetch(u_survey, ivec2(gl_FragCoord.xy), 0);
    float depth = length(survey.xyz), shadows = abs(survey.w) - 1.0;
    vec2 hidden = vec2(floor(shadows) / 255.0, fract(shadows) * 2.0);
    pixel = landscape_at(v_ray * depth, survey.xyz / depth, hidden, survey.w > 0.0);
}
