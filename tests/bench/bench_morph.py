"""A vertex frame beside numpy and VTK, and a whole field morph beside OpenVDB's distance fields."""

import statistics
import subprocess
from pathlib import Path

import numpy as np

import peers
from harness import job_stats, medians, timed
from meshes import Mesh, read_glb

FRAMES = 10


def wavy_sheet(side, phase):
    x, z = np.meshgrid(np.linspace(0, 1, side), np.linspace(0, 1, side), indexing="ij")
    a = np.arange(side * side).reshape(side, side)[:-1, :-1]
    positions = np.stack([x, 0.05 * np.sin(20 * x + phase) * np.cos(17 * z), z], -1).reshape(-1, 3)
    return Mesh(
        positions.astype("<f4"), np.stack([a, a + 1, a + side, a + 1, a + side + 1, a + side], -1).reshape(-1, 3)
    )


def upload(daemon, mesh):
    faces = np.zeros(len(mesh.triangles), "u1, 3<i4")
    faces["f0"], faces["f1"] = 3, mesh.triangles
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.positions)}"]
    lines += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(faces)}"]
    header = "\n".join([*lines, "property list uchar int vertex_indices", "end_header", ""])
    return daemon.upload(header.encode() + mesh.positions.astype("<f4").tobytes() + faces.tobytes(), "mesh.ply")["id"]


def numpy_and_vtk(first, second):
    """Returns a function that blends the poses in place, and has VTK find their normals."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkFiltersCore import vtkTriangleMeshPointNormals

    blended, moves = first.positions.copy(), second.positions - first.positions
    points, cells, surface, normals = vtkPoints(), vtkCellArray(), vtkPolyData(), vtkTriangleMeshPointNormals()
    points.SetData(numpy_to_vtk(blended))
    cells.SetData(3, numpy_to_vtkIdTypeArray(first.triangles.ravel(), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    normals.SetInputData(surface)

    def frame():
        np.add(first.positions, np.multiply(moves, 0.4, out=blended), out=blended)
        points.Modified()
        normals.Update()

    return frame


def vertex_frame(bench, daemon):
    poses = [wavy_sheet(708, phase) for phase in (0, 2)]
    params = {"meshes": [upload(daemon, pose) for pose in poses], "frames": FRAMES, "time": 0.5}
    arrays, copies = np.ones((2, 2, *poses[0].positions.shape), "<f4")
    ours, theirs, copy = medians(
        lambda: job_stats(daemon, "morph", ["ply"], **params)["ms"]["mesh"] / FRAMES,
        timed(numpy_and_vtk(*poses)),
        timed(lambda: np.copyto(copies, arrays)),
        rounds=5,
    )
    # Either target will do, so the second counts only where the first is missed.
    work = "A vertex frame of a million triangles"
    bench.faster(work, ours, "numpy and VTK's normals", theirs, 10 if theirs >= 10 * ours else None)
    bench.within(work, ours, "a copy of its arrays", copy, None if theirs >= 10 * ours else 3)


def field_pair(bench, daemon):
    """(name, meshes)"""
    if bench.samples:
        paths = (bench.samples / "meshes" / "torus.obj", bench.samples / "poses" / "human_man.obj")
        name, meshes = "torus to human", [daemon.upload(path)["id"] for path in paths]
    else:
        name, meshes = "torus to knot", ["builtin:torus", "builtin:knot"]
    return name, [read_glb(daemon.run("morph.glb", meshes=[mesh, mesh])) for mesh in meshes]


def from_nothing(bench, meshes):
    """(set-up, frames). A fresh daemon has no set-up to reuse, and its second job has only the frames to make."""
    with bench.daemon() as daemon:
        params = {"meshes": [upload(daemon, mesh) for mesh in meshes], "frames": 61}
        cold, warm = (job_stats(daemon, "morph", ["ply"], **params)["ms"] for _ in range(2))
    return cold["prepare"] + cold["mesh"] - warm["mesh"], warm["mesh"]


def openvdb_fields(bench, meshes):
    with bench.folder() as folder:
        files = [folder / str(index) for index in range(len(meshes))]
        for file, mesh in zip(files, meshes, strict=True):
            (mesh.corners * 112 / np.ptp(mesh.positions, axis=0).max()).astype("<f4").tofile(file)
        command = [peers.build("openvdb_distance", "openvdb", "tbb"), str(bench.threads), "128", *files]
        time, voxels = subprocess.run(command, check=True, capture_output=True).stdout.split()
    assert int(voxels) > len(meshes) * 128**3
    return float(time)


def field_morph(bench, daemon):
    name, meshes = field_pair(bench, daemon)
    work = f"61 field frames at 128³, {name}, with set-up"
    prepare, frames = map(statistics.median, zip(*(from_nothing(bench, meshes) for _ in range(3)), strict=True))
    if Path("/usr/include/openvdb").exists():
        bench.faster(work, prepare + frames, "OpenVDB's two distance fields", openvdb_fields(bench, meshes), 5)
    else:
        bench.skip(work, "it needs libopenvdb-dev")
    bench.figure("Its set-up", prepare, "ms")
    bench.figure("One of its frames, meshed", frames / 61, "ms")


def run(bench):
    bench.section("Morphs")
    with bench.daemon() as daemon:
        vertex_frame(bench, daemon)
        field_morph(bench, daemon)
