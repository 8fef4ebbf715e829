// A studio's uniforms, as a struct that is both GLSL and C. With all of them zero, the lamp follows the camera and
// there is no floor.

struct Stage {
    Float3 key;        // The unit vector toward the key lamp.
    Float3 up, middle; // The floor's normal, and its middle from the eye.
    float per_radius;  // 1 over the subject's radius, or 0 if there is no floor.
    Float4 background; // The user's, premultiplied.
    float has_background;
};

#ifndef __STDC__
uniform Stage stage;
#endif
