// All that is the same for every ray of a picture. This is both a C struct and a uniform block in the std140 layout.
//
// Places and lengths are in cells of the grid, from its low corner, along the world's axes. Flags are 0 or 1.

#define MOST_SAMPLES 16
#define SMALLEST_REACH 1e-5f // A float cannot place a ray in a smaller ball.
#define MOST_GAP 8           // The greatest distance that an empty cell holds.
#define SPOKE_SIDE 4         // Occlusion rays repeat their directions every this many, across and down.
#define EDGE_CONTRAST 7      // Out of 255. A step of twice this marks the pixels on both its sides as edges.

LANE_STRUCT(Triple) {
    float x, y, z, w;
};

LANE_STRUCT(RayScene) {
    Triple cells;     // How many there are.
    Triple low, high; // Around all that the balls reach.

    Triple eye, right, up, back;
    Triple key, key_in_view; // Toward the key lamp.
    Triple sky, across;      // The floor's normal, or else the camera's up; and the level way to the right.
    Triple tile_u, tile_v;   // Along the floor, over the length after which its tiles repeat.
    Triple middle;           // Of the floor.

    Triple tint;       // sRGB, with the surface's opacity in w.
    Triple background; // The user's: sRGB, with straight alpha in w.

    Triple offsets[MOST_SAMPLES];           // Of an edge pixel's samples, from its corner.
    Triple spokes[SPOKE_SIDE * SPOKE_SIDE]; // Spread evenly over the unit sphere.

    int width, height, samples;
    int parallel;           // The projection.
    float left, top, pixel; // The picture's corner and a pixel's side: at depth 1, or at any depth if parallel.
    float cell;             // In the world's units, as depths are.

    float threshold;
    int cubic, weighted, colored;
    float first_span; // Of a ray that leaves the surface.

    int has_floor, has_background, shadows, occlusion;
    float radius; // Of the subject.

    float matte;  // The share of plastic's light that the surface has.
    int metallic; // Whether it mirrors in its own colour.
    float ior;    // The index of refraction; 0 if it is opaque.
    float absorbing; // For each cell that light passes in a black medium.
    float haze;   // How much of the light that it absorbs comes back in its own colour.
};

// The compute shaders' passes in their order, and the size of their work groups.

#define GROUP_SIZE 64
#define RUN_GROUPS 16u // Groups that run together and so share the cache.

#define BUILD_COUNT 0
#define BUILD_COUNT_LARGE 1
#define BUILD_ALLOCATE 2
#define BUILD_FILL 3
#define BUILD_FILL_LARGE 4
#define BUILD_CLASSIFY 5
#define BUILD_SPREAD_X 6
#define BUILD_SPREAD_Y 7
#define BUILD_SPREAD_Z 8
#define DRAW_DEPTH 9
#define DRAW_OCCLUSION 10
#define DRAW_BLUR 11
#define DRAW_CENTRES 12
#define DRAW_EDGES 13
#define PASS_COUNT 14
