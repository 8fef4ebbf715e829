"""A 10-second flight to the horizon at 1280×720, against drawing stills from along it."""

import statistics

from films import probe
from harness import finished_job, job_stats, timed

FRAMES = 301
FLIGHT = {
    "preset": "mountains",
    "view_distance": 4096,
    "camera_path": [
        {"time": 0, "eye": [0, 170, 0], "target": [200, 110, -300]},
        {"time": 4, "eye": [110, 150, -190], "target": [260, 100, -520]},
        {"time": 10, "eye": [190, 165, -520], "target": [120, 100, -860]},
    ],
}


def still_ms(daemon):
    """Drawing alone, with the chunks in the cache."""
    for_each_second = [
        [job_stats(daemon, "terrain", ["png"], **FLIGHT, time=time, frames=1) for _ in range(3)] for time in range(11)
    ]
    return statistics.mean(stats["ms"]["render"] for tries in for_each_second for stats in tries[1:])


def run(bench):
    bench.section("Films")
    for format in ("mp4", "webm", "gif"):
        with bench.daemon() as daemon:
            jobs = []
            total = timed(lambda: jobs.append(finished_job(daemon, "terrain", [format], FLIGHT)))()  # noqa: B023
            (film,) = daemon.files(jobs[0])
            assert probe(film)["frames"] == FRAMES
            work = f"A frame of a 720p flight to 4,096 cells as `{format}`, from a cold start"
            bench.within(work, total / FRAMES, "drawing a still", still_ms(daemon), 1.3 if format == "mp4" else None)
            bench.figure("Its 10 seconds", len(film) / 1e6, "MB")
