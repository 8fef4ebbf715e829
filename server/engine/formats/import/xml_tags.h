// What the XML decoder writes: for each start tag, an XmlRecord and then `size` bytes of strings, each ended by a NUL.
// They are the element's name, then each attribute's name and value. Names have lost their namespace prefixes.
#pragma once

#include "base/macros.h"

enum { XML_MOST_DEPTH = 64 };

typedef struct XmlRecord {
    uint32_t depth;      // 0 for the root.
    uint32_t start, end; // Where the tag lies in the file.
    uint32_t size;
} XmlRecord;
