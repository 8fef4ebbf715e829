"""Loading meshes beside Assimp, and writing them beside VTK and a plain write of the same bytes."""

import subprocess
from functools import partial

import numpy as np
from vtkmodules.vtkIOGeometry import vtkOBJWriter, vtkSTLWriter
from vtkmodules.vtkIOPLY import vtkPLYReader, vtkPLYWriter

from harness import BENCHMARK_TERRAIN, PROGRAMS, job_stats, medians, timed

TRIANGLES = 1_000_000
VTK_WRITERS = {"obj": vtkOBJWriter, "ply": vtkPLYWriter, "stl": vtkSTLWriter}


def torus():
    around, across = 1000, TRIANGLES // 2000
    u, v = np.meshgrid(*(np.linspace(0, 2 * np.pi, n, endpoint=False) for n in (around, across)), indexing="ij")
    positions = np.stack([(2 + np.cos(v)) * np.cos(u), np.sin(v), (2 + np.cos(v)) * np.sin(u)], -1).reshape(-1, 3)
    a = np.arange(around * across).reshape(around, across)
    b, c, d = np.roll(a, -1, 1), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 0)
    return positions, np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def model_files(positions, triangles):
    obj = ("v %.6f %.6f %.6f\n" * len(positions)) % tuple(positions.ravel().tolist())
    obj += ("f %d %d %d\n" * len(triangles)) % tuple((triangles + 1).ravel().tolist())
    faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(positions)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    facets = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
    facets["corners"] = positions[triangles]
    return {
        "obj": obj.encode(),
        "ply": header.encode() + positions.astype("<f4").tobytes() + faces.tobytes(),
        "stl": bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes(),
    }


def bench_loading(bench, folder):
    bench.section("Loading a million triangles, each time in a fresh process")
    loader, megabytes = PROGRAMS / "load_mesh", {}

    def load(program, path):
        words = subprocess.run(
            [loader, program, str(bench.threads), path], check=True, capture_output=True
        ).stdout.split()
        assert int(words[2]) == TRIANGLES
        megabytes[program] = float(words[1])
        return float(words[0])

    for name, content in model_files(*torus()).items():
        path = folder / f"torus.{name}"
        path.write_bytes(content)
        ours, theirs = medians(partial(load, "isoforge", path), partial(load, "assimp", path), rounds=3)
        bench.faster(f"Load {name.upper()}", ours, "Assimp", theirs, at_least=5)
        work = f"Load {name.upper()}, peak memory"
        bench.faster(work, megabytes["isoforge"], "Assimp", megabytes["assimp"], at_least=3, unit="MB")


def vtk_writer(name, mesh, path):
    writer = VTK_WRITERS[name]()
    if name != "obj":
        writer.SetFileTypeToBinary()
    writer.SetInputData(mesh)
    writer.SetFileName(str(path))
    return writer


def report_export(bench, name, encode, floor, vtk=None):
    """VTK's time includes writing the file, so ours does too. Meeting either target is enough."""
    ours, work = encode + floor, f"Encode and write {name}"
    by_vtk = vtk and (vtk >= 5 * ours or ours > 2 * floor)
    bench.figure(f"Encode {name}", encode, "ms")
    bench.within(work, ours, "Writing its bytes", floor, at_most=None if by_vtk else 2)
    if vtk:
        bench.faster(work, ours, "VTK", vtk, at_least=5 if by_vtk else None)


def bench_export(bench, folder):
    bench.section("Export of the benchmark terrain, by `stats.ms.encode`")
    with bench.daemon() as daemon:
        (folder / "terrain.ply").write_bytes(daemon.run("terrain.ply", **BENCHMARK_TERRAIN))
        reader = vtkPLYReader()
        reader.SetFileName(str(folder / "terrain.ply"))
        reader.Update()

        def encode(name):
            return job_stats(daemon, "terrain", [name], **BENCHMARK_TERRAIN)["ms"]["encode"]

        for name in ["glb", *VTK_WRITERS]:
            path, content = folder / f"out.{name}", daemon.run(f"terrain.{name}", **BENCHMARK_TERRAIN)
            measures = [partial(encode, name), timed(partial(path.write_bytes, content))]
            if name in VTK_WRITERS:
                measures.append(timed(vtk_writer(name, reader.GetOutput(), path).Write))
            ours, floor, *theirs = medians(*measures, rounds=5)
            report_export(bench, name.upper(), ours, floor, *theirs)


def run(bench):
    with bench.folder() as folder:
        bench_loading(bench, folder)
        bench_export(bench, folder)
