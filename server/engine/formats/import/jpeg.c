// JPEG through libjpeg-turbo.
#include <stdlib.h>
#include <turbojpeg.h>

#include "formats/import/decoder.h"
#include "formats/import/pixels.h"

static ImportStatus refuse(tjhandle decoder)
{
    return decoder_refuse("the JPEG cannot be read: %s", tjGetErrorStr2(decoder));
}

ImportStatus decode_jpeg(const char *name, Bytes file)
{
    (void)name;
    tjhandle decoder = tjInitDecompress();
    if (!decoder)
        return IMPORT_NO_MEMORY;
    int width = 0, height = 0, subsampling, color_space = TJCS_RGB;
    if (tjDecompressHeader3(decoder, file.data, file.size, &width, &height, &subsampling, &color_space) != 0)
        return refuse(decoder);
    if (color_space == TJCS_CMYK || color_space == TJCS_YCCK)
        return decoder_refuse("a CMYK JPEG is not read; save it as RGB");
    int format = color_space == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
    PixelHeader header = {.width = (uint32_t)width,
                          .height = (uint32_t)height,
                          .channels = (uint32_t)tjPixelSize[format],
                          .type = SCALAR_UINT8};
    decoder_write(&header, sizeof header);
    size_t size = (size_t)header.width * header.height * header.channels;
    uint8_t *pixels = malloc(size);
    if (!pixels)
        return IMPORT_NO_MEMORY;
    // Damage, and an early end, are only warnings to libjpeg.
    bool ok = tjDecompress2(decoder, file.data, file.size, pixels, 0, 0, 0, format,
                            TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) == 0;
    if (ok)
        decoder_write(pixels, size);
    free(pixels);
    return ok ? IMPORT_DONE : refuse(decoder);
}
