// Finding the side files that a file names, none of which may lie outside its bundle; and choosing among a zip's files.
#include <stdlib.h>

#include "base/memory.h"
#include "formats/read/contents.h"
#include "formats/references.h"

static void check_inside(const char *from, const char *path)
{
    char name[BUNDLE_NAME_BYTES];
    if (!bundle_resolve(from, path, name))
        return;
    for (Slice rest = {name, name + strlen(name)}; !slice_is_empty(rest);) {
        Slice part = slice_until(&rest, '/');
        if (slice_is_empty(part) || slice_is_any(part, ".|..") || slice_has(part, '\\'))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a.gltf", "b/a.obj", "b/c/a.mtl",   "a.mhd",     "a.dae",
                                        "a.fbx",  "a.hdr",   "_rels/.rels", "3D/a.model"};
    NamedFile files[COUNT_OF(names)];
    Error err;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        files[i] = (NamedFile){names[i], {data, size}};
        Buffer paths = {0};
        if (!references_list(files[i], &paths, &err))
            abort();
        FOR_EACH_PATH (path, paths)
            check_inside(names[i], path);
        buffer_free(&paths);
    }
    Bundle chosen;
    if (contents_choose((Bundle){files, COUNT_OF(files)}, &chosen, &err) && !chosen.count)
        abort();
    mem_free((NamedFile *)chosen.files);
    return 0;
}
