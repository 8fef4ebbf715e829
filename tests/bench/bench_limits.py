"""How quickly the daemon refuses and cancels, and how its costs grow with the input."""

import json
import statistics
import time

import numpy as np

from daemon import problem
from harness import medians, timed
from meshes import write_nrrd
from raw_http import metric, send
from workloads import ENDLESS, await_progress, cancel, oversized


def refusals(bench):
    with bench.daemon("--max-memory", "1G") as daemon:
        for name, path, body, _ in oversized():
            (ms,) = medians(timed(lambda path=path, body=body: problem(daemon.post(path, data=body))), rounds=3)
            bench.figure(f"Refusing, with 1 GB, {name}", ms, "ms", at_most=1000)


def until_stopped(daemon, stop):
    """Milliseconds from calling `stop` until the work has given back its memory, which it does last."""
    time.sleep(0.3)
    assert metric(daemon, "memory_reserved_bytes") > 0
    start = time.perf_counter()
    stop()
    while metric(daemon, "memory_reserved_bytes") > 0:
        time.sleep(0.002)
    return 1000 * (time.perf_counter() - start)


def cancels(bench):
    heavy = [
        ("terrain", {"size": 1024, "octaves": 12, "scroll": True}),
        ("metaballs", {"count": 1_000_000}),
        ("morph", {"resolution": 256}),
    ]
    with bench.daemon() as daemon:
        job = daemon.submit("terrain", ["glb"], **ENDLESS)
        await_progress(daemon, job)
        bench.figure("Canceling a job", until_stopped(daemon, lambda: cancel(daemon, job)), "ms", at_most=200)
        for kind, params in heavy:
            body = json.dumps({**params, "frames": 500}).encode()
            times = [until_stopped(daemon, send(daemon, "POST", f"/v1/run/{kind}.apng", body).close) for _ in range(3)]
            bench.figure(f"Hanging up on a large `{kind}` animation", statistics.median(times), "ms", at_most=200)


def points(count):
    return np.random.default_rng(count).uniform(0, count ** (1 / 3), (count, 3)).round(4)


def sheet_obj(triangles):
    side = int((triangles / 2) ** 0.5) + 1
    lines = [f"v {i % side} {i * i % 7} {i // side}" for i in range(side * side)]
    lines += [f"f {i} {i + 1} {i + side + 1} {i + side}" for i in range(1, side * (side - 1)) if i % side]
    return "\n".join(lines).encode()


def waves_nrrd(samples):
    z, y, x = np.ogrid[: samples // 128**2, :128, :128]
    return write_nrrd(np.sin(x / 5) + np.sin(y / 6) + np.sin(z / 7))


def digs(count):
    return [
        {"op": "dig", "center": centre, "radius": 2} for centre in (points(count) * 250 / count ** (1 / 3)).tolist()
    ]


def as_json(**params):
    return json.dumps(params).encode()


# (what, the usual amount, path, the body for an amount)
GROWING = [
    ("OBJ triangles", 200_000, "/v1/assets?name=a.obj", sheet_obj),
    (
        "CSV particles",
        100_000,
        "/v1/assets?name=a.csv",
        lambda n: "\n".join(f"{x},{y},{z}" for x, y, z in points(n).tolist()).encode(),
    ),
    ("NRRD samples", 128**3, "/v1/assets?name=a.nrrd", waves_nrrd),
    ("terrain cells along x", 200, "/v1/run/terrain.glb", lambda n: as_json(size=[n, 128, 256])),
    ("edits", 1000, "/v1/run/terrain.glb", lambda n: as_json(edits=digs(n))),
    ("listed balls", 10_000, "/v1/run/metaballs.jpg", lambda n: as_json(balls=[[*p, 0.5] for p in points(n).tolist()])),
    ("pixels across", 800, "/v1/run/terrain.png", lambda n: as_json(width=n)),
    ("frames", 10, "/v1/run/metaballs.apng", lambda n: as_json(frames=n, width=320, height=180)),
]


def cost(bench, path, body):
    """Milliseconds, and megabytes of peak memory beyond an idle daemon's."""
    with bench.daemon() as daemon:
        idle = daemon.memory("VmHWM")

        def measure():
            start = time.perf_counter()
            reply = daemon.post(path, data=body)
            ms = 1000 * (time.perf_counter() - start)
            assert reply.ok, reply.text
            if reply.status_code == 201:
                daemon.delete(f"/v1/assets/{reply.json()['id']}")
            return ms

        return medians(measure, rounds=3)[0], (daemon.memory("VmHWM") - idle) / 1e6


def growth(bench):
    for what, usual, path, body in GROWING:
        (small_ms, small_mb), (large_ms, large_mb) = (cost(bench, path, body(n)) for n in (usual, 10 * usual))
        bench.within(f"{10 * usual:,} {what}: time", large_ms, "a tenth", small_ms, at_most=12)
        bench.within(f"{10 * usual:,} {what}: memory", large_mb, "a tenth", small_mb, at_most=12, unit="MB")


def run(bench):
    bench.section("Limits")
    for part in (refusals, cancels, growth):
        part(bench)
