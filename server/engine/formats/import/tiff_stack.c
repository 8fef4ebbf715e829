#include "formats/import/tiff_stack.h"

#include <cjson/cJSON.h>
#include <expat.h>
#include <math.h>

#include "formats/import/decoder.h"
#include "formats/read/slice.h"

typedef struct TiffStack {
    bool is_described;
    double slices, frames, channels;
    PixelHeader *header;
} TiffStack;

static void set_unit(PixelHeader *header, int axis, Slice unit)
{
    snprintf(header->units[axis], PIXEL_UNIT_BYTES, "%.*s", SLICE_SHOWN(unit));
}

// Lines of key=value. A hyperstack's slices vary faster than its frames.
static void read_imagej(Slice rest, const float resolution[2], TiffStack *stack)
{
    PixelHeader *header = stack->header;
    double images = 0;
    for (int axis = 0; axis < 3; axis++)
        header->spacing[axis] = axis < 2 && resolution[axis] > 0 ? 1.0 / resolution[axis] : 1;
    while (!slice_is_empty(rest)) {
        Slice value = slice_line(&rest), key = slice_until(&value, '=');
        double *number = slice_is(key, "images")     ? &images
                         : slice_is(key, "slices")   ? &stack->slices
                         : slice_is(key, "frames")   ? &stack->frames
                         : slice_is(key, "channels") ? &stack->channels
                         : slice_is(key, "spacing")  ? &header->spacing[2]
                                                     : NULL;
        if (number)
            *number = strtod(value.at, NULL);
        else if (slice_is_any(key, "unit|yunit|zunit"))
            set_unit(header, slice_is(key, "yunit") + 2 * slice_is(key, "zunit"), value);
    }
    if (images && stack->slices * stack->frames * stack->channels == 1)
        stack->slices = images;
    stack->is_described = stack->slices * stack->frames * stack->channels != 1;
}

static const char *attribute(const XML_Char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return otherwise;
}

// "The OME-TIFF format": the first Pixels element describes the first image. An axis with no size takes that of x.
static void start_ome_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    TiffStack *stack = context;
    const char *prefix_end = strrchr(name, ':');
    if (stack->is_described || strcmp(prefix_end ? prefix_end + 1 : name, "Pixels") != 0)
        return;
    stack->is_described = true;
    stack->slices = strtod(attribute(attributes, "SizeZ", "1"), NULL);
    stack->frames = strtod(attribute(attributes, "SizeT", "1"), NULL);
    stack->channels = strtod(attribute(attributes, "SizeC", "1"), NULL) / stack->header->channels;
    const char *order = attribute(attributes, "DimensionOrder", "");
    stack->header->frames_first = strcspn(order, "T") < strcspn(order, "Z");
    static const char *const names[3][2] = {{"PhysicalSizeX", "PhysicalSizeXUnit"},
                                            {"PhysicalSizeY", "PhysicalSizeYUnit"},
                                            {"PhysicalSizeZ", "PhysicalSizeZUnit"}};
    for (int axis = 0; axis < 3; axis++) {
        const char *size = attribute(attributes, names[axis][0], NULL),
                   *unit = attribute(attributes, names[axis][1], "um");
        stack->header->spacing[axis] = size ? strtod(size, NULL) : stack->header->spacing[0];
        if (size)
            set_unit(stack->header, axis, slice_of_text(unit));
    }
}

static bool read_ome(Slice text, TiffStack *stack)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return false;
    XML_SetUserData(parser, stack);
    XML_SetStartElementHandler(parser, start_ome_element);
    XML_Parse(parser, text.at, (int)MIN(slice_size(text), INT32_MAX), true);
    XML_ParserFree(parser);
    return stack->is_described;
}

// tifffile gives its array's shape. As in a NumPy file, the first of four axes is time, unless they are named.
static void read_shape(const char *text, uint32_t pages, TiffStack *stack)
{
    cJSON *json = cJSON_Parse(text), *shape = cJSON_GetObjectItem(json, "shape");
    const char *names = cJSON_GetStringValue(cJSON_GetObjectItem(json, "axes")) ?: "";
    int count = cJSON_GetArraySize(shape) - 2 - (stack->header->channels > 1);
    for (int axis = count; axis-- > 0;) {
        char name = (size_t)axis < strlen(names) ? names[axis] : '?';
        double size = cJSON_GetNumberValue(cJSON_GetArrayItem(shape, axis));
        if (name == 'T' && size > 1)
            stack->header->frames_first = stack->slices == 1;
        bool is_slices = name == 'Z' || (name != 'T' && name != 'C' && stack->slices == 1);
        *(name == 'C' ? &stack->channels : is_slices ? &stack->slices : &stack->frames) *= size;
    }
    // Pages that were appended one by one each describe only themselves.
    stack->is_described = stack->slices * stack->frames * stack->channels >= pages;
    cJSON_Delete(json);
}

static bool is_count(double number)
{
    return number >= 1 && number <= UINT32_MAX && number == floor(number);
}

ImportStatus tiff_describe_stack(const char *description, const float resolution[2], uint32_t pages, bool is_raw,
                                 PixelHeader *header)
{
    TiffStack stack = {false, 1, 1, 1, header};
    Slice text = slice_of_text(description);
    for (int axis = 0; axis < 3; axis++)
        header->spacing[axis] = 1;
    if (slice_starts(text, "ImageJ="))
        read_imagej(text, resolution, &stack);
    else if (slice_starts(text, "{"))
        read_shape(description, pages, &stack);
    else if (slice_contains(text, "openmicroscopy.org") && !read_ome(text, &stack))
        return decoder_refuse("the TIFF's OME description is damaged, or is in another file");
    if (!stack.is_described)
        stack = (TiffStack){false, pages, 1, 1, header};
    double total = stack.slices * stack.frames * stack.channels;
    // A large ImageJ file has a directory for its first page only.
    if (!is_count(stack.slices) || !is_count(stack.frames) || !is_count(stack.channels) || !is_count(total) ||
        (total != pages && !(pages == 1 && is_raw)))
        return decoder_refuse("the TIFF has %u pages, but its description counts %g; save one whole stack in one file",
                              pages, total);
    // Programs that are not told what a stack's only axis is may call it time or channels.
    bool has_one_axis = total == MAX(stack.slices, MAX(stack.frames, stack.channels));
    if (!has_one_axis && stack.channels > 1)
        return decoder_refuse("the stack has %g channels, and a volume has one; split them, as Image > Color > Split "
                              "Channels does in ImageJ",
                              stack.channels);
    header->slices = (uint32_t)(has_one_axis ? total : stack.slices);
    header->frames = (uint32_t)total / header->slices;
    return IMPORT_DONE;
}
