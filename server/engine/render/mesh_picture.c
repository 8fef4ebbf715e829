// A mesh as the subject of a picture.
#include "render/mesh_picture.h"
#include "base/compute.h"
#include "render/gl_thread.h"
#include "render/picture.h"
#include "render/shadow_map.h"

enum { DRAW_BATCH = 16384 }; // Triangles.

typedef struct MeshSubject {
    Mesh mesh;    // Shared with the caller, but for its shadows.
    Mesh visible; // What the current tile shows of it, if `culls`.
    bool culls;
    Scenery scenery; // Borrowed.
} MeshSubject;

static bool cull_for_tile(void *context, const Tile *tile, Error *err)
{
    MeshSubject *subject = context;
    mesh_free(&subject->visible);
    return cull_mesh(&subject->mesh, tile, &subject->visible, err);
}

// Flushing each batch lets a software OpenGL fill its pixels while this thread sets up the next.
static bool draw_batches(const Painter *painter, const GpuMesh *mesh, Error *err)
{
    for (size_t first = 0; first < mesh->triangle_count; first += DRAW_BATCH) {
        if (!task_continue(err))
            return false;
        painter_draw_part(painter, mesh, first, MIN(DRAW_BATCH, mesh->triangle_count - first));
        glFlush();
    }
    return true;
}

static bool draw_mesh(const Painter *painter, const Mesh *mesh, Error *err)
{
    GpuMesh gpu = {0};
    gpu_mesh_upload(&gpu, mesh);
    bool drawn = gl_check(err) && draw_batches(painter, &gpu, err);
    gpu_mesh_free(&gpu);
    return drawn;
}

// Scenery goes first, as it hides parts of the mesh.
static bool draw_tile(void *context, const Painter *painter, const Tile *tile, Error *err)
{
    (void)tile;
    const MeshSubject *subject = context;
    for (size_t i = 0; i < COUNT_OF(subject->scenery.meshes) && !painter->pass.measures_depth; i++)
        if (!draw_mesh(painter, &subject->scenery.meshes[i], err))
            return false;
    return draw_mesh(painter, subject->culls ? &subject->visible : &subject->mesh, err);
}

bool picture_draw_mesh(const Mesh *mesh, const View *view, Technique technique, Image *out, Error *err)
{
    *out = (Image){0};
    MeshSubject subject = {.mesh = mesh_share(mesh), .culls = technique.culls};
    if (view->scenery)
        subject.scenery = *view->scenery;
    Box bounds = positions_bounds(mesh->positions, mesh->vertex_count);
    bool done = true;
    if (view->wants_pixels && view->look.style != STYLE_STUDIO && mesh->vertex_count > 0) {
        Color *shadows = shadow_map_vertices(mesh, bounds, &view->look, err);
        mesh_set_attribute(&subject.mesh, &attribute_shadow, shadows);
        done = shadows != NULL;
    }
    Subject drawn = {box_move(bounds, mesh->origin), &subject, technique.culls ? cull_for_tile : NULL, draw_tile};
    for (size_t i = 0; i < COUNT_OF(subject.scenery.meshes); i++)
        drawn.bounds = box_join(drawn.bounds, mesh_bounds(&subject.scenery.meshes[i]));
    done = done && picture_draw(&drawn, view, technique, out, err);
    mesh_free(&subject.visible);
    mesh_free(&subject.mesh);
    return done;
}

bool renderer_draw_mesh(const Mesh *mesh, const View *view, Image *out, Error *err)
{
    return picture_draw_mesh(mesh, view, picture_technique(view->samples, renderer_has_gpu()), out, err);
}

// Every vertex is projected and shaded. What shows is copied once by culling and once by OpenGL.
size_t renderer_estimate_bytes(const View *view, size_t mesh_bytes)
{
    // No more than a few triangles show at each pixel, each with three vertices of its own.
    size_t shown = MIN(mesh_bytes, (size_t)view->width * view->height * (view->samples > 4 ? 4 : 1) * 256);
    return picture_estimate_bytes(view) + mesh_bytes / 2 + 2 * shown;
}
