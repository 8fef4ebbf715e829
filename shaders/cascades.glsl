// Where the sun's shadow maps lie, as a struct that is both GLSL and C. Each cascade serves one slice of the view.

struct Cascades {
    // Of a place relative to the eye, the dot products with xyz, plus w.
    Float4 across, upward; // The place on the plane that faces the sun.
    Float4 away;           // From 0 nearest the sun to 1.
    Float4 depth;          // Along the view.

    Float4 maps[4]; // A map's low corner on that plane, 1 over its texel's side, and the depth that it serves up to.
    float count;
    float lift; // A place is looked up this many texels off its surface.
};

#ifndef __STDC__
uniform Cascades cascades;
#endif
