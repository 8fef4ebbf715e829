// Usage: openvdb_particles FILE RADIUS CELL THREADS, where FILE holds float32 xyz triples.
// For each line of input, turns the particles into a level set and a mesh, and prints milliseconds and triangles.
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <openvdb/openvdb.h>
#include <openvdb/tools/ParticlesToLevelSet.h>
#include <openvdb/tools/VolumeToMesh.h>
#include <tbb/global_control.h>

struct Particles : std::vector<openvdb::Vec3s> {
    using PosType = openvdb::Vec3R;

    void getPos(size_t index, PosType &out) const
    {
        out = (*this)[index];
    }
};

int main(int count, char **arguments) // NOLINT(bugprone-exception-escape): an abort reports it.
{
    if (count != 5)
        return 2;
    double radius = std::stod(arguments[2]), cell = std::stod(arguments[3]);
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, std::stoul(arguments[4]));
    Particles particles;
    std::ifstream file(arguments[1], std::ios::binary);
    for (openvdb::Vec3s centre; file.read(reinterpret_cast<char *>(centre.asPointer()), sizeof centre);)
        particles.push_back(centre);
    openvdb::initialize();

    for (std::string line; std::getline(std::cin, line);) {
        auto start = std::chrono::steady_clock::now();
        auto grid = openvdb::createLevelSet<openvdb::FloatGrid>(cell, 2);
        openvdb::tools::particlesToSdf(particles, *grid, radius);
        std::vector<openvdb::Vec3s> points;
        std::vector<openvdb::Vec4I> quads;
        openvdb::tools::volumeToMesh(*grid, points, quads);
        std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        std::cout << taken.count() << ' ' << 2 * quads.size() << std::endl;
    }
}
