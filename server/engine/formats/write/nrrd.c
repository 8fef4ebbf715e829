// NRRD: a text header, then the samples as raw floats, without the apron.
#include "formats/format.h"
#include "formats/write/records.h"

static uint8_t *write_rows(const void *source, Span span, uint8_t *to)
{
    const Grid *grid = source;
    size_t height = (size_t)grid->samples[1];
    for (size_t row = span.first; row < span.end; row++, to += grid->samples[0] * sizeof(float))
        grid_read_floats(grid, (int)(row % height), (int)(row / height), to);
    return to;
}

static bool print_vectors(const char *field, const Vec3 *vectors, int count, Buffer *out, Error *err)
{
    bool ok = buffer_print(out, err, "\n%s:", field);
    for (int i = 0; ok && i < count; i++)
        ok = buffer_print(out, err, " (%.17g,%.17g,%.17g)", vectors[i].x, vectors[i].y, vectors[i].z);
    return ok;
}

// A key/value pair, so that the file gives the same solid when it is read as a volume.
static bool print_surface(Isosurface surface, Buffer *out, Error *err)
{
    return isnan(surface.level) ||
           buffer_print(out, err, "\nisoforge_inside:=%s %.17g", surface.below ? "below" : "above", surface.level);
}

static bool nrrd_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    const Grid *grid = &frame->grid;
    Records rows = {(size_t)grid->samples[1] * grid->samples[2], grid->samples[0] * sizeof(float), write_rows, grid};
    return buffer_print(out, err, "NRRD0004\ntype: float\ndimension: 3\nspace dimension: 3\nsizes: %d %d %d",
                        grid->samples[0], grid->samples[1], grid->samples[2]) &&
           print_vectors("space directions", grid->axes, 3, out, err) &&
           print_vectors("space origin", &grid->origin, 1, out, err) && print_surface(frame->surface, out, err) &&
           buffer_print(out, err, "\nkinds: domain domain domain\nendian: little\nencoding: raw\n\n") &&
           records_append(rows, out, err);
}

const Format nrrd_format = {
    .name = "nrrd",
    .media_type = "application/x-nrrd",
    .help = "The sampled field, as float32 with x fastest.",
    .part = FRAME_GRID,
    .write = nrrd_write,
    .expansion = 1,
};
