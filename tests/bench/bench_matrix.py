"""Every kind, format and interface, on a small and a large input of odd size, each beside a floor."""

import json
import os
import subprocess
from urllib.parse import urlencode

import numpy as np

from bench_mesh import FlyingEdges
from daemon import BIN, query
from harness import amount, curl, finished_job, job_stats, medians, timed
from meshes import read_nrrd, write_nrrd
from programs import client_env
from stream_client import Stream

FORMATS = ["glb", "ply", "stl", "obj", "nrrd", "png", "jpg", "pfm", "apng"]


def blobs(daemon, *sizes):
    z, y, x = np.ogrid[tuple(slice(-1, 1, size * 1j) for size in reversed(sizes))]
    values = 0.8 - np.sqrt(x * x + y * y + z * z) + 0.15 * np.sin(11 * x) * np.sin(13 * y) * np.sin(7 * z)
    return {"volume": daemon.upload(write_nrrd(values), "blobs.nrrd")["id"], "surface_level": 0}


def poses(daemon, size):
    """Two meshes with one topology: a terrain, and the same stretched."""
    lines = daemon.run("terrain.obj", size=[size, 128, size]).decode().splitlines()
    taller = [f"v {p[1]} {float(p[2]) * 1.5} {p[3]}" if (p := line.split())[0] == "v" else line for line in lines]
    return {
        "meshes": [daemon.upload("\n".join(pose).encode(), "pose.obj")["id"] for pose in (lines, taller)],
        "time": 1,
    }


def inputs(daemon):
    small = {"width": 333, "height": 211}
    yield "terrain", "45×61×37", {"size": [45, 61, 37], "scroll": True, **small}
    yield "terrain", "601×131×499", {"size": [601, 131, 499], "scroll": True}
    yield "volume", "43×37×51", {**blobs(daemon, 43, 37, 51), **small}
    yield "volume", "331×279×303", blobs(daemon, 331, 279, 303)
    yield "metaballs", "37 balls", {"count": 37, **small}
    yield "metaballs", "33,333 balls", {"count": 33333}
    yield "morph", "field, 47", {"resolution": 47, "time": 0.7, **small}
    yield "morph", "field, 173", {"resolution": 173, "time": 0.7}
    yield "morph", "vertex, 311² terrain", poses(daemon, 311)


def stored_job(daemon, kind, format, params):
    job = finished_job(daemon, kind, [format], params)
    curl(daemon.url + job["files"][0]["url"])
    daemon.delete(f"/v1/jobs/{job['id']}")


def command_line(daemon, kind, params, path):
    flags = [word for name, value in query(params).items() for word in ("--" + name.replace("_", "-"), value)]
    subprocess.run(
        [BIN / "isoforge", "--url", daemon.url, kind, *flags, "-o", path],
        check=True,
        capture_output=True,
        env=client_env(),
    )


def first_frame(daemon, kind, format, params):
    """Until the whole of one moment has come. Terrain's chunks are in the cache after the first round."""
    with Stream(daemon) as stream:
        stream.subscribe(kind, params, as_="image" if format == "jpg" else "mesh")


def write_durably(path, data):
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def measure_row(daemon, folder, kind, format, params):
    """Milliseconds through each interface, then for the floor, and the size of the output."""
    data = daemon.run(f"{kind}.{format}", **params)
    measures = [
        lambda: curl(f"{daemon.url}/v1/run/{kind}.{format}?{urlencode(query(params))}"),
        timed(lambda: command_line(daemon, kind, params, folder / f"out.{format}")),
        timed(lambda: stored_job(daemon, kind, format, params)),
        timed(lambda: bytearray(data)),
        timed(lambda: write_durably(folder / "floor", data)),
    ]
    if format in ("glb", "jpg"):
        measures.append(timed(lambda: first_frame(daemon, kind, format, params)))
    return medians(*measures, rounds=3), len(data)


def interfaces(bench):
    print("\n### Every kind, format and interface, in ms\n")
    print("| Input | Format | Size | `/v1/run` | Command line | Stored job | Stream | Copy | Write and sync |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    with bench.daemon() as daemon, bench.folder() as folder:
        for kind, name, params in inputs(daemon):
            for format in FORMATS:
                if format == "nrrd" and "vertex" in name:
                    continue
                (run, line, job, copy, sync, *stream), size = measure_row(
                    daemon, folder, kind, format, {**params, "frames": 5 if format == "apng" else 1}
                )
                cells = [amount(ms, "").strip() if ms else "" for ms in (run, line, job, sum(stream), copy, sync)]
                print(f"| `{kind}`, {name} | {format} | {amount(size / 1e6, 'MB')} | {' | '.join(cells)} |", flush=True)


def fields(bench):
    bench.section("Other terrains, 301×128×277, as a GLB from `/v1/run`")
    with bench.daemon() as daemon:
        (kind,) = [kind for kind in daemon.get("/v1/kinds").json()["kinds"] if kind["name"] == "terrain"]
        random = np.random.default_rng(1)
        edits = [
            {"op": "dig", "center": centre, "radius": 3}
            for centre in random.uniform([0, 40, 0], [300, 90, 277], (5000, 3)).tolist()
        ]
        cases = [("1 octave", {"octaves": 1}), ("10 octaves", {"octaves": 10}), ("5,000 edits", {"edits": edits})]
        cells = {"op": "cellular", "amplitude": 20, "octaves": 2, "frequency": 3}
        warp = {"op": "warp", "x": {"op": "perlin", "amplitude": 20}, "of": {"op": "perlin", "amplitude": 50}}
        for name, node in (("3D cellular noise", cells), ("Noise under a 3D warp", warp)):
            cases.append((name, {"field": {"op": "add", "of": [{"op": "plane"}, node]}}))
        presets = {f"`{name}`": preset["params"] for name, preset in kind["presets"].items()}
        targets = {"10 octaves": 1, "3D cellular noise": 1, "Noise under a 3D warp": 0.6} | dict.fromkeys(presets, 2.5)
        with bench.folder() as folder:
            for name, params in [*cases, *presets.items()]:
                params = {**params, "size": [301, 128, 277], "vertex_colors": False}
                (folder / "body").write_text(json.dumps(params))
                peer = FlyingEdges(read_nrrd(daemon.run("terrain.nrrd", **params))[1], 0.5)
                ours, theirs = medians(
                    lambda: curl(daemon.url + "/v1/run/terrain.glb", "--data-binary", f"@{folder}/body"),
                    peer.measure,
                    rounds=5,
                )
                bench.faster(name, ours, "flying edges alone", theirs, targets.get(name))


def animations(bench):
    bench.section("Long animations, as a stored job")
    cases = [
        ("terrain", "glb", {"size": [131, 90, 117], "scroll": True}),
        ("metaballs", "png", {"count": 777}),
        ("morph", "apng", {"width": 640, "height": 360, "duration": 8}),
    ]
    with bench.daemon() as daemon:
        for kind, format, params in cases:
            ms = job_stats(daemon, kind, [format], **params, frames=240)["ms"]
            making = ms["prepare"] + ms["mesh"] + ms["render"]
            bench.within(f"`{kind}`, 240 frames of {format}", ms["total"], "making the frames", making)


def run(bench):
    for part in (fields, animations, interfaces):
        part(bench)
