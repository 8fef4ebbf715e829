"""Marching cubes and terrain, beside VTK's flying edges."""

import json

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkMassProperties

from harness import BENCHMARK_TERRAIN, curl, job_stats, medians, timed
from meshes import read_glb, read_nrrd, write_nrrd


class FlyingEdges:
    """With normals, on an array of any type, which it does not copy."""

    def __init__(self, values, level):
        self.image = vtkImageData()
        self.image.SetDimensions(values.shape[::-1])
        self.image.GetPointData().SetScalars(numpy_to_vtk(values.ravel()))
        self.filter = vtkFlyingEdges3D()
        self.filter.SetInputData(self.image)
        self.filter.SetValue(0, level)
        self.filter.ComputeNormalsOn()
        self.filter.ComputeScalarsOff()

    def measure(self):
        return timed(self.update)()

    def update(self):
        self.filter.Modified()
        self.filter.Update()

    def area(self):
        self.update()
        mass = vtkMassProperties()
        mass.SetInputData(self.filter.GetOutput())
        return mass.GetSurfaceArea()


def gyroid(cells):
    angle = np.arange(cells + 1, dtype=np.float32) * np.float32(2 * np.pi / 32)
    x, y, z = angle[None, None, :], angle[None, :, None], angle[:, None, None]
    return np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)


def terrain_grid(daemon, cells):
    return read_nrrd(daemon.run("terrain.nrrd", **{**BENCHMARK_TERRAIN, "size": cells, "ground_height": cells / 2}))[1]


def mesh_ms(daemon, kind, **params):
    """Without colours, as the peer makes none."""
    return lambda: job_stats(daemon, kind, ["glb"], **params, vertex_colors=False)["ms"]["mesh"]


def volumes(bench):
    for cells in (256, 512):
        for name, level in (("terrain", 0.5), ("gyroid", 0.01)):
            with bench.daemon() as daemon:
                values = gyroid(cells) if name == "gyroid" else terrain_grid(daemon, cells)
                asset = daemon.upload(write_nrrd(values), "grid.nrrd")["id"]
                measure = mesh_ms(daemon, "volume", volume=asset, surface_level=level)
                ours, theirs = medians(measure, FlyingEdges(values, level).measure, rounds=15 if cells == 256 else 5)
                bench.faster(f"`volume`, {name}, {cells}³", ours, "flying edges", theirs, at_least=6)


def scan(bench):
    if not bench.samples:
        return bench.skip("`volume`, CT scan", "ISOFORGE_SAMPLES is not set")
    with bench.daemon() as daemon:
        params = {"volume": daemon.upload(bench.samples / "volumes/stent.nrrd")["id"], "surface_level": 300}
        peer = FlyingEdges(read_nrrd(daemon.run("volume.nrrd", **params))[1], 300)
        ours, theirs = medians(mesh_ms(daemon, "volume", **params), peer.measure)
        bench.faster("`volume`, CT scan, 128×128×256", ours, "flying edges", theirs)
        area = read_glb(daemon.run("volume.glb", **params)).area()
        bench.figure("Its area's difference from VTK's", 100 * abs(area / peer.area() - 1), "%", at_most=0.5)


def terrain(bench):
    with bench.daemon() as daemon, bench.daemon(threads=1) as single:
        peer = FlyingEdges(terrain_grid(daemon, 256), 0.5)
        ours, whole, alone, theirs = medians(
            mesh_ms(daemon, "terrain", **BENCHMARK_TERRAIN),
            lambda: curl(daemon.url + "/v1/run/terrain.glb", "--json", json.dumps(BENCHMARK_TERRAIN)),
            mesh_ms(single, "terrain", **BENCHMARK_TERRAIN),
            peer.measure,
            rounds=25,
        )
        bench.faster("Benchmark terrain from nothing", ours, "flying edges alone", theirs, at_least=7)
        bench.within("The same as a GLB from `/v1/run`, at the client", whole, "flying edges alone", theirs, 1.5)
        scaling = 1.85 if bench.threads == 2 else None
        bench.faster(f"The same on {bench.threads} threads", ours, "one thread", alone, at_least=scaling)


def without_avx2(bench):
    with bench.daemon(env={"ISOFORGE_SIMD": "baseline"}) as daemon:
        peer = FlyingEdges(terrain_grid(daemon, 256), 0.5)
        ours, theirs = medians(mesh_ms(daemon, "terrain", **BENCHMARK_TERRAIN), peer.measure)
        bench.faster("Benchmark terrain from nothing, without AVX2", ours, "flying edges alone", theirs)


def wide_terrain(bench):
    wide = {**BENCHMARK_TERRAIN, "size": [1024, 256, 1024]}
    with bench.daemon() as daemon, bench.daemon(threads=1) as single:
        ours, alone = medians(mesh_ms(daemon, "terrain", **wide), mesh_ms(single, "terrain", **wide))
        bench.faster(f"1024×256×1024 terrain on {bench.threads} threads", ours, "one thread", alone)

        def per_triangle(params):
            stats = job_stats(daemon, "terrain", ["glb"], **params, vertex_colors=False)
            return 1e6 * stats["ms"]["mesh"] / stats["triangles"]

        large, small = medians(lambda: per_triangle(wide), lambda: per_triangle(BENCHMARK_TERRAIN), rounds=7)
        bench.within("Its time for a triangle", large, "256³", small, at_most=1.5, unit="ns")
        allowed = 2 * len(daemon.run("terrain.glb", **wide)) / 1e6 + 200
        bench.figure("Its peak memory", daemon.memory("VmHWM") / 1e6, "MB", at_most=allowed)


def run(bench):
    bench.section("Meshing")
    for part in (volumes, scan, terrain, without_avx2, wide_terrain):
        part(bench)
