// PNG and animated PNG. Strips of rows are filtered and deflated apart, each into a chunk of its own; since each
// ends on a byte, together they are one zlib stream.
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include "base/limits.h"
#include "formats/format.h"
#include "formats/write/png_filter.h"
#include "formats/write/records.h"

#define STRIP_BYTES (160 * KIB)
enum { FILTER_UP = 2, ADLER_MODULUS = 65521, CHUNK_HEAD = 8 };

typedef struct Deflater {
    struct isal_zstream stream;
    uint8_t tokens[ISAL_DEF_LVL1_DEFAULT];
    uint8_t filtered[STRIP_BYTES + sizeof(Color)];
} Deflater;

// An encoder's state.
typedef struct PngState {
    Deflater *deflaters; // One per worker.
} PngState;

typedef struct Png {
    const Image *image;
    int channels;
    size_t row_size, strip_rows, strip_count;
    uint32_t sequence; // The number of the first `fdAT` chunk; 0 where the data goes in `IDAT` chunks.
    Deflater *deflaters;
    uint32_t *checksums; // Adler-32, one per strip.
} Png;

static bool png_open(const Encoding *encoding, Error *err)
{
    PngState *state = encoding->state;
    state->deflaters = mem_alloc(compute_threads(), sizeof(Deflater), err);
    return state->deflaters != NULL;
}

static void png_close(const Encoding *encoding)
{
    mem_free(((PngState *)encoding->state)->deflaters);
}

static Png png_for(const Encoding *encoding, const Image *image)
{
    Png png = {
        .image = image, .deflaters = ((PngState *)encoding->state)->deflaters, .channels = image->transparent ? 4 : 3};
    png.row_size = 1 + (size_t)image->width * png.channels;
    png.strip_rows = STRIP_BYTES / png.row_size;
    png.strip_count = howmany(image->height, png.strip_rows);
    return png;
}

// Puts the length, type and CRC around the data that runs from `chunk + CHUNK_HEAD` to `end`.
static uint8_t *close_chunk(uint8_t *chunk, const char *type, uint8_t *end)
{
    put_bytes(put_big_endian(chunk, end - chunk - CHUNK_HEAD, 4), type, 4);
    return put_big_endian(end, crc32_gzip_refl(0, chunk + 4, end - chunk - 4), 4);
}

// A field of a chunk: its value and its size in bytes. A size of 0 ends a list of them.
typedef struct ChunkField {
    uint32_t value;
    int size;
} ChunkField;

static bool append_chunk(const char *type, const ChunkField *fields, Buffer *out, Error *err)
{
    uint8_t chunk[64], *to = chunk + CHUNK_HEAD;
    for (; fields->size; fields++)
        to = put_big_endian(to, fields->value, fields->size);
    return buffer_append(out, chunk, close_chunk(chunk, type, to) - chunk, err);
}

static size_t strip_size(const Png *png, size_t strip)
{
    return MIN(png->strip_rows, png->image->height - strip * png->strip_rows) * png->row_size;
}

static void filter_strip(const Png *png, size_t strip, uint8_t *to)
{
    static Color above_the_top[LIMIT_PIXELS_PER_SIDE];
    const Image *image = png->image;
    const uint8_t *end = to + strip_size(png, strip);
    for (size_t y = strip * png->strip_rows; to < end; y++, to += png->row_size) {
        const Color *row = &image->pixels[y * image->width];
        *to = FILTER_UP;
        SIMD(png_filter_up)(row, y ? row - image->width : above_the_top, image->width, png->channels, to + 1);
    }
}

// Data that does not shrink is stored, at 5 bytes more for every 64 KiB.
static size_t deflated_bound(size_t size)
{
    return size + 512;
}

static uint8_t *deflate_strip(Deflater *deflater, size_t size, bool last, uint8_t *to, Error *err)
{
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = deflater->tokens;
    stream->level_buf_size = sizeof deflater->tokens;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = last;
    stream->next_in = deflater->filtered;
    stream->avail_in = size;
    stream->next_out = to;
    stream->avail_out = deflated_bound(size);
    int status = isal_deflate_stateless(stream);
    if (status == COMP_OK)
        return stream->next_out;
    error_set(err, ERROR_INTERNAL, "compressing a PNG failed with ISA-L status %d", status);
    return NULL;
}

static uint8_t *write_strips(const void *source, Span span, uint8_t *chunk)
{
    const Png *png = source;
    Deflater *deflater = &png->deflaters[span.worker];
    for (size_t strip = span.first; chunk && strip < span.end; strip++) {
        size_t size = strip_size(png, strip);
        filter_strip(png, strip, deflater->filtered);
        png->checksums[strip] = isal_adler32(1, deflater->filtered, size);
        uint8_t *to = put_big_endian(chunk + CHUNK_HEAD, png->sequence + strip, png->sequence ? 4 : 0);
        if (strip == 0)
            to = put_text(to, "\x78\x01"); // zlib's header: deflate, with a window of 32 KiB.
        to = deflate_strip(deflater, size, strip + 1 == png->strip_count, to, span.err);
        chunk = to ? close_chunk(chunk, png->sequence ? "fdAT" : "IDAT", to) : NULL;
    }
    return chunk;
}

