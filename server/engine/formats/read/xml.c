#include "formats/read/xml.h"

#include "formats/read/importer.h"
#include "formats/read/values.h"

bool xml_parse(Slice text, const char *ending, Buffer *records, Error *err)
{
    enum { STEP_BYTES = 64 * KIB };
    // A tag as short as <a/> has a record of 18 bytes.
    size_t limit = 5 * (slice_size(text) + strlen(ending)), count = STEP_BYTES;
    Import *import = importer_open("xml", (Slice[]){text, slice_of_text(ending)}, 2, err);
    bool ok = import;
    while (ok && count == STEP_BYTES && records->size <= limit) {
        uint8_t *room = buffer_room(records, STEP_BYTES, err);
        ok = room && importer_read_some(import, room, STEP_BYTES, &count, err);
        records->size += ok ? count : 0;
    }
    ok = ok && importer_finish(import, err);
    importer_close(import);
    return ok;
}

static bool take_tag(Slice file, Slice *rest, size_t deepest, XmlPath *path)
{
    XmlRecord record;
    if (slice_size(*rest) < sizeof record)
        return false;
    memcpy(&record, rest->at, sizeof record);
    rest->at += sizeof record;
    if (record.depth > deepest || record.start > record.end || record.end > slice_size(file) || !record.size ||
        record.size > slice_size(*rest) || rest->at[record.size - 1])
        return false;
    XmlTag *tag = &path->tags[path->depth = record.depth];
    *tag = (XmlTag){file, {file.at + record.start, file.at + record.end}, .attributes = slice_head(*rest, record.size)};
    tag->name = slice_until(&tag->attributes, '\0');
    rest->at += record.size;
    return true;
}

bool xml_visit(Slice file, Bytes records, XmlVisitor *visit, void *context, Error *err)
{
    XmlPath path;
    size_t visited = 0;
    for (size_t at = 0; at < records.size; visited++) {
        Slice rest = {(const char *)records.data + at, (const char *)records.data + records.size};
        if (!take_tag(file, &rest, visited ? MIN(path.depth + 1, XML_MOST_DEPTH - 1) : 0, &path) ||
            (visited && !path.depth))
            return error_set(err, ERROR_UNREADABLE, "the XML is damaged: the importer made no sense of it");
        if (!visit(context, &path) || (visited % 1024 == 0 && !task_continue(err)))
            return false;
        at = records.size - slice_size(rest);
    }
    return visited || slice_fail_early(file, err);
}

bool xml_is_at(const XmlPath *path, const char *names)
{
    for (size_t depth = 1; depth <= path->depth; depth++) {
        Slice name = path->tags[depth].name;
        size_t size = slice_size(name);
        if (strncmp(names, name.at, size) != 0 || names[size] != (depth < path->depth ? '/' : '\0'))
            return false;
        names += size + 1;
    }
    return path->depth > 0;
}

bool xml_has_root(Slice file, const char *name)
{
    Slice rest = slice_head(file, 16 * KIB);
    for (slice_skip_blanks(&rest); slice_starts(rest, "<?") || slice_starts(rest, "<!"); slice_skip_blanks(&rest)) {
        const char *close = slice_starts(rest, "<!--") ? "-->" : ">";
        const char *found = memmem(rest.at, slice_size(rest), close, strlen(close));
        rest.at = found ? found + strlen(close) : rest.end;
    }
    if (!slice_take(&rest, '<'))
        return false;
    Slice word = slice_word(&rest), root = slice_until(&word, '>');
    if (slice_has(root, ':'))
        slice_until(&root, ':');
    return slice_is(root, name);
}

Slice xml_attribute(const XmlTag *tag, const char *name)
{
    for (Slice rest = tag->attributes; !slice_is_empty(rest);) {
        Slice key = slice_until(&rest, '\0');
        if (!slice_is_empty(rest) && strcmp(key.at, name) == 0)
            return slice_until(&rest, '\0');
        slice_until(&rest, '\0');
    }
    return (Slice){tag->name.end, tag->name.end};
}

Slice xml_text(const XmlTag *tag)
{
    if (slice_size(tag->source) >= 2 && tag->source.end[-2] == '/')
        return (Slice){tag->source.end, tag->source.end};
    return slice_until(&(Slice){tag->source.end, tag->file.end}, '<');
}

bool xml_count(const XmlTag *tag, const char *name, size_t *out, Error *err)
{
    Slice value = slice_trim(xml_attribute(tag, name));
    return slice_count(value, out) || xml_fail(tag, err, "%.*s needs %s to be a whole number, not \"%.*s\"",
                                               SLICE_SHOWN(tag->name), name, SLICE_SHOWN(value));
}

bool xml_numbers(const XmlTag *tag, const char *name, bool required, size_t count, double *out, Error *err)
{
    Slice value = xml_attribute(tag, name);
    return (slice_is_empty(value) && !required) || values_parse_line(value, count, out) ||
           xml_fail(tag, err, "%.*s needs %s to be %zu number%s, not \"%.*s\"", SLICE_SHOWN(tag->name), name, count,
                    count == 1 ? "" : "s", SLICE_SHOWN(value));
}
