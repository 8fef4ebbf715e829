// The samples that a text header describes, as NRRD and MetaImage keep them: after the header or in other files, and
// raw, compressed or as text. Reentrant.
#pragma once

#include "formats/read/reader.h"
#include "formats/read/samples.h"

typedef struct SampleStorage {
    Slice data_files; // As references_of_data_field() takes it; `at` is NULL if the samples follow the header.
    Slice rest;       // What follows the header.
    bool is_text;
    const char *codec; // As in a SampleFile.
    // What comes before each file's samples, in this order.
    size_t lines, bytes, decompressed_bytes;
    bool at_end; // Instead, raw samples are the last bytes.
} SampleStorage;

MUST_USE bool volume_from_storage(const ReaderInput *input, VolumeLayout layout, const SampleStorage *storage,
                                  Asset *out, Error *err);

// Fails about a field that is wrong, or missing if `value.at` is NULL. `names` has a '|' between its spellings.
bool header_refuse(Slice file, const char *names, Slice value, const char *need, Error *err);
