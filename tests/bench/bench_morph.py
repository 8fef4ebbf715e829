"""A vertex frame beside numpy and VTK, a rigid one beside scipy, and a field morph beside OpenVDB's distance fields."""

import statistics
import subprocess
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

import peers
from bent_bars import bar, bent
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
    params = {"meshes": [upload(daemon, pose) for pose in poses], "frames": FRAMES, "time": 0.5, "method": "vertex"}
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


def numpy_and_scipy(first, second):
    """Returns a function that makes a rigid frame, with normals. It suits turns of under 180°, and holds vertex 0."""
    triangles, count = first.triangles, len(first.positions)
    edges = [np.roll(mesh.corners, -1, 1) - mesh.corners for mesh in (first, second)]
    normals = [np.cross(each[:, 0], each[:, 1]) for each in edges]
    areas = [np.linalg.norm(each, axis=1, keepdims=True) for each in normals]
    axes = [np.stack([e[:, 0], e[:, 1], n / np.sqrt(a)], -1) for e, n, a in zip(edges, normals, areas, strict=True)]
    left, _, right = np.linalg.svd(axes[1] @ np.linalg.inv(axes[0]))
    turns, unturned = Rotation.from_matrix(left @ right).as_rotvec(), edges[1] @ (left @ right)
    cotangents = [-(np.roll(e, 1, 1) * np.roll(e, -1, 1)).sum(axis=2) / a for e, a in zip(edges, areas, strict=True)]
    weights, rows = np.mean(cotangents, axis=0).clip(0.05, 10).ravel(), np.arange(triangles.size)
    ends = np.r_[np.roll(triangles, -1, 1).ravel(), triangles.ravel()]
    differences = coo_matrix((np.repeat([1.0, -1], len(rows)), (np.r_[rows, rows], ends))).tocsc()[:, 1:]
    pulls = differences.T.multiply(weights).tocsr()
    factor = splu((pulls @ differences).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    around = coo_matrix((np.ones(len(rows)), (triangles.ravel(), rows // 3)), (count, len(triangles))).tocsr()

    def frame(t):
        wanted = ((1 - t) * edges[0] + t * unturned) @ Rotation.from_rotvec(-t * turns).as_matrix()
        points = np.r_[np.zeros((1, 3)), factor.solve(pulls @ wanted.reshape(-1, 3))]
        a, b, c = (points[corner] for corner in triangles.T)
        sums = around @ np.cross(b - a, c - a)
        return points, sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return frame


def rigid_frame(bench, daemon):
    poses = [bar(300, 90), bent(bar(300, 90), 170)]
    params = {"meshes": [upload(daemon, pose) for pose in poses], "method": "rigid", "time": 1}
    peer, points = numpy_and_scipy(*poses), read_glb(daemon.run("morph.glb", **params, frames=1)).positions
    assert np.abs(peer(0.5)[0] - (points - points[0])[: len(poses[0].positions)]).max() < 0.01

    def set_up():
        with bench.daemon() as fresh:
            cold = {"meshes": [upload(fresh, pose) for pose in poses], "frames": 1}
            first, second = (
                job_stats(fresh, "morph", ["json"], **params | cold, eye=[0, 0, 9])["ms"] for _ in range(2)
            )
        return first["prepare"] + first["mesh"] - second["mesh"]

    ours, theirs = medians(
        lambda: job_stats(daemon, "morph", ["ply"], **params, frames=FRAMES)["ms"]["mesh"] / FRAMES,
        timed(lambda: peer(0.5)),
        rounds=5,
    )
    bench.faster("A rigid frame of 27,000 vertices", ours, "numpy and scipy's factored LU", theirs, 5)
    bench.figure("Its set-up", statistics.median(set_up() for _ in range(5)), "ms", 60)


def animated_glb(bench):
    def cold_job(**params):
        with bench.daemon() as daemon:
            if bench.samples:
                names = "spot_triangulated", "koala_low_resolution"
                params["meshes"] = [daemon.upload(bench.samples / f"meshes/{name}.obj")["id"] for name in names]
            times = job_stats(daemon, "morph", ["glb"], **params)["ms"]
        return times["prepare"] + times["mesh"] + (0 if "frames" in params else times["encode"])

    ours, frames = medians(cold_job, lambda: cold_job(frames=61), rounds=5)
    name = "Cow to koala" if bench.samples else "Torus to knot"
    bench.within(f"{name} as one GLB, with set-up", ours, "its 61 frames, not written", frames, 2)


def field_pair(bench, daemon):
    """(name, meshes)"""
    if bench.samples:
        paths = (bench.samples / "meshes" / "torus.obj", bench.samples / "poses" / "human_man.obj")
        name, meshes = "torus to human", [daemon.upload(path)["id"] for path in paths]
    else:
        name, meshes = "torus to knot", ["builtin:torus", "builtin:knot"]
    return name, [read_glb(daemon.run("morph.glb", meshes=[mesh, mesh], frames=1)) for mesh in meshes]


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
        rigid_frame(bench, daemon)
        field_morph(bench, daemon)
    animated_glb(bench)
