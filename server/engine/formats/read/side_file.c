#include "formats/read/side_file.h"

bool reader_side_file(const ReaderInput *input, const char *path, Slice *out, Error *err)
{
    const NamedFile *file = bundle_find(input->bundle, input->name, path);
    if (!file)
        return error_set(
            err, ERROR_UNREADABLE,
            "it needs the file \"%.200s\", which did not come with it; put that in its folder or below, "
            "where the command line and Python find it; or drop both on the page, or upload one zip of both",
            path);
    *out = slice_of_bytes(file->bytes);
    return true;
}
