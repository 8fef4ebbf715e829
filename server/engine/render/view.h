// What a picture is taken with: the camera, the frame, and the look of the surface.
#pragma once

#include "geometry/mesh.h"

// In pixels.
typedef struct Rectangle {
    int x, y, width, height;
} Rectangle;

// An orthographic view's rays start on the plane through the eye. It is as high as a perspective view is at the target.
typedef enum CameraProjection { PROJECTION_PERSPECTIVE, PROJECTION_ORTHOGRAPHIC } CameraProjection;

typedef struct Camera {
    Vec3 eye, target, up;
    double fov; // Vertical, in degrees.
    CameraProjection projection;
} Camera;

// How a surface is coloured and lit. Every style but the first is a landscape under a sky.
typedef enum Style { STYLE_STUDIO, STYLE_MEADOW, STYLE_ALPINE, STYLE_DESERT, STYLE_CAVERN, STYLE_COUNT } Style;

// Each adds to the one before: cast shadows, then ambient occlusion.
typedef enum Lighting { LIGHTING_PLAIN, LIGHTING_SHADOWS, LIGHTING_FULL } Lighting;

typedef enum Substance { SURFACE_PLASTIC, SURFACE_METAL, SURFACE_GLASS, SURFACE_WATER } Substance;

typedef struct Look {
    Style style;
    double low, high;       // A landscape's colours run between these heights, in the camera's space.
    double haze_distance;   // A landscape fades into the sky at this distance.
    Vec3 anchor;            // Where the origin of the camera's space lies in the world, which patterns stick to.
    Color tint;             // A studio surface's colour when neither the user nor the mesh gives one.
    ColorChoice color;      // The user's colour for the surface.
    ColorChoice background; // The user's; alpha 0 is transparent. Without it, the style's sky or backdrop.
    Vec3 window_size;       // A landscape is cut off at the sides of this box, whose low corner is the anchor.
    Lighting lighting;
    Vec3 sun;           // The unit vector toward it; or zero for the style's sun, or a lamp that follows the camera.
    Vec3 floor_normal;  // Of a studio's floor; zero if there is none.
    double floor_level; // The floor's height along that, in the camera's space.
    Box stage; // Around a studio's subject, all through its animation. It sizes the floor and the range of occlusion.
    Substance material; // Of ray-cast surfaces.
    bool has_water;
    double water_level;          // A landscape's, in the camera's space.
    const struct Legend *legend; // Drawn over the picture, or NULL.
} Look;

// The same colours at the same places in the world, for a camera's space whose origin has moved to `anchor`.
static inline Look look_anchored(Look look, Vec3 anchor)
{
    look.low -= anchor.y - look.anchor.y;
    look.high -= anchor.y - look.anchor.y;
    look.water_level -= anchor.y - look.anchor.y;
    look.anchor = anchor;
    return look;
}

enum { SCENERY_MESHES = 3 };

// Meshes that show in a picture's pixels as the sky does: they are no part of its depth, and cast no shadows.
typedef struct Scenery {
    Mesh meshes[SCENERY_MESHES]; // Any may be empty.
} Scenery;

static inline void scenery_free(Scenery *scenery)
{
    for (size_t i = 0; i < SCENERY_MESHES; i++)
        mesh_free(&scenery->meshes[i]);
}

typedef struct View {
    Camera camera;
    Look look;
    int width, height;
    int samples; // Per pixel; 1 is the pixel's centre.
    bool wants_pixels, wants_depth;
    double far; // Nothing beyond this depth is drawn; 0 for no limit.
} View;
