"""Simplifying, beside meshoptimizer with locked borders."""

import subprocess
from urllib.parse import urlencode

from bench_mesh import FlyingEdges
from daemon import query
from harness import BENCHMARK_TERRAIN, LEVEL, PROGRAMS, curl, medians
from meshes import read_nrrd

BUDGET = 150_000


def side_by_side(bench, path, share):
    """The input's triangles, then for us and for the peer: triangles, milliseconds, RMS error and greatest error."""
    output = subprocess.check_output([PROGRAMS / "time_simplify", str(bench.threads), path, str(share)], text=True)
    (triangles,), ours, theirs = ([float(word) for word in line.split()] for line in output.splitlines())
    return triangles, ours, theirs


def compare(bench, name, path):
    for share in 0.1, 0.02:
        triangles, ours, theirs = side_by_side(bench, path, share)
        work = f"{name}, {triangles:,.0f} triangles to {ours[0]:,.0f}"
        bench.faster(work, ours[1], "meshoptimizer", theirs[1], at_least=8 if triangles >= 1e6 else 5)
        for column, error in (2, "Its RMS error"), (3, "Its greatest error"):
            bench.faster(error, ours[column], "meshoptimizer", theirs[column], at_least=1, unit="")


def whole_request(bench, path):
    shipped = {**LEVEL, "max_triangles": BUDGET, "compress": "meshopt"}
    with bench.daemon() as daemon:
        url, idle = f"{daemon.url}/v1/run/terrain.glb?{urlencode(query(shipped))}", daemon.memory()
        size = len(daemon.run("terrain.glb", **shipped))
        peak = daemon.memory("VmHWM") - idle
        peer = FlyingEdges(read_nrrd(daemon.run("terrain.nrrd", **LEVEL))[1], 0.5)
        ours, meshing = medians(lambda: curl(url), peer.measure, rounds=3)
        triangles = daemon.get("/v1/run/terrain.json", params=query(LEVEL)).json()["triangles"]
        path.write_bytes(daemon.run("terrain.ply", **LEVEL))
    simplifying = side_by_side(bench, path, BUDGET / triangles)[2][1]
    work = f"`mountains`, 1024×256×1024, to {BUDGET:,} triangles as a compressed GLB, at the client"
    bench.faster(work, ours, "flying edges and meshoptimizer", meshing + simplifying, at_least=6)
    bench.figure("Its size", size / 1e6, "MB", at_most=2)
    bench.figure("Its peak memory, for each unsimplified triangle", peak / triangles, "bytes", at_most=120)


def run(bench):
    bench.section("Simplifying")
    with bench.daemon() as daemon, bench.folder() as folder:
        meshes = {
            "Terrain": ("terrain", {**BENCHMARK_TERRAIN, "size": [544, 256, 544]}),
            "`caves`": ("terrain", {"preset": "caves", "size": 192}),
            "Metaballs": ("metaballs", {"count": 20000, "time": 2}),
        }
        if bench.samples:
            scan = daemon.upload(bench.samples / "volumes/stent.nrrd")["id"]
            meshes["CT scan"] = "volume", {"volume": scan, "surface_level": 220}
        else:
            bench.skip("Simplifying a CT scan", "ISOFORGE_SAMPLES is not set")
        path = folder / "mesh.ply"
        for name, (kind, params) in meshes.items():
            path.write_bytes(daemon.run(f"{kind}.ply", **params))
            compare(bench, name, path)
        whole_request(bench, path)
