#include "client/view/mesh_set.h"

#include <stdlib.h>

#include "base/clock.h"

#define FADE_SECONDS 0.4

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

// `now` is 0 for no fade.
static void keep_latest(MeshSet *set, double now)
{
    ResidentMeshes *shown = &set->shown;
    size_t kept = 0;
    set->bounds = BOX_EMPTY;
    set->triangle_count = 0;
    for (ResidentMesh *resident = shown->items, *end = resident + shown->count; resident < end; resident++) {
        bool is_replaced = resident + 1 < end && compare_places(resident, resident + 1) == 0;
        if (is_replaced && now == 0)
            resident[1].fades_in = resident->fades_in; // What it was fading in over is still there.
        if (resident->dropped || is_replaced) {
            resident->fades_out = now;
            if (now > 0)
                set->fading.items[set->fading.count++] = *resident;
            else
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
    double now = cJSON_GetArraySize(drop) ? clock_now() : 0;
    mesh_set_advance_fades(set, clock_now());
    if (!mem_reserve(&shown->items, shown->count + pending->count + 1, err) ||
        (now > 0 && !mem_reserve(&set->fading.items, set->fading.count + shown->count + pending->count + 1, err)))
        return false;
    mark_dropped(shown, drop);
    for (size_t i = 0; i < pending->count; i++) {
        ResidentMesh *resident = &pending->items[i];
        if (resident->header.payload == PAYLOAD_VERTICES)
            move_vertices(find(shown, resident), resident);
        resident->fades_in = now;
        shown->items[shown->count + i] = *resident;
    }
    shown->count += pending->count;
    pending->count = 0;
    qsort(shown->items, shown->count, sizeof *shown->items, compare_versions);
    keep_latest(set, now);
    if (set->pending_picture.pixels)
        take_picture(&set->picture, &set->pending_picture);
    return true;
}

// A pixel shows the meshes as they were a moment ago, which is longer the higher its place in the dither. So it sees
// one whole commit, however many overlap.
static bool set_fade(ResidentMesh *resident, double now)
{
    resident->fade[0] = resident->fades_out > 0 ? (float)MAX((now - resident->fades_out) / FADE_SECONDS, 1e-3) : 0;
    resident->fade[1] = resident->fades_in > 0 ? (float)MAX(1 - (now - resident->fades_in) / FADE_SECONDS, 0) : 0;
    return resident->fade[1] > 0;
}

bool mesh_set_advance_fades(MeshSet *set, double now)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->fading.count; i++) {
        ResidentMesh *resident = &set->fading.items[i];
        set_fade(resident, now);
        if (resident->fade[0] < 1)
            set->fading.items[kept++] = *resident;
        else
            resident_free(resident);
    }
    set->fading.count = kept;
    bool fades = kept > 0;
    for (size_t i = 0; i < set->shown.count; i++)
        fades |= set_fade(&set->shown.items[i], now);
    return fades;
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
    resident_clear(&set->fading);
    mem_free(set->fading.items);
    mem_free(set->shown.items);
    mem_free(set->pending.items);
    image_free(&set->picture);
    image_free(&set->pending_picture);
    *set = (MeshSet){0};
}
