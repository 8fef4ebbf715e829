"""Terrain as a stream of chunks: windows, balls and levels of detail."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

from daemon import PATIENCE, ROOT
from meshes import read_glb
from raw_http import metric
from stream_client import LATTICE, Stream

GROUND = {"seed": 3, "noise_scale": 1 / 64, "octaves": 3, "height_penalty": 1 / 60, "ground_height": 32}
SMALL = {**GROUND, "size": [70, 64, 45]}
FAR = 2**40 - 5000
PRESETS = ["hills", "mountains", "canyons", "caves", "islands", "highlands", "coast"]


def assert_shows_job(daemon, stream, params):
    job = read_glb(daemon.run("terrain.glb", **params))
    assert len(job.triangles) > 0
    assert np.array_equal(stream.mesh(params.get("origin", 0)).triangle_set(), job.triangle_set())


def chunk_boxes(stream, origin):
    """(low, high) corners of the chunks that are shown."""
    keys = np.array(list(stream.shown))
    low = keys[:, 1:] - origin
    return low, low + (32 << keys[:, :1])


def distances(stream, eye):
    low, high = chunk_boxes(stream, 0)
    return np.linalg.norm(np.clip(eye, low, high) - eye, axis=1)


def assert_welds(stream, origin, eye, distance):
    """No chunks overlap, and their borders match, but for those further than `distance` from the eye."""
    low, high = chunk_boxes(stream, origin)
    assert ((low[:, None] < high) & (low < high[:, None])).all(axis=2).sum() == len(low), "an overlap"

    # Only an edge with both ends on a chunk's side can need a partner from another chunk.
    edges = []
    for (level, *corner), mesh in stream.shown.items():
        on_side = ((mesh.positions == 0) | (mesh.positions == 32 << level)).any(axis=1)
        pairs = np.stack([mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()], axis=1)
        edges.append(mesh.positions[pairs[on_side[pairs].all(axis=1)]] + np.subtract(corner, origin, dtype=float))
    edges = np.concatenate(edges)
    forward, backward = (np.ascontiguousarray(ends).reshape(-1, 6).view("V48") for ends in (edges, edges[:, ::-1]))
    assert len(np.unique(forward)) == len(forward), "a non-manifold edge"
    unmatched = edges[~np.isin(backward, forward).ravel()]
    assert np.linalg.norm(unmatched - eye, axis=2).min(initial=np.inf) >= distance, "a crack"
    return len(edges) - len(unmatched)


def fly(stream, params, distance, path):
    """Checks every commit of a flight with levels of detail, and the whole mesh at its end."""
    origin = np.array(params.get("origin", [0, 0, 0]))
    id = stream.send("subscribe", kind="terrain", params={**params, "eye": path[0]}, view_distance=distance, lod=True)
    matched = 0
    for eye in path:
        for _ in stream.commits(id if eye is path[0] else stream.send("view", eye=eye)):
            matched += assert_welds(stream, origin, eye, distance) if stream.shown else 0
    assert matched > 0 and len({key[0] for key in stream.shown}) > 1
    whole = stream.mesh(origin).welded()
    open_edges, non_manifold = whole.edge_faults()
    assert len(non_manifold) == 0
    assert np.linalg.norm(whole.positions[open_edges] - eye, axis=2).min(initial=np.inf) >= distance


def test_the_weld_check_sees_a_missing_chunk_and_an_overlap(stream):
    eye = [0, 32, 0]
    nearest = stream.subscribe("terrain", {**GROUND, "eye": eye}, view_distance=64)[0].key
    assert_welds(stream, 0, eye, 64)
    mesh = stream.shown.pop(nearest)
    with pytest.raises(AssertionError, match="a crack"):
        assert_welds(stream, 0, eye, 64)
    stream.shown[(1, *nearest[1:])] = mesh
    with pytest.raises(AssertionError, match="an overlap"):
        assert_welds(stream, 0, eye, 64)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("origin", [[0, 0, 0], [-33, 7, 31], [FAR, -3, -FAR]])
def test_the_window_has_the_jobs_triangles(daemon, stream, origin, closed):
    params = {**SMALL, "origin": origin, "closed": closed}
    stream.subscribe("terrain", params)
    assert stream.scene["window"] == [[0, 0, 0], SMALL["size"]] and stream.clock["offset"] == origin
    assert_shows_job(daemon, stream, params)


@pytest.mark.parametrize("change", [{"seed": 4}, {"size": [33, 64, 90]}, {"origin": [5, 0, -40]}, {"closed": True}])
def test_a_set_replaces_the_window_in_one_commit_of_many_windows(daemon, stream, change):
    stream.subscribe("terrain", SMALL, window=2)
    (commit,) = stream.commits(stream.send("set", params=change))
    assert_shows_job(daemon, stream, {**SMALL, **change})


def test_a_set_that_leaves_the_ground_alone_resends_nothing(stream):
    stream.subscribe("terrain", SMALL)
    assert stream.request("set", params={"color": "red", "scroll_speed": 3}) == []
    assert stream.request("set", params={"origin": [0, 5000, 0]}) == [] and stream.shown == {}


def test_the_window_of_acknowledgements_is_never_passed(stream):
    stream.acknowledges = False
    stream.send("subscribe", kind="terrain", params=GROUND, view_distance=128, window=3)
    for allowed in (3, 6, 9):
        while stream.sequence < allowed:
            stream.receive()
        stream.send("clock", rate=allowed)
        while stream.clock["rate"] != allowed:
            stream.receive()
        assert stream.sequence == allowed
        stream.acknowledge()


def test_a_ball_comes_nearest_first_and_follows_the_eye(daemon, stream):
    eye = np.array([500, 40, -300])
    keys = [binary.key for binary in stream.subscribe("terrain", {**GROUND, "eye": eye.tolist()}, view_distance=150)]
    assert keys == list(stream.shown) and np.all(np.diff(distances(stream, eye)) >= 0)
    assert_welds(stream, 0, eye, 150)

    before = set(stream.shown)
    eye += [70, 0, 20]
    sent = {binary.key for binary in stream.request("view", eye=eye.tolist())}
    assert sent == set(stream.shown) - before and sent and before - set(stream.shown)
    assert distances(stream, eye).max() <= 166
    with Stream(daemon) as fresh:
        fresh.subscribe("terrain", {**GROUND, "eye": eye.tolist()}, view_distance=150)
        assert set(fresh.shown) == set(stream.shown)
    assert stream.request("view", eye=(eye + 2).tolist()) == []


@pytest.mark.parametrize("options", [{}, {"view_distance": 36}])
def test_scrolling_sends_what_enters_and_drops_what_leaves(stream, options):
    params = {**SMALL, "scroll": True, "scroll_speed": 600, "scroll_direction": [1, 0, 0]}
    sent = [binary.key for binary in stream.subscribe("terrain", params, **options)]
    assert stream.clock["velocity"] == [600, 0, 0]
    first = set(stream.shown)
    while first & set(stream.shown):
        commit = stream.next_commit()
        sent += [binary.key for binary in stream.committed]
    assert len(sent) == len(set(sent))
    while not commit["settled"]:
        commit = stream.next_commit()
    low, high = chunk_boxes(stream, 0)
    assert low[:, 0].min() <= 600 * commit["time"] and 600 * commit["time"] + 70 <= high[:, 0].max()


def test_changing_the_scroll_causes_no_jump_and_the_window_can_be_exported(daemon, stream):
    params = {**SMALL, "origin": [1000, 0, 0], "scroll": True, "scroll_speed": 10, "scroll_direction": [1, 0, 0]}
    stream.subscribe("terrain", params)
    stream.request("clock", rate=0, time=5.05)
    assert stream.clock["offset"] == [1050.5, 0, 0]
    for change in [{"scroll_speed": 200}, {"scroll_direction": [0, 0, 1]}, {"scroll": False}]:
        stream.request("set", params=change)
        assert stream.clock["offset"] == pytest.approx([1050.5, 0, 0])
    assert stream.clock["velocity"] == [0, 0, 0]
    assert_shows_job(daemon, stream, {**SMALL, "origin": [1050, 0, 0]})
    stream.request("clock", time=0)
    assert_shows_job(daemon, stream, {**SMALL, "origin": [1000, 0, 0]})


def test_pictures_of_scrolling_terrain_do_not_jump_either(daemon, stream):
    params = {**SMALL, "scroll": True, "scroll_speed": 16, "width": 64, "height": 48, "samples": 1}
    stream.subscribe("terrain", params, as_="image")
    stream.request("clock", rate=0, time=4)
    expected = daemon.run("terrain.jpg", **params, time=4)
    assert stream.picture == expected
    stream.request("set", params={"scroll_speed": 64})
    assert stream.picture == expected


@pytest.mark.parametrize("lod", [False, True])
def test_an_edit_resends_only_the_chunks_that_it_touches(daemon, stream, lod):
    params, options = {**GROUND, "eye": [16, 40, 16]}, {"view_distance": 200, "lod": lod}
    stream.subscribe("terrain", params, **options)
    edits = [{"op": "dig", "center": [16, 32, 16], "radius": 9}]
    sent = stream.request("set", params={"edits": edits})
    assert sent and {binary.key for binary in sent} <= {(0, 0, 0, 0), (0, 0, 32, 0)}
    with Stream(daemon) as fresh:
        fresh.subscribe("terrain", {**params, "edits": edits}, **options)
        assert fresh.shown.keys() == stream.shown.keys()
        assert all(np.array_equal(mesh.positions, stream.shown[key].positions) for key, mesh in fresh.shown.items())


def test_the_parameter_gives_levels_of_detail_unless_the_subscription_has_its_own_distance(daemon, stream):
    params = {**GROUND, "eye": [0, 50, 0], "view_distance": 300}
    stream.subscribe("terrain", params)
    assert {key[0] for key in stream.shown} == {0, 1, 2}
    for eye in [[90, 50, 0], [91, 50, -40], [0.3, 50, 0]]:
        stream.request("view", eye=eye)
    with Stream(daemon) as fresh:
        fresh.subscribe("terrain", {**GROUND, "eye": eye}, view_distance=300, lod=True)
        assert fresh.shown.keys() == stream.shown.keys()
        assert all(np.array_equal(mesh.positions, stream.shown[key].positions) for key, mesh in fresh.shown.items())
        fresh.subscribe("terrain", params, view_distance=40)
        assert distances(fresh, eye).max() < 50
    stream.request("set", params={"view_distance": None, "size": 64})
    assert_shows_job(daemon, stream, {**GROUND, "size": 64})


def test_the_horizon_comes_before_the_detail(stream):
    id = stream.send("subscribe", kind="terrain", params=GROUND, view_distance=2048, lod=True, encoding="lattice")
    finest = []
    for _ in stream.commits(id):
        low, high = chunk_boxes(stream, 0)
        assert np.all(high.max(axis=0)[::2] - low.min(axis=0)[::2] >= 4096)
        finest.append(min(key[0] for key in stream.shown))
    assert finest[0] == 5 and finest[-1] == 0 and finest == sorted(finest, reverse=True)
    assert {binary.payload for binary in stream.shown.values()} == {LATTICE}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_flight_over_a_preset_never_cracks(stream, preset):
    fly(stream, {"preset": preset}, 140, [[0, 70, 0], [70, 90, 10], [75, 40, 140], [-900, 64, 30]])


def test_a_flight_far_from_the_origin_never_cracks(stream):
    origin = [FAR, -FAR, -FAR]
    params = {**GROUND, "origin": origin, "ground_height": -FAR + 32}
    edits = [{"op": "add", "center": [FAR + 120, -FAR + 40, -FAR], "radius": 50}]
    fly(stream, {**params, "edits": edits}, 700, [[0, 40, 0], [130, 40, -70], [300, 200, -260]])


def random_node(dice, depth):
    if depth == 0:
        noise = dice.choice(["perlin", "ridged", "cellular"])
        return {"op": noise, "amplitude": dice.uniform(10, 40), "frequency": dice.uniform(0.5, 2), "octaves": 2}
    one, other = (random_node(dice, dice.randrange(depth)) for _ in range(2))
    return dice.choice(
        [
            {"op": dice.choice(["add", "min", "max", "smooth_min", "smooth_max"]), "of": [one, other]},
            {"op": "warp", "of": one, "x": other},
            {"op": "terrace", "of": one},
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_flight_over_a_random_graph_never_cracks(stream, seed):
    dice = random.Random(seed)
    field = {"op": "add", "of": [{"op": "plane"}, random_node(dice, 3)]}
    path = [[dice.uniform(-120, 120), dice.uniform(40, 90), dice.uniform(-120, 120)] for _ in range(3)]
    fly(stream, {"seed": seed, "field": field}, 140, path)


def test_viewers_of_one_world_share_its_chunks(daemon, stream):
    params = {**GROUND, "seed": 99}
    before = metric(daemon, "chunks_built_total")
    stream.subscribe("terrain", params, view_distance=100)
    built = metric(daemon, "chunks_built_total")
    with Stream(daemon) as second:
        second.subscribe("terrain", params, view_distance=100)
        assert second.shown.keys() == stream.shown.keys()
    assert before < built == metric(daemon, "chunks_built_total")


def test_a_viewer_that_stops_reading_costs_little_and_delays_nobody(start_daemon):
    daemon = start_daemon()
    with Stream(daemon) as stalled, Stream(daemon) as other:
        before = metric(daemon, "memory_bytes")
        stalled.send("subscribe", kind="terrain", params={"height_penalty": 0}, view_distance=400, window=1024)
        stalled.next_commit()
        for seed in range(3):
            assert other.subscribe("terrain", {**SMALL, "seed": seed})
        stalled.send("set", params={"seed": 1})
        assert metric(daemon, "memory_bytes") - metric(daemon, "chunk_cache_bytes") - before < 16e6


def test_the_example_in_the_docs_runs(daemon, stream):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/stream.md").read_text(), re.DOTALL)
    command = [sys.executable, "-c", program.replace("127.0.0.1:8080", daemon.address)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env={"no_proxy": "*"})
    stream.subscribe("terrain", {"seed": 7}, view_distance=128)
    expected = f"{len(stream.shown)} chunks, {len(stream.mesh().triangles)} triangles\n"
    assert output.stdout == expected, output.stderr
