#include "geometry/particles.h"

#include "geometry/mesh.h"
#include "geometry/sort.h"

enum { MOST_SAMPLES = 63 };

// In sizes of the cloud, and in units at the least. Nearer than this, floats resolve 1/2,000 of it.
#define FAR_FROM_ORIGIN 4096

Vec3 particles_origin_for(const Vec3 *points, size_t count, size_t stride, Box bounds)
{
    Vec3 usual = mesh_origin_for(bounds), samples[MOST_SAMPLES], middle;
    size_t taken = MIN(count, MOST_SAMPLES);
    if (taken < 3)
        return usual;
    for (size_t i = 0; i < taken; i++)
        samples[i] = *(const Vec3 *)((const char *)points + i * count / taken * stride);
    double values[MOST_SAMPLES];
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < taken; i++)
            values[i] = samples[i].at[axis];
        middle.at[axis] = round(sort_median(values, taken));
    }
    for (size_t i = 0; i < taken; i++)
        values[i] = vec3_length(vec3_sub(samples[i], middle));
    double size = MAX(sort_median(values, taken), 1);
    return vec3_length(vec3_sub(middle, usual)) > FAR_FROM_ORIGIN * size ? middle : usual;
}

size_t particles_bytes(const Particles *particles)
{
    size_t bytes = mem_size(particles->positions) + mem_size(particles->radii) + mem_size(particles->colors) +
                   mem_size(particles->strengths) + mem_size(particles->columns.arrays);
    for (size_t i = 0; i < particles->columns.count; i++)
        bytes += mem_size(particles->columns.arrays[i].values);
    return bytes;
}

void particles_free(Particles *particles)
{
    mem_free(particles->positions);
    mem_free(particles->radii);
    mem_free(particles->colors);
    mem_free(particles->strengths);
    particle_columns_free(&particles->columns);
    *particles = (Particles){0};
}

void particle_columns_free(ParticleColumns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        mem_free(columns->arrays[i].values);
    mem_free(columns->arrays);
    *columns = (ParticleColumns){0};
}
