"""Has a released daemon write the small stores that the upgrade tests start from:

/usr/bin/python3 tests/cluster/write_store_fixture.py BUILD_FOLDER_OF_THE_RELEASE

Each is an SQL dump, the files, and what the release answered. The daemon is killed with jobs in every state.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["ISOFORGE_BUILD"] = str(Path(sys.argv[1]).resolve())
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "api"))

from daemon import INPUTS, Daemon
from old_store import KEYED_REQUEST
from servers import Postgres
from workloads import cancel, eventually, fetch, scrolling, volume_file

# These keep a job's later parts from being claimed, and with them every newer job.
HOLD = "CREATE TRIGGER hold BEFORE UPDATE OF lease ON parts FOR EACH ROW WHEN (NEW.first_frame > 0) "
SQLITE_HOLD = HOLD + "BEGIN SELECT RAISE(IGNORE); END"
POSTGRES_HOLD = "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
POSTGRES_HOLD += HOLD + "EXECUTE FUNCTION skip()"


def fill(daemon, files, sql, hold, frames_in_part):
    volume = daemon.upload(volume_file(0), "größe's.nrrd")["id"]
    (volume_path,) = files.glob("*.asset")
    drops = daemon.upload(b"x,y,z\n0,0,0\n1,0.3,0\n", "drops.csv")["id"]
    daemon.upload(b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "triangle.obj")
    daemon.wait(daemon.post("/v1/jobs", json=KEYED_REQUEST, headers={"Idempotency-Key": "old"}).json())
    daemon.job("volume", ["stl", "obj"], volume=volume)
    daemon.job("terrain", ["glb"], **scrolling(2, size=2, ground_height=1))
    assert daemon.wait(daemon.submit("terrain", ["nrrd"], size=100))["status"] == "failed"

    # A job that opens a named pipe stays running.
    daemon.stop()
    volume_path.unlink()
    os.mkfifo(volume_path)
    sql(hold)
    daemon.start()
    running = daemon.submit("volume", ["stl"], volume=volume)
    eventually(lambda: fetch(daemon, running)["status"] == "running")
    daemon.submit("metaballs", ["apng"], count=3, frames=frames_in_part + 3, width=8, height=8)
    eventually(lambda: sql("SELECT COUNT(*) FROM jobs WHERE outcome IS NULL AND frames_done > 0") == ["1"])
    daemon.submit("metaballs", ["ply"], particles=drops, cell_size=0.5)
    cancel(daemon, daemon.submit("terrain", ["glb"]))

    answers = {things: daemon.get(f"/v1/{things}").json()[things] for things in ("jobs", "assets")}
    urls = [file["url"] for job in answers["jobs"] for file in job["files"]]
    answers["sha256"] = {url: hashlib.sha256(daemon.get(url).content).hexdigest() for url in urls}
    version = daemon.get("/v1/info").json()["version"]
    daemon.kill()
    volume_path.unlink()
    volume_path.write_bytes(volume_file(0))
    return version, answers


def save(name, version, answers, dump, files):
    folder = INPUTS / "stores" / version / name
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(files, folder / "files")
    (folder / "dump.sql").write_text("\n".join(dump) + "\n")
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


with (
    TemporaryDirectory() as folder,
    Daemon(folder, "--max-storage", "1M") as daemon,
    closing(sqlite3.connect(daemon.data / "isoforge.db")) as database,
):

    def sql(statement):
        return [str(row[0]) for row in database.execute(statement)]

    version, answers = fill(daemon, daemon.data / "files", sql, SQLITE_HOLD, 256)
    sql("DROP TRIGGER hold")
    save("sqlite", version, answers, database.iterdump(), daemon.data / "files")

with TemporaryDirectory() as folder, Postgres() as postgres:
    url, files = postgres.new_database(), Path(folder) / "files"
    with Daemon(folder, "--max-storage", "1M", "--database", url, "--files", files) as daemon:
        version, answers = fill(daemon, files, partial(postgres.query, url), POSTGRES_HOLD, 8)
    postgres.query(url, "DROP FUNCTION skip CASCADE")
    dump = subprocess.run(["pg_dump", "--no-owner", "--inserts", url], check=True, capture_output=True, text=True)
    lines = [line for line in dump.stdout.splitlines() if line and not line.startswith(("--", "\\"))]
    save("postgres", version, answers, lines, files)
