"""SQLite stores that releases wrote. tests/cluster has the same for PostgreSQL."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from daemon import BIN, INPUTS, Daemon, problem
from old_store import RELEASES, assert_opens_whole
from workloads import eventually

# The upgrade's last statement rewrites so much that it spills into the log, and then never ends.
STALL = """
CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
CREATE TRIGGER stall AFTER UPDATE ON store BEGIN
    UPDATE jobs SET error = zeroblob(1000000);
    SELECT MAX(i) FROM endless;
END"""

# What version 0.2.0 took these files for.
MISREAD = {
    "box_polydata.vtk": {"type": "particles", "particles": 8, "bounds": [[-0.5, -1, -1.5], [0.5, 1, 1.5]]},
    "bad_directions.nrrd": {"type": "volume", "dimensions": [2, 2, 2], "range": [0, 9], "bounds": [[0] * 3, [1] * 3]},
    "steps.csv": {"type": "particles", "particles": 18, "bounds": [[0, 0, 0], [2.02, 1, 0]]},
    "z_up.fbx": {"type": "mesh", "vertices": 8, "triangles": 12, "bounds": [[-0.5, -1, 0], [0.5, 1, 3]]},
}

pytestmark = pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it concerns the data folder")


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_store_opens_whole_even_after_a_kill_in_its_upgrade(tmp_path, release):
    old, data = RELEASES[release] / "sqlite", tmp_path / "data"
    shutil.copytree(old / "files", data / "files")
    with closing(sqlite3.connect(data / "isoforge.db")) as database:
        database.executescript((old / "dump.sql").read_text() + STALL)
        before = list(database.iterdump())

    log = data / "isoforge.db-wal"
    with subprocess.Popen([BIN / "isoforged", "--listen", "127.0.0.1:0", "--data", data]) as victim:
        try:
            eventually(lambda: log.exists() and log.stat().st_size > 1 << 20)
        finally:
            victim.kill()
    with closing(sqlite3.connect(data / "isoforge.db")) as database:
        assert list(database.iterdump()) == before
        database.executescript("DROP TRIGGER stall; DROP VIEW endless")

    with Daemon(tmp_path) as daemon:
        assert_opens_whole(daemon, old)
        daemon.stop()
        daemon.start()
        assert daemon.log.count("upgraded the store") == 1


def test_an_asset_that_now_reads_differently_says_so_and_keeps_its_bytes(tmp_path):
    old, data = RELEASES["0.2.0"] / "sqlite", tmp_path / "data"
    shutil.copytree(old / "files", data / "files")
    contents = {name: (INPUTS / "reported" / name).read_bytes() for name in MISREAD}
    ids = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    with closing(sqlite3.connect(data / "isoforge.db")) as database, database:
        database.executescript((old / "dump.sql").read_text())
        for name, summary in MISREAD.items():
            blob = ids[name][:32] + ".asset"
            (data / "files" / blob).write_bytes(contents[name])
            row = ids[name], name, blob, len(contents[name]), json.dumps({"id": ids[name], **summary})
            database.execute("INSERT INTO assets VALUES (?, 0, ?, ?, ?, 96, ?)", row)

    with Daemon(tmp_path) as daemon:
        box, faulty, *_ = ids.values()
        wrong_type = problem(daemon.get("/v1/run/metaballs.ply", params={"particles": box}))["detail"]
        unreadable = problem(daemon.get("/v1/run/volume.ply", params={"volume": faulty}))["detail"]
        eventually(lambda: not any("stale" in asset for asset in daemon.get("/v1/assets").json()["assets"]))
        box, faulty, steps, post = (daemon.get(f"/v1/assets/{id_}").json() for id_ in ids.values())

        assert box["type"] == "mesh" and "particles" in box["changed"] and box["changed"] in wrong_type
        assert faulty["unreadable"] and "line 6" in faulty["changed"] and faulty["changed"] in unreadable
        assert (steps["frames"], steps["particles"]) == (3, 6) and "18" in steps["changed"]
        assert post["bounds"] == [[-0.5, 0, -1], [0.5, 3, 1]] and "bounds" in post["changed"]
        assert daemon.run("morph.stl", meshes=[box["id"]] * 2, frames=1)[80] == 12
        for name, content in contents.items():
            assert daemon.get(f"/v1/assets/{ids[name]}/file").content == content
