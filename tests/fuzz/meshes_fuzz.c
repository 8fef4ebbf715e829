// Uploads of OBJ, PLY and STL meshes.
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    asset_fuzz((const char *[]){"a.obj", "a.ply", "a.stl", NULL}, (Bytes){data, size});
    return 0;
}
