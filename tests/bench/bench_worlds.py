"""Strokes in a shared world, from the sender's socket to the commits of all who watch."""

import json
import random
import selectors
import statistics
import time
from contextlib import ExitStack

from bench_stream import EYE, HORIZON, Viewer
from harness import BENCHMARK_TERRAIN

VIEWERS, STROKES = 50, 100
EDITS, CROWDED, BATCH = 1_000_000, 20_000, 10_000
GROUND_HEIGHT = BENCHMARK_TERRAIN["ground_height"]
WIDTH = 8192  # Of the land that the edits are spread over, all of which is in view.


class WorldViewer(Viewer):
    revision = None

    def __init__(self, daemon, world):
        super().__init__(daemon, 0, HORIZON, world=world)

    def read(self, message):
        super().read(message)
        if message["type"] == "commit":
            self.revision = message["revision"]


def create(daemon, name):
    assert daemon.request("PUT", f"/v1/worlds/{name}", json={"params": BENCHMARK_TERRAIN}).status_code == 201


def brush(rng, spread):
    center = [rng.uniform(-spread, spread), GROUND_HEIGHT + rng.uniform(-12, 12), rng.uniform(-spread, spread)]
    return {"op": rng.choice(["dig", "add"]), "center": center, "radius": rng.uniform(3, 8)}


def stroke(rng):
    """On the spot below the eye, with every digit of its numbers and a key as long as a UUID."""
    return {"edits": [brush(rng, 12)], "key": f"{rng.getrandbits(144):036x}"}


def stroke_delays(viewers, seed):
    """For each stroke, which the viewers send in turn, the milliseconds until the last of them has its commit."""
    rng, delays = random.Random(seed), []
    with selectors.DefaultSelector() as selector:
        for viewer in viewers:
            viewer.settle()
            selector.register(viewer.socket, selectors.EVENT_READ, viewer)
        for number in range(STROKES):
            time.sleep(0.013)
            revision, waiting, start = viewers[0].revision + 1, set(viewers), time.perf_counter()
            viewers[number % len(viewers)].send("edit", **stroke(rng))
            while waiting:
                for key, _ in selector.select():
                    key.data.pump()
                    if key.data.revision == revision:
                        waiting.discard(key.data)
            delays.append(1000 * (time.perf_counter() - start))
    return delays


def watched_strokes(daemon, world, count, seed):
    with ExitStack() as stack:
        return stroke_delays([stack.enter_context(WorldViewer(daemon, world)) for _ in range(count)], seed)


def fill(daemon, world):
    """Every batch has its share of the edits on the crowded spot."""
    rng = random.Random(1)
    for _ in range(EDITS // BATCH):
        edits = [brush(rng, WIDTH / 2 if i % (EDITS // CROWDED) else 12) for i in range(BATCH)]
        assert daemon.post(f"/v1/worlds/{world}/edits", json={"edits": edits}).ok


def cold_start(daemon, world):
    daemon.stop()
    daemon.start()
    with WorldViewer(daemon, world) as viewer:
        return 1000 * (viewer.settle() - viewer.start)


def percentile_95(values):
    return statistics.quantiles(values, n=20)[-1]


def run(bench):
    bench.section(f"Worlds, seen from {EYE} with `lod` to {HORIZON['view_distance']:,}")
    message = json.dumps({"type": "edit", "id": 1_000_000, **stroke(random.Random(0))})
    bench.figure("A stroke's message, with its frame", len(message) + 8, "bytes", 300)
    with bench.daemon() as daemon:
        for name in "watched", "empty", "full":
            create(daemon, name)
        delays = watched_strokes(daemon, "watched", VIEWERS, 1)
        bench.figure(f"A stroke reaches all of {VIEWERS} viewers: median", statistics.median(delays), "ms")
        bench.figure(f"A stroke reaches all of {VIEWERS} viewers: 95th percentile", percentile_95(delays), "ms", 30)

        fill(daemon, "full")
        empty, full = (statistics.median(watched_strokes(daemon, name, 1, 2)) for name in ("empty", "full"))
        bench.within(f"A stroke on {CROWDED:,} of {EDITS:,} edits", full, "an empty world", empty, 2)
        cold = statistics.median(cold_start(daemon, "full") for _ in range(3))
        bench.figure(f"A viewer of {EDITS:,} edits settles, on a daemon that has just started", cold, "ms", 1000)
