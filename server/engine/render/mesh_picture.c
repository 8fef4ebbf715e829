#include "render/mesh_picture.h"

#include "base/compute.h"
#include "render/gl_thread.h"
#include "render/native_painter.h"

// The most that one batch gives OpenGL, so that a GPU takes no more than a few milliseconds over it.
enum { BATCH_TRIANGLES = 1 << 18, BATCH_PIXELS = 1 << 22 };

// A batch's pixels are estimated from one triangle in this many, or from more where they are large.
enum { LONGEST_STRIDE = 64 };

// With more triangles to a pixel than this, most fall between the pixels. The native rasteriser drops those in less
// time than it would take to send them to a GPU, whose own rasterisers may be few.
enum { DENSEST_FOR_GPU = 4 };

typedef struct MeshSubject {
    const View *view;
    const Drawable *items;
    size_t count;

    bool has_native_maps;
    NativeMaps native_maps;

    Drawable *uploaded; // The items again, with their copies in OpenGL.
    GpuMesh *copies;
    PainterMaps maps;
} MeshSubject;

static bool paint_tile(void *context, const Pass *pass, const Tile *tile, void *out, Error *err)
{
    MeshSubject *subject = context;
    if (pass->output == PASS_COLOR && !subject->has_native_maps) {
        Pass whole = *pass;
        whole.crop = (Crop){0};
        subject->has_native_maps = true;
        if (!native_maps_create(&whole, subject->items, subject->count, subject->view->width, subject->view->height,
                                &subject->native_maps, err))
            return false;
    }
    return native_draw(pass, &subject->native_maps, subject->items, subject->count, tile->width, tile->height, out,
                       err);
}

// Once for all the tiles.
static bool upload(void *context, Painter *painter, const Pass *whole, PainterOptions *options, Error *err)
{
    MeshSubject *subject = context;
    subject->maps = (PainterMaps){0};
    memset(subject->copies, 0, subject->count * sizeof *subject->copies);
    for (size_t i = 0; i < subject->count; i++) {
        subject->uploaded[i] = subject->items[i];
        subject->uploaded[i].gpu = &subject->copies[i];
        gpu_mesh_upload(&subject->copies[i], subject->items[i].mesh);
        if (!gl_check(err) || !task_continue(err))
            return false;
    }
    if (whole->output == PASS_DEPTH)
        return true;
    options->maps = &subject->maps;
    return painter_fill_maps(painter, whole, subject->uploaded, subject->count, subject->view->width,
                             subject->view->height, &subject->maps, err);
}

static void release(void *context)
{
    MeshSubject *subject = context;
    for (size_t i = 0; i < subject->count; i++)
        gpu_mesh_free(&subject->copies[i]);
    painter_maps_free(&subject->maps);
}

// What the triangle would cover if it faced the eye from its nearest corner.
static double triangle_pixels(const Mesh *mesh, size_t triangle, const Tile *tile)
{
    Vec3 corners[3], eye = vec3_sub(tile->eye, mesh->origin);
    double nearest_squared = INFINITY;
    for (size_t i = 0; i < 3; i++) {
        corners[i] = vec3_sub(vec3_load(mesh->positions + 3 * (size_t)mesh->indices[3 * triangle + i]), eye);
        nearest_squared = MIN(nearest_squared, vec3_dot(corners[i], corners[i]));
    }
    double area = vec3_length(vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0]))) / 2;
    double focal_length = tile->height / (2 * tile->lens.basis.half_height * tile->lens.crop.half_v);
    return fmin(area * focal_length * focal_length / (tile->lens.basis.parallel ? 1 : nearest_squared),
                (double)tile->width * tile->height);
}

// How many triangles from `first` on make one batch.
static size_t batch_length(const Mesh *mesh, size_t first, const Tile *tile)
{
    size_t most = MIN(mesh->triangle_count - first, BATCH_TRIANGLES), count = 0;
    double budget = BATCH_PIXELS;
    for (double pixels = 0; count < most && pixels < budget;) {
        double each = triangle_pixels(mesh, first + count, tile);
        size_t stride = (size_t)CLAMP(budget / 8 / each, 1, LONGEST_STRIDE);
        pixels += each * (double)stride;
        count += stride;
    }
    return MIN(count, most);
}

// Small meshes share a batch.
static bool draw_batch(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err)
{
    (void)err;
    const MeshSubject *subject = context;
    for (size_t drawn = 0; progress->item < subject->count && drawn < BATCH_TRIANGLES;
         progress->item++, progress->next = 0) {
        const Drawable *item = &subject->uploaded[progress->item];
        if (!pass_draws(&painter->pass, &painter->lens, item))
            continue;
        size_t count = batch_length(item->mesh, progress->next, tile);
        painter_draw(painter, item, progress->next, count);
        drawn += count;
        progress->next += count;
        if (progress->next < item->mesh->triangle_count)
            break;
    }
    progress->finished = progress->item == subject->count;
    return true;
}

MeshRenderer mesh_renderer_for(const Drawable *items, size_t count, const View *view)
{
    size_t triangles = 0;
    for (size_t i = 0; i < count; i++)
        triangles += items[i].mesh->triangle_count;
    bool is_dense = triangles > DENSEST_FOR_GPU * MAX((size_t)view->width * view->height, MIB);
    return renderer_casts_on_egl() && !(is_dense && renderer_has_gpu()) ? MESHES_EGL : MESHES_NATIVE;
}

bool picture_draw_meshes(const Drawable *items, size_t count, const View *view, MeshRenderer renderer,
                         Technique technique, Image *out, Error *err)
{
    *out = (Image){0};
    MeshSubject own = {view, items, .count = count};
    Subject subject = {pass_bounds(&(Pass){.shift = vec3_all(0)}, items, count), &own, .paint = paint_tile};
    bool ready = true;
    if (renderer == MESHES_EGL) {
        subject = (Subject){subject.bounds, &own, .upload = upload, .release = release, .draw = draw_batch};
        own.uploaded = mem_alloc(count, sizeof *own.uploaded, err);
        own.copies = mem_alloc(count, sizeof *own.copies, err);
        ready = own.uploaded && own.copies;
    }
    assert(renderer == MESHES_EGL || !technique.multisamples);
    bool done = ready && picture_draw(&subject, view, technique, out, err);
    native_maps_free(&own.native_maps);
    mem_free(own.uploaded);
    mem_free(own.copies);
    return done;
}

size_t mesh_picture_estimate_bytes(const View *view, size_t mesh_bytes)
{
    return picture_estimate_bytes(view) + native_estimate_bytes(&view->look, view->width, view->height, mesh_bytes);
}
