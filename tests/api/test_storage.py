"""Damaged files, the zip's format, and how stored things go away."""

import io
import os
import random
import re
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing, suppress

import pytest
import requests

from daemon import problem
from workloads import ENDLESS, cancel, eventually, scrolling, volume_file

BLOCK = 256 << 10
sqlite_only = pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it concerns the data folder")


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


DAMAGE = {
    "lost": lambda path: path.unlink(),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 2),
    "changed": lambda path: overwrite(path, path.stat().st_size - 2, b"7"),
}


@sqlite_only
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_asset_is_refused_until_an_upload_repairs_it(start_daemon, damage):
    content = b"x,y,z\n0,0,0\n1,0,0\n"
    daemon = start_daemon("--max-storage", len(content))  # A repair needs no more room.
    asset = daemon.upload(content, "drops.csv")
    path, good = f"/v1/assets/{asset['id']}", daemon.run("metaballs.stl", particles=asset["id"])
    for noticed in True, False:
        daemon.stop()
        DAMAGE[damage](*daemon.data.glob("files/*.asset"))
        daemon.start()
        if noticed:
            refusal = daemon.refusal("metaballs.stl", particles=asset["id"])
            assert (
                refusal["status"] == 500 and "drops.csv" in refusal["detail"] and "upload it again" in refusal["detail"]
            )
            assert daemon.get(path).status_code == 404
            assert daemon.get("/v1/assets").json()["assets"] == [{**asset, "damaged": True}]
        assert daemon.upload(content) == asset == daemon.get(path).json()
        assert [file.read_bytes() for file in daemon.data.glob("files/*.asset")] == [content]
        assert daemon.run("metaballs.stl", particles=asset["id"]) == good


@sqlite_only
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_result_is_refused_alone_and_in_the_zip(start_daemon, damage):
    daemon = start_daemon()
    job = daemon.job("terrain", ["stl", "glb"], size=12, closed=True)
    DAMAGE[damage](*daemon.data.glob("files/*.glb"))
    for url in job["files"][1]["url"], f"/v1/jobs/{job['id']}/files.zip":
        refusal = problem(daemon.get(url))
        assert refusal["status"] == 500 and "submit its job again" in refusal["detail"]
    assert daemon.files(job, "stl") == [daemon.run("terrain.stl", size=12, closed=True)]


@sqlite_only
def test_a_range_is_served_just_if_its_blocks_are_sound(start_daemon):
    daemon = start_daemon()
    job = daemon.job("terrain", ["nrrd"], **scrolling(2, size=70, octaves=1))
    (first, content), url = daemon.files(job), job["files"][1]["url"]
    overwrite(*daemon.data.glob("files/*.nrrd"), len(first) + 2 * BLOCK + 5000, bytes(4096))
    chance, edges = random.Random(1), [0, len(content) - 1, *(k * BLOCK + d for k in (2, 3) for d in (-1, 0))]
    for _ in range(60):
        low, high = sorted(chance.choice([*edges, chance.randrange(len(content))]) for _ in range(2))
        reply = daemon.get(url, headers={"Range": f"bytes={low}-{high}"})
        if low < 3 * BLOCK and high >= 2 * BLOCK:
            assert problem(reply)["status"] == 500
        else:
            assert reply.content == content[low : high + 1]

    # The zip has begun by the time that it meets the damage.
    whole = bytearray()
    with daemon.get(f"/v1/jobs/{job['id']}/files.zip", stream=True) as reply:
        with suppress(requests.RequestException):
            for chunk in reply.iter_content(1 << 16):
                whole += chunk
        assert 0 < len(whole) <= len(first) + 200 < int(reply.headers["Content-Length"])
    eventually(lambda: re.search(r"files.zip 200 .* this result is damaged", daemon.log))


def read_zip_as_a_stream(content):
    """The entries, from their local headers alone, with the checks that Java's ZipInputStream makes."""
    stream, entries = io.BytesIO(content), {}
    while stream.read(4) == b"PK\3\4":
        flags, method, crc, packed, size, name, extra = struct.unpack("<2xHH4xIIIHH", stream.read(26))
        assert method == zipfile.ZIP_STORED and not flags & 8, "a stored entry cannot have a data descriptor"
        name, _, entry = stream.read(name).decode(), stream.read(extra), stream.read(size)
        assert packed == size and crc == zlib.crc32(entry)
        entries[name] = entry
    return entries


