"""/v1/run with its input file as the body."""

import gzip

import numpy as np
import pytest

from daemon import INPUTS, problem
from raw_http import ask, metric


def ball_nrrd(dtype, slope=5, encoding="raw"):
    side = 24
    z, y, x = np.indices((side,) * 3) - side / 2
    samples = (120 - slope * np.sqrt(x * x + y * y + z * z)).astype(dtype).tobytes()
    name = {"u1": "uint8", "<i2": "int16", "<f4": "float"}[dtype]
    sizes = f"{side} {side} {side}"
    header = f"NRRD0004\ntype: {name}\ndimension: 3\nsizes: {sizes}\nendian: little\nencoding: {encoding}\n\n"
    return header.encode() + (gzip.compress(samples) if encoding == "gzip" else samples)


def stored_bytes(daemon):
    return sum(path.stat().st_size for path in daemon.folder.rglob("files/**/*") if path.is_file())


@pytest.mark.parametrize("dtype, encoding", [("u1", "raw"), ("<i2", "raw"), ("<f4", "raw"), ("<i2", "gzip")])
@pytest.mark.parametrize("name", ["volume.glb", "volume.png"])
def test_a_body_gives_what_its_upload_gives(daemon, name, dtype, encoding):
    file = ball_nrrd(dtype, encoding=encoding)
    size = {"width": 48, "height": 32} if name.endswith("png") else {}
    reply = daemon.post(f"/v1/run/{name}", params={"volume": "body", **size}, data=file)
    assert reply.content == daemon.run(name, volume=daemon.upload(file)["id"], **size)


def test_a_body_may_come_in_chunks_and_stand_in_a_list(daemon):
    path = INPUTS / "morph/pose_a.obj"
    other = daemon.upload(INPUTS / "morph/pose_b.obj")["id"]
    query = {"meshes": f"body,{other}", "name": path.name, "time": 1, "frames": 1}
    reply = daemon.post("/v1/run/morph.obj", params=query, data=iter(path.read_bytes().splitlines(keepends=True)))
    assert reply.content == daemon.run("morph.obj", meshes=[daemon.upload(path)["id"], other], time=1, frames=1)


def test_two_bodies_share_nothing_and_leave_nothing(daemon, start_daemon):
    own = start_daemon()
    before = stored_bytes(own)
    query = {"volume": "body", "surface_level": 80, "width": 48, "height": 32}
    for file in (ball_nrrd("<f4", slope) for slope in (4, 12)):
        expected = daemon.run("volume.png", **{**query, "volume": daemon.upload(file)["id"]})
        assert own.post("/v1/run/volume.png", params=query, data=file).content == expected
    assert own.get("/v1/assets").json()["assets"] == [] and stored_bytes(own) == before
    assert metric(own, "memory_reserved_bytes") == 0


@pytest.mark.parametrize(
    "path, body, status, words",
    [
        ("volume.glb?volume=body", b"", 400, "the body is empty"),
        ("volume.glb?volume=body", b"x,y,z\n0,0,0\n", 400, "asset body is a particles file"),
        ("volume.glb?volume=body&name=a.csv", b"x,y,z\n0,0,0\n", 400, "asset a.csv is a particles file"),
        ("volume.glb?volume=body", ball_nrrd("u1")[:-9], 422, "ends early"),
        ("terrain.glb?preset=body", b"{}", 400, "a parameter that takes a file"),
    ],
    ids=["empty", "wrong type", "named", "truncated", "no asset parameter"],
)
def test_a_bad_body_is_refused_with_its_cause(daemon, path, body, status, words):
    refusal = problem(daemon.post(f"/v1/run/{path}", data=body))
    assert refusal["status"] == status and words in refusal["detail"], refusal


def test_a_body_too_large_for_memory_is_refused_before_it_is_sent(start_daemon):
    own = start_daemon("--max-memory", "256M")
    assert ask(own, "POST", "/v1/run/volume.glb?volume=body", Content_Length=500_000_000)[0] == 413
