"""The finishing stage through the API: pieces, smoothing, simplifying, measurements and heightmaps."""

import json

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from meshes import join, read_glb, read_nrrd, read_pfm, write_nrrd
from pictures import pixels
from test_labels import bodies, grains
from test_notes import notes_of
from test_volume import typed_nrrd

SMALL = {"width": 96, "height": 64}
CAVES = {"size": 40, "height_penalty": 0, "noise_scale": 1 / 12, "octaves": 3, "surface_level": 0.58}
THREE_BALLS = {"balls": [[0, 0, 0, 2], [8, 0, 0, 1], [-8, 0, 0, 0.3]]}
KINDS = {
    "terrain": {**CAVES, "closed": True},
    "metaballs": {"count": 60, "time": 1},
    "morph": {"resolution": 32, "time": 1, "frames": 1},
}
FINISHES = [{"max_pieces": 1}, {"smooth": 10}, {"max_triangles": 300}, {"max_error": 0.02}]


def measure(daemon, kind, **params):
    return json.loads(daemon.run(f"{kind}.json", **params))


def piece_areas(mesh):
    """Largest first."""
    first, rest = np.repeat(mesh.triangles[:, 0], 2), mesh.triangles[:, 1:].ravel()
    links = coo_matrix((np.ones(len(first)), (first, rest)), shape=(len(mesh.positions),) * 2)
    pieces = connected_components(links, directed=False)[1][mesh.triangles[:, 0]]
    areas = np.bincount(pieces, np.linalg.norm(mesh.face_vectors(), axis=1) / 2)
    return np.sort(areas[areas > 0])[::-1]


