#include "client/view/mesh_view.h"

#include <stdlib.h>

#include "render/fxaa.h"
#include "render/native_painter.h"

static int compare_distances(const void *first, const void *second, void *eye)
{
    const Drawable *a = first, *b = second;
    return COMPARE(vec3_length(vec3_sub(box_centre(a->bounds), *(Vec3 *)eye)),
                   vec3_length(vec3_sub(box_centre(b->bounds), *(Vec3 *)eye)));
}

static ResidentMesh *resident_at(MeshSet *set, size_t index)
{
    return index < set->shown.count ? &set->shown.items[index] : &set->fading.items[index - set->shown.count];
}

// Those out of sight too, as they cast shadows.
static Drawable *list_meshes(MeshSet *set, size_t *count, Error *err)
{
    *count = set->shown.count + set->fading.count;
    Drawable *items = mem_alloc(*count, sizeof *items, err);
    for (size_t i = 0; items && i < *count; i++) {
        const ResidentMesh *resident = resident_at(set, i);
        items[i] = (Drawable){&resident->mesh, &resident->gpu, resident->bounds,
                              .fade = {resident->fade[0], resident->fade[1]}};
    }
    return items;
}

static bool upload_changes(MeshSet *set, Error *err)
{
    for (size_t i = 0; i < set->shown.count + set->fading.count; i++) {
        ResidentMesh *resident = resident_at(set, i);
        if (!resident->gpu.array)
            gpu_mesh_upload(&resident->gpu, &resident->mesh);
        else if (resident->moved)
            gpu_mesh_move_vertices(&resident->gpu, &resident->mesh);
        resident->moved = false;
    }
    return gl_check(err);
}

bool mesh_view_draw_gl(MeshView *view, MeshSet *set, const Pass *pass, int width, int height, Error *err)
{
    GLint framebuffer;
    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &framebuffer);
    size_t count;
    Drawable *items = list_meshes(set, &count, err);
    bool drawn = items && upload_changes(set, err) &&
                 painter_fill_maps(&view->painter, pass, items, count, width, height, &view->maps, err);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glViewport(0, 0, width, height);
    drawn = drawn &&
            painter_begin(&view->painter, pass, (PainterOptions){&view->maps, .fades = set->fading.count > 0}, err);
    if (drawn) {
        // Nearest first, so that what is hidden is not shaded.
        Vec3 eye = vec3_sub(pass->camera.eye, pass->shift);
        qsort_r(items, count, sizeof *items, compare_distances, &eye);
        for (size_t i = 0; i < count; i++)
            painter_draw(&view->painter, &items[i], 0, items[i].mesh->triangle_count);
        painter_end(&view->painter);
    }
    mem_free(items);
    return drawn;
}

void mesh_view_free(MeshView *view)
{
    painter_free(&view->painter);
    painter_maps_free(&view->maps);
}

bool mesh_view_draw_native(MeshSet *set, const Pass *pass, Image *picture, Error *err)
{
    int width = picture->width, height = picture->height;
    size_t count;
    NativeMaps maps = {0};
    Drawable *items = list_meshes(set, &count, err);
    Color *jagged = mem_alloc((size_t)width * height, sizeof(Color), err);
    picture->pixels = mem_alloc((size_t)width * height, sizeof(Color), err);
    bool drawn = items && jagged && picture->pixels &&
                 native_maps_create(pass, items, count, width, height, &maps, err) &&
                 native_draw(pass, &maps, items, count, width, height, jagged, err) &&
                 fxaa_apply(jagged, width, height, picture->pixels, err);
    native_maps_free(&maps);
    mem_free(jagged);
    mem_free(items);
    return drawn;
}
