// Portable float map, with one channel. The negative scale says little-endian, and rows run from the bottom.
#include "formats/format.h"
#include "formats/write/records.h"

static uint8_t *write_rows(const void *source, Span span, uint8_t *to)
{
    const Image *image = source;
    for (size_t row = span.first; row < span.end; row++)
        to = put_bytes(to, &image->depth[(image->height - 1 - row) * image->width], image->width * sizeof(float));
    return to;
}

static bool pfm_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    const Image *image = &frame->image;
    return buffer_print(out, err, "Pf\n%d %d\n-1.0\n", image->width, image->height) &&
           records_append((Records){image->height, image->width * sizeof(float), write_rows, image}, out, err);
}

const Format pfm_format = {
    .name = "pfm",
    .media_type = "image/x-portable-floatmap",
    .help = "Depth along the view axis, as float32; 0 where nothing is hit.",
    .part = FRAME_DEPTH,
    .write = pfm_write,
    .expansion = 1,
};
