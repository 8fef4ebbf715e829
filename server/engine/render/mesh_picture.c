#include "render/mesh_picture.h"

#include "render/gl_thread.h"
#include "render/picture.h"
#include "render/shadow_map.h"
#include "render/submesh.h"

// The most that one batch draws. A software OpenGL takes a few milliseconds over either limit.
enum { BATCH_TRIANGLES = 16384, BATCH_PIXELS = 1 << 20, GPU_BATCH_FACTOR = 16 };

// A batch's pixels are estimated from one triangle in this many, or from more where they are large.
enum { LONGEST_STRIDE = 64 };

typedef struct MeshSubject {
    const Mesh *mesh;
    const Scenery *scenery; // Or NULL.
    bool culls;
    ShadowMaps *shadows; // Or NULL.
    Mesh drawn;          // What the current tile needs of the mesh, with its shadows.
} MeshSubject;

static bool prepare_tile(void *context, const Tile *tile, Error *err)
{
    MeshSubject *subject = context;
    if (subject->culls) {
        mesh_free(&subject->drawn);
        if (!cull_mesh(subject->mesh, tile, &subject->drawn, err))
            return false;
    }
    Mesh *drawn = &subject->drawn;
    if (!subject->shadows || mesh_attribute(drawn, &attribute_shadow))
        return true;
    Color *shadows = shadow_maps_look_up(subject->shadows, drawn, err);
    mesh_set_attribute(drawn, &attribute_shadow, shadows);
    return shadows != NULL;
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
    return fmin(area * focal_length * focal_length / nearest_squared, (double)tile->width * tile->height);
}

// How many triangles from `first` on make one batch.
static size_t batch_length(const Mesh *mesh, size_t first, const Tile *tile, size_t factor)
{
    size_t most = MIN(mesh->triangle_count - first, BATCH_TRIANGLES * factor), count = 0;
    double budget = (double)(BATCH_PIXELS * factor);
    for (double pixels = 0; count < most && pixels < budget;) {
        double each = triangle_pixels(mesh, first + count, tile);
        size_t stride = (size_t)CLAMP(budget / 8 / each, 1, LONGEST_STRIDE);
        pixels += each * (double)stride;
        count += stride;
    }
    return MIN(count, most);
}

// Each batch is uploaded by itself, so no call waits for a whole mesh and OpenGL never holds one.
static bool draw_run(const Painter *painter, const Mesh *mesh, size_t first, size_t count, Error *err)
{
    Mesh batch;
    if (!submesh_copy_run(mesh, first, count, &batch, err))
        return false;
    GpuMesh gpu = {0};
    gpu_mesh_upload(&gpu, &batch);
    bool uploaded = gl_check(err);
    if (uploaded)
        painter_draw(painter, &gpu);
    gpu_mesh_free(&gpu);
    mesh_free(&batch);
    return uploaded;
}

// The progress counts the scenery's triangles and then the mesh's, since scenery hides parts of the mesh.
static bool draw_batch(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err)
{
    const MeshSubject *subject = context;
    const Mesh *mesh = &subject->drawn;
    size_t first = progress->next;
    for (size_t i = 0; subject->scenery && !painter->pass.measures_depth && i < SCENERY_MESHES; i++) {
        if (first < subject->scenery->meshes[i].triangle_count) {
            mesh = &subject->scenery->meshes[i];
            break;
        }
        first -= subject->scenery->meshes[i].triangle_count;
    }
    size_t count = batch_length(mesh, first, tile, subject->culls ? 1 : GPU_BATCH_FACTOR);
    progress->next += count;
    progress->finished = mesh == &subject->drawn && first + count == mesh->triangle_count;
    return count == 0 || draw_run(painter, mesh, first, count, err);
}

bool picture_draw_mesh(const Mesh *mesh, const View *view, Technique technique, Image *out, Error *err)
{
    *out = (Image){0};
    Box bounds = positions_bounds(mesh->positions, mesh->vertex_count);
    ShadowMaps shadows = {0};
    bool has_shadows = view->wants_pixels && view->look.style != STYLE_STUDIO && mesh->vertex_count > 0;
    if (has_shadows && !shadow_maps_create(mesh, bounds, view, &shadows, err))
        return false;

    technique.defers &= !mesh_attribute(mesh, &attribute_paint[0]);
    MeshSubject own = {mesh, view->scenery, technique.culls, has_shadows ? &shadows : NULL,
                       technique.culls ? (Mesh){0} : mesh_share(mesh)};
    Subject subject = {box_move(bounds, mesh->origin), &own, prepare_tile, draw_batch};
    for (size_t i = 0; view->scenery && i < SCENERY_MESHES; i++)
        subject.bounds = box_join(subject.bounds, mesh_bounds(&view->scenery->meshes[i]));
    bool done = picture_draw(&subject, view, technique, out, err);
    mesh_free(&own.drawn);
    shadow_maps_free(&shadows);
    return done;
}

bool renderer_draw_mesh(const Mesh *mesh, const View *view, Image *out, Error *err)
{
    return picture_draw_mesh(mesh, view, picture_technique(view->samples, renderer_has_gpu()), out, err);
}

// Every vertex is projected and has its share of the shadow maps. What shows is copied once, by culling.
size_t renderer_estimate_bytes(const View *view, size_t mesh_bytes)
{
    // No more than a few triangles show at each pixel, each with three vertices of its own.
    size_t shown = MIN(mesh_bytes, (size_t)view->width * view->height * (view->samples > 4 ? 4 : 1) * 256);
    return picture_estimate_bytes(view) + mesh_bytes * 3 / 4 + shown;
}
