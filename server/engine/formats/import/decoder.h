// What runs inside isoforge-import's sandbox, where it may allocate and write but make no other system call.
// Each decoder is a file of this folder and a row of the table in main.c.
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "formats/import/protocol.h"

// Writes its result to stdout, and may still fail afterwards. `name` is its row's. It need free nothing.
typedef ImportStatus Decoder(const char *name, Bytes file);

// See pixels.h.
Decoder decode_png, decode_jpeg, decode_tiff;

// One or more whole streams, end to end, give their contents end to end.
Decoder decode_deflate, decode_bzip2;

// See unzip.h.
Decoder decode_zip;

// See assimp_output.h, draco_output.h and meshopt.h.
Decoder decode_assimp, decode_draco, decode_meshopt;

// See blocks.h and xml_tags.h.
Decoder decode_blocks, decode_xml;

void decoder_write(const void *data, size_t size);

// Gives the user's whole error message, and returns IMPORT_UNREADABLE.
ImportStatus decoder_refuse(const char *format, ...) PRINTF_LIKE(1, 2);
