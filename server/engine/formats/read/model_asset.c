#include "formats/read/model_asset.h"

#include "formats/read/column_roles.h"
#include "formats/read/columns.h"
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

static Box box_of_corners(const Model *model, size_t step)
{
    Box box = BOX_EMPTY;
    for (size_t corner = 0; corner < model->corner_count; corner += step)
        box = box_include(box, model->points[model->corner_points[corner]]);
    return box;
}

// A vertex that no face uses, often at zero, must not cost a distant model its precision. A sample of the corners
// spares the usual model a pass over all of them.
static Vec3 origin_of_faces(const Model *model, Box bounds)
{
    Vec3 origin = mesh_origin_for(bounds);
    if (vec3_length(origin) > 0 ||
        vec3_length(mesh_origin_for(box_of_corners(model, model->corner_count / 256 + 1))) == 0)
        return origin;
    return mesh_origin_for(box_of_corners(model, 1));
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
                            ? origin_of_faces(model, all.box)
                            : particles_origin_for(model->points, model->point_count, sizeof(Vec3), all.box);
    if (!model_point_is_valid(box_size(all.box))) // Offsets from anywhere but zero might not fit floats.
        narrowing->origin = vec3_all(0);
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

// Floats around the origin stand in for a position's column, unless they lost digits that a user who picks other
// columns for the other axes would miss.
static void drop_position_values(Particles *particles, Box bounds)
{
    ParticleColumns *columns = &particles->columns;
    Vec3 away = vec3_sub(box_centre(bounds), particles->origin), size = box_size(bounds);
    const ParticleArray *x = columns_find(columns, columns->roles.columns[ROLE_X]);
    for (ParticleArray *array = columns->arrays; array < columns->arrays + columns->count; array++) {
        bool is_spare = array->role + array->components <= ROLE_Z + 1 && strcmp(array->unit, x->unit) == 0;
        for (size_t axis = array->role; is_spare && axis < array->role + array->components; axis++)
            is_spare = fabs(away.at[axis]) <= 64 * size.at[axis] || columns->count <= 3;
        if (is_spare) {
            mem_free(array->values);
            array->values = NULL;
        }
    }
}

static bool finish_particles(Model *model, Asset *out, Error *err)
{
    Particles *particles = &out->particles;
    particles->radii = model->radii;
    particles->strengths = model->strengths;
    particles->columns = model->columns;
    model->radii = model->strengths = NULL;
    model->columns = (ParticleColumns){0};
    if (!particles_are_placed(particles))
        out->summary.bounds = BOX_EMPTY;
    else if (particles->columns.count)
        drop_position_values(particles, out->summary.bounds);
    out->summary.type = ASSET_PARTICLES;
    out->summary.particles = particles->count;
    out->summary.loaded_bytes = particles_bytes(particles);
    return !particles->columns.count || columns_describe(&particles->columns, &model->doubts, &out->details, err);
}

bool model_to_asset(Model *model, Asset *out, Error *err)
{
    if (!model_admit(model->point_count, model->face_count, err) || !columns_find_roles(model, err))
        return false;
    model->columns.roles.given &= ~(1u << ROLE_TIME); // The model is one frame.
    return model_with_roles_to_asset(model, out, err);
}

bool model_with_roles_to_asset(Model *model, Asset *out, Error *err)
{
    if (!columns_apply(model, err) || !narrow_points(model, &out->particles, &out->summary.bounds, err))
        return false;
    mem_free(model->points);
    model->points = NULL;
    return model->face_count ? finish_mesh(model, out, err) : finish_particles(model, out, err);
}
