"""The stream's messages, and the kinds that send whole frames."""

import json

import numpy as np
import pytest

from daemon import INPUTS
from meshes import read_glb, write_nrrd
from pictures import pixels
from raw_http import metric
from stream_client import BINARY, CLOSE, JPEG, PLAIN, TEXT, VERTICES, Refused, Stream, Websocket, frame
from workloads import eventually

BALL = {"balls": [[0, 0, 0, 1]], "cell_size": 0.25}
FOUNTAIN = {"count": 20, "cell_size": 0.4, "fps": 200, "width": 64, "height": 48}


@pytest.fixture(scope="module")
def sphere(daemon):
    """A volume whose surface at level -r is a sphere of radius r."""
    z, y, x = np.mgrid[-12:13, -12:13, -12:13]
    return daemon.upload(write_nrrd(-np.sqrt(x * x + y * y + z * z)), "sphere.nrrd")["id"]


@pytest.fixture(scope="module")
def poses(daemon):
    return [daemon.upload(INPUTS / "morph" / name)["id"] for name in ("pose_a.obj", "pose_b.obj")]


def refusal(stream):
    with pytest.raises(Refused) as caught:
        while True:
            stream.receive()
    return caught.value


def await_metric(daemon, name, value):
    eventually(lambda: metric(daemon, name) == value)


def test_a_subscription_describes_its_scene_and_shows_the_jobs_mesh(daemon, stream, sphere):
    params = {"volume": sphere, "surface_level": -8}
    id = stream.send("subscribe", kind="volume", params=params, encoding="lattice")
    subscribed, clock, binary, commit = (stream.receive() for _ in range(4))

    job = daemon.job("volume", ["glb"], **params)
    assert (subscribed["type"], subscribed["id"]) == ("subscribed", id)
    assert {**subscribed["params"], "frames": 1} == job["params"]
    assert subscribed["camera"] == {name: job["params"][name] for name in ("eye", "target", "up", "fov")}
    assert subscribed["duration"] == 0 and "window" not in subscribed and "style" in subscribed["look"]
    low, high = subscribed["bounds"]
    assert np.all(low <= stream.mesh().positions) and np.all(stream.mesh().positions <= high)
    assert clock == {"type": "clock", "time": 0, "rate": 1, "offset": [0, 0, 0], "velocity": [0, 0, 0]}
    assert binary.payload == PLAIN
    assert (commit["answers"], commit["settled"], commit["drop"]) == (id, True, [])
    assert np.array_equal(stream.mesh().corners, read_glb(daemon.files(job)[0]).corners)


def test_set_merges_and_null_restores_a_default(stream, sphere):
    stream.subscribe("volume", {"volume": sphere, "surface_level": -8})
    stream.request("set", params={"surface_level": -4, "fov": 20})
    assert stream.mesh().area() == pytest.approx(4 * np.pi * 16, rel=0.05)
    stream.request("set", params={"fov": None})
    assert stream.scene["type"] == "updated"
    assert (stream.scene["params"]["fov"], stream.scene["params"]["surface_level"]) == (45, -4)


def test_a_frame_that_turns_empty_drops_the_mesh(stream, sphere):
    stream.subscribe("volume", {"volume": sphere, "surface_level": -8})
    assert stream.request("set", params={"surface_level": 0}) == [] and stream.shown == {}
    assert len(stream.request("set", params={"surface_level": -3})) == len(stream.shown) == 1


def test_a_burst_of_sets_ends_at_the_last_good_one(stream, sphere):
    stream.subscribe("volume", {"volume": sphere})
    levels = [-2 - i / 100 for i in range(600)] + ["high"]
    burst = [{"type": "set", "id": 10 + i, "params": {"surface_level": level}} for i, level in enumerate(levels)]
    stream.socket.sendall(b"".join(frame(TEXT, json.dumps(message).encode()) for message in burst))
    assert refusal(stream).id == 610
    stream.request("view")  # The commit for the last good one may have come before the refusal.
    assert stream.scene["params"]["surface_level"] == levels[-2]
    assert stream.sequence < len(burst)


def test_a_request_that_changes_nothing_gets_a_commit_and_nothing_else(stream):
    stream.subscribe("metaballs", BALL)
    for type, members in [("view", {"eye": [1, 2, 3]}), ("clock", {"time": 5}), ("ack", {"sequence": 0})]:
        assert stream.request(type, **members) == []


