// What the sandboxed child says that an FBX or Collada file holds.
#include "base/compute.h"
#include "formats/read/imported.h"
#include "formats/read/model_asset.h"
#include "tests/unit/support/asset_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    compute_set_threads(1);
    Model model = {0};
    Asset asset = {0};
    Error err;
    if (imported_take_output((Slice){(const char *)data, (const char *)data + size}, &model, &err) &&
        model_to_asset(&model, &asset, &err))
        assert(!asset_fault(&asset));
    model_free(&model);
    asset_free(&asset);
    return 0;
}
