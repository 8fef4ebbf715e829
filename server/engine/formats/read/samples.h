// Making a volume asset of the samples in a file, whatever its header looks like. All reentrant.
//
// Each function checks the layout against the limits and the memory budget before it allocates. The caller frees the
// asset, after a failure too.
#pragma once

#include "formats/asset.h"
#include "formats/read/values.h"

enum { MOST_LAYERS = 256 };

typedef struct VolumeLayout {
    Grid grid; // Its sizes, type, origin and axes.
    bool is_big_endian;
    size_t later_volumes; // Beyond the first. They are frames, or else layers.
    bool are_layers;
    size_t run;       // Where volumes are interleaved, how many samples of one come together; else 0.
    AssetSpace space; // Every frame gets these two.
    bool declares_labels;
} VolumeLayout;

// The space of a scan, in millimetres, whose y and z run towards anterior and superior, or against them.
static inline AssetSpace anatomical_space(bool y_is_anterior)
{
    return (AssetSpace){vec3(0, 0, 1), vec3(0, y_is_anterior ? 1 : -1, 0), 1e-3};
}

// Metres in a unit such as "mm" or "micron"; 0 if it is not known.
double metres_in_unit(Slice unit);

// Finds a type by a format's own names, which have a '|' between those for one type.
MUST_USE bool scalar_among(Slice name, const char *const names[SCALAR_COUNT], Scalar *out);

// For a size in a header. One that passes the limit still does so.
static inline int volume_side(size_t samples)
{
    return (int)MIN(samples, INT32_MAX);
}

// Checks the layout, and gives the bytes of all its samples.
MUST_USE bool volume_layout_bytes(const VolumeLayout *layout, size_t *out, Error *err);

// For samples that start `body.rest`. Where it can, the asset borrows them if `may_borrow`. More than a line end after
// them is refused.
MUST_USE bool volume_from_bytes(const VolumeLayout *layout, Values body, bool may_borrow, Asset *out, Error *err);

// Fills `to` with the next `size` bytes of samples, in the layout's byte order. It is asked for whole volumes.
typedef bool SampleSource(void *context, void *to, size_t size, Error *err);

MUST_USE bool volume_from_source(const VolumeLayout *layout, SampleSource *source, void *context, Asset *out,
                                 Error *err);

// One file's share of the samples.
typedef struct SampleFile {
    Slice data;
    const char *codec; // As importer_decompress() names it; NULL for raw data.
    size_t skipped;    // Bytes before the samples, once decompressed.
    bool at_end;       // Instead, raw samples are the last bytes.
    size_t start;      // For messages: how far into its file `data` is.
} SampleFile;

// For samples that are shared equally among one or more files.
MUST_USE bool volume_from_files(const VolumeLayout *layout, const SampleFile *files, size_t count, bool may_borrow,
                                Asset *out, Error *err);

// Surplus data means a wrong type or size, and so a scrambled volume. It starts `body->rest`.
bool samples_refuse_surplus(const Values *body, Error *err);
