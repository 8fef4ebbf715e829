// A format that can be uploaded. All reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/bundle.h"
#include "formats/read/model.h"
#include "formats/read/slice.h"

// How much of a file's start is searched for signs of its format.
#define READER_SNIFF_BYTES (64 * KIB)

// The file to read, and those that came with it.
typedef struct ReaderInput {
    const char *name;
    Slice file;
    Bundle bundle;
    bool may_borrow; // The bytes outlive the asset, which may then point into them.
} ReaderInput;

typedef struct Reader {
    const char *extensions; // With a '|' between them.

    // Whether the content leaves no doubt of the format; and whether it would do, if the name says nothing.
    // Either may be NULL.
    bool (*recognises)(Slice file);
    bool (*resembles)(Slice file);

    // A reader has one of these two: the first for a lone mesh or set of particles.
    // The caller frees the result, after a failure too.
    bool (*read_model)(Slice file, Model *out, Error *err);
    bool (*read_asset)(const ReaderInput *input, Asset *out, Error *err);
} Reader;

extern const Reader nifti_reader, metaimage_reader, image_reader, r16_reader;
extern const Reader nrrd_reader, npy_reader, obj_reader, ply_reader, bgeo_reader, stl_reader, vtk_reader, table_reader,
    glb_reader, gltf_reader, fbx_reader, collada_reader, vtk_xml_reader, off_reader, threemf_reader;

// Text has no NUL, and binary data nearly always has one early on.
static inline bool reader_sees_text(Slice file)
{
    return !slice_has(slice_head(file, KIB), '\0');
}
