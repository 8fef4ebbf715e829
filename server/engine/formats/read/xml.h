// The start tags of an XML document, which isoforge-import parses. All reentrant.
#pragma once

#include "base/buffer.h"
#include "formats/import/xml_tags.h"
#include "formats/read/slice.h"

typedef struct XmlTag {
    Slice file;
    Slice source; // The tag's own bytes in `file`.
    Slice name, attributes;
} XmlTag;

// The tags from the root's, which is first, down to the current one.
typedef struct XmlPath {
    XmlTag tags[XML_MOST_DEPTH];
    size_t depth; // Of the current one.
} XmlPath;

typedef bool XmlVisitor(void *context, const XmlPath *path);

// Parses `text` with `ending` after it, and appends the records of its tags.
MUST_USE bool xml_parse(Slice text, const char *ending, Buffer *records, Error *err);

// Visits each tag in turn, until one fails. Names and attributes point into `records`.
MUST_USE bool xml_visit(Slice file, Bytes records, XmlVisitor *visit, void *context, Error *err);

// Whether the current tag and those above it, the root aside, have these names, as in "resources/object".
bool xml_is_at(const XmlPath *path, const char *names);

// Whether the root element of what may be XML is called `name`, with or without a prefix.
bool xml_has_root(Slice file, const char *name);

// Empty if it is absent. A NUL follows it.
Slice xml_attribute(const XmlTag *tag, const char *name);

// What follows the tag, up to the next markup.
Slice xml_text(const XmlTag *tag);

// An attribute that must be a whole number, not negative.
MUST_USE bool xml_count(const XmlTag *tag, const char *name, size_t *out, Error *err);

// An attribute that must be `count` finite numbers. If it is absent and not `required`, `out` stays as it is.
MUST_USE bool xml_numbers(const XmlTag *tag, const char *name, bool required, size_t count, double *out, Error *err);

#define xml_fail(tag, err, ...) slice_fail((tag)->file, (tag)->source.at, err, __VA_ARGS__)
