// The JSON and the binary data of a glTF 2.0 file ("glTF 2.0 Specification", Khronos). Reentrant.
#pragma once

#include "base/scalar.h"
#include "formats/read/reader.h"

typedef enum GltfList {
    GLTF_ACCESSORS,
    GLTF_BUFFERS,
    GLTF_IMAGES,
    GLTF_MATERIALS,
    GLTF_MESHES,
    GLTF_NODES,
    GLTF_SAMPLERS,
    GLTF_SCENES,
    GLTF_SKINS,
    GLTF_TEXTURES,
    GLTF_VIEWS,
    GLTF_LIST_COUNT,
} GltfList;

// An array whose `count` elements are all there to be read. Starts as {0}, which stands for one that is absent.
typedef struct GltfArray {
    const char *data;
    size_t count, stride;
    int components;
    Scalar type;
    bool normalized;
    void *owned; // A block for the caller to free, or NULL.
} GltfArray;

// The functions below report their failures in `err`.
typedef struct Gltf {
    const ReaderInput *input;
    Error *err;
    cJSON *root;
    const cJSON **items[GLTF_LIST_COUNT];
    size_t counts[GLTF_LIST_COUNT];
    size_t upload_bytes, spent;

    Slice binary_chunk;
    struct GltfBuffer {
        Slice bytes; // NULL until first used.
        Buffer decoded;
    } * buffers;

    char *meshopt_output;
    Slice *meshopt_views; // For each buffer view, its part of that output, if any. NULL if nothing is compressed.

    Buffer draco_output;
    Slice *draco_meshes; // For each buffer view, its part of that output. NULL if nothing is compressed.
} Gltf;

// The caller closes it, after a failure too.
MUST_USE bool gltf_open(const ReaderInput *input, Gltf *out, Error *err);
void gltf_close(Gltf *gltf);

#define gltf_fail(gltf, ...) error_set((gltf)->err, ERROR_UNREADABLE, __VA_ARGS__)

// Instances let a small file describe any amount of work. This counts it, in bytes of a plain file that would take as
// long, and fails past 512 MiB plus 64 times the upload's size, or if the task is cancelled.
MUST_USE bool gltf_spend(Gltf *gltf, double bytes);

// The item whose number is `number`, or NULL with the error set. `index` may be NULL.
MUST_USE const cJSON *gltf_item(const Gltf *gltf, GltfList list, const cJSON *number, size_t *index);

// The first item of an array member, or NULL.
const cJSON *gltf_first(const cJSON *object, const char *key);

const cJSON *gltf_extension(const cJSON *object, const char *name);

// Fills `out` from an array of `count` numbers, and leaves it alone if the member is absent.
MUST_USE bool gltf_numbers(const Gltf *gltf, const cJSON *object, const char *key, int count, double *out);

// A member that is a whole number below 2^32, or 0 if absent.
MUST_USE bool gltf_size(const Gltf *gltf, const cJSON *object, const char *key, size_t *out);

// The bytes that an object's `buffer`, `byteOffset` and `byteLength` name. `index` is that of its buffer view.
MUST_USE bool gltf_range(Gltf *gltf, const cJSON *view, size_t index, Slice *out);

MUST_USE bool gltf_view(Gltf *gltf, const cJSON *number, Slice *out);

// The content of a data URI, which goes into `decoded`, or of a side file.
MUST_USE bool gltf_uri(const Gltf *gltf, const char *uri, Buffer *decoded, Slice *out);

// The accessor whose number is the member `key`, with any sparse values put in. Its elements must have from `fewest` to
// `most` components. The caller frees out->owned, after a failure too.
MUST_USE bool gltf_accessor(Gltf *gltf, const cJSON *object, const char *key, int fewest, int most, GltfArray *out);

// Gives the first `count` components of an element, or as many as it has.
ALWAYS_INLINE void accessor_get(const GltfArray *accessor, size_t element, int count, double *out)
{
    const char *at = accessor->data + element * accessor->stride;
    assert(element < accessor->count);
    WITH_SCALAR(accessor->type, {
        int bits = 8 * (int)sizeof(Number) - ((Number)-1 < 1);
        for (int i = 0; i < count && i < accessor->components; i++) {
            out[i] = (double)((const Stored *)at)[i];
            if (scalar_fits_float(NUMBER_TYPE) && scalar_is_integer(NUMBER_TYPE) && accessor->normalized)
                out[i] = fmaxf((float)out[i] / (float)((UINT64_C(1) << bits % 64) - 1), -1);
        }
    });
}

ALWAYS_INLINE Vec3 accessor_vec3(const GltfArray *accessor, size_t element)
{
    Vec3 value = vec3_all(0);
    accessor_get(accessor, element, 3, value.at);
    return value;
}

// For indices. Any value that cannot be one gives a number past every array's end.
ALWAYS_INLINE uint64_t accessor_index(const GltfArray *accessor, size_t element)
{
    assert(element < accessor->count);
    if (!scalar_is_integer(accessor->type))
        return UINT64_MAX;
    WITH_SCALAR(accessor->type, return (uint64_t) * (const Stored *)(accessor->data + element * accessor->stride));
}
