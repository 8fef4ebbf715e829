#include "client/view/mesh_set.h"

#include <stdlib.h>

static int compare_places(const void *first, const void *second)
{
    const WireHeader *a = &((const ResidentMesh *)first)->header, *b = &((const ResidentMesh *)second)->header;
    return chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

// Of two meshes for one place, the one that stays comes last.
static int compare_versions(const void *first, const void *second)
{
    const ResidentMesh *a = first, *b = second;
    int order = compare_places(a, b);
    if (order || a->dropped != b->dropped)
        return order ? order : b->dropped - a->dropped;
    return (int32_t)(a->header.sequence - b->header.sequence);
}

static void resident_free(ResidentMesh *resident)
{
    mesh_free(&resident->mesh);
    if (resident->gpu.array)
        gpu_mesh_free(&resident->gpu);
}

static void resident_clear(ResidentMeshes *list)
{
    while (list->count)
        resident_free(&list->items[--list->count]);
}

static void take_picture(Image *to, Image *from)
{
    image_free(to);
    *to = *from;
    *from = (Image){0};
}

bool mesh_set_add(MeshSet *set, StreamEvent *event, Error *err)
{
    if (event->header.payload == PAYLOAD_JPEG) {
        take_picture(&set->pending_picture, &event->picture);
        return true;
    }
    ResidentMeshes *pending = &set->pending;
    if (!mem_reserve(&pending->items, pending->count + 1, err))
        return false;
    pending->items[pending->count++] = (ResidentMesh){event->header, event->mesh, .bounds = mesh_bounds(&event->mesh)};
    event->mesh = (Mesh){0};
    return true;
}

void mesh_set_start_over(MeshSet *set)
{
    resident_clear(&set->pending);
    image_free(&set->pending_picture);
    for (size_t i = 0; i < set->shown.count; i++)
        set->shown.items[i].dropped = true;
}

static ResidentMesh *find(const ResidentMeshes *sorted, const ResidentMesh *place)
{
    return sorted->count ? bsearch(place, sorted->items, sorted->count, sizeof *place, compare_places) : NULL;
}

static void mark_dropped(ResidentMeshes *shown, const cJSON *drop)
{
    const cJSON *name;
    cJSON_ArrayForEach (name, drop) {
        if (cJSON_GetArraySize(name) != 4)
            continue;
        ResidentMesh place = {.header.level = name->child->valueint};
        for (int axis = 0; axis < 3; axis++)
            place.header.origin[axis] = llround(cJSON_GetArrayItem(name, axis + 1)->valuedouble);
        ResidentMesh *resident = find(shown, &place);
        if (resident)
            resident->dropped = true;
    }
}

// Leaves the old vertices in `update`, which is dropped.
static void move_vertices(ResidentMesh *resident, ResidentMesh *update)
{
    update->dropped = true;
    if (!resident || resident->mesh.vertex_count != update->mesh.vertex_count)
        return;
    Mesh old = resident->mesh;
    resident->mesh.positions = update->mesh.positions;
    resident->mesh.normals = update->mesh.normals;
    update->mesh.positions = old.positions;
    update->mesh.normals = old.normals;
    resident->bounds = update->bounds;
    resident->moved = true;
}

static void keep_latest(MeshSet *set)
{
    ResidentMeshes *shown = &set->shown;
    size_t kept = 0;
    set->bounds = BOX_EMPTY;
    set->triangle_count = 0;
    for (ResidentMesh *resident = shown->items, *end = resident + shown->count; resident < end; resident++) {
        if (resident->dropped || (resident + 1 < end && compare_places(resident, resident + 1) == 0)) {
            resident_free(resident);
            continue;
        }
        assert(!kept || compare_places(&shown->items[kept - 1], resident) < 0); // find() relies on it.
        set->bounds = box_join(set->bounds, resident->bounds);
        set->triangle_count += resident->mesh.triangle_count;
        shown->items[kept++] = *resident;
    }
    shown->count = kept;
}

bool mesh_set_commit(MeshSet *set, const cJSON *drop, Error *err)
{
    ResidentMeshes *shown = &set->shown, *pending = &set->pending;
    if (!mem_reserve(&shown->items, shown->count + pending->count + 1, err))
        return false;
    mark_dropped(shown, drop);
    for (size_t i = 0; i < pending->count; i++) {
        ResidentMesh *resident = &pending->items[i];
        if (resident->header.payload == PAYLOAD_VERTICES)
            move_vertices(find(shown, resident), resident);
        shown->items[shown->count + i] = *resident;
    }
    shown->count += pending->count;
    pending->count = 0;
    qsort(shown->items, shown->count, sizeof *shown->items, compare_versions);
    keep_latest(set);
    if (set->pending_picture.pixels)
        take_picture(&set->picture, &set->pending_picture);
    return true;
}

RayHit mesh_set_hit(const MeshSet *set, PickRay ray, double reach)
{
    RayHit hit = {.distance = reach};
    for (size_t i = 0; i < set->shown.count; i++)
        if (ray_meets_box(ray, set->shown.items[i].bounds, hit.distance))
            ray_hit_mesh(ray, &set->shown.items[i].mesh, &hit);
    return hit;
}

void mesh_set_free(MeshSet *set)
{
    resident_clear(&set->shown);
    resident_clear(&set->pending);
    mem_free(set->shown.items);
    mem_free(set->pending.items);
    image_free(&set->picture);
    image_free(&set->pending_picture);
    *set = (MeshSet){0};
}
