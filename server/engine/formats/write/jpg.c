// Baseline JPEG. Strips of rows are compressed apart with the standard Huffman tables, then joined by restart
// markers, at which a decoder starts afresh (ITU-T T.81, B.2.4.4).
#include <turbojpeg.h>

#include "formats/format.h"
#include "formats/write/quality.h"
#include "formats/write/records.h"

const Param quality_rows[] = {
    PARAM_INT(QualityOptions, quality, .min = 1, .max = 100, .initial = 90, .pictures_only = true,
              .help = "For jpg, mp4, webm and a stream's pictures: higher is truer and larger."),
};

typedef struct Jpeg {
    const Image *image;
    int quality;
} Jpeg;

enum { UNIT_PIXELS = 16, STRIP_ROWS = 4 * UNIT_PIXELS };
enum { START_OF_FRAME = 0xFFC0, RESTART = 0xFFD0, END_OF_IMAGE = 0xFFD9, START_OF_SCAN = 0xFFDA, INTERVAL = 0xFFDD };
enum { INTERVAL_SEGMENT_BYTES = 6 };

static uint8_t *after_segment(uint8_t *segment)
{
    return segment + 2 + (segment[2] << 8 | segment[3]);
}

static uint8_t *find_segment(uint8_t *jpeg, int marker)
{
    uint8_t *segment = jpeg + 2;
    while ((segment[0] << 8 | segment[1]) != marker)
        segment = after_segment(segment);
    return segment;
}

// JPEG has no alpha.
static Color *over_white(const Color *pixels, size_t count, Error *err)
{
    Color *blended = mem_copy(pixels, count, sizeof(Color), err);
    for (Color *pixel = blended; blended && pixel < blended + count; pixel++) {
        pixel->red = 255 - ((255 - pixel->red) * pixel->alpha + 127) / 255;
        pixel->green = 255 - ((255 - pixel->green) * pixel->alpha + 127) / 255;
        pixel->blue = 255 - ((255 - pixel->blue) * pixel->alpha + 127) / 255;
    }
    return blended;
}

// Writes a whole JPEG file, and returns the end of its scan.
static uint8_t *compress(const Jpeg *jpeg, const Color *pixels, int height, uint8_t *to, Error *err)
{
    int width = jpeg->image->width;
    tjhandle compressor = tjInitCompress();
    unsigned long size = tjBufSize(width, height, TJSAMP_420);
    bool ok = compressor && tjCompress2(compressor, (const uint8_t *)pixels, width, 0, height, TJPF_RGBX, &to, &size,
                                        TJSAMP_420, jpeg->quality, TJFLAG_NOREALLOC) == 0;
    if (!ok)
        error_set(err, ERROR_INTERNAL, "compressing a JPEG failed: %s", tjGetErrorStr2(compressor));
    if (compressor)
        tjDestroy(compressor);
    return ok ? to + size - 2 : NULL;
}

static uint8_t *compress_strip(const Jpeg *jpeg, size_t strip, uint8_t *to, Error *err)
{
    const Image *image = jpeg->image;
    int rows = MIN(STRIP_ROWS, image->height - (int)strip * STRIP_ROWS);
    const Color *pixels = &image->pixels[strip * STRIP_ROWS * image->width];
    if (!image->transparent)
        return compress(jpeg, pixels, rows, to, err);
    Color *blended = over_white(pixels, (size_t)rows * image->width, err);
    uint8_t *end = blended ? compress(jpeg, blended, rows, to, err) : NULL;
    mem_free(blended);
    return end;
}

// Makes the first strip's header that of the whole picture.
static uint8_t *widen_header(const Image *image, uint8_t *jpeg, uint8_t *end)
{
    put_big_endian(find_segment(jpeg, START_OF_FRAME) + 5, image->height, 2);
    uint8_t *scan = find_segment(jpeg, START_OF_SCAN);
    memmove(scan + INTERVAL_SEGMENT_BYTES, scan, end - scan);
    uint32_t units_per_strip = howmany(image->width, UNIT_PIXELS) * (STRIP_ROWS / UNIT_PIXELS);
    put_big_endian(put_big_endian(put_big_endian(scan, INTERVAL, 2), 4, 2), units_per_strip, 2);
    return end + INTERVAL_SEGMENT_BYTES;
}

static uint8_t *replace_header(size_t strip, uint8_t *jpeg, const uint8_t *end)
{
    const uint8_t *data = after_segment(find_segment(jpeg, START_OF_SCAN));
    uint8_t *to = put_big_endian(jpeg, RESTART + (strip - 1) % 8, 2);
    return (uint8_t *)memmove(to, data, end - data) + (end - data);
}

static uint8_t *write_strips(const void *source, Span span, uint8_t *to)
{
    const Jpeg *jpeg = source;
    for (size_t strip = span.first; strip < span.end; strip++) {
        uint8_t *end = compress_strip(jpeg, strip, to, span.err);
        if (!end)
            return NULL;
        to = strip ? replace_header(strip, to, end) : widen_header(jpeg->image, to, end);
    }
    return to;
}

static bool jpg_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    const Image *image = &frame->image;
    Jpeg jpeg = {image, (int)((const QualityOptions *)encoding->options)->quality};
    size_t strip_bound = tjBufSize(image->width, STRIP_ROWS, TJSAMP_420) + INTERVAL_SEGMENT_BYTES;
    uint8_t end[2];
    put_big_endian(end, END_OF_IMAGE, 2);
    return records_append_varying((Records){howmany(image->height, STRIP_ROWS), strip_bound, write_strips, &jpeg}, out,
                                  err) &&
           buffer_append(out, end, sizeof end, err);
}

const Format jpg_format = {
    .name = "jpg",
    .alias = "jpeg",
    .media_type = "image/jpeg",
    .help = "A picture of each frame, small and lossy; a transparent background turns white.",
    .part = FRAME_PIXELS,
    .options = PARAM_TABLE(QualityOptions, quality_rows),
    .write = jpg_write,
    .expansion = 1.5,
};
