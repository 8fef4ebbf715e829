"""Smoothing and piece removal, beside VTK's windowed sinc and its connectivity filter."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkPolyDataConnectivityFilter, vtkWindowedSincPolyDataFilter

from harness import BENCHMARK_TERRAIN, job_stats, medians, timed
from meshes import read_glb

PASSES = 20


def poly_data(mesh):
    points, cells, data = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(mesh.positions.astype(np.float32), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(mesh.triangles.astype(np.int64).ravel(), deep=True))
    data.SetPoints(points)
    data.SetPolys(cells)
    return data


def windowed_sinc():
    """It makes no normals, where isoforge does."""
    peer = vtkWindowedSincPolyDataFilter()
    peer.SetNumberOfIterations(PASSES)
    peer.BoundarySmoothingOff()
    return peer


def largest_region():
    """It leaves the unused points in, where isoforge takes them out."""
    peer = vtkPolyDataConnectivityFilter()
    peer.SetExtractionModeToLargestRegion()
    return peer


def peer_ms(peer, data):
    peer.SetInputData(data)
    return timed(lambda: (peer.Modified(), peer.Update()))


def compare(bench, daemon, name, kind, params):
    """A job reports meshing and finishing together, so ours is the difference from a job with no finishing."""
    mesh = read_glb(daemon.run(f"{kind}.glb", **params))
    data, name = poly_data(mesh), f"{name}, {len(mesh.triangles):,} triangles"

    def mesh_ms(**finish):
        return lambda: job_stats(daemon, kind, ["json"], **params, **finish)["ms"]["mesh"]

    peers = peer_ms(windowed_sinc(), data), peer_ms(largest_region(), data)
    plain, smooth, largest, sinc, connectivity = medians(
        mesh_ms(), mesh_ms(smooth=PASSES), mesh_ms(max_pieces=1), *peers
    )
    bench.faster(f"`smooth={PASSES}`: {name}", smooth - plain, "windowed sinc", sinc, at_least=3)
    bench.faster(f"`max_pieces=1`: {name}", largest - plain, "connectivity filter", connectivity, at_least=10)


def run(bench):
    bench.section("Smoothing and piece removal")
    with bench.daemon() as daemon:
        compare(bench, daemon, "terrain", "terrain", {**BENCHMARK_TERRAIN, "size": [512, 256, 512]})
        compare(bench, daemon, "metaballs", "metaballs", {"count": 20000, "time": 2})
        if bench.samples:
            scan = {"volume": daemon.upload(bench.samples / "volumes/stent.nrrd")["id"], "surface_level": 220}
            compare(bench, daemon, "CT scan", "volume", scan)
        else:
            bench.skip("Finishing a CT scan", "ISOFORGE_SAMPLES is not set")
