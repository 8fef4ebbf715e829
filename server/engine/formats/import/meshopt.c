#include "formats/import/meshopt.h"

#include <meshoptimizer.h>
#include <stdlib.h>
#include <string.h>

#include "formats/import/decoder.h"

// The extension's rules, which the library only asserts.
static bool is_allowed(MeshoptView view)
{
    if (view.mode != MESHOPT_ATTRIBUTES)
        return (view.stride == 2 || view.stride == 4) && view.filter == MESHOPT_NO_FILTER &&
               (view.mode == MESHOPT_INDICES || view.count % 3 == 0);
    size_t least = view.filter == MESHOPT_QUATERNION ? 8 : 4;
    size_t most = view.filter == MESHOPT_QUATERNION || view.filter == MESHOPT_OCTAHEDRAL ? 8 : 256;
    return view.stride % 4 == 0 && view.stride >= least && view.stride <= most;
}

static bool decode_view(MeshoptView view, const uint8_t *from, void *to)
{
    static int (*const decoders[])(void *, size_t, size_t, const unsigned char *,
                                   size_t) = {[MESHOPT_ATTRIBUTES] = meshopt_decodeVertexBuffer,
                                              [MESHOPT_TRIANGLES] = meshopt_decodeIndexBuffer,
                                              [MESHOPT_INDICES] = meshopt_decodeIndexSequence};
    static void (*const filters[])(void *, size_t, size_t) = {[MESHOPT_OCTAHEDRAL] = meshopt_decodeFilterOct,
                                                              [MESHOPT_QUATERNION] = meshopt_decodeFilterQuat,
                                                              [MESHOPT_EXPONENTIAL] = meshopt_decodeFilterExp};
    if (decoders[view.mode](to, view.count, view.stride, from, view.size) != 0)
        return false;
    if (filters[view.filter])
        filters[view.filter](to, view.count, view.stride);
    return true;
}

ImportStatus decode_meshopt(const char *name, Bytes file)
{
    MeshoptView view;
    for (size_t at = 0; at < file.size; at += sizeof view + view.size) {
        memcpy(&view, file.data + at, sizeof view);
        if (!is_allowed(view))
            return decoder_refuse("bufferViews[%zu] has a count, byteStride or filter that its %s mode forbids",
                                  view.number, name);
        void *content = malloc(view.count * view.stride + 1);
        if (!content)
            return IMPORT_NO_MEMORY;
        bool ok = decode_view(view, file.data + at + sizeof view, content);
        if (ok)
            decoder_write(content, view.count * view.stride);
        free(content);
        if (!ok)
            return decoder_refuse("the %s data of bufferViews[%zu] is damaged", name, view.number);
    }
    return IMPORT_DONE;
}
