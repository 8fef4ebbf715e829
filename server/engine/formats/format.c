#include "formats/format.h"

#include <string.h>

extern const Format glb_format, obj_format, ply_format, stl_format, png_format, jpg_format, apng_format, pfm_format,
    nrrd_format, json_format, r16_format, tiles_format, mp4_format, webm_format, gif_format;

const Format *const formats[] = {
    &glb_format,  &obj_format, &ply_format, &stl_format,  &png_format,  &jpg_format, &apng_format,  &mp4_format,
    &webm_format, &gif_format, &pfm_format, &nrrd_format, &json_format, &r16_format, &tiles_format, NULL,
};

_Static_assert(COUNT_OF(formats) - 1 <= MOST_FORMATS, "arrays that list formats must hold them all");

void frame_free(Frame *frame)
{
    mesh_free(&frame->mesh);
    image_free(&frame->image);
    grid_free(&frame->grid);
    mem_free(frame->heights);
    *frame = (Frame){0};
}

size_t format_options_index(const Format *format)
{
    size_t index = 0;
    while (formats[index]->options.rows != format->options.rows)
        index++;
    return index;
}

bool format_owns_options(const Format *format)
{
    return format->options.count && formats[format_options_index(format)] == format;
}

const Format *format_find(const char *name, Error *err)
{
    for (const Format *const *format = formats; *format; format++)
        if (strcasecmp(name, (*format)->name) == 0 || ((*format)->alias && strcasecmp(name, (*format)->alias) == 0))
            return *format;

    NameList names = {0};
    for (const Format *const *format = formats; *format; format++)
        name_list_add(&names, (*format)->name);
    error_set(err, ERROR_INVALID, "there is no format \"%.64s\"; the formats are %s", name, names.text);
    return NULL;
}
