"""Heights and rays, beside VTK's static cell locator on a mesh that is ready."""

import json

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import reference, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkGenericCell, vtkPolyData, vtkStaticCellLocator

import isoforge
from harness import LEVEL, curl, medians, timed

COUNT = 100_000
PEER = "VTK's `vtkStaticCellLocator`"


class Locator:
    def __init__(self, mesh):
        points, cells, self.mesh = vtkPoints(), vtkCellArray(), vtkPolyData()
        points.SetData(numpy_to_vtk(mesh.vertices, deep=True))
        cells.SetData(3, numpy_to_vtkIdTypeArray(mesh.faces.astype(np.int64).ravel(), deep=True))
        self.mesh.SetPoints(points)
        self.mesh.SetPolys(cells)
        self.mesh.BuildCells()

    def first_hits(self, segments):
        locator, cell, hits = vtkStaticCellLocator(), vtkGenericCell(), []
        locator.SetDataSet(self.mesh)
        locator.BuildLocator()
        share, part, number, within = reference(0.0), reference(0), reference(0), [0.0] * 3
        for start, end in segments:
            hits.append([np.nan] * 3)
            locator.IntersectWithLine(start, end, 1e-9, share, hits[-1], within, part, number, cell)
        return hits


def compare(bench, daemon, folder, name, params, with_rays):
    scene, size = isoforge.Context(bench.threads).terrain(**params), np.array(params["size"])
    locator, random = Locator(scene.mesh()), np.random.default_rng(1)
    places = random.uniform(0, size[[0, 2]], (COUNT, 2))
    tops = np.insert(places, 1, size[1], axis=1)
    segments = np.stack([tops, tops * [1, 0, 1]], axis=1).tolist()
    (folder / "query").write_text(json.dumps({"params": params, "heights": places.tolist()}))
    library, http, peer = medians(
        timed(lambda: scene.heights(places)),
        lambda: curl(f"{daemon.url}/v1/query/terrain", "-H", "Expect:", "--data-binary", f"@{folder / 'query'}"),
        timed(lambda: locator.first_hits(segments)),
        rounds=3,
    )
    bench.faster(f"100,000 heights, {name}, from Python", library, PEER, peer, at_least=5)
    bench.faster("The same through HTTP", http, PEER, peer, at_least=5)
    apart = np.abs(scene.heights(places).positions - locator.first_hits(segments)).max()
    bench.figure("Their largest difference from VTK's", apart, "cells", at_most=0.05)
    if with_rays:
        eye, targets = size * [0.5, 0.9, 0.5], tops * [1, 0, 1]
        rays = np.hstack([np.broadcast_to(eye, targets.shape), targets - eye])
        segments = [(eye.tolist(), target) for target in targets.tolist()]
        ours, peer = medians(timed(lambda: scene.rays(rays)), timed(lambda: locator.first_hits(segments)), rounds=1)
        bench.faster(f"100,000 rays from one eye, {name}, from Python", ours, PEER, peer)


def run(bench):
    bench.section("Heights and rays")
    with bench.daemon() as daemon, bench.folder() as folder:
        compare(bench, daemon, folder, "`mountains`, 1,024² cells", LEVEL, with_rays=True)
        compare(bench, daemon, folder, "the default terrain, 256² cells", {"size": [256, 128, 256]}, with_rays=False)
    scene = isoforge.Context(bench.threads).terrain(preset="mountains")
    far_apart = np.random.default_rng(2).uniform(-1e6, 1e6, (10_000, 2))
    one, scattered = medians(timed(lambda: scene.heights([[5, 7]])), timed(lambda: scene.heights(far_apart)), rounds=3)
    bench.figure("One height, from Python", one, "ms")
    bench.figure("10,000 heights that lie far apart", scattered, "ms")
