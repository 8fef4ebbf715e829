#include "client/view/screenshot.h"

#include <errno.h>
#include <string.h>

#include "client/view/screen.h"
#include "formats/encoder.h"

// By name, since the list of all formats would bring the mesh writers into the viewer.
extern const Format png_format, jpg_format;

static const Format *format_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && (!strcasecmp(dot, ".jpg") || !strcasecmp(dot, ".jpeg")))
        return &jpg_format;
    return dot && !strcasecmp(dot, ".png") ? &png_format : NULL;
}

bool screenshot_check(const char *path, Error *err)
{
    return format_of(path) || error_param(err, "screenshot", "the name must end in .png or .jpg");
}

static bool write_file(const char *path, Bytes bytes, Error *err)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    written = file && fclose(file) == 0 && written;
    return written || error_set(err, ERROR_NO_SPACE, "cannot write %s: %s", path, strerror(errno));
}

bool screenshot_save(Viewer *viewer, const char *path, Error *err)
{
    Frame frame = {.image = {.width = viewer->width, .height = viewer->height}};
    Image *image = &frame.image;
    image->pixels = mem_alloc((size_t)image->width * image->height, sizeof(Color), err);
    if (!image->pixels)
        return false;
    Buffer file = {0};
    bool saved = screen_capture(viewer, image->pixels, err) &&
                 format_encode(format_of(path), NULL, &frame, &file, err) && write_file(path, buffer_bytes(&file), err);
    buffer_free(&file);
    image_free(image);
    return saved;
}
