// A mesh as the subject of a picture.
#include "base/compute.h"
#include "base/log.h"
#include "render/cull.h"
#include "render/picture.h"
#include "render/renderer.h"
#include "render/shade.h"

enum { DRAW_BATCH = 16384 }; // Triangles.

typedef struct MeshSubject {
    Mesh mesh; // Borrowed. A landscape's colours are its shadows.
    Vec3 eye;
    bool culls;
    Triangles visible;
    GpuMesh gpu;
    unsigned owner; // The context that `gpu` belongs to. One that was lost has taken it along.
} MeshSubject;

static bool cull_for_tile(void *context, const Tile *tile, Error *err)
{
    MeshSubject *subject = context;
    mem_free(subject->visible.indices);
    return cull_triangles(&subject->mesh, subject->eye, &tile->lens, tile->width, tile->height, &subject->visible, err);
}

static void upload(MeshSubject *subject)
{
    if (subject->owner != renderer_context_number()) {
        subject->owner = renderer_context_number();
        subject->gpu = (GpuMesh){0};
        Mesh mesh = subject->mesh;
        mesh.triangle_count = subject->culls ? 0 : mesh.triangle_count;
        gpu_mesh_upload(&subject->gpu, &mesh);
    }
    if (subject->culls)
        gpu_mesh_replace_triangles(&subject->gpu, subject->visible.indices, subject->visible.count);
}

// Flushing each batch lets a software OpenGL fill its pixels while this thread sets up the next.
static bool draw_tile(void *context, const Painter *painter, const Tile *tile, Error *err)
{
    (void)tile;
    MeshSubject *subject = context;
    upload(subject);
    if (!gl_check(err))
        return false;
    size_t count = subject->gpu.triangle_count;
    for (size_t first = 0; first < count; first += DRAW_BATCH) {
        if (!task_continue(err))
            return false;
        painter_draw_part(painter, &subject->gpu, first, MIN(DRAW_BATCH, count - first));
        glFlush();
    }
    return true;
}

static bool free_gpu_mesh(void *context, Error *err)
{
    MeshSubject *subject = context;
    if (subject->owner == renderer_context_number())
        gpu_mesh_free(&subject->gpu);
    return gl_check(err);
}

// Outside the task, since a cancelled one may not use the context.
static void release(MeshSubject *subject)
{
    Task *task = task_switch(NULL);
    Error err;
    if (subject->owner && !renderer_run(free_gpu_mesh, subject, &err))
        log_line("cannot free a mesh in OpenGL: %s", err.detail);
    task_switch(task);
    mem_free(subject->visible.indices);
}

bool picture_draw_mesh(const Mesh *mesh, const View *view, Technique technique, Image *out, Error *err)
{
    *out = (Image){0};
    MeshSubject subject = {*mesh, view->camera.eye, .culls = technique.culls};
    Box bounds = positions_bounds(mesh->positions, mesh->vertex_count);
    Color *shadows = NULL;
    if (view->wants_pixels && view->look.style != STYLE_STUDIO && mesh->vertex_count > 0) {
        subject.mesh.colors = shadows = shade_vertices(mesh, bounds, &view->look, err);
        if (!shadows)
            return false;
    }
    Subject drawn = {box_move(bounds, mesh->origin), &subject, technique.culls ? cull_for_tile : NULL, draw_tile};
    bool done = picture_draw(&drawn, view, technique, out, err);
    release(&subject);
    mem_free(shadows);
    return done;
}

bool renderer_draw_mesh(const Mesh *mesh, const View *view, Image *out, Error *err)
{
    return picture_draw_mesh(mesh, view, picture_technique(view->samples, renderer_has_gpu()), out, err);
}

// Of the mesh there is OpenGL's copy, and at worst as much again in culling and shading.
size_t renderer_estimate_bytes(const View *view, size_t mesh_bytes)
{
    return picture_estimate_bytes(view) + 2 * mesh_bytes;
}
