// The records of an FBX file that give its blend shapes' weights.
#include <math.h>

#include "base/memory.h"
#include "formats/read/fbx_shapes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Slice file = {(const char *)data, (const char *)data + size};
    FbxShape *shapes;
    size_t count;
    Error err;
    bool ok = fbx_shapes(file, &shapes, &count, &err);
    for (size_t i = 0; ok && i < count; i++)
        if (!isfinite(shapes[i].weight) || shapes[i].name.at < file.at || shapes[i].name.end > file.end)
            abort();
    mem_free(shapes);
    return 0;
}