def test_the_clock_freezes_seeks_and_resumes(daemon, stream):
    stream.subscribe("metaballs", {**FOUNTAIN, "time": 3})
    assert stream.clock["time"] == 3
    stream.request("clock", rate=0, time=1.5)
    assert stream.committed[0].time == 1.5
    assert np.array_equal(stream.mesh().corners, read_glb(daemon.run("metaballs.glb", **FOUNTAIN, time=1.5)).corners)
    assert stream.request("view") == []

    stream.request("clock", rate=0.25)
    assert (stream.clock["time"], stream.clock["rate"]) == (1.5, 0.25)
    times = [stream.next_commit()["time"] for _ in range(3)]
    assert 1.5 < times[0] < times[1] < times[2]
    stream.request("set", params={"time": 40})
    assert (stream.clock["time"], stream.clock["rate"]) == (40, 0.25)


def test_fps_is_the_most_frames_a_second(stream):
    stream.subscribe("metaballs", {**FOUNTAIN, "fps": 20})
    times = [stream.next_commit()["time"] for _ in range(6)]
    assert times[-1] - times[0] >= 4.5 / 20


def test_a_full_window_skips_frames_and_queues_none(stream):
    stream.acknowledges = False
    stream.subscribe("metaballs", FOUNTAIN, window=2)
    stream.next_commit()
    stream.send("clock", time=100)
    assert stream.receive()["type"] == "clock" and stream.sequence == 2
    stream.acknowledge()
    assert stream.receive().time >= 100


def test_a_vertex_morph_sends_its_triangles_once_and_then_rests(stream, poses):
    params = {"meshes": poses, "method": "vertex", "duration": 1000}
    assert [binary.payload for binary in stream.subscribe("morph", params)] == [PLAIN]
    assert stream.scene["duration"] == 1000
    assert {binary.payload for binary in stream.request("clock", rate=0, time=400)} == {VERTICES}
    blended = stream.mesh().corners
    stream.request("clock", time=0)
    first = stream.mesh().corners
    stream.request("clock", rate=1, time=1001)
    assert np.allclose(blended, 0.6 * first + 0.4 * stream.mesh().corners, atol=1e-6) and np.any(blended != first)
    assert stream.request("view") == []
    assert [binary.payload for binary in stream.request("set", params={"duration": 5})] == [PLAIN]


def test_colours_travel_with_a_mesh(stream):
    stream.subscribe("metaballs", {"balls": [{"x": 0, "y": 0, "z": 0, "radius": 1, "color": "#ff0000"}]})
    (mesh,) = stream.shown.values()
    assert np.all(mesh.colors == [255, 0, 0, 255])


def test_pictures_follow_the_viewers_camera(daemon, stream):
    (binary,) = stream.subscribe("metaballs", {**BALL, "width": 64, "height": 48}, as_="image")
    assert binary.payload == JPEG and pixels(stream.picture, "RGB").shape == (48, 64, 3)
    camera = {"eye": [3, 1, 4], "target": [1, 0, 0], "up": [1, 1, 0], "fov": 60, "width": 80, "height": 40}
    stream.request("view", **camera)
    assert stream.picture == daemon.run("metaballs.jpg", **BALL, **camera)
    stream.send("view", eye=camera["target"])
    assert refusal(stream).problem["param"] == "target"
    assert stream.request("view", eye=camera["eye"]) == []


def test_subscribing_again_starts_over_but_the_sequence_goes_on(stream, sphere):
    stream.subscribe("metaballs", BALL)
    stream.request("clock", rate=0, time=9)
    (binary,) = stream.subscribe("volume", {"volume": sphere})
    assert binary.sequence == 2 and (stream.clock["time"], stream.clock["rate"]) == (0, 1)


