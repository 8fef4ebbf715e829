// Uploads of CSV, XYZ and legacy VTK particles.
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    asset_fuzz((const char *[]){"a.csv", "a.vtk", NULL}, (Bytes){data, size});
    return 0;
}
