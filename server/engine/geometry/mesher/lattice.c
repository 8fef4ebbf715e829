#include "geometry/mesher/lattice.h"

Lattice *lattice_create(LatticeShape shape, int arena_count, Error *err)
{
    Lattice *lattice = mem_alloc_zeroed(1, sizeof(Lattice) + (size_t)arena_count * sizeof(Arena), err);
    if (!lattice)
        return NULL;
    lattice->shape = shape;
    lattice->arena_count = arena_count;
    lattice->layers = mem_alloc_zeroed((size_t)shape.samples[2], sizeof(Layer), err);
    if (lattice->layers)
        return lattice;
    mem_free(lattice);
    return NULL;
}

void lattice_destroy(Lattice *lattice)
{
    if (!lattice)
        return;
    for (int i = 0; i < lattice->arena_count; i++)
        arena_free(&lattice->arenas[i]);
    mem_free(lattice->patch.vertices);
    mem_free(lattice->patch.indices);
    mem_free(lattice->layers);
    mem_free(lattice);
}

void scan_lists_free(ScanLists *lists)
{
    mem_free(lists->cases);
    mem_free(lists->places);
    *lists = (ScanLists){0};
}

Placement placement_make(Vec3 origin, const Vec3 axes[3])
{
    // Normals transform by the inverse transpose, which is the cofactor matrix up to a factor whose sign matters.
    Placement placement = {.mirrored = vec3_dot(axes[0], vec3_cross(axes[1], axes[2])) < 0};
    Vec3 cofactors[3];
    double longest = 0;
    for (int axis = 0; axis < 3; axis++) {
        cofactors[axis] = vec3_cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
        longest = MAX(longest, vec3_length(cofactors[axis]));
    }
    vec3_store(placement.origin, origin);
    for (int axis = 0; axis < 3; axis++) {
        vec3_store(placement.axes[axis], axes[axis]);
        vec3_store(placement.normal_axes[axis], vec3_scale(cofactors[axis], (placement.mirrored ? -1 : 1) / longest));
    }
    return placement;
}

Placement placement_cubic(double cell_size)
{
    return placement_make(vec3_all(0), (Vec3[]){vec3(cell_size, 0, 0), vec3(0, cell_size, 0), vec3(0, 0, cell_size)});
}

void lattice_number(Lattice *lattice, size_t *vertex_count, size_t *triangle_count)
{
    *vertex_count = *triangle_count = 0;
    for (Layer *layer = lattice->layers; layer < lattice->layers + lattice->shape.samples[2]; layer++) {
        layer->first_vertex = (uint32_t)*vertex_count;
        layer->first_triangle = (uint32_t)*triangle_count;
        *vertex_count += layer_vertex_count(layer);
        *triangle_count += layer->triangle_count;
    }
}