@pytest.mark.parametrize(
    ("message", "param", "words"),
    [
        ({}, "type", "missing"),
        ({"type": "dance"}, "type", "subscribe"),
        ({"type": "subscribe"}, "kind", "missing"),
        ({"type": "subscribe", "kind": "fog"}, None, "terrain"),
        ({"type": "subscribe", "kind": "terrain", "view_distence": 5}, "view_distence", "view_distance"),
        ({"type": "subscribe", "kind": "terrain", "view_distance": 1025}, "view_distance", "1024"),
        ({"type": "subscribe", "kind": "terrain", "view_distance": 1e5, "lod": True}, "view_distance", "65536"),
        ({"type": "subscribe", "kind": "terrain", "window": 0}, "window", "1024"),
        ({"type": "subscribe", "kind": "terrain", "encoding": "zip"}, "encoding", "lattice"),
        ({"type": "subscribe", "kind": "volume", "params": {"volume": "0" * 64}}, "volume", "no asset"),
        ({"type": "set", "params": [1]}, "params", "object"),
        ({"type": "set", "params": {"treshold": 1}}, "treshold", "threshold"),
        ({"type": "set", "params": {"treshold": None}}, "treshold", "threshold"),
        ({"type": "view", "eye": [1, 2]}, "eye", "must be"),
        ({"type": "view", "width": 9000}, "width", "8192"),
        ({"type": "clock", "rate": "fast"}, "rate", "must be"),
        ({"type": "ack", "sequence": 99}, "sequence", "not been sent"),
    ],
)
def test_a_bad_request_is_named_and_changes_nothing(stream, message, param, words):
    stream.subscribe("metaballs", BALL)
    stream.send_frame(TEXT, json.dumps({**message, "id": 77}).encode())
    refused = refusal(stream)
    assert refused.id == 77 and words in refused.problem["detail"]
    assert param in (None, refused.problem.get("param"))
    assert stream.request("view") == [] and len(stream.shown) == 1


@pytest.mark.parametrize(
    ("opcode", "data", "words"),
    [
        (TEXT, b"", "JSON"),
        (TEXT, b'{"type": ', "JSON"),
        (TEXT, b"[1]", "object"),
        (TEXT, b'{"type": "view", "id": 1.5}', "id"),
        (TEXT, b'{"type": "view"}', "subscribe first"),
        (TEXT, b" " * (16 * 2**20 + 1), "16 MiB"),
        (BINARY, b"{}", "must be text"),
    ],
    ids=range(7),
)
def test_an_unreadable_message_is_named_and_the_stream_goes_on(stream, opcode, data, words):
    stream.send_frame(opcode, data)
    refused = refusal(stream)
    assert refused.id is None and words in refused.problem["detail"]
    assert len(stream.subscribe("metaballs", BALL)) == 1


@pytest.mark.parametrize("data", [b'{"type": "\xff"}', b"{}\xc3"], ids=range(2))
def test_text_that_is_not_utf8_closes_the_stream(stream, data):
    text = '{"type": "é"}'.encode()
    stream.send_frame(TEXT, text[:11], final=False)  # A character may span fragments.
    stream.send_frame(0, text[11:])
    assert "é" in refusal(stream).problem["detail"]
    stream.send_frame(TEXT, data)
    opcode, reason = stream.receive_message()
    assert (opcode, int.from_bytes(reason[:2], "big")) == (CLOSE, 1007)


def test_a_message_may_come_in_fragments_or_with_the_upgrade(daemon):
    text = json.dumps({"type": "subscribe", "id": 1, "kind": "metaballs", "params": BALL}).encode()
    with Stream(daemon, early=frame(TEXT, text[:9], final=False)) as stream:
        stream.send_frame(0, b" " * 200_000, final=False)
        stream.send_frame(0, text[9:])
        assert stream.next_commit()["answers"] == 1


def test_a_mesh_of_many_fragments_arrives_whole(daemon, stream):
    fine = {**BALL, "cell_size": 0.012}
    (binary,) = stream.subscribe("metaballs", fine)
    assert len(binary.data) > 4 * 2**20
    assert np.array_equal(stream.mesh().corners, read_glb(daemon.run("metaballs.glb", **fine)).corners)


def test_limits_refuse_and_a_hang_up_frees_everything(start_daemon):
    daemon = start_daemon("--max-streams", 2, "--max-memory", "512M")
    with Stream(daemon) as first, Stream(daemon) as second:
        second.subscribe("metaballs", FOUNTAIN)
        first.send("subscribe", kind="metaballs", params={"count": 20_000_000})
        assert refusal(first).problem["status"] == 413
        first.send("subscribe", kind="morph", params={"resolution": 96})
        with Websocket(daemon) as third:
            assert third.status == 429
    await_metric(daemon, "streams", 0)
    await_metric(daemon, "memory_reserved_bytes", 0)


def test_the_daemon_stops_in_good_order_with_streams_open(start_daemon):
    daemon = start_daemon()
    with Stream(daemon) as busy, Stream(daemon) as idle:
        busy.subscribe("metaballs", FOUNTAIN)
        idle.subscribe("metaballs", BALL)
        idle.request("view")
        daemon.stop()
        opcode, data = idle.receive_message()
        assert (opcode, int.from_bytes(data[:2], "big")) == (CLOSE, 1001)
