// read_asset THREADS FILE: reads a file, and prints the milliseconds, then a volume's highest value or else 0.
// The time is that of a second reading, as the peers have warmed up too.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compute.h"
#include "formats/asset.h"

static double read_highest(const char *path)
{
    int file = open(path, O_RDONLY);
    if (file < 0)
        return NAN;
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    Asset asset = {0};
    Error err;
    bool ok = data != MAP_FAILED && asset_read_in_place(path, (Bytes){data, size}, &asset, &err) &&
              (asset.summary.type != ASSET_VOLUME || grid_find_range(&asset.volume, &err));
    double highest = ok ? asset.volume.range.highest : NAN;
    asset_free(&asset);
    munmap(data, size);
    return highest;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    compute_set_threads((int)strtol(argv[1], NULL, 10));
    read_highest(argv[2]);
    double start = clock_now(), highest = read_highest(argv[2]);
    printf("%f %f\n", 1000 * (clock_now() - start), highest);
    return 0;
}
