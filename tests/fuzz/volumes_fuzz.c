// Uploads of volumes and images.
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    asset_fuzz((const char *[]){"a.nrrd", "a.mha", "a.nii", "a.r16", NULL}, (Bytes){data, size});
    return 0;
}
