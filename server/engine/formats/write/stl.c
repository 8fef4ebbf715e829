// STL: binary, unless the mesh lies so far out that only text can hold its positions.
#include "formats/format.h"
#include "formats/write/decimal.h"
#include "formats/write/stl_facets.h"

static uint8_t *write_binary_facets(const void *source, Span span, uint8_t *to)
{
    return SIMD(stl_put_facets)(source, span.first, span.end, to);
}

static uint8_t *write_text_facets(const void *source, Span span, uint8_t *to)
{
    const Mesh *mesh = source;
    for (size_t triangle = span.first; triangle < span.end; triangle++) {
        float facet[howmany(STL_FACET_BYTES, sizeof(float))];
        SIMD(stl_put_facets)(mesh, triangle, triangle + 1, (uint8_t *)facet);
        to = put_text(put_units(put_text(to, "facet normal"), facet), "\nouter loop");
        for (int corner = 1; corner <= 3; corner++)
            to = put_point(put_text(to, "\nvertex"), &facet[3 * corner], mesh->origin.at);
        to = put_text(to, "\nendloop\nendfacet\n");
    }
    return to;
}

static bool stl_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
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
           records_append((Records){mesh->triangle_count, STL_FACET_BYTES, write_binary_facets, mesh}, out, err);
}

const Format stl_format = {
    .name = "stl",
    .media_type = "model/stl",
    .help = "STL triangles, for printing and CAD.",
    .part = FRAME_MESH,
    .write = stl_write,
    .expansion = 2.5,
};
