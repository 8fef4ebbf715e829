"""Beside a heavy request, a tiny one is answered quickly, and a hang-up is heeded."""

import json
import time

import numpy as np

from harness import timed
from raw_http import metric, send

TINY = [
    ("metaballs.png", {"count": 5, "width": 32, "height": 32}),
    ("terrain.png", {"size": 16, "width": 32, "height": 32}),
    ("terrain.glb", {"size": 16}),
]
WATCHED_SECONDS = 1.5


def cellular_field(nodes):
    noise = {"op": "cellular", "frequency": 40, "octaves": 12}
    return {"op": "add", "of": [{**noise, "seed": seed} for seed in range(nodes - 1)]}


def heavy_requests():
    coincident = np.tile([0, 0, 0, 1], (50_000, 1)).tolist()
    shapes = ["builtin:torus", "builtin:knot", "builtin:cube", "builtin:sphere"]
    return [
        ("100,000 huge billboards", "metaballs.png", {"count": 100_000, "radius": 5, "mode": "billboards"}),
        ("50,000 coincident balls, as a picture", "metaballs.png", {"balls": coincident}),
        ("50,000 coincident balls, as a mesh", "metaballs.glb", {"balls": coincident, "cell_size": 0.01}),
        ("A 256-node cellular field", "terrain.glb", {"field": cellular_field(256)}),
        ("A morph's set-up at 512³", "morph.glb", {"resolution": 512, "time": 1}),
        ("A 64-mesh morph", "morph.apng", {"meshes": shapes * 16, "resolution": 256, "fps": 1}),
        ("An 8,192² picture of terrain", "terrain.png", {"size": [1024, 128, 1024], "width": 8192, "height": 8192}),
    ]


def is_busy(daemon):
    return metric(daemon, "memory_reserved_bytes") > 0


def start(daemon, name, params):
    connection = send(daemon, "POST", f"/v1/run/{name}", json.dumps(params).encode())
    for _ in range(5000):
        if is_busy(daemon):
            return connection
        time.sleep(0.001)
    raise AssertionError(f"{name} never started: {connection.recv(2000)}")


def slowest_tiny_request(daemon, name, params):
    """Milliseconds. Each tiny request is made at least once."""
    times, end = [], time.monotonic() + WATCHED_SECONDS
    with start(daemon, name, params):
        while not times or (time.monotonic() < end and is_busy(daemon)):
            times += [timed(lambda tiny=tiny: daemon.run(tiny[0], **tiny[1]))() for tiny in TINY]
    return max(times)


def until_idle(daemon):
    """Work gives back its memory last."""
    while is_busy(daemon):
        time.sleep(0.002)


def slowest_hang_up(daemon, name, params):
    times = []
    for delay in (0.02, 0.1, 0.3, 0.8):
        until_idle(daemon)
        with start(daemon, name, params):
            time.sleep(delay)
        times.append(timed(lambda: until_idle(daemon))())
    return max(times)


def queued_job(bench):
    with bench.daemon() as daemon:
        for _ in range(2):
            daemon.submit("terrain", ["glb"], field=cellular_field(256), size=16, scroll=True, frames=200)
        time.sleep(0.5)
        ms = timed(lambda: daemon.job("terrain", ["glb"], size=16))()
        bench.figure("A tiny job behind two that are as small in memory but take minutes", ms, "ms", at_most=100)


def run(bench):
    bench.section("Beside a heavy request")
    for what, name, params in heavy_requests():
        for measure, label, most in (
            (slowest_tiny_request, "the slowest tiny request", 100),
            (slowest_hang_up, "the slowest hang-up", 200),
        ):
            with bench.daemon("--drain-seconds", 0) as daemon:
                for tiny_name, tiny_params in TINY:  # Compiles their shaders.
                    daemon.run(tiny_name, **tiny_params)
                bench.figure(f"{what}: {label}", measure(daemon, name, params), "ms", at_most=most)
    queued_job(bench)