def assert_measures(measured, mesh):
    assert (measured["vertices"], measured["triangles"]) == (len(mesh.positions), len(mesh.triangles))
    assert measured["area"] == pytest.approx(mesh.area())
    assert measured["volume"] == (pytest.approx(mesh.volume()) if measured["closed"] else None)
    assert measured["closed"] == (len(mesh.welded().edge_faults()[0]) == 0)
    assert measured["pieces"] == len(piece_areas(mesh.welded()))
    assert np.allclose(measured["bounds"], [mesh.positions.min(axis=0), mesh.positions.max(axis=0)], rtol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_finished_and_measured(daemon, kind):
    plain = read_glb(daemon.run(f"{kind}.glb", **KINDS[kind]))
    largest = measure(daemon, kind, **KINDS[kind], max_pieces=2)
    params = {**KINDS[kind], "max_pieces": 2, "smooth": 8, "max_triangles": largest["triangles"] // 8 * 2}
    job = daemon.job(kind, ["glb", "json"], **params)
    mesh = read_glb(*daemon.files(job, "glb"))
    mesh.assert_closed()
    assert len(piece_areas(mesh)) == min(len(piece_areas(plain)), 2)
    assert mesh.volume() == pytest.approx(largest["volume"], rel=0.05)
    assert_measures(json.loads(*daemon.files(job, "json")), mesh)
    assert job["stats"]["triangles"] == len(mesh.triangles) == params["max_triangles"]
    assert daemon.run(f"{kind}.json", **params) == daemon.files(job, "json")[0]


@pytest.mark.parametrize(
    "kind, params",
    [
        ("terrain", CAVES),
        ("metaballs", {"balls": [[3e6, 0, 0, 1], [3e6, 5, 0, 1]]}),
        ("morph", {"meshes": ["builtin:cube"] * 2, "frames": 1}),
    ],
    ids=["open", "far from zero", "hard edges"],
)
def test_measurements_agree_with_the_file(daemon, kind, params):
    assert_measures(measure(daemon, kind, **params), read_glb(daemon.run(f"{kind}.glb", **params)))


def test_an_empty_mesh_is_finished_and_measured(daemon):
    measured = measure(daemon, "metaballs", balls=[], max_pieces=1, smooth=3, max_triangles=10)
    assert measured == {
        "vertices": 0,
        "triangles": 0,
        "area": 0,
        "volume": 0,
        "pieces": 0,
        "closed": False,
        "bounds": None,
    }


@pytest.mark.parametrize(
    "finish, radii",
    [
        ({"max_pieces": 2}, [2, 1]),
        ({"max_pieces": 9}, [2, 1, 0.3]),
        ({"min_piece": 0.2}, [2, 1]),
        ({"min_piece": 0.3, "max_pieces": 2}, [2]),
        ({"min_piece": 1}, [2]),
    ],
)
def test_pieces_go_by_area(daemon, finish, radii):
    areas = piece_areas(read_glb(daemon.run("metaballs.glb", **THREE_BALLS, **finish)))
    assert np.sqrt(areas / (4 * np.pi)) == pytest.approx(radii, rel=0.05)


@pytest.mark.parametrize("finish", FINISHES, ids=str)
def test_colours_come_along(daemon, finish):
    balls = [
        {"position": [0, 0, 0], "radius": 0.5, "color": "red"},
        {"position": [9, 0, 0], "radius": 2, "color": "blue"},
    ]
    mesh = read_glb(daemon.run("metaballs.glb", balls=balls, **finish))
    assert np.array_equal(mesh.colors[:, :3], np.where(mesh.positions[:, :1] > 4, [0, 0, 65535], [65535, 0, 0]))


@pytest.mark.parametrize("finish", [{}, {"max_triangles": 4000}, {"max_error": 0.3}], ids=str)
def test_neighbouring_windows_match(daemon, finish):
    def seam(origin, x):
        mesh = read_glb(daemon.run("terrain.glb", **CAVES, origin=[origin, 0, 0], min_piece=0.5, smooth=20, **finish))
        edges = mesh.edge_faults()[0]
        edges = edges[(mesh.positions[edges, 0] == x).all(axis=1)]
        ends = np.c_[mesh.positions[:, 1:], mesh.normals][edges]
        return {frozenset(map(tuple, edge)) for edge in ends}

    assert seam(0, 40) == seam(40, 0) != set()


def test_caps_stay_flat_on_an_oblique_grid(daemon):
    axes = np.array([[0.8, 0.6, 0], [-1.2, 1.6, 0], [0.3, 0, 1.5]])
    directions = " ".join(f"({','.join(map(str, axis))})" for axis in axes)
    values = np.random.default_rng(1).uniform(size=(12, 12, 12))
    file = write_nrrd(values, "space dimension: 3", f"space directions: {directions}", "space origin: (5,-7,9)")
    params = {"volume": daemon.upload(file, "oblique.nrrd")["id"], "surface_level": 0.3, "closed": True}
    params["max_pieces"] = 1  # Specks stay as they are too.
    before, after = (read_glb(daemon.run("volume.glb", **params, smooth=passes)) for passes in (0, 10))
    cells = (before.positions - [5, -7, 9]) @ np.linalg.inv(axes)
    at_side = (np.abs(cells - 5.5) > 5.499).any(axis=1)
    assert np.array_equal((before.positions == after.positions).all(axis=1), at_side)
    assert after.volume() == pytest.approx(before.volume(), rel=0.002)


def shared_area(found):
    """Of the triangles that two bodies both have, once for each."""
    mesh = join(list(found.values())).welded()
    _, kind, counts = np.unique(np.sort(mesh.triangles), axis=0, return_inverse=True, return_counts=True)
    return np.linalg.norm(mesh.face_vectors()[counts[kind.ravel()] == 2], axis=1).sum() / 2


@pytest.mark.parametrize(
    "finish",
    [{"smooth": 20}, {"max_triangles": 7000}, {"max_error": 0.1}, {"smooth": 5, "max_triangles": 6000}],
    ids=str,
)
def test_labels_keep_their_shared_walls(daemon, finish):
    file = typed_nrrd(grains(6, 32, seed=2).astype(np.uint8))
    before, after = (
        bodies(daemon, file, labels=list(range(1, 7))),
        bodies(daemon, file, labels=list(range(1, 7)), **finish),
    )
    assert list(before) == list(after)
    for name, body in after.items():
        body.assert_closed()
        assert body.volume() == pytest.approx(before[name].volume(), rel=0.02)
    assert shared_area(after) == pytest.approx(shared_area(before), rel=0.1)
    mesh = join(list(after.values()))
    assert len(mesh.triangles) == pytest.approx(finish.get("max_triangles", len(mesh.triangles)), abs=2)
    facing = np.einsum("ij,ij->i", mesh.normals[mesh.triangles].sum(axis=1), mesh.face_vectors())
    assert (facing > 0).mean() > 0.99


def test_labels_say_when_their_count_is_out_of_reach(daemon):
    volume = daemon.upload(typed_nrrd(grains(6, 32, seed=2).astype(np.uint8)), "grains.nrrd")["id"]
    job = daemon.job("volume", ["json"], volume=volume, labels=list(range(1, 7)), max_triangles=10)
    measured = json.loads(*daemon.files(job))
    assert measured["closed"] and measured["volume"] == pytest.approx(32**3, rel=0.1)
    assert [f"{measured['triangles']} triangles" in note for note in job["notes"]] == [True]


def test_flat_caps_cost_few_triangles(daemon):
    mesh = read_glb(daemon.run("terrain.glb", size=[96, 128, 96], closed=True, max_error=0.1))
    mesh.assert_closed()
    assert 2 <= (mesh.corners[:, :, 1] < 0.01).all(axis=1).sum() < 96 * 96 // 50


def test_a_simplified_landscape_keeps_its_shadows(daemon):
    field = {"op": "max", "of": [{"op": "plane"}, {"op": "box", "center": [64, 90, 64], "size": [50, 6, 50]}]}
    params = {
        "size": 128,
        "field": field,
        "eye": [64, 80, 64.1],
        "target": [64, 0, 64],
        "fov": 120,
        "color": "white",
        **SMALL,
    }
    lit = pixels(daemon.run("terrain.png", **{**params, "field": {"op": "plane"}})).mean()
    dense, simple = (pixels(daemon.run("terrain.png", **params, max_triangles=n)).mean() for n in (None, 3000))
    assert lit - dense > 10 and simple == pytest.approx(dense, abs=3)


def test_labels_lose_the_parts_that_have_no_piece_left(daemon, validate_glb):
    values = np.zeros((8, 8, 30), np.uint8)
    values[2:4, 2:4, 1:3], values[1:7, 1:7, 5:11], values[3, 3, 13], values[2:6, 2:6, 20:24] = 1, 2, 2, 3
    file = typed_nrrd(values)
    before, after = bodies(daemon, file, labels=[1, 2, 3]), bodies(daemon, file, labels=[1, 2, 3], max_pieces=2)
    _, second, third = before
    assert list(after) == [second, third]
    assert piece_areas(after[second]) == pytest.approx(piece_areas(before[second])[:1])
    assert np.array_equal(after[third].triangle_set(), before[third].triangle_set())


def test_pictures_of_metaballs_show_the_finished_mesh(daemon):
    camera = {"eye": [0, 0, 20], "target": [0, 0, 0], **SMALL}
    alone = read_pfm(daemon.run("metaballs.pfm", balls=THREE_BALLS["balls"][:1], **camera))
    everything, kept = (read_pfm(daemon.run("metaballs.pfm", **THREE_BALLS, **camera, max_pieces=n)) for n in (3, 1))
    assert ((kept > 0) != (alone > 0)).sum() <= 4 < ((everything > 0) != (alone > 0)).sum()


def test_a_stream_shows_the_finished_mesh(daemon, stream):
    stream.subscribe("metaballs", {**THREE_BALLS, "max_pieces": 1, "smooth": 4})
    expected = read_glb(daemon.run("metaballs.glb", **THREE_BALLS, max_pieces=1, smooth=4))
    assert np.array_equal(stream.mesh().triangle_set(), expected.triangle_set())


def test_a_stream_of_pictures_tells_finished_surfaces_apart(stream):
    stream.subscribe("terrain", {**KINDS["terrain"], **SMALL}, as_="image")
    plain = stream.picture
    stream.request("set", params={"max_pieces": 1})
    assert np.abs(pixels(stream.picture) - pixels(plain)).mean() > 0.2
    stream.request("set", params={"max_pieces": None})
    assert stream.picture == plain


def test_a_stream_of_chunks_says_that_it_is_not_finished(stream):
    stream.subscribe("terrain", {"size": 32, "smooth": 5})
    (note,) = stream.scene["notes"]
    assert "smooth has no effect on a stream of chunks" in note


@pytest.mark.parametrize(
    "name, params, words",
    [
        ("terrain.nrrd", {"size": 8, "max_triangles": 5}, "max_triangles has no effect"),
        ("metaballs.png", {"mode": "points", "smooth": 1, **SMALL}, "no effect on billboards or points"),
        ("metaballs.stl", {**THREE_BALLS, "max_triangles": 6}, "max_triangles"),
        ("terrain.glb", {**CAVES, "min_piece": 0.5}, "min_piece spares"),
        ("terrain.glb", {**CAVES, "max_pieces": 1}, "may not match"),
    ],
)
def test_a_surprise_gets_one_note(daemon, name, params, words):
    (note,) = notes_of(daemon, name, **params)
    assert words in note


@pytest.mark.parametrize("method", ["auto", "vertex"])
@pytest.mark.parametrize("name", ["max_pieces", "min_piece", "smooth", "max_triangles", "max_error"])
def test_a_vertex_morph_refuses_finishing(daemon, name, method):
    problem = daemon.refusal("morph.glb", meshes=["builtin:cube"] * 2, method=method, **{name: 1})
    assert (problem["status"], problem["param"]) == (daemon.refusal("morph.glb", fps=0)["status"], name)
    assert "set method to field" in problem["detail"]


@pytest.mark.parametrize(
    "params",
    [{"preset": "canyons"}, {"preset": "islands"}, CAVES, {"origin": [-99, 60, 7], "size": [37, 9, 70]}],
    ids=str,
)
def test_a_heightmap_has_the_highest_ground_of_each_column(daemon, params):
    params = {"size": [70, 128, 37], **params}
    values = read_nrrd(daemon.run("terrain.nrrd", **params))[1].transpose(0, 2, 1) - params.get("surface_level", 0.5)
    top = values.shape[2] - 1
    solid = np.where(values > 0, np.arange(top + 1), -1).max(axis=2)
    below, above = (np.take_along_axis(values, np.clip(solid + i, 0, top)[..., None], 2)[..., 0] for i in (0, 1))
    crosses = (solid >= 0) & (solid < top)
    expected = np.maximum(solid, 0) + np.divide(below, below - above, where=crosses, out=np.zeros_like(below))
    heights = np.frombuffer(daemon.run("terrain.r16", **params), "<u2").reshape(expected.shape)
    assert np.abs(heights - expected * 65535 / top).max() <= 1
    assert ["cut off flat" in note for note in notes_of(daemon, "terrain.r16", **params)][1:] == [True] * (
        not crosses.all()
    )


@pytest.mark.parametrize("height, expected", [(-5000, 65535), (5000, 0)])
def test_a_heightmap_of_a_window_that_misses_the_ground(daemon, height, expected):
    assert set(np.frombuffer(daemon.run("terrain.r16", size=20, origin=[0, height, 0]), "<u2")) == {expected}


def test_a_heightmap_comes_with_its_scale(daemon):
    (note,) = notes_of(daemon, "terrain.r16", size=[64, 256, 32])
    assert "65 by 33" in note and "64, 256, 32" in note and "100, 100, 50.0008" in note
    assert "has no heightmap" in daemon.refusal("metaballs.r16")["detail"]
