// time_simplify THREADS FILE SHARE: simplifies a mesh to a share of its triangles, with isoforge and with meshoptimizer
// in turn. It prints the triangles, then for each program its triangles, median milliseconds, and RMS and greatest
// error.
#include <meshoptimizer.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compute.h"
#include "formats/asset.h"
#include "geometry/finish/simplify.h"
#include "geometry/sort.h"
#include "geometry/triangle.h"
#include "tests/unit/support/mesh_distance.h"

enum { ROUNDS = 3 }; // After one to warm up.

typedef struct Contender {
    const Mesh *input;
    Mesh mesh;
    double seconds[ROUNDS];
    MeshDistance error;
} Contender;

static Error err;

static void require(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "time_simplify: %s\n", err.detail);
    exit(1);
}

static Mesh load(const char *path)
{
    struct stat status;
    Asset asset;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    require(file || error_from_errno(&err, "%s", path));
    uint8_t *data = mem_alloc(status.st_size, 1, &err);
    require(data && asset_read(path, (Bytes){data, fread(data, 1, status.st_size, file)}, &asset, &err));
    fclose(file);
    return asset.mesh;
}

// Samples lie about two of the input's edges apart, and at all its vertices.
static void *measure_error(void *context)
{
    Contender *contender = context;
    const Mesh *input = contender->input;
    double squares = 0;
    for (size_t triangle = 0; triangle < input->triangle_count; triangle++)
        squares += vec3_length(triangle_area_vector(input->positions, input->indices + 3 * triangle));
    contender->error = mesh_distance(input, &contender->mesh, 2.5 * sqrt(squares / input->triangle_count));
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    compute_set_threads((int)strtol(argv[1], NULL, 10));
    Mesh input = load(argv[2]);
    SimplifyLimits limits = {.max_triangles = (uint32_t)(strtod(argv[3], NULL) * input.triangle_count)};
    Contender ours = {.input = &input}, theirs = {.input = &input, .mesh = input};
    require((theirs.mesh.indices = mem_alloc(input.triangle_count, 3 * sizeof(uint32_t), &err)));
    for (int round = -1; round < ROUNDS; round++) {
        mesh_free(&ours.mesh);
        double start = clock_now();
        require(mesh_simplify(&input, limits, &ours.mesh, NULL, NULL, &err));
        ours.seconds[MAX(round, 0)] = clock_now() - start;

        usleep(10000); // Lets our threads stop spinning.
        // It gets our count, which is higher than the share where topology forbids that.
        start = clock_now();
        size_t corners = meshopt_simplify(theirs.mesh.indices, input.indices, 3 * (size_t)input.triangle_count,
                                          input.positions, input.vertex_count, 3 * sizeof(float),
                                          3 * (size_t)ours.mesh.triangle_count, 1, meshopt_SimplifyLockBorder, NULL);
        theirs.seconds[MAX(round, 0)] = clock_now() - start;
        theirs.mesh.triangle_count = (uint32_t)(corners / 3);
    }

    pthread_t thread;
    require(pthread_create(&thread, NULL, measure_error, &theirs) == 0);
    measure_error(&ours);
    pthread_join(thread, NULL);
    printf("%u\n", input.triangle_count);
    for (int i = 0; i < 2; i++) {
        Contender *contender = i ? &theirs : &ours;
        printf("%u %g %g %g\n", contender->mesh.triangle_count, 1000 * sort_median(contender->seconds, ROUNDS),
               contender->error.rms, contender->error.greatest);
    }
    return 0;
}
