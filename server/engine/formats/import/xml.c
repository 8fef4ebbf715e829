// XML's start tags, through expat. A document type is refused, so there are no entities to fetch or to expand.
#include <expat.h>
#include <string.h>

#include "formats/import/decoder.h"
#include "formats/import/xml_tags.h"

// Expat 2.9 prefers 64-bit forms of the calls that give a position. Debian 12 lacks them, and a file is under 4 GiB.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

typedef struct XmlParse {
    XML_Parser parser;
    uint32_t depth;
    const char *problem;
} XmlParse;

static void stop(XmlParse *parse, const char *problem)
{
    parse->problem = problem;
    XML_StopParser(parse->parser, XML_FALSE);
}

// A namespace's declaration keeps its prefix, lest it pass for an attribute.
static const char *local_name(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon && strncmp(name, "xmlns:", 6) != 0 ? colon + 1 : name;
}

static const char *attribute_string(const char **attributes, size_t index)
{
    return index % 2 ? attributes[index] : local_name(attributes[index]);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    XmlParse *parse = context;
    if (parse->depth == XML_MOST_DEPTH) {
        stop(parse, "its elements pass the limit of 64 deep");
        return;
    }
    name = local_name(name);
    uint32_t start = (uint32_t)XML_GetCurrentByteIndex(parse->parser);
    XmlRecord record = {parse->depth++, start, start + (uint32_t)XML_GetCurrentByteCount(parse->parser),
                        (uint32_t)strlen(name) + 1};
    for (size_t i = 0; attributes[i]; i++)
        record.size += (uint32_t)strlen(attribute_string(attributes, i)) + 1;
    decoder_write(&record, sizeof record);
    decoder_write(name, strlen(name) + 1);
    for (size_t i = 0; attributes[i]; i++) {
        const char *text = attribute_string(attributes, i);
        decoder_write(text, strlen(text) + 1);
    }
}

static void end_element(void *context, const char *name)
{
    (void)name;
    ((XmlParse *)context)->depth--;
}

static void start_doctype(void *context, const char *name, const char *system, const char *public, int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    stop(context, "a DOCTYPE is not allowed");
}

ImportStatus decode_xml(const char *name, Bytes file)
{
    (void)name;
    if (file.size > UINT32_MAX)
        return decoder_refuse("the XML passes the limit of 4 GiB");
    // Whatever the declaration says, the engine has made UTF-16 into UTF-8.
    XmlParse parse = {.parser = XML_ParserCreate("UTF-8")};
    if (!parse.parser)
        return IMPORT_NO_MEMORY;
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, start_element, end_element);
    XML_SetStartDoctypeDeclHandler(parse.parser, start_doctype);
    size_t done = 0;
    do {
        size_t step = MIN(file.size - done, MIB);
        done += step;
        if (XML_Parse(parse.parser, (const char *)file.data + done - step, (int)step, done == file.size) ==
            XML_STATUS_OK)
            continue;
        enum XML_Error code = XML_GetErrorCode(parse.parser);
        if (code == XML_ERROR_NO_MEMORY)
            return IMPORT_NO_MEMORY;
        if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN)
            parse.problem = "it ends early; was it cut short?";
        return decoder_refuse("line %lu: the XML cannot be read: %s", XML_GetCurrentLineNumber(parse.parser),
                              parse.problem ?: XML_ErrorString(code));
    } while (done < file.size);
    return IMPORT_DONE;
}
