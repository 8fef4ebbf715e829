"""How an animation scales from one worker to two, and what a stored job costs beyond its work."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from harness import BENCHMARK_TERRAIN, medians, timed

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cluster"))

from servers import Postgres  # noqa: E402

ANIMATION = {**BENCHMARK_TERRAIN, "frames": 240, "scroll": True, "scroll_speed": 30}

# The first writes 1.7 GB in about a second of computing, so the disk, which the workers share, sets its pace.
CASES = [
    ("the benchmark terrain", ANIMATION, None),
    ("128³ of terrain with 10 octaves", {**ANIMATION, "size": 128, "ground_height": 64, "octaves": 10}, 1.8),
]


def time_job(daemon, params):
    """Milliseconds from submitting a terrain job to learning that it has succeeded."""
    jobs = []
    milliseconds = timed(lambda: jobs.append(daemon.job("terrain", ["glb"], **params)))()
    daemon.delete(f"/v1/jobs/{jobs[0]['id']}")
    return milliseconds


def time_animation(bench, postgres, cores, params):
    """Each worker is held to one core, or a lone one would write its files on the other's."""
    with ExitStack() as stack:
        store = ["--database", postgres.new_database(), "--files", stack.enter_context(bench.folder())]
        api = stack.enter_context(bench.daemon(*store, "--role", "api"))
        for core in cores:
            stack.enter_context(
                bench.daemon(*store, "--role", "worker", threads=1, prefix=["taskset", "-c", str(core)])
            )
        time_job(api, {**params, "frames": 16})
        return sorted(time_job(api, params) for _ in range(3))[1]


def run(bench):
    bench.section("Stored jobs and workers")
    with bench.daemon() as daemon:
        tiny = {"size": 4, "closed": True, "scroll": True}
        one, many = medians(lambda: time_job(daemon, tiny), lambda: time_job(daemon, {**tiny, "frames": 1000}))
    bench.figure("A tiny job on SQLite, from POST to its end", one, "ms")
    bench.figure("The same with 1,000 frames", many, "ms")

    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or not shutil.which("pg_isready"):
        return bench.skip("Two workers", "needs two cores and PostgreSQL")
    with Postgres() as postgres:
        for name, params, target in CASES:
            alone, together = (time_animation(bench, postgres, cores[:count], params) for count in (1, 2))
            bench.faster(f"240 GLB frames of {name}, two one-thread workers", together, "one worker", alone, target)
