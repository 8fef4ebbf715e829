// STL: binary, unless the mesh lies so far out that only text can hold its positions.
#include "formats/format.h"
#include "formats/write/decimal.h"

enum { FACET_BYTES = 50 };

// Zero for a triangle with no area. Doubles keep the squared length in range at any scale.
ALWAYS_INLINE void facet_normal(const float *const corners[3], float normal[3])
{
    Vec3 first = vec3_load(corners[0]);
    vec3_store(normal, vec3_normalize(
                           vec3_cross(vec3_sub(vec3_load(corners[1]), first), vec3_sub(vec3_load(corners[2]), first))));
}

ALWAYS_INLINE void facet_corners(const Mesh *mesh, size_t triangle, const float *corners[3])
{
    for (int corner = 0; corner < 3; corner++)
        corners[corner] = &mesh->positions[3 * (size_t)mesh->indices[3 * triangle + corner]];
}

static uint8_t *write_binary_facets(const void *source, Span span, uint8_t *to)
{
    const Mesh mesh = *(const Mesh *)source;
    for (size_t triangle = span.first; triangle < span.end; triangle++) {
        const float *corners[3];
        float normal[3];
        facet_corners(&mesh, triangle, corners);
        facet_normal(corners, normal);
        for (int axis = 0; axis < 3; axis++)
            to = put_bytes(to, &normal[axis], 4);
        for (int corner = 0; corner < 3; corner++)
            to = put_bytes(to, corners[corner], 12);
        to = put_big_endian(to, 0, 2);
    }
    return to;
}

static uint8_t *write_text_facets(const void *source, Span span, uint8_t *to)
{
    const Mesh *mesh = source;
    for (size_t triangle = span.first; triangle < span.end; triangle++) {
        const float *corners[3];
        float normal[3];
        facet_corners(mesh, triangle, corners);
        facet_normal(corners, normal);
        to = put_text(put_units(put_text(to, "facet normal"), normal), "\nouter loop");
        for (int corner = 0; corner < 3; corner++)
            to = put_point(put_text(to, "\nvertex"), corners[corner], mesh->origin.at);
        to = put_text(to, "\nendloop\nendfacet\n");
    }
    return to;
}

static bool stl_write(const Frame *frame, Buffer *out, Error *err)
{
    const Mesh *mesh = &frame->mesh;
    if (vec3_length(mesh->origin) > 0)
        return buffer_print(out, err, "solid isoforge\n") &&
               records_append_varying((Records){mesh->triangle_count, 12 * DECIMAL_ROOM, write_text_facets, mesh}, out,
                                      err) &&
               buffer_print(out, err, "endsolid isoforge\n");

    struct {
        char title[80];
        uint32_t facet_count;
    } header = {"isoforge", mesh->triangle_count};
    return buffer_append(out, &header, sizeof header, err) &&
           records_append((Records){mesh->triangle_count, FACET_BYTES, write_binary_facets, mesh}, out, err);
}

const Format stl_format = {
    .name = "stl",
    .media_type = "model/stl",
    .help = "STL triangles, for printing and CAD.",
    .part = FRAME_MESH,
    .write = stl_write,
    .expansion = 2.5,
};
