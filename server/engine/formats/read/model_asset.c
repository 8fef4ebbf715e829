#include "formats/read/model_asset.h"

#include "formats/read/polygon.h"
#include "formats/read/vertices.h"
#include "formats/spans.h"

// The model's points on their way to floats around an origin, and to 8-bit colours.
typedef struct Narrowing {
    const Model *model;
    struct Extent {
        Box box;
        float brightest, most_opaque;
    } * extents; // One per span.
    Vec3 origin;
    float color_factor, alpha_factor;
    float *positions;
    Color *colors;
} Narrowing;

static bool measure_span(void *context, Span span)
{
    const Narrowing *narrowing = context;
    const Model *model = narrowing->model;
    struct Extent extent = {.box = BOX_EMPTY};
    for (size_t point = span.first; point < span.end; point++)
        extent.box = box_include(extent.box, model->points[point]);
    for (size_t i = 4 * span.first; model->colors && i < 4 * span.end; i++) {
        float *most = i % 4 == 3 ? &extent.most_opaque : &extent.brightest;
        *most = MAX(model->colors[i], *most);
    }
    narrowing->extents[span.index] = extent;
    return true;
}

// A little overshoot does not make colours from 0 to 1 into dark bytes.
static float byte_factor(const Model *model, float largest)
{
    return 255 / (model->color_scale ? (float)model->color_scale : largest < 2 ? 1 : largest < 256 ? 255 : 65535);
}

static uint8_t color_byte(float value)
{
    return isnan(value) ? 255 : (uint8_t)CLAMP(value + 0.5f, 0, 255);
}

static bool narrow_span(void *context, Span span)
{
    const Narrowing to = *(const Narrowing *)context;
    for (size_t point = span.first; point < span.end; point++)
        vec3_store(&to.positions[3 * point], vec3_sub(to.model->points[point], to.origin));
    for (size_t point = span.first; to.colors && point < span.end; point++) {
        const float *color = &to.model->colors[4 * point];
        to.colors[point] = (Color){color_byte(color[0] * to.color_factor), color_byte(color[1] * to.color_factor),
                                   color_byte(color[2] * to.color_factor), color_byte(color[3] * to.alpha_factor)};
    }
    return true;
}

static bool measure_points(Narrowing *narrowing, Box *bounds, Error *err)
{
    const Model *model = narrowing->model;
    size_t span_count = howmany(model->point_count, SPAN_ITEMS);
    narrowing->extents = mem_alloc(span_count, sizeof *narrowing->extents, err);
    bool ok = narrowing->extents && spans_for(model->point_count, SPAN_ITEMS, measure_span, narrowing, err);
    struct Extent all = {.box = span_count ? BOX_EMPTY : (Box){vec3_all(0), vec3_all(0)}};
    for (const struct Extent *one = narrowing->extents; ok && one < narrowing->extents + span_count; one++)
        all = (struct Extent){box_join(all.box, one->box), MAX(all.brightest, one->brightest),
                              MAX(all.most_opaque, one->most_opaque)};
    mem_free(narrowing->extents);
    *bounds = all.box;
    narrowing->origin = model->face_count
                            ? mesh_origin_for(all.box)
                            : particles_origin_for(model->points, model->point_count, sizeof(Vec3), all.box);
    narrowing->color_factor = byte_factor(model, all.brightest);
    narrowing->alpha_factor = byte_factor(model, all.most_opaque);
    return ok;
}

// Meshes start as particles too.
static bool narrow_points(const Model *model, Particles *out, Box *bounds, Error *err)
{
    Narrowing narrowing = {.model = model};
    if (!measure_points(&narrowing, bounds, err))
        return false;
    out->count = model->point_count;
    out->origin = narrowing.origin;
    return (narrowing.positions = out->positions = mem_alloc(out->count, 3 * sizeof(float), err)) &&
           (!model->colors || (narrowing.colors = out->colors = mem_alloc(out->count, sizeof(Color), err))) &&
           spans_for(out->count, SPAN_ITEMS, narrow_span, &narrowing, err);
}

static bool finish_mesh(Model *model, Asset *out, Error *err)
{
    if (model->corner_count > MODEL_MOST_CORNERS)
        return error_set(err, ERROR_TOO_LARGE, "the faces pass the limit of %d corners", MODEL_MOST_CORNERS);
    Mesh *mesh = &out->mesh;
    *mesh = (Mesh){.vertex_count = (uint32_t)model->point_count,
                   .positions = out->particles.positions,
                   .origin = out->particles.origin};
    mesh_set_attribute(mesh, &attribute_color, out->particles.colors);
    out->particles = (Particles){0};
    if (!vertices_assign(model, mesh, err) || !polygons_fill(model, mesh, err))
        return false;
    out->summary.type = ASSET_MESH;
    out->summary.vertices = model->point_count;
    out->summary.triangles = mesh->triangle_count;
    out->summary.loaded_bytes = mesh_bytes(mesh);
    return true;
}

bool model_to_asset(Model *model, Asset *out, Error *err)
{
    Particles *particles = &out->particles;
    if (!model_admit(model->point_count, model->face_count, err) ||
        !narrow_points(model, particles, &out->summary.bounds, err))
        return false;
    mem_free(model->points);
    model->points = NULL;
    if (model->face_count)
        return finish_mesh(model, out, err);
    particles->radii = model->radii;
    model->radii = NULL;
    out->summary.type = ASSET_PARTICLES;
    out->summary.particles = particles->count;
    out->summary.loaded_bytes =
        mem_size(particles->positions) + mem_size(particles->radii) + mem_size(particles->colors);
    return true;
}
