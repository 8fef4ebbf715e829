// What the importer may say of an XML file. The input is two bytes with the file's size, the file, and its records.
#include "base/budget.h"
#include "formats/read/vtk_dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t end = size < 2 ? SIZE_MAX : 2 + data[0] + 256 * (size_t)data[1];
    if (end > size)
        return 0;
    budget_set_total(64 * MIB);
    compute_set_threads(1);
    Asset asset = {0};
    Error err = {0};
    Slice file = {(const char *)data + 2, (const char *)data + end};
    if (!vtk_xml_read_records(file, (Bytes){data + end, size - end}, false, &asset, &err) && !err.kind)
        abort();
    asset_free(&asset);
    return 0;
}
