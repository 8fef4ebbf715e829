#include "formats/read/ply_header.h"

#include "base/memory.h"

enum { MOST_ELEMENTS = 1024, MOST_PROPERTIES = 4096 };

static bool read_format(Slice line, PlyHeader *header, Error *err)
{
    static const char *const names[] = {[ENCODING_TEXT] = "ascii",
                                        [ENCODING_LITTLE_ENDIAN] = "binary_little_endian",
                                        [ENCODING_BIG_ENDIAN] = "binary_big_endian"};
    Slice name = slice_word(&line);
    ValueEncoding *encoding = &header->body.encoding;
    for (*encoding = 0; *encoding < COUNT_OF(names); ++*encoding)
        if (slice_is(name, names[*encoding]))
            return true;
    return slice_fail(header->body.file, name.at, err, "the format must be %s, %s or %s", names[0], names[1], names[2]);
}

static bool read_element(Slice line, PlyHeader *header, Error *err)
{
    PlyElement element = {.name = slice_word(&line)};
    if (!slice_count(slice_word(&line), &element.count))
        return slice_fail(header->body.file, line.at, err, "an element needs a name and a count");
    if (header->element_count == MOST_ELEMENTS)
        return error_set(err, ERROR_TOO_LARGE, "the header passes the limit of %d elements", MOST_ELEMENTS);
    if (!mem_reserve(&header->elements, header->element_count + 1, err))
        return false;
    header->elements[header->element_count++] = element;
    return true;
}

static bool read_property(Slice line, PlyHeader *header, Error *err)
{
    Slice file = header->body.file, type = slice_word(&line);
    if (!header->element_count)
        return slice_fail(file, line.at, err, "a property comes before any element");
    PlyElement *element = &header->elements[header->element_count - 1];
    if (element->property_count == MOST_PROPERTIES)
        return error_set(err, ERROR_TOO_LARGE, "an element passes the limit of %d properties", MOST_PROPERTIES);
    PlyProperty property = {.is_list = slice_is(type, "list")};
    if ((property.is_list && !scalar_named(file, slice_word(&line), &property.length_type, err)) ||
        !scalar_named(file, property.is_list ? slice_word(&line) : type, &property.type, err) ||
        !mem_reserve(&element->properties, element->property_count + 1, err))
        return false;
    property.name = slice_word(&line);
    element->properties[element->property_count++] = property;
    element->least_size += scalar_size(property.is_list ? property.length_type : property.type);
    element->list_count += property.is_list;
    return true;
}

// Lines of any other kind are comments, even where an exporter forgot to say so.
bool ply_header_read(Slice file, PlyHeader *out, Error *err)
{
    *out = (PlyHeader){.body = {file, file, ENCODING_TEXT}};
    Slice *rest = &out->body.rest;
    if (!slice_is(slice_word(rest), "ply"))
        return slice_fail(file, file.at, err, "a PLY file starts with the word \"ply\"");
    while (!slice_is_empty(*rest)) {
        Slice line = slice_line(rest), keyword = slice_word(&line);
        if (slice_is(keyword, "end_header"))
            return true;
        if ((slice_is(keyword, "format") && !read_format(line, out, err)) ||
            (slice_is(keyword, "element") && !read_element(line, out, err)) ||
            (slice_is(keyword, "property") && !read_property(line, out, err)))
            return false;
    }
    return error_set(err, ERROR_UNREADABLE, "the file ends early, at byte %zu, before \"end_header\"",
                     slice_size(file));
}

void ply_header_free(PlyHeader *header)
{
    for (size_t i = 0; i < header->element_count; i++)
        mem_free(header->elements[i].properties);
    mem_free(header->elements);
    *header = (PlyHeader){0};
}