// Adler-32 is a sum of bytes that starts at 1, and the sum of those sums; so a strip's follows on from any start.
static uint32_t joint_checksum(const Png *png)
{
    uint64_t sum = 1, sum_of_sums = 0;
    for (size_t strip = 0; strip < png->strip_count; strip++) {
        uint64_t head_start = sum + ADLER_MODULUS - 1;
        sum_of_sums =
            (sum_of_sums + (png->checksums[strip] >> 16) + head_start * strip_size(png, strip)) % ADLER_MODULUS;
        sum = (head_start + (png->checksums[strip] & 0xFFFF)) % ADLER_MODULUS;
    }
    return (uint32_t)(sum_of_sums << 16 | sum);
}

// Appends one chunk per strip, and one for the checksum.
static bool append_pixels(Png *png, Buffer *out, Error *err)
{
    Records strips = {png->strip_count, deflated_bound(strip_size(png, 0)) + 32, write_strips, png};
    png->checksums = mem_alloc(png->strip_count, sizeof(uint32_t), err);
    bool ok = png->checksums && records_append_varying(strips, out, err);
    if (ok) {
        ChunkField fields[] = {{png->sequence + png->strip_count, 4}, {joint_checksum(png), 4}, {0}};
        ok = png->sequence ? append_chunk("fdAT", fields, out, err) : append_chunk("IDAT", fields + 1, out, err);
    }
    mem_free(png->checksums);
    return ok;
}

static bool append_header(const Image *image, Buffer *out, Error *err)
{
    enum { BIT_DEPTH = 8, RGB = 2, RGBA = 6 };
    ChunkField header[] = {
        {image->width, 4}, {image->height, 4}, {BIT_DEPTH, 1}, {image->transparent ? RGBA : RGB, 1}, {0, 3}, {0}};
    return buffer_append(out, "\x89PNG\r\n\x1A\n", 8, err) && append_chunk("IHDR", header, out, err);
}

static bool append_end(const Encoding *encoding, Buffer *out, Error *err)
{
    (void)encoding;
    return append_chunk("IEND", &(ChunkField){0}, out, err);
}

static bool png_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    Png png = png_for(encoding, &frame->image);
    return append_header(png.image, out, err) && append_pixels(&png, out, err) && append_end(encoding, out, err);
}

// The frame covers the whole canvas and replaces what was there. Its delay is a fraction of 16-bit numbers.
static bool append_frame_control(const Frame *frame, double fps, uint32_t sequence, Buffer *out, Error *err)
{
    uint32_t numerator = fps == floor(fps) ? 1 : (uint32_t)CLAMP(UINT16_MAX / fps, 1, 1000);
    uint32_t denominator = (uint32_t)CLAMP(round(fps * numerator), 1, UINT16_MAX);
    ChunkField control[] = {{sequence, 4},
                            {frame->image.width, 4},
                            {frame->image.height, 4},
                            {0, 4},
                            {0, 4},
                            {numerator, 2},
                            {denominator, 2},
                            {0, 2},
                            {0}};
    return append_chunk("fcTL", control, out, err);
}

static bool apng_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    enum { LOOP_FOREVER = 0 };
    Png png = png_for(encoding, &frame->image);
    ChunkField animation[] = {{encoding->sequence.total, 4}, {LOOP_FOREVER, 4}, {0}};
    if (encoding->frame == 0 && !(append_header(png.image, out, err) && append_chunk("acTL", animation, out, err)))
        return false;
    // The first frame numbers only its control chunk; the others number all of theirs.
    uint32_t control = encoding->frame ? 1 + (encoding->frame - 1) * (png.strip_count + 2) : 0;
    png.sequence = encoding->frame ? control + 1 : 0;
    return append_frame_control(frame, encoding->sequence.fps, control, out, err) && append_pixels(&png, out, err);
}

const Format png_format = {
    .name = "png",
    .media_type = "image/png",
    .help = "A picture of each frame, lossless, with alpha on a transparent background.",
    .part = FRAME_PIXELS,
    .state_size = sizeof(PngState),
    .open = png_open,
    .close = png_close,
    .write = png_write,
    .expansion = 2,
};

const Format apng_format = {
    .name = "apng",
    .media_type = "image/apng",
    .help = "All frames as one animated PNG, which loops.",
    .part = FRAME_PIXELS,
    .holds_frames = true,
    .state_size = sizeof(PngState),
    .open = png_open,
    .close = png_close,
    .write = apng_write,
    .finish = append_end,
    .expansion = 2,
};
