// Images, for heightmaps and textures: PNG, JPEG and TIFF from the sandboxed child, and raw heights. A TIFF of several
// pages is a volume.
#include "formats/read/image.h"

#include "base/budget.h"
#include "formats/import/pixels.h"
#include "formats/read/importer.h"
#include "formats/read/reader.h"
#include "formats/read/samples.h"

static bool allocate_image(const PixelHeader *header, Asset *out, Error *err)
{
    if (header->width > IMAGE_MOST_SIDE || header->height > IMAGE_MOST_SIDE)
        return error_set(err, ERROR_TOO_LARGE, "an image of %u by %u pixels passes the limit of %d along a side",
                         header->width, header->height, IMAGE_MOST_SIDE);
    if (!header->width || !header->height || header->channels < 1 || header->channels > 4)
        return error_set(err, ERROR_UNREADABLE, "an image needs pixels with 1 to 4 channels, not %u by %u with %u",
                         header->width, header->height, header->channels);
    size_t size = (size_t)header->width * header->height * header->channels * scalar_size(header->type);
    void *pixels = budget_check(size, err) ? mem_alloc(size, 1, err) : NULL;
    out->image = (Raster){(int)header->width, (int)header->height, (int)header->channels, header->type, pixels};
    out->summary = (AssetSummary){.type = ASSET_IMAGE,
                                  .dimensions = {out->image.width, out->image.height},
                                  .bounds = BOX_EMPTY,
                                  .loaded_bytes = mem_size(pixels)};
    return pixels;
}

// Elevation models mark their gaps with these, which would flatten the rest of the range.
static bool is_no_data(double value)
{
    return !isfinite(value) || value == -9999 || value == -32767 || value == -32768 || value == -99999 || value < -1e30;
}

static bool find_range(Asset *asset, Error *err)
{
    const Raster *image = &asset->image;
    size_t channels = (size_t)image->channels, row_length = (size_t)image->width * channels;
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t y = 0; y < (size_t)image->height; y++) {
        if (!task_continue(err))
            return false;
        for (size_t channel = 0; channel < (channels < 3 ? 1 : 3); channel++)
            WITH_SCALAR(image->type, {
                const Number *row = (const Number *)image->pixels + y * row_length;
                for (size_t i = channel; i < row_length; i += channels) {
                    double value = (double)row[i];
                    if ((value < lowest || value > highest) && !is_no_data(value)) {
                        lowest = MIN(lowest, value);
                        highest = MAX(highest, value);
                    }
                }
            });
    }
    asset->summary.lowest = lowest;
    asset->summary.highest = highest;
    return lowest <= highest ||
           error_set(err, ERROR_UNREADABLE, "every pixel is infinite, not a number, or a no-data value");
}

bool asset_copy_image(const Raster *image, Asset *out, Error *err)
{
    PixelHeader header = {.width = (uint32_t)image->width,
                          .height = (uint32_t)image->height,
                          .channels = (uint32_t)image->channels,
                          .type = image->type};
    if (!allocate_image(&header, out, err))
        return false;
    memcpy(out->image.pixels, image->pixels, out->summary.loaded_bytes);
    return find_range(out, err);
}

static bool read_pages(void *import, void *to, size_t size, Error *err)
{
    return importer_read(import, to, size, err);
}

// x runs along a row, y down the rows and z through the pages, all in the unit of x.
static VolumeLayout stack_layout(const PixelHeader *header)
{
    VolumeLayout layout = {
        .grid = {.samples = {volume_side(header->width), volume_side(header->height), volume_side(header->slices)},
                 .type = header->type},
        .later_volumes = header->frames - 1,
        .run = header->frames_first ? (size_t)header->width * header->height : 0};
    double metres[3];
    for (int axis = 0; axis < 3; axis++) {
        const char *unit = header->units[axis];
        metres[axis] = metres_in_unit((Slice){unit, unit + strnlen(unit, PIXEL_UNIT_BYTES)});
        layout.grid.axes[axis].at[axis] =
            header->spacing[axis] * (metres[axis] && metres[0] ? metres[axis] / metres[0] : 1);
    }
    layout.space.metres_per_unit = metres[0];
    return layout;
}

static bool read_stack(const ReaderInput *input, Import *import, const PixelHeader *header, Asset *out, Error *err)
{
    if (header->channels != 1)
        return error_set(err, ERROR_UNREADABLE,
                         "the stack's pixels have %u channels, and a volume has one; save it in greyscale",
                         header->channels);
    VolumeLayout layout = stack_layout(header);
    if (!header->raw_start)
        return volume_from_source(&layout, read_pages, import, out, err);
    layout.is_big_endian = header->is_big_endian;
    size_t size;
    Slice samples = {slice_head(input->file, header->raw_start).end, input->file.end};
    return volume_layout_bytes(&layout, &size, err) &&
           volume_from_bytes(&layout, (Values){input->file, slice_head(samples, size), ENCODING_LITTLE_ENDIAN},
                             input->may_borrow, out, err);
}

static bool read_decoded(const ReaderInput *input, Import *import, Asset *out, Error *err)
{
    PixelHeader header;
    if (!importer_read(import, &header, sizeof header, err))
        return false;
    if (header.type >= SCALAR_COUNT)
        return error_set(err, ERROR_UNREADABLE, "the image's pixels are of no known type");
    if (header.slices > 1)
        return read_stack(input, import, &header, out, err);
    return allocate_image(&header, out, err) &&
           importer_read(import, out->image.pixels, out->summary.loaded_bytes, err) && find_range(out, err);
}

static const char *decoder_for(Slice file)
{
    static const struct {
        const char *decoder;
        char magic[5];
        size_t size;
    } formats[] = {{"png", "\x89PNG", 4}, {"jpeg", "\xFF\xD8\xFF", 3}, {"tiff", "II*", 4},
                   {"tiff", "II+", 4},    {"tiff", "MM\0*", 4},        {"tiff", "MM\0+", 4}};
    for (size_t i = 0; i < COUNT_OF(formats) && slice_size(file) >= 4; i++)
        if (memcmp(file.at, formats[i].magic, formats[i].size) == 0)
            return formats[i].decoder;
    return NULL;
}

static bool image_read(const ReaderInput *input, Asset *out, Error *err)
{
    const char *decoder = decoder_for(input->file);
    if (!decoder)
        return error_set(err, ERROR_UNREADABLE, "byte 0: this does not start as a PNG, a JPEG or a TIFF does");
    Import *import = importer_open(decoder, &input->file, 1, err);
    bool ok = import && read_decoded(input, import, out, err) && importer_finish(import, err);
    importer_close(import);
    return ok;
}

static bool image_recognises(Slice file)
{
    return decoder_for(file);
}

const Reader image_reader = {
    .extensions = "png|jpg|jpeg|tif|tiff", .recognises = image_recognises, .read_asset = image_read};

// Unity's and Unreal's heightmaps have no header: they are square, and their heights are little-endian.
static bool r16_read(const ReaderInput *input, Asset *out, Error *err)
{
    size_t size = slice_size(input->file), side = (size_t)round(sqrt((double)size / sizeof(uint16_t)));
    if (side * side * sizeof(uint16_t) != size)
        return error_set(
            err, ERROR_UNREADABLE,
            "%zu bytes are no square of 16-bit heights; save a heightmap that is not square as a 16-bit PNG", size);
    return asset_copy_image(&(Raster){(int)side, (int)side, 1, SCALAR_UINT16, (void *)input->file.at}, out, err);
}

const Reader r16_reader = {.extensions = "r16", .read_asset = r16_read};
