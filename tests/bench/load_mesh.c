// load_mesh isoforge|assimp THREADS FILE: loads a mesh once, reading the file included, and prints the milliseconds,
// the megabytes that the process grew by at its peak, and the triangles.
#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/compute.h"
#include "formats/asset.h"

// getrusage() would count the peak of the program that started this one.
static double peak_megabytes(void)
{
    char line[256];
    double kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtod(line + 6, NULL);
    fclose(status);
    return kibibytes * 1024 / 1e6;
}

static size_t load_with_assimp(const char *path)
{
    const struct aiScene *scene = aiImportFile(path, aiProcess_Triangulate | aiProcess_JoinIdenticalVertices);
    return scene ? scene->mMeshes[0]->mNumFaces : 0;
}

static size_t load_with_isoforge(const char *path)
{
    struct stat status;
    Error err;
    Asset asset;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        return 0;
    uint8_t *data = mem_alloc(status.st_size, 1, &err);
    Bytes bytes = {data, data ? fread(data, 1, status.st_size, file) : 0};
    fclose(file);
    if (!asset_read(path, bytes, &asset, &err)) {
        fprintf(stderr, "%s: %s\n", path, err.detail);
        exit(1);
    }
    return asset.mesh.triangle_count;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    compute_set_threads((int)strtol(argv[2], NULL, 10));
    double before = peak_megabytes(), start = clock_now();
    size_t triangles = (strcmp(argv[1], "assimp") == 0 ? load_with_assimp : load_with_isoforge)(argv[3]);
    double milliseconds = 1000 * (clock_now() - start);
    printf("%f %f %zu\n", milliseconds, peak_megabytes() - before, triangles);
    return 0;
}
