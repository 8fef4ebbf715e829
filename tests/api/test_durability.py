"""Crashes, restarts and full disks. ISOFORGE_SOAK sets the number of rounds of kill -9."""

import hashlib
import os
import random
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

from daemon import BIN, PATIENCE, problem
from stored_worlds import World, Writers, sphere
from workloads import ENDLESS, await_progress, cancel, eventually, fetch, scrolling, volume_file

ROUNDS = int(os.environ.get("ISOFORGE_SOAK") or 4)
sqlite_only = pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it concerns the data folder")

REQUESTS = [
    {"kind": "terrain", "formats": ["glb", "obj"], "params": {"size": 40, "seed": 1}},
    {"kind": "terrain", "formats": ["ply"], "params": scrolling(12, size=32)},
    {"kind": "terrain", "formats": ["stl"], "params": scrolling(260, size=4)},
    {"kind": "metaballs", "formats": ["apng"], "params": {"count": 20, "frames": 4, "width": 64, "height": 48}},
    {"kind": "morph", "formats": ["mp4"], "params": {"resolution": 16, "frames": 12, "width": 64, "height": 48}},
]


def digest(daemon, job):
    """Of the names and sizes of all files, and the bytes of the first and last few."""
    ends = job["files"][:6] + job["files"][-6:]
    listing = [(file["name"], file["bytes"]) for file in job["files"]]
    return hashlib.sha256(repr(listing).encode() + b"".join(daemon.files({"files": ends}))).hexdigest()


def load_until_killed(daemon, chance, jobs, assets):
    """Notes each job and asset that the daemon accepts."""
    with suppress(requests.RequestException):
        for _ in range(12):
            choice = chance.randrange(len(REQUESTS))
            reply = daemon.post("/v1/jobs", json=REQUESTS[choice])
            assert reply.status_code == 202, reply.text
            jobs.append((reply.json(), choice))
            assets.append(daemon.upload(volume_file(chance.randrange(10**6)), "corner.nrrd"))


def test_kill_9_loses_nothing_accepted_and_changes_no_byte(start_daemon):
    daemon = start_daemon()
    undisturbed = [daemon.job(r["kind"], r["formats"], **r["params"]) for r in REQUESTS]
    expected = [digest(daemon, job) for job in undisturbed]
    chance, checked = random.Random(1), 0
    for _ in range(ROUNDS):
        # One job comes before the timer, as a slow daemon may accept no other before it is killed.
        jobs, assets = [(daemon.post("/v1/jobs", json=REQUESTS[1]).json(), 1)], []
        killer = threading.Timer(chance.uniform(0.005, 0.25), daemon.process.kill)
        world = World.create(daemon)
        with Writers([daemon.url], world.name, count=2) as writers:
            killer.start()
            load_until_killed(daemon, random.Random(chance.random()), jobs, assets)
            killer.join()
            daemon.kill()
            daemon.start()
        writers.assert_each_is_there_once(world)
        assert daemon.delete(world.path).status_code == 204
        for job, choice in jobs:
            assert digest(daemon, daemon.wait(job)) == expected[choice], fetch(daemon, job)
            assert daemon.delete(f"/v1/jobs/{job['id']}").status_code == 204
        for asset in assets:
            assert daemon.get(f"/v1/assets/{asset['id']}").json() == asset
            assert len(daemon.run("volume.stl", volume=asset["id"], surface_level=0.5)) == 84 + 50
        checked += len(jobs)
    assert checked > 0
    assert [digest(daemon, job) for job in undisturbed] == expected

    # Deleting all that is listed leaves only the store's marker: no crash has left a file that nothing accounts for.
    for things in ("jobs", "assets"):
        while listed := daemon.get(f"/v1/{things}").json()[things]:
            for thing in listed:
                daemon.delete(f"/v1/{things}/{thing['id']}")
    daemon.stop()
    assert [path.name for path in daemon.data.glob("files/*") if not path.name.startswith("store-")] == []


