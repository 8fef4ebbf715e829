#include "client/view/stage.h"

#include <stdlib.h>

static int compare_places(const void *first, const void *second)
{
    const WireHeader *a = &((const HeldMesh *)first)->header, *b = &((const HeldMesh *)second)->header;
    return chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

// Of two meshes for one place, the one that stays comes last.
static int compare_claims(const void *first, const void *second)
{
    const HeldMesh *a = first, *b = second;
    int order = compare_places(a, b);
    if (order || a->dropped != b->dropped)
        return order ? order : b->dropped - a->dropped;
    return (int32_t)(a->header.sequence - b->header.sequence);
}

static void held_free(HeldMesh *held)
{
    mesh_free(&held->mesh);
    if (held->gpu.array)
        gpu_mesh_free(&held->gpu);
}

static void held_clear(HeldMeshes *list)
{
    while (list->count)
        held_free(&list->items[--list->count]);
}

static void take_picture(Image *to, Image *from)
{
    image_free(to);
    *to = *from;
    *from = (Image){0};
}

bool stage_add(Stage *stage, Event *event, Error *err)
{
    if (event->header.payload == PAYLOAD_JPEG) {
        take_picture(&stage->waiting_picture, &event->picture);
        return true;
    }
    HeldMeshes *waiting = &stage->waiting;
    if (!mem_reserve(&waiting->items, waiting->count + 1, err))
        return false;
    waiting->items[waiting->count++] = (HeldMesh){event->header, event->mesh, .bounds = mesh_bounds(&event->mesh)};
    event->mesh = (Mesh){0};
    return true;
}

void stage_start_over(Stage *stage)
{
    held_clear(&stage->waiting);
    image_free(&stage->waiting_picture);
    for (size_t i = 0; i < stage->shown.count; i++)
        stage->shown.items[i].dropped = true;
}

static HeldMesh *find(const HeldMeshes *sorted, const HeldMesh *place)
{
    return sorted->count ? bsearch(place, sorted->items, sorted->count, sizeof *place, compare_places) : NULL;
}

static void mark_dropped(HeldMeshes *shown, const cJSON *drop)
{
    const cJSON *name;
    cJSON_ArrayForEach (name, drop) {
        if (cJSON_GetArraySize(name) != 4)
            continue;
        HeldMesh place = {.header.level = name->child->valueint};
        for (int axis = 0; axis < 3; axis++)
            place.header.origin[axis] = llround(cJSON_GetArrayItem(name, axis + 1)->valuedouble);
        HeldMesh *held = find(shown, &place);
        if (held)
            held->dropped = true;
    }
}

// Leaves the old vertices in `update`, which is dropped.
static void move_vertices(HeldMesh *held, HeldMesh *update)
{
    update->dropped = true;
    if (!held || held->mesh.vertex_count != update->mesh.vertex_count)
        return;
    Mesh old = held->mesh;
    held->mesh.positions = update->mesh.positions;
    held->mesh.normals = update->mesh.normals;
    update->mesh.positions = old.positions;
    update->mesh.normals = old.normals;
    held->bounds = update->bounds;
    held->moved = true;
}

static void keep_latest(Stage *stage)
{
    HeldMeshes *shown = &stage->shown;
    size_t kept = 0;
    stage->bounds = BOX_EMPTY;
    stage->triangle_count = 0;
    for (HeldMesh *held = shown->items, *end = held + shown->count; held < end; held++) {
        if (held->dropped || (held + 1 < end && compare_places(held, held + 1) == 0)) {
            held_free(held);
            continue;
        }
        stage->bounds = box_join(stage->bounds, held->bounds);
        stage->triangle_count += held->mesh.triangle_count;
        shown->items[kept++] = *held;
    }
    shown->count = kept;
}

bool stage_commit(Stage *stage, const cJSON *drop, Error *err)
{
    HeldMeshes *shown = &stage->shown, *waiting = &stage->waiting;
    if (!mem_reserve(&shown->items, shown->count + waiting->count + 1, err))
        return false;
    mark_dropped(shown, drop);
    for (size_t i = 0; i < waiting->count; i++) {
        HeldMesh *held = &waiting->items[i];
        if (held->header.payload == PAYLOAD_VERTICES)
            move_vertices(find(shown, held), held);
        shown->items[shown->count + i] = *held;
    }
    shown->count += waiting->count;
    waiting->count = 0;
    qsort(shown->items, shown->count, sizeof *shown->items, compare_claims);
    keep_latest(stage);
    if (stage->waiting_picture.pixels)
        take_picture(&stage->picture, &stage->waiting_picture);
    return true;
}

Hit stage_hit(const Stage *stage, Ray ray, double reach)
{
    Hit hit = {.distance = reach};
    for (size_t i = 0; i < stage->shown.count; i++)
        if (ray_meets_box(ray, stage->shown.items[i].bounds, hit.distance))
            ray_hit_mesh(ray, &stage->shown.items[i].mesh, &hit);
    return hit;
}

void stage_free(Stage *stage)
{
    held_clear(&stage->shown);
    held_clear(&stage->waiting);
    mem_free(stage->shown.items);
    mem_free(stage->waiting.items);
    image_free(&stage->picture);
    image_free(&stage->waiting_picture);
    *stage = (Stage){0};
}
