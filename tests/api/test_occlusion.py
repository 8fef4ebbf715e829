"""Sky occlusion at the vertices of a stream's chunks, and ambient occlusion at those of its whole frames."""

import numpy as np
import pytest

from raw_http import metric
from stream_client import Stream

OCCLUSION = 2
FAR = 2**40 - 5000


class Chunks:
    """The vertices of all that a stream shows."""

    def __init__(self, stream, params):
        self.stream, self.origin, self.latest = stream, params.get("origin", [0, 0, 0]), {}
        self.take(stream.subscribe("terrain", params))

    def take(self, binaries):
        self.latest.update({binary.key: binary for binary in binaries})
        shown, mesh = self.stream.shown, self.stream.mesh(self.origin)
        self.positions, self.normals = mesh.positions, mesh.normals
        self.levels = np.concatenate([np.full(len(shown[key].positions), key[0]) for key in shown])
        channel = np.concatenate([self.latest[key].channel(OCCLUSION) for key in shown])
        assert not channel[:, 1:].any()
        self.hidden = channel[:, 0] / 255

    def near(self, point, radius):
        found = self.hidden[np.linalg.norm(self.positions - point, axis=1) < radius]
        assert len(found) > 0
        return found


def block(corner=(0, 0, 0)):
    """Level ground at 40, and on it a block 24 high whose face is at z = 0."""
    ground = {"op": "plane", "point": np.add(corner, [0, 40.3, 0]).tolist()}
    box = {"op": "box", "center": np.add(corner, [0, 44, -40.2]).tolist(), "size": [120, 40, 80]}
    return {"field": {"op": "max", "of": [ground, box]}, "eye": [0, 50, 0], "view_distance": 100}


@pytest.mark.parametrize(("seed", "corner"), [(0, [0, 0, 0]), (1, [1, 2, 3]), (2, [FAR, -FAR, -FAR]), (3, [-7, 9, 0])])
def test_open_ground_is_lit_a_cliffs_foot_less_and_a_tunnels_end_not_at_all(stream, seed, corner):
    dice = np.random.default_rng(seed)
    chunks = Chunks(stream, {**block(corner), "origin": corner})
    assert chunks.near([0, 40, 60], 20).max() == 0 and chunks.near([0, 64, -40], 20).max() == 0
    assert 0.1 < chunks.near([0, 40, 2], 4).mean() < 0.6

    mouth = np.array([dice.uniform(-9, 9), dice.uniform(45, 56), 0])
    end = mouth + np.array([dice.uniform(-9, 9), 0, -29])
    tunnel = {"op": "dig", "shape": "capsule", "from": (mouth + corner).tolist(), "to": (end + corner).tolist()}
    chunks.take(stream.request("edit", edits=[{**tunnel, "radius": 3 + seed % 2}]))
    along = [chunks.near(mouth + share * (end - mouth), 4.5).mean() for share in (0, 0.3, 1)]
    assert along[0] < 0.6 and along[0] < along[1] <= along[2] and chunks.near(end, 6).min() >= 0.9


@pytest.mark.parametrize("preset", ["canyons", "caves", "islands"])
def test_chunks_agree_on_their_shared_vertices_and_levels_on_the_place(stream, preset):
    chunks = Chunks(stream, {"preset": preset, "eye": [0, 64, 0], "view_distance": 520})
    on_border = ((chunks.positions % 32) == 0).any(axis=1)
    _, first, point = np.unique(chunks.positions[on_border], axis=0, return_index=True, return_inverse=True)
    hidden, levels = chunks.hidden[on_border], chunks.levels[on_border]
    assert np.array_equal(hidden, hidden[first][point])
    assert (np.maximum(levels, levels[first][point])[levels != levels[first][point]] == 3).any()

    def mean_near_the_origin():
        return chunks.hidden[np.abs(chunks.positions[:, ::2]).max(axis=1) < 96].mean()

    fine = mean_near_the_origin()
    chunks.take(stream.request("view", eye=[0, 520, 0]))
    assert chunks.levels.min() >= 2 and fine > 0.05 and abs(mean_near_the_origin() - fine) < 0.08


def test_it_follows_the_sky_that_rays_find(daemon, stream):
    params = {"preset": "caves", "seed": 5}
    chunks = Chunks(stream, {**params, "eye": [0, 40, 0], "view_distance": 80})
    dice = np.random.default_rng(1)
    chosen = dice.choice(len(chunks.hidden), 150)
    around, out = dice.uniform(0, 2 * np.pi, (2, 150, 32))
    out = np.sqrt(out / (2 * np.pi))
    ways = np.stack([out * np.cos(around), np.sqrt(1 - out**2), out * np.sin(around)], axis=2)
    starts = np.broadcast_to((chunks.positions + chunks.normals)[chosen, None], ways.shape)
    rays = np.concatenate([starts, ways], axis=2).reshape(-1, 6)
    hits = daemon.post("/v1/query/terrain", json={"params": params, "rays": rays.tolist(), "max_distance": 150})
    blocked = np.reshape([hit is not None for hit in hits.json()["hits"]], (150, 32)).mean(axis=1)
    assert np.corrcoef(blocked, chunks.hidden[chosen])[0, 1] > 0.85
    assert np.mean((chunks.hidden > 0.3) & (chunks.hidden < 0.8)) > 0.15, "halls have half-light"


