// Usage: openvdb_distance THREADS BAND FILE…, where each FILE holds triangles as nine float32 each, in cells.
// Makes each one's signed distance field, BAND cells to each side, and prints the milliseconds and the voxels in all.
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <openvdb/openvdb.h>
#include <openvdb/tools/MeshToVolume.h>
#include <tbb/global_control.h>

int main(int count, char **arguments)
{
    if (count < 4)
        return 2;
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, std::stoul(arguments[1]));
    float band = std::stof(arguments[2]);
    openvdb::initialize();
    std::chrono::duration<double, std::milli> taken{};
    openvdb::Index64 voxels = 0;
    for (int argument = 3; argument < count; argument++) {
        std::vector<openvdb::Vec3s> points;
        std::ifstream file(arguments[argument], std::ios::binary);
        for (openvdb::Vec3s point; file.read(reinterpret_cast<char *>(point.asPointer()), sizeof point);)
            points.push_back(point);
        std::vector<openvdb::Vec3I> triangles;
        for (unsigned first = 0; first < points.size(); first += 3)
            triangles.emplace_back(first, first + 1, first + 2);

        auto start = std::chrono::steady_clock::now();
        auto grid = openvdb::tools::meshToLevelSet<openvdb::FloatGrid>(
            *openvdb::math::Transform::createLinearTransform(), points, triangles, band);
        taken += std::chrono::steady_clock::now() - start;
        voxels += grid->activeVoxelCount();
    }
    std::cout << taken.count() << ' ' << voxels << std::endl;
}
