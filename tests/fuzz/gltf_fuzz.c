// Uploads of glTF and GLB scenes.
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    asset_fuzz((const char *[]){"a.gltf", NULL}, (Bytes){data, size});
    return 0;
}