def test_edits_leave_what_a_fresh_stream_has(daemon, stream):
    params = {"preset": "caves", "eye": [0, 60, 0], "view_distance": 130}
    chunks = Chunks(stream, params)
    dice, edits = np.random.default_rng(2), []
    for op, height in [("add", 135), ("dig", 75), ("add", 100), ("dig", 20)]:
        edits.append({"op": op, "center": [dice.uniform(-60, 60), height, dice.uniform(-60, 60)], "radius": 18})
        chunks.take(stream.request("edit", edits=edits[-1:]))
    with Stream(daemon) as other:
        fresh = Chunks(other, {**params, "edits": edits})
        assert other.shown.keys() == stream.shown.keys()
        assert all(fresh.latest[key].body == chunks.latest[key].body for key in other.shown)


def test_a_run_of_strokes_and_undos_leaves_what_a_fresh_stream_has(daemon, stream):
    """They pile up at a corner of the blocks of probes, seen from near and then from afar."""
    params = {"seed": 3, "eye": [0, 64, 0], "view_distance": 300}
    chunks, dice, edits = Chunks(stream, params), np.random.default_rng(3), []
    for turn, (eye, count) in enumerate([(0, 1)] * 6 + [(0, 400), (0, 1), (0, 1)] + [(300, 1)] * 4):
        chunks.take(stream.request("view", eye=[eye, 64, 0]))
        spots, ops = dice.uniform([-40, 50, -40], [40, 80, 40], (count, 3)), dice.choice(["add", "dig"], count)
        edits += [{"op": op, "center": spot, "radius": 9} for op, spot in zip(ops, spots.tolist(), strict=True)]
        chunks.take(stream.request("edit", edits=edits[-count:]))
        if turn % 4 == 3:
            chunks.take(stream.request("undo"))
            edits.pop()
    for eye in (300, 0):
        chunks.take(stream.request("view", eye=[eye, 64, 0]))
        with Stream(daemon) as other:
            fresh = Chunks(other, {**params, "eye": [eye, 64, 0], "edits": edits})
            assert other.shown.keys() == stream.shown.keys()
            assert all(fresh.latest[key].body == chunks.latest[key].body for key in other.shown)


@pytest.mark.parametrize("encoding", ["plain", "lattice"])
def test_chunks_are_not_meshed_again_for_their_light(daemon, stream, encoding):
    params, latest = block(), {}
    roof = {"op": "add", "shape": "box", "center": [16, 80, 48], "size": [20, 8, 20]}
    roofs = [roof, {**roof, "op": "dig", "size": [14, 12, 20]}]
    latest.update({binary.key: binary.body for binary in stream.subscribe("terrain", params, encoding=encoding)})
    for roof in roofs:
        before, sent = metric(daemon, "chunks_built_total"), stream.request("edit", edits=[roof])
        latest.update({binary.key: binary.body for binary in sent})
    assert metric(daemon, "chunks_built_total") - before == 1 < len(sent)
    with Stream(daemon) as other:
        fresh = other.subscribe("terrain", {**params, "edits": roofs, "seed": 1}, encoding=encoding)
        assert all(binary.body == latest[binary.key] for binary in fresh if binary.key in other.shown)


def test_a_pit_in_open_ground_resends_only_its_own_chunk(stream):
    stream.subscribe("terrain", block())
    sent = stream.request("edit", edits=[{"op": "dig", "center": [16, 40, 80], "radius": 5}])
    assert [binary.key for binary in sent] == [(0, 0, 32, 64)]


def test_whole_frames_are_darker_in_their_creases(stream):
    balls = [{"position": [x, 0, 0], "radius": 1} for x in (-1.3, 1.3)]
    (binary,) = stream.subscribe("metaballs", {"balls": balls})
    along, hidden = np.abs(binary.mesh().positions[:, 0]), binary.channel(OCCLUSION)[:, 0]
    assert hidden[along < 0.2].mean() > 20 and hidden[along > 1.5].max() < 8
    (binary,) = stream.subscribe("metaballs", {"balls": balls, "lighting": "shadows"})
    assert binary.channel(OCCLUSION) is None


def test_caps_lie_in_the_open(stream):
    chunks = Chunks(stream, {"preset": "caves", "size": [40, 128, 40], "closed": True})
    on_cap = ((chunks.positions < 0) | (chunks.positions > [40, 128, 40])).any(axis=1)
    assert on_cap.any() and chunks.hidden[on_cap].max() == 0 and chunks.hidden.max() > 0.5


@pytest.mark.parametrize("params", [{"lighting": "shadows"}, {"lighting": "plain"}, {"height_penalty": 0}])
def test_there_is_none_without_full_lighting_or_without_a_sky(stream, params):
    sent = stream.subscribe("terrain", {"size": [32, 128, 32], **params})
    assert sent and all(binary.channel(OCCLUSION) is None for binary in sent)
