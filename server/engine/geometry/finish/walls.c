#include "geometry/finish/walls.h"

#include "base/compute.h"
#include "base/index_map.h"

enum { POLL_EVERY = 1 << 14 };

uint32_t *mesh_twins(const Mesh *mesh, Error *err)
{
    IndexMap points = {0};
    uint32_t *twins = mem_alloc(mesh->vertex_count, sizeof *twins, err);
    uint32_t *last = mem_alloc(mesh->vertex_count, sizeof *last, err); // By point.
    bool ok = twins && last && index_map_reserve(&points, mesh->vertex_count, sizeof(float[3]), err);
    for (uint32_t first = 0, seen = 0; ok && first < mesh->vertex_count; first += INDEX_MAP_BATCH) {
        uint32_t numbers[INDEX_MAP_BATCH], count = MIN(INDEX_MAP_BATCH, mesh->vertex_count - first);
        ok = (first % POLL_EVERY || task_continue(err)) &&
             index_map_add_batch(&points, &mesh->positions[3 * (size_t)first], count, sizeof(float[3]), numbers, err);
        for (uint32_t vertex = first; ok && vertex < first + count; vertex++) {
            uint32_t point = numbers[vertex - first], before = point < seen ? last[point] : vertex;
            twins[vertex] = point < seen ? twins[before] : vertex;
            twins[before] = last[point] = vertex;
            seen += point == seen;
        }
    }
    index_map_free(&points);
    mem_free(last);
    if (ok)
        return twins;
    mem_free(twins);
    return NULL;
}
