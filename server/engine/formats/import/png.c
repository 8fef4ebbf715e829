// PNG through libpng. Values are as stored, with no gamma; palettes and depths below 8 bits are expanded.
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "formats/import/decoder.h"
#include "formats/import/pixels.h"

typedef struct PngSource {
    Bytes file;
    size_t taken;
} PngSource;

static void take_bytes(png_structp png, png_bytep to, size_t size)
{
    PngSource *source = png_get_io_ptr(png);
    if (size > source->file.size - source->taken)
        png_error(png, "it ends early");
    memcpy(to, source->file.data + source->taken, size);
    source->taken += size;
}

static void fail(png_structp png, png_const_charp message)
{
    const PngSource *source = png_get_error_ptr(png);
    decoder_refuse("byte %zu: the PNG cannot be read: %s", source->taken, message);
    png_longjmp(png, 1);
}

static ImportStatus write_pixels(png_structp png, png_infop info)
{
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    PixelHeader header = {.width = png_get_image_width(png, info),
                          .height = png_get_image_height(png, info),
                          .channels = png_get_channels(png, info),
                          .type = png_get_bit_depth(png, info) == 16 ? SCALAR_UINT16 : SCALAR_UINT8};
    decoder_write(&header, sizeof header);
    size_t row_bytes = png_get_rowbytes(png, info), stride = passes > 1 ? row_bytes : 0;
    uint8_t *rows = calloc(passes > 1 ? header.height : 1, row_bytes);
    if (!rows)
        return IMPORT_NO_MEMORY;
    for (int pass = 1; pass <= passes; pass++)
        for (size_t y = 0; y < header.height; y++) {
            png_read_row(png, rows + y * stride, NULL);
            if (pass == passes)
                decoder_write(rows + y * stride, row_bytes);
        }
    free(rows);
    png_read_end(png, NULL);
    return IMPORT_DONE;
}

ImportStatus decode_png(const char *name, Bytes file)
{
    (void)name;
    PngSource source = {file, 0};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, fail, NULL);
    png_infop info = png_create_info_struct(png);
    if (!info)
        return IMPORT_NO_MEMORY;
    if (setjmp(png_jmpbuf(png)))
        return IMPORT_UNREADABLE;
    png_set_read_fn(png, &source, take_bytes);
    return write_pixels(png, info);
}
