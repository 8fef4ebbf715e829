// What the sandboxed child says that a Draco mesh holds.
#include "formats/read/gltf_draco.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Slice rest = {(const char *)data, (const char *)data + size};
    GltfArray array;
    volatile double sum = 0; // So that the reads stay, for the sanitizer to check.
    for (uint32_t id; draco_take_array(&rest, &id, &array);) {
        for (size_t i = 0; i < array.count; i++)
            sum = sum + accessor_vec3(&array, i).x + (double)accessor_index(&array, i);
    }
    return 0;
}
