// TIFF and BigTIFF through libtiff: one page is an image, and several are a volume.
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#include "formats/half.h"
#include "formats/import/decoder.h"
#include "formats/import/tiff_stack.h"

typedef struct TiffSource {
    Bytes file;
    uint64_t at;
} TiffSource;

static tmsize_t source_read(thandle_t handle, void *to, tmsize_t wanted)
{
    TiffSource *source = handle;
    size_t start = MIN(source->at, source->file.size), size = MIN((size_t)wanted, source->file.size - start);
    memcpy(to, source->file.data + start, size);
    source->at += size;
    return (tmsize_t)size;
}

static toff_t source_size(thandle_t handle)
{
    return ((TiffSource *)handle)->file.size;
}

static toff_t source_seek(thandle_t handle, toff_t offset, int whence)
{
    TiffSource *source = handle;
    source->at = offset + (whence == SEEK_CUR ? source->at : whence == SEEK_END ? source->file.size : 0);
    return source->at;
}

static int source_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

static int source_map(thandle_t handle, void **start, toff_t *size)
{
    *start = (void *)((TiffSource *)handle)->file.data;
    *size = source_size(handle);
    return 1;
}

static char last_error[256] = "it is damaged or ends early";

PRINTF_LIKE(2, 0) static void keep_error(const char *module, const char *format, va_list values)
{
    (void)module;
    vsnprintf(last_error, sizeof last_error, format, values);
}

static ImportStatus refuse_page(uint32_t page)
{
    return decoder_refuse("page %u of the TIFF cannot be read: %s", page + 1, last_error);
}

// What all pages must share. It has no padding.
typedef struct TiffPage {
    uint32_t width, height, depth;
    uint16_t channels, bits, sample_format, photometric;
} TiffPage;

static TiffPage describe_page(TIFF *tiff)
{
    TiffPage page = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_IMAGEDEPTH, &page.depth);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page.channels);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page.sample_format);
    return page;
}

// Unsigned samples are widened to whole bytes, and half floats to floats. SCALAR_COUNT if there is no such type.
static Scalar sample_type(TiffPage page)
{
    if (page.sample_format == SAMPLEFORMAT_IEEEFP)
        return page.bits == 64 ? SCALAR_DOUBLE : page.bits == 32 || page.bits == 16 ? SCALAR_FLOAT : SCALAR_COUNT;
    bool is_unsigned = page.sample_format == SAMPLEFORMAT_UINT || page.sample_format == SAMPLEFORMAT_VOID;
    for (Scalar type = SCALAR_INT8; type < SCALAR_COUNT && (is_unsigned || page.sample_format == SAMPLEFORMAT_INT);
         type += 2)
        if (page.bits == 8 * scalar_size(type) || (is_unsigned && page.bits < MIN(8 * scalar_size(type), 16)))
            return type + is_unsigned;
    return SCALAR_COUNT;
}

// Moves on to the next page that is no thumbnail, overview or mask. At the end, *is_whole says whether it was proper.
static bool next_page(TIFF *tiff, bool *is_whole)
{
    for (uint32_t kind = FILETYPE_MASK; kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);) {
        *is_whole = TIFFLastDirectory(tiff);
        if (*is_whole || !TIFFReadDirectory(tiff))
            return false;
        TIFFGetFieldDefaulted(tiff, TIFFTAG_SUBFILETYPE, &kind);
    }
    return true;
}

// Whether the page's samples lie in the file as they would in memory, from *at, which moves past them.
static bool continues_raw(TIFF *tiff, TiffPage page, uint64_t *at)
{
    uint16_t compression, fill_order;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_FILLORDER, &fill_order);
    if (compression != COMPRESSION_NONE || fill_order != FILLORDER_MSB2LSB || TIFFIsTiled(tiff) || page.channels != 1 ||
        page.bits != 8 * scalar_size(sample_type(page)))
        return false;
    uint64_t end = *at + (uint64_t)page.width * page.height * (page.bits / 8);
    for (uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); strip++) {
        if (TIFFGetStrileOffset(tiff, strip) != *at)
            return false;
        *at += TIFFGetStrileByteCount(tiff, strip);
    }
    return *at == end;
}

