"""From a numpy array to vertex, normal and face arrays, beside VTK's flying edges in the same process."""

import re
import time
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

import isoforge
from bench_mesh import FlyingEdges, gyroid, terrain_grid
from harness import medians, timed

# For each type, where the surface lies and how far from that the values reach. The level is between two integers.
RANGES = {"uint8": (127.5, 127), "int16": (0.5, 3000), "float32": (0.01, 1)}


def in_type(field, dtype):
    level, reach = RANGES[dtype]
    values = field * np.float32(reach / max(field.max(), -field.min())) + np.float32(level)
    return (values if dtype == "float32" else values.round().astype(dtype)), level


def with_isoforge(context, values, level):
    mesh = context.volume(values, surface_level=level).mesh()
    return mesh.vertices, mesh.normals, mesh.faces


def with_vtk(values, level):
    peer = FlyingEdges(values, level)
    peer.update()
    mesh = peer.filter.GetOutput()
    arrays = mesh.GetPoints().GetData(), mesh.GetPointData().GetNormals(), mesh.GetPolys().GetConnectivityArray()
    vertices, normals, corners = map(vtk_to_numpy, arrays)
    return vertices, normals, corners.reshape(-1, 3)


def on_a_new_array(function, values):
    """The copy is made before the clock starts, and the results are freed after it stops."""

    def measure():
        fresh = values.copy()
        start = time.perf_counter()
        _results = function(fresh)
        return 1000 * (time.perf_counter() - start)

    return measure


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def peak_memory(context, values, level):
    """In MB: how far the process grew during a call, and the size of its mesh."""
    context.close()  # This gives back the blocks that earlier calls left for reuse.
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before = megabytes("VmRSS")
    arrays = with_isoforge(context, values, level)
    return megabytes("VmHWM") - before, sum(array.nbytes for array in arrays) / 1e6


def compare(bench, context, work, values, level):
    ours, theirs = (lambda array: with_isoforge(context, array, level)), (lambda array: with_vtk(array, level))
    assert len(ours(values)[0]) == len(theirs(values)[0]), f"{work}: the two found different vertices"
    rounds = 15 if len(values) < 512 else 5
    ours_ms, theirs_ms = medians(on_a_new_array(ours, values), on_a_new_array(theirs, values), rounds=rounds)
    bench.faster(work, ours_ms, "flying edges", theirs_ms, at_least=4)
    return peak_memory(context, values, level)


def run(bench):
    bench.section("From a numpy array to numpy arrays")
    with isoforge.Context(bench.threads) as context, bench.daemon() as daemon:
        for side in (128, 256, 512):
            for name in ("terrain", "gyroid"):
                field = gyroid(side - 1) if name == "gyroid" else terrain_grid(daemon, side - 1)
                peaks = [
                    compare(bench, context, f"{name.title()}, {side}³, {dtype}", *in_type(field, dtype))
                    for dtype in RANGES
                ]
                peak, mesh = max(peaks, key=lambda pair: pair[0] - 1.5 * pair[1])
                bench.figure(f"Their peak memory, for a mesh of {mesh:.0f} MB", peak, "MB", at_most=1.5 * mesh + 50)
        one_cell = np.eye(8)[0].reshape(2, 2, 2)
        [overhead] = medians(timed(lambda: [with_isoforge(context, one_cell, 0.5) for _ in range(100)]))
        bench.figure("A call on a volume of one cell", 10 * overhead, "µs")
