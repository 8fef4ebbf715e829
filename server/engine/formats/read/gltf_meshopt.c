#include "formats/read/gltf_meshopt.h"

#include "base/budget.h"
#include "formats/import/meshopt.h"
#include "formats/read/importer.h"

// `count` if it is none of them.
static unsigned choice_of(const char *name, const char *const *names, unsigned count)
{
    unsigned choice = 0;
    while (choice < count && strcmp(name, names[choice]) != 0)
        choice++;
    return choice;
}

static bool read_header(Gltf *gltf, const cJSON *json, MeshoptView *view)
{
    static const char *const modes[] = {"ATTRIBUTES", "TRIANGLES", "INDICES"};
    static const char *const filters[] = {"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL"};
    const char *filter = json_get_text(json, "filter");
    view->mode = choice_of(json_get_text(json, "mode"), modes, MESHOPT_MODE_COUNT);
    view->filter = *filter ? choice_of(filter, filters, MESHOPT_FILTER_COUNT) : MESHOPT_NO_FILTER;
    if (view->mode == MESHOPT_MODE_COUNT || view->filter == MESHOPT_FILTER_COUNT)
        return gltf_fail(gltf, "bufferViews[%zu] has an unknown meshopt mode or filter", view->number);
    return gltf_size(gltf, json, "count", &view->count) && gltf_size(gltf, json, "byteStride", &view->stride);
}

// `ends` gets the place in the decoder's output at which each view ends.
static bool gather_input(Gltf *gltf, Buffer *input, size_t *ends)
{
    for (size_t i = 0, end = 0; i < gltf->counts[GLTF_VIEWS]; ends[i++] = end) {
        const cJSON *json = gltf_extension(gltf->items[GLTF_VIEWS][i], GLTF_MESHOPT);
        if (!json)
            continue;
        MeshoptView view = {.number = i};
        Slice data;
        if (!read_header(gltf, json, &view) || !gltf_range(gltf, json, i, &data))
            return false;
        view.size = slice_size(data);
        if (!gltf_spend(gltf, (double)view.size + (double)view.count * (double)view.stride))
            return false;
        end += view.count * view.stride;
        if (!budget_check(input->size + view.size + end, gltf->err) ||
            !buffer_append(input, &view, sizeof view, gltf->err) ||
            !buffer_append(input, data.at, view.size, gltf->err))
            return false;
    }
    return true;
}

static bool decode_views(Gltf *gltf, Slice input, const size_t *ends)
{
    size_t count = gltf->counts[GLTF_VIEWS], size = ends[count - 1];
    gltf->meshopt_views = mem_alloc_zeroed(count, sizeof(Slice), gltf->err);
    char *output = gltf->meshopt_output = gltf->meshopt_views ? mem_alloc(size, 1, gltf->err) : NULL;
    Import *import = output ? importer_open("meshopt", &input, 1, gltf->err) : NULL;
    bool ok = import && importer_read(import, output, size, gltf->err) && importer_finish(import, gltf->err);
    importer_close(import);
    for (size_t i = 0; ok && i < count; i++)
        if (gltf_extension(gltf->items[GLTF_VIEWS][i], GLTF_MESHOPT))
            gltf->meshopt_views[i] = (Slice){output + (i ? ends[i - 1] : 0), output + ends[i]};
    return ok;
}

bool gltf_meshopt_decode(Gltf *gltf)
{
    Buffer input = {0};
    size_t *ends = mem_alloc(gltf->counts[GLTF_VIEWS], sizeof *ends, gltf->err);
    bool ok = ends && gather_input(gltf, &input, ends) &&
              (!input.size || decode_views(gltf, slice_of_bytes(buffer_bytes(&input)), ends));
    buffer_free(&input);
    mem_free(ends);
    return ok;
}