// Copies `count` samples to every `step`th place of `to`.
static void unpack_row(const uint8_t *from, size_t count, TiffPage page, size_t step, uint8_t *to)
{
    size_t size = scalar_size(sample_type(page));
    if (page.bits == 8 * size && step == 1) {
        memcpy(to, from, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++, to += step * size) {
        uint16_t bits = 0;
        if (page.bits == 8 * size) {
            memcpy(to, from + i * size, size);
        } else if (page.sample_format == SAMPLEFORMAT_IEEEFP) {
            memcpy(&bits, from + i * sizeof bits, sizeof bits);
            memcpy(to, &(float){half_to_float(bits)}, size);
        } else {
            for (size_t bit = i * page.bits; bit < (i + 1) * page.bits; bit++)
                bits = (uint16_t)(bits << 1 | (from[bit / 8] >> (7 - bit % 8) & 1));
            memcpy(to, &bits, size);
        }
    }
}

// A strip is a tile as wide as the page. Each holds all channels, or in a planar file only one.
static bool read_samples(TIFF *tiff, TiffPage page, uint8_t *pixels)
{
    bool is_tiled = TIFFIsTiled(tiff);
    uint32_t width = page.width, height = 0;
    uint16_t planar;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &planar);
    TIFFGetFieldDefaulted(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &height);
    if (is_tiled)
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width);
    size_t planes = planar == PLANARCONFIG_SEPARATE ? page.channels : 1, size = scalar_size(sample_type(page));
    tmsize_t row_bytes = is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
    tmsize_t tile_bytes = is_tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    uint8_t *tile = width && height && tile_bytes > 0 ? malloc((size_t)tile_bytes) : NULL;
    bool ok = tile;
    uint32_t index = 0;
    for (size_t plane = 0; plane < planes; plane++)
        for (size_t top = 0; ok && top < page.height; top += height)
            for (size_t left = 0; ok && left < page.width; left += width) {
                size_t rows = MIN(height, page.height - top),
                       count = MIN(width, page.width - left) * page.channels / planes;
                ok = (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index++, tile, tile_bytes) >=
                     (tmsize_t)rows * row_bytes;
                for (size_t row = 0; ok && row < rows; row++)
                    unpack_row(tile + row * (size_t)row_bytes, count, page, planes,
                               pixels + (((top + row) * page.width + left) * page.channels + plane) * size);
            }
    free(tile);
    return ok;
}

// libtiff turns palettes, YCbCr, CMYK and Lab into RGBA. A stack's palette only colours its values, which are kept.
static ImportStatus write_pages(TIFF *tiff, TiffPage page, PixelHeader header)
{
    uint32_t pages = header.slices * header.frames;
    bool as_rgba = pages == 1 && page.photometric > PHOTOMETRIC_RGB;
    if (as_rgba)
        header = (PixelHeader){.width = page.width, .height = page.height, .channels = 4, .type = SCALAR_UINT8};
    decoder_write(&header, sizeof header);
    if (header.raw_start)
        return IMPORT_DONE;
    size_t size = (size_t)header.width * header.height * header.channels * scalar_size(header.type);
    void *pixels = malloc(size);
    if (!pixels)
        return IMPORT_NO_MEMORY;
    uint32_t done = 0;
    for (; done < pages && (done ? next_page(tiff, &(bool){0}) : TIFFSetDirectory(tiff, 0)); done++) {
        if (!(as_rgba ? TIFFReadRGBAImageOriented(tiff, page.width, page.height, pixels, ORIENTATION_TOPLEFT, 1)
                      : read_samples(tiff, page, pixels)))
            break;
        decoder_write(pixels, size);
    }
    free(pixels);
    return done == pages ? IMPORT_DONE : refuse_page(done);
}

// Checks that the pages are alike, and describes them. Leaves the file at its first page.
static ImportStatus survey_pages(TIFF *tiff, TiffPage first, PixelHeader *header)
{
    uint64_t start = TIFFGetStrileOffset(tiff, 0), at = start;
    uint32_t pages = 0;
    bool is_raw = start != 0, is_whole;
    do {
        TiffPage page = describe_page(tiff);
        if (memcmp(&page, &first, sizeof page) != 0)
            return decoder_refuse("page %u of the TIFF differs from the first in size or type, so they are no volume",
                                  pages + 1);
        is_raw = is_raw && continues_raw(tiff, page, &at);
        pages++;
    } while (next_page(tiff, &is_whole));
    if (!is_whole || !TIFFSetDirectory(tiff, 0))
        return refuse_page(pages);
    const char *description = "";
    float resolution[2] = {0};
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &resolution[0]);
    TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &resolution[1]);
    ImportStatus status = tiff_describe_stack(description, resolution, pages, is_raw, header);
    header->raw_start = is_raw && header->slices > 1 ? start : 0;
    header->is_big_endian = TIFFIsBigEndian(tiff) != 0;
    return status;
}

ImportStatus decode_tiff(const char *name, Bytes file)
{
    TIFFSetErrorHandler(keep_error);
    TIFFSetWarningHandler(NULL);
    TiffSource source = {file, 0};
    TIFF *tiff = TIFFClientOpen(name, "r", &source, source_read, source_read, source_seek, source_close, source_size,
                                source_map, NULL);
    if (!tiff)
        return refuse_page(0);
    TiffPage page = describe_page(tiff);
    PixelHeader header = {
        .width = page.width, .height = page.height, .channels = page.channels, .type = sample_type(page)};
    if (header.type == SCALAR_COUNT)
        return decoder_refuse(
            "the TIFF's samples, of %u bits and format %u, are not read; save them as integers or floats", page.bits,
            page.sample_format);
    if (page.depth > 1)
        return decoder_refuse("a TIFF with SGI's ImageDepth is not read; save it with a page for each slice");
    ImportStatus status = survey_pages(tiff, page, &header);
    return status == IMPORT_DONE ? write_pages(tiff, page, header) : status;
}
