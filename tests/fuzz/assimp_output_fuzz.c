// What the sandboxed child says that an FBX or Collada file holds.
#include "base/compute.h"
#include "formats/read/imported.h"
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    compute_set_threads(1);
    Asset asset = {0};
    Error err;
    if (imported_take_output(&(ReaderInput){.name = ""}, (Slice){(const char *)data, (const char *)data + size}, &asset,
                             &err))
        assert(!asset_fault(&asset));
    asset_free(&asset);
    return 0;
}
