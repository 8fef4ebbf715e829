"""What the benchmarks share. Each bench_*.py has `run(bench)`; `make bench ONLY="mesh stream"` runs some of them."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

THREADS = int(os.environ.get("THREADS") or len(os.sched_getaffinity(0)))

# VTK reads these as it loads; its default back end is sequential.
os.environ["VTK_SMP_BACKEND_IN_USE"] = "TBB"
os.environ["VTK_SMP_MAX_THREADS"] = str(THREADS)
sys.path[:0] = [str(Path(__file__).resolve().parents[2] / folder) for folder in ("tests/api", "client/python")]

from daemon import BIN, Daemon  # noqa: E402

PROGRAMS = BIN.parent / "tests/bench"  # Built from the C files in this folder.

# isoforge reuses its large blocks, so with these malloc lets each peer do the same, rather than fault in fresh pages.
# glibc reads them as a process starts. The daemon is given back the usual settings, as its users would have them.
PEERS_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"}
USUAL_MALLOC = {"MALLOC_MMAP_MAX_": "65536", "MALLOC_TRIM_THRESHOLD_": "131072"}

BENCHMARK_TERRAIN = {"size": 256, "noise_scale": 1 / 64, "octaves": 4, "height_penalty": 1 / 120, "ground_height": 128}
LEVEL = {"preset": "mountains", "size": [1024, 256, 1024]}


def timed(function):
    """Wraps a function so that it returns the milliseconds that it took."""

    def measure():
        start = time.perf_counter()
        function()
        return 1000 * (time.perf_counter() - start)

    return measure


def medians(*measures, rounds=9):
    """Calls functions that return milliseconds in turn, after one round to warm up, and returns each one's median."""
    results = [[] for _ in measures]
    for _ in range(rounds + 1):
        for result, measure in zip(results, measures, strict=True):
            time.sleep(0.01)  # Lets the other program's threads stop spinning.
            result.append(measure())
    return [statistics.median(result[1:]) for result in results]


def finished_job(daemon, kind, formats, params):
    """One request, so that this process is asleep while the job runs."""
    body = {"kind": kind, "params": params, "formats": formats}
    job = daemon.post("/v1/jobs", json=body, headers={"Prefer": "wait=100"}).json()
    assert job["status"] == "succeeded", job
    return job


def job_stats(daemon, kind, formats, /, **params):
    """Runs a job, deletes it, and returns its `stats`."""
    job = finished_job(daemon, kind, formats, params)
    daemon.delete(f"/v1/jobs/{job['id']}")
    return job["stats"]


def curl(url, *options):
    """Milliseconds from connecting to the last byte, by curl's own clock."""
    command = ["curl", "-sS", "--fail", "--noproxy", "*", "-o", os.devnull, "-w", "%{time_total}", *options, url]
    return 1000 * float(subprocess.run(command, check=True, capture_output=True).stdout)


def read_ms(bench, path, highest=None):
    """Milliseconds for the engine to read a file, and to find a volume's range."""
    words = subprocess.check_output([PROGRAMS / "read_asset", str(bench.threads), path]).split()
    assert float(words[1]) == highest if highest else math.isfinite(float(words[1]))
    return float(words[0])


class Bench:
    """Prints results as Markdown tables, and counts the targets that are missed."""

    threads = THREADS
    samples = Path(os.environ["ISOFORGE_SAMPLES"]) if os.environ.get("ISOFORGE_SAMPLES") else None

    def __init__(self):
        self.missed = []

    @contextmanager
    def folder(self):
        with tempfile.TemporaryDirectory(prefix="isoforge-bench-") as name:
            yield Path(name)

    @contextmanager
    def daemon(self, *arguments, threads=THREADS, env=None, **options):
        """A fresh daemon with the benchmark's thread count."""
        options["env"] = {**USUAL_MALLOC, **(env or {})}
        with self.folder() as folder, Daemon(folder, "--threads", threads, *arguments, **options) as daemon:
            yield daemon

    def section(self, title):
        print(f"\n### {title}\n\n| Work | isoforge | Against | Ratio | Target |\n|---|--:|---|--:|---|", flush=True)

    def _row(self, work, ours, against, ratio, target, met):
        if not met:
            self.missed.append(work)
        print(f"| {work} | {ours} | {against} | {ratio} | {target}{'' if met else ', **missed**'} |", flush=True)

    def faster(self, work, ours, peer, theirs, at_least=None, unit="ms"):
        """A row on how many times less than a peer we take."""
        target, met = (f"≥ {at_least:g}×", theirs / ours >= at_least) if at_least else ("", True)
        self._row(work, amount(ours, unit), f"{peer}: {amount(theirs, unit)}", f"{theirs / ours:.2f}×", target, met)

    def within(self, work, ours, floor, theirs, at_most=None, unit="ms"):
        """A row on how many times as much as a floor, or as another figure of ours, we take."""
        target, met = (f"≤ {at_most:g}× its", ours / theirs <= at_most) if at_most else ("", True)
        against = f"{floor}: {amount(theirs, unit)}"
        self._row(work, amount(ours, unit), against, f"{ours / theirs:.2f}× its", target, met)

    def figure(self, work, value, unit, at_most=None):
        """A row with nothing beside it."""
        target, met = (f"≤ {amount(at_most, unit)}", value <= at_most) if at_most else ("", True)
        self._row(work, amount(value, unit), "", "", target, met)

    def skip(self, work, reason):
        self._row(work, "not run", reason, "", "", True)


def amount(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
