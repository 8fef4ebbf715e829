// The stream's binary messages, in every payload.
#include <stdlib.h>

#include "wire/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    WireMessage message;
    if (!wire_read((Bytes){data, size}, &message, &(Error){0}))
        return 0;
    const Mesh *mesh = &message.mesh;
    for (size_t i = 0; i < 3 * (size_t)mesh->triangle_count; i++) {
        if (mesh->indices[i] >= mesh->vertex_count)
            abort();
    }
    size_t array_bytes = 3 * sizeof(float) * mesh->vertex_count;
    if (mem_size(mesh->positions) < array_bytes || mem_size(mesh->normals) < array_bytes)
        abort();
    mesh_free(&message.mesh);
    return 0;
}
