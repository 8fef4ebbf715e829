"""A terrain tileset 8,192 cells wide within 1 GB, and how 3d-tiles-renderer shows it."""

import time

from tilesets import CHROMIUM, draw

WIDTH = 8192
TERRAIN = {"preset": "mountains", "size": [WIDTH, 128, WIDTH], "compress": "meshopt"}
VIEWS = [
    {"eye": [300, 150, 300], "target": [900, 40, 800]},
    {"eye": [4096, 125, 4000], "target": [4200, 80, 4400]},
    {"eye": [4000, 1500, 7000], "target": [4096, 0, 5000]},
]


def run(bench):
    bench.section("Tiles")
    with bench.daemon("--max-memory", "1G", "--allow-origin", "*", token="a-token-for-the-benchmark") as daemon:
        start = time.perf_counter()
        job = daemon.submit("terrain", ["tiles"], **TERRAIN)
        while not job["finished"]:
            job = daemon.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}).json()
        assert job["status"] == "succeeded", job
        bench.figure(f"Mountains {WIDTH:,} cells wide, compressed", time.perf_counter() - start, "s")
        bench.figure("Its processor time", daemon.processor_seconds(), "s")
        bench.figure("The daemon's peak memory, with `--max-memory 1G`", daemon.memory("VmHWM") / 2**20, "MiB", 1024)
        bench.figure(f"Its {len(job['files']):,} files", sum(file["bytes"] for file in job["files"]) / 1e6, "MB")
        bench.figure("Its triangles, at all levels", job["stats"]["triangles"] / 1e6, "million")
        if not CHROMIUM:
            return bench.skip("Drawn by 3d-tiles-renderer", "there is no Chromium")
        shown = draw(daemon, job, VIEWS, 1280, 720)
        assert all(view["gaps"] == 0 and len(view["errors"]) > 1 for view in shown), shown
        most = max(view["triangles"] for view in shown)
        bench.figure("Drawn by 3d-tiles-renderer at 1280×720 with no gap: the most in a view", most, "triangles")