def test_a_job_that_crashes_the_daemon_three_times_fails(start_daemon):
    daemon = start_daemon("--threads", 1)
    job = daemon.submit("terrain", ["glb"], **{**ENDLESS, "size": 1024, "frames": 8})  # One part, on any store.
    for crashes in range(3):
        eventually(lambda crashes=crashes: daemon.log.count("lost its worker") == crashes)
        eventually(lambda: fetch(daemon, job)["status"] == "running")
        daemon.kill()
        daemon.start()
    assert "3 times" in daemon.wait(job)["error"]["detail"]
    daemon.job("terrain", ["glb"], size=8)


def test_sigterm_puts_long_work_back_with_nothing_held_against_it(start_daemon):
    daemon = start_daemon("--threads", 1, "--drain-seconds", 0)
    job = daemon.submit("terrain", ["glb"], **ENDLESS)
    for _ in range(3):
        await_progress(daemon, job)
        daemon.stop()
        daemon.start()
    await_progress(daemon, job)
    assert cancel(daemon, job)["status"] == "canceled" and "lost its worker" not in daemon.log


def test_sigterm_lets_short_work_finish(start_daemon):
    daemon = start_daemon("--drain-seconds", PATIENCE)
    job = daemon.submit("terrain", ["glb"], **scrolling(8, size=64))
    eventually(lambda: fetch(daemon, job)["status"] != "queued")
    daemon.stop()
    assert f"job {job['id']} succeeded" in daemon.log


def refusal_to_start(data, *arguments):
    command = [BIN / "isoforged", "--listen", "127.0.0.1:0", "--data", data, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and not result.stdout
    return result.stderr


@sqlite_only
def test_a_store_is_refused_if_in_use_or_newer_or_with_other_files(start_daemon, tmp_path):
    daemon = start_daemon()
    daemon.job("terrain", ["glb"], size=8)
    assert "in use by another" in refusal_to_start(daemon.data)
    daemon.stop()
    assert "not the files of this database" in refusal_to_start(daemon.data, "--files", tmp_path)

    with closing(sqlite3.connect(daemon.data / "isoforge.db")) as database, database:
        database.execute("UPDATE store SET format = 1000")

    def contents():
        return {path: path.read_bytes() for path in daemon.data.rglob("*") if path.is_file()}

    before = contents()
    assert "format 1000" in refusal_to_start(daemon.data)
    assert contents() == before


@pytest.fixture
def on_small_disk(start_daemon, tmp_path):
    """A daemon whose data is on a 16 MiB disk of its own, and that disk's path from outside."""
    prefix = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m disk "$0" && exec "$@"', tmp_path]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("mounting a disk needs user namespaces")
    daemon = start_daemon("--data", tmp_path / "data", prefix=prefix)
    return daemon, Path(f"/proc/{daemon.process.pid}/root{tmp_path}")


@sqlite_only
def test_a_job_that_fills_the_disk_fails_alone(on_small_disk):
    daemon, _ = on_small_disk
    job = daemon.wait(daemon.submit("terrain", ["nrrd"], **scrolling(20, size=63)))
    assert job["error"]["status"] == 507 and job["files"] == []
    daemon.job("terrain", ["nrrd"], **scrolling(4, size=63))


@sqlite_only
def test_a_full_disk_loses_nothing_and_work_resumes(on_small_disk):
    daemon, disk = on_small_disk
    kept, unwanted = (daemon.job("terrain", ["glb"], size=24, seed=seed) for seed in (1, 2))
    before, world = daemon.files(kept), World.create(daemon)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(17 << 20))

    assert problem(daemon.post("/v1/jobs", json={"kind": "terrain"}))["status"] == 507
    assert problem(daemon.post("/v1/assets?name=a.nrrd", data=volume_file(0)))["status"] == 507
    assert problem(world.post("edits", edits=[sphere()]))["status"] == 507
    assert daemon.files(kept) == before == [daemon.run("terrain.glb", size=24, seed=1)]
    assert daemon.delete(f"/v1/jobs/{unwanted['id']}").status_code == 204

    (disk / "filler").unlink()
    daemon.upload(volume_file(0), "a.nrrd")
    assert world.edit(sphere()) == 1
    assert daemon.files(daemon.job("terrain", ["glb"], size=24, seed=1)) == before