@pytest.mark.parametrize(
    ("kind", "formats", "params"),
    [
        ("terrain", ["nrrd", "obj"], {"size": 48, "frames": 3}),  # Files of several blocks, stored once.
        ("terrain", ["obj", "stl"], {"size": 4, "origin": [0, 900, 0]}),  # Empty meshes.
        ("metaballs", ["apng"], {"count": 2, "frames": 260, "samples": 1, "width": 8, "height": 8}),  # Several parts.
    ],
)
def test_the_zip_can_be_read_as_a_stream(daemon, kind, formats, params):
    job = daemon.job(kind, formats, **params)
    expected = {file["name"]: content for file, content in zip(job["files"], daemon.files(job), strict=True)}
    reply = daemon.get(f"/v1/jobs/{job['id']}/files.zip")
    assert read_zip_as_a_stream(reply.content) == expected
    assert int(reply.headers["Content-Length"]) == len(reply.content)
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == expected


def cached_bytes(daemon):
    return int(re.search(r"^isoforge_asset_cache_bytes (\d+)", daemon.get("/metrics").text, re.M)[1])


def test_a_deleted_asset_leaves_memory(start_daemon):
    daemon = start_daemon()
    daemon.upload(volume_file(0), "kept.nrrd")
    before = cached_bytes(daemon)
    volume = daemon.upload(volume_file(1), "deleted.nrrd")["id"]
    daemon.run("volume.stl", volume=volume)
    assert cached_bytes(daemon) > before
    daemon.delete(f"/v1/assets/{volume}")
    assert cached_bytes(daemon) == before


def test_a_temporary_asset_goes_with_its_last_uploader_unless_one_kept_it(daemon):
    for number, uploads in enumerate([[True], [True, True], [True, False], [False, True]]):
        for temporary in uploads:
            asset = daemon.post(
                "/v1/assets", params={"temporary": str(temporary).lower()}, data=volume_file(5000 + number)
            ).json()
        assert asset.get("temporary", False) == all(uploads)
        path = f"/v1/assets/{asset['id']}"
        for _ in uploads:
            assert daemon.get(path).ok and daemon.delete(path + "?temporary=true").status_code == 204
        assert daemon.get(path).ok != all(uploads)


@sqlite_only
def test_keep_days_deletes_only_what_is_old_and_unused(start_daemon):
    daemon = start_daemon("--threads", 1, "--drain-seconds", 0)
    names = ["idle", "run", "asked for", "uploaded again", "needed"]
    ids = {name: daemon.upload(volume_file(number), name)["id"] for number, name in enumerate(names)}
    old = daemon.job("volume", ["stl"], volume=ids["idle"])
    unfinished = daemon.submit("terrain", ["glb"], **ENDLESS)
    with closing(sqlite3.connect(daemon.data / "isoforge.db")) as database, database:  # So that it never reads it.
        database.execute("INSERT INTO needs VALUES (?, ?)", [unfinished["id"], ids["needed"]])

    def restart_days_later(days, *arguments):
        daemon.stop()
        with closing(sqlite3.connect(daemon.data / "isoforge.db")) as database, database:
            shift = days * 86400 * 10**6
            database.execute("UPDATE jobs SET created = created - ?1, finished = finished - ?1", [shift])
            database.execute("UPDATE assets SET created = created - ?1, used = used - ?1", [shift])
        daemon.arguments += arguments
        daemon.start()

    def listed(things):
        return {thing["id"] for thing in daemon.get(f"/v1/{things}").json()[things]}

    restart_days_later(400)
    daemon.run("volume.stl", volume=ids["run"])
    daemon.get(f"/v1/assets/{ids['asked for']}")
    daemon.upload(volume_file(names.index("uploaded again")))
    recent = daemon.job("terrain", ["glb"], size=8)
    assert old["id"] in listed("jobs") and listed("assets") == set(ids.values())

    restart_days_later(6, "--keep-days", "7")
    eventually(lambda: "deleted 1 jobs and 1 assets" in daemon.log)
    assert listed("jobs") == {recent["id"], unfinished["id"]} and listed("assets") == set(ids.values()) - {ids["idle"]}

    cancel(daemon, unfinished)
    restart_days_later(2)
    eventually(lambda: "deleted 1 jobs and 4 assets" in daemon.log)
    assert listed("jobs") == {unfinished["id"]}
    assert list(daemon.data.glob("files/*.*")) == []


def test_a_job_has_each_note_once(daemon):
    assert daemon.job("terrain", ["stl"], size=64)["notes"] == []
    job = daemon.job("terrain", ["stl"], **scrolling(260, size=4, origin=[0, 900, 0]))  # Every part's meshes are empty.
    assert len(job["notes"]) == 1 and daemon.job("terrain", ["stl"], **job["params"])["notes"] == job["notes"]
