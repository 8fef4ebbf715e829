import numpy as np
import pytest

from daemon import unused_params
from meshes import read_glb, read_nrrd

FAR = 2**40
CAVES = {"noise_scale": 0.11, "height_penalty": 0, "octaves": 3}


def terrain(daemon, **params):
    return read_glb(daemon.run("terrain.glb", **params))


def density(daemon, **params):
    return read_nrrd(daemon.run("terrain.nrrd", **params))[1].astype(np.float64)


def test_the_default_is_a_valid_glb_of_ground_that_faces_up(daemon, validate_glb):
    glb = daemon.run("terrain.glb")
    validate_glb(glb)
    mesh = read_glb(glb)
    assert mesh.face_vectors()[:, 1].sum() / 2 == pytest.approx(np.prod(mesh.positions.max(axis=0)[::2]), rel=0.01)
    assert mesh.normals[:, 1].mean() > 0.7


def test_density_follows_its_formula(daemon):
    common = {"size": [40, 30, 20], "noise_scale": 0.13, "origin": [5, -9, 3], "seed": 3}
    noise = 2 * density(daemon, **common, height_penalty=0, octaves=1) - 1
    assert noise.shape == (21, 31, 41)
    assert abs(noise.mean()) < 0.05 and 0.2 < noise.std() < 0.32 and abs(noise).max() < 1.04
    assert all(abs(np.diff(noise, axis=axis)).mean() > 0.02 for axis in range(3))

    penalised = density(daemon, **common, height_penalty=0.02, ground_height=7, octaves=1)
    heights = np.arange(-9, 22)[:, None]
    assert np.allclose(penalised, 0.5 + 0.5 * noise - 0.02 * (heights - 7), atol=1e-6)

    # Two octaves are (first + persistence·second) / (1 + persistence), whatever the persistence.
    def second_octave(persistence):
        both = 2 * density(daemon, **common, height_penalty=0, octaves=2, persistence=persistence) - 1
        return (both * (1 + persistence) - noise) / persistence

    assert np.allclose(second_octave(0.25), second_octave(0.9), atol=1e-5)
    assert np.diff(second_octave(0.5)).std() / np.diff(noise).std() == pytest.approx(2, rel=0.15)


def test_the_mesh_is_the_surface_of_its_own_field(daemon):
    params = {"size": [50, 40, 30], "noise_scale": 0.05, "surface_level": 0.45, "closed": True}
    asset = daemon.upload(daemon.run("terrain.nrrd", **params), "field.nrrd")
    again = read_glb(daemon.run("volume.glb", volume=asset["id"], surface_level=0.45, closed=True))
    mesh = terrain(daemon, **params)
    mesh.assert_closed()
    assert np.array_equal(mesh.triangle_set(), again.triangle_set())
    assert mesh.volume() == pytest.approx((density(daemon, **params) > 0.45).mean() * 50 * 40 * 30, rel=0.03)


@pytest.mark.parametrize("start", [0, -FAR, FAR - 64])
@pytest.mark.parametrize("axis", range(3))
def test_neighbouring_jobs_share_their_border_exactly(daemon, start, axis):
    def border(offset, side):
        mesh = terrain(daemon, **CAVES, size=24, origin=(start + offset * np.eye(3, dtype=int)[axis]).tolist())
        on_border = mesh.positions[:, axis] == side
        rows = np.hstack([np.delete(mesh.positions, axis, 1), mesh.normals])[on_border]
        return rows[np.lexsort(rows.T)]

    assert len(border(0, 24)) > 50
    assert np.array_equal(border(0, 24), border(24, 0))


def test_mesh_bytes_depend_on_neither_threads_nor_instruction_set(daemon, start_daemon):
    requests = [{"size": [70, 64, 45], "closed": True}, {"size": 48, **CAVES}, {"size": 64, "preset": "canyons"}]
    others = [
        start_daemon("--threads", threads, env={"ISOFORGE_SIMD": level})
        for threads, level in ((1, "baseline"), (7, "avx2"))
    ]
    for params in requests:
        assert len({each.run("terrain.glb", **params) for each in [daemon, *others]}) == 1


def test_scrolling_moves_a_window_over_a_fixed_world(daemon):
    params = {"size": 32, "origin": [100, 0, 0], "noise_scale": 0.04}
    scroll = {"scroll": True, "scroll_speed": 25, "scroll_direction": [3, 0, -4], "frames": 3, "fps": 10}
    job = daemon.job("terrain", ["glb"], **params, **scroll)
    assert [file["origin"] for file in job["files"]] == [[100, 0, 0], [101, 0, -2], [103, 0, -4]]
    assert daemon.files(job)[2] == daemon.run("terrain.glb", **{**params, "origin": [103, 0, -4]})


def test_a_graph_has_the_values_that_its_nodes_are_documented_to_have(daemon):
    z, y, x = np.mgrid[0:21, 0:21, 0:21].astype(float)
    ball = {"op": "sphere", "center": [10, 9, 8], "radius": 6}
    slope = {"op": "plane", "normal": [3, 4, 0], "point": [0, 10, 0]}
    ball_depth, slope_depth = 6 - np.sqrt((x - 10) ** 2 + (y - 9) ** 2 + (z - 8) ** 2), -0.6 * x - 0.8 * (y - 10)
    past = np.stack([abs(x - 10) - 2, abs(y - 10) - 3, abs(z - 10) - 4])
    blend = np.maximum(4 - abs(ball_depth - slope_depth), 0) ** 2 / 16
    rise = np.clip((slope_depth / 5 % 1 - 0.5) / 0.525 + 0.5, 0, 1)
    cases = [
        (ball, ball_depth),
        (slope, slope_depth),
        (
            {"op": "box", "center": [10, 10, 10], "size": [4, 6, 8]},
            -np.linalg.norm(np.maximum(past, 0), axis=0) - np.minimum(past.max(axis=0), 0),
        ),
        ({"op": "add", "of": [ball, slope, 2]}, ball_depth + slope_depth + 2),
        ({"op": "multiply", "of": [ball, slope]}, ball_depth * slope_depth),
        ({"op": "min", "of": [ball, slope]}, np.minimum(ball_depth, slope_depth)),
        ({"op": "max", "of": [ball, slope]}, np.maximum(ball_depth, slope_depth)),
        ({"op": "smooth_min", "of": [ball, slope], "width": 4}, np.minimum(ball_depth, slope_depth) - blend),
        ({"op": "smooth_max", "of": [ball, slope], "width": 4}, np.maximum(ball_depth, slope_depth) + blend),
        ({"op": "abs", "of": ball}, abs(ball_depth)),
        ({"op": "terrace", "of": slope, "step": 5}, 5 * (np.floor(slope_depth / 5) + rise**2 * (3 - 2 * rise))),
        ({"op": "warp", "of": slope, "x": ball, "y": 2}, slope_depth - 0.6 * ball_depth - 1.6),
    ]
    for graph, expected in cases:
        assert np.allclose(128 * (density(daemon, size=20, field=graph) - 0.5), expected, atol=2e-4), graph


@pytest.mark.parametrize("op", ["perlin", "ridged", "cellular"])
def test_warped_noise_is_the_same_noise_moved(daemon, op):
    noise = {"op": op, "amplitude": 30, "frequency": 9, "octaves": 2}
    moved = density(daemon, size=20, field=noise, origin=[3, -5, 7])
    warped = density(daemon, size=20, field={"op": "warp", "of": noise, "x": 3, "y": -5, "z": 7})
    assert moved.std() > 0.02 and abs(moved - 0.5).max() < 1.04 * 30 / 128
    assert np.allclose(moved, warped, atol=1e-5)


def test_each_preset_is_the_graph_that_it_lists(daemon):
    (kind,) = [kind for kind in daemon.get("/v1/kinds").json()["kinds"] if kind["name"] == "terrain"]
    assert {"hills", "mountains", "canyons", "caves", "islands"} <= kind["presets"].keys()
    for name, preset in kind["presets"].items():
        glb = daemon.run("terrain.glb", preset=name, size=128, closed=True, vertex_colors=False)
        read_glb(glb).assert_closed()
        assert glb == daemon.run("terrain.glb", field=preset["field"], size=128, closed=True, vertex_colors=False)


@pytest.mark.parametrize("start", [0, FAR])
def test_edits_add_and_dig_their_own_volume_in_order(daemon, start):
    flat = {"size": 48, "origin": [start, 0, start], "field": {"op": "plane", "point": [0, 20.5, 0]}, "closed": True}

    def gained(*edits):
        mesh = terrain(daemon, **flat, edits=list(edits))
        mesh.assert_closed()
        return mesh.volume() - terrain(daemon, **flat).volume()

    dig = {"op": "dig", "center": [start + 24, 20.5, start + 24], "radius": 10}
    add = {"op": "add", "shape": "box", "center": [start + 24, 35, start + 24], "size": [11, 9, 13]}
    assert gained(dig) == pytest.approx(-2 / 3 * np.pi * 1000, rel=0.03)
    assert gained(add) == pytest.approx(11 * 9 * 13, rel=0.04)
    assert gained({**dig, "op": "add"}, dig) < 0 < gained(dig, {**dig, "op": "add"})


def test_an_edit_leaves_the_rest_of_the_terrain_untouched(daemon):
    edits = [{"op": "dig", "center": [16, 32, 16], "radius": 9}]
    plain, dug = (terrain(daemon, size=64, edits=each).triangle_set() for each in ([], edits))
    assert len(plain) != len(dug)
    assert np.array_equal(plain[plain[:, 0] > 32], dug[dug[:, 0] > 32])


def nested(depth):
    return {"op": "abs", "of": nested(depth - 1)} if depth > 1 else 1


@pytest.mark.parametrize(
    "params, path, words",
    [
        ({"field": {"op": "add", "of": [1, {"op": "perlim"}]}}, "field.of[1].op", "one of perlin"),
        ({"field": {"op": "warp", "of": 1, "z": {"op": "perlin", "octave": 2}}}, "field.z.octave", '"octaves"'),
        ({"field": {"op": "abs", "of": {"op": "sphere", "center": [0, 0, 0]}}}, "field.of.radius", "missing"),
        ({"field": {"op": "min", "of": []}}, "field", "list"),
        ({"field": {"op": "max", "of": [0, "plane"]}}, "field.of[1]", "must be a node"),
        ({"field": {"op": "plane", "normal": [0, 0, 0]}}, "field", "normal"),
        ({"field": {"op": "add", "of": [1] * 256}}, "field.of[255]", "256 nodes"),
        ({"field": nested(33)}, "field" + ".of" * 32, "32 levels"),
        ({"edits": [{"op": "dig", "center": [0, 0, 0], "size": 3}]}, "edits[0]", "radius"),
        ({"edits": [{}] * 10001}, "edits", "limit of 10000"),
        ({"size": 2049}, "size", "2048"),
        ({"origin": [0, 0, FAR + 1]}, "origin", "1099511627776"),
        ({"scroll": True, "scroll_direction": [0, 0, 0]}, "scroll_direction", "not zero"),
        ({"noise_scal": 1}, "noise_scal", '"noise_scale"'),
    ],
)
def test_an_error_gives_the_path_at_fault(daemon, params, path, words):
    problem = daemon.refusal("terrain.glb", **params)
    assert problem["param"] == path and words in problem["detail"]


def test_a_finished_jobs_parameters_make_the_same_files_again(daemon):
    job = daemon.job("terrain", ["glb", "png"], size=40, preset="hills", width=96, height=64)
    assert daemon.files(daemon.job("terrain", ["glb", "png"], **job["params"])) == daemon.files(job)


@pytest.mark.parametrize(
    ("params", "unused"),
    [
        ({"octaves": 3, "persistence": 0.4, "height_penalty": 0.02, "scroll": True, "scroll_speed": 3}, []),
        ({"preset": "hills", "height_penalty": 0.02, "octaves": 3, "lacunarity": 3}, ["height_penalty", "octaves"]),
        ({"octaves": 1, "persistence": 0.4, "lacunarity": 3}, ["persistence", "lacunarity"]),
        ({"field": {"op": "plane"}, "seed": 4, "noise_scale": 0.1}, ["seed", "noise_scale"]),
        ({"field": {"op": "perlin", "persistence": 0.3}, "persistence": 0.4, "octaves": 2}, ["persistence"]),
        ({"scroll_speed": 3, "scroll_direction": [1, 0, 0]}, ["scroll_speed", "scroll_direction"]),
    ],
)
def test_a_parameter_without_effect_gets_a_note(daemon, params, unused):
    params = {"size": 32, "ground_height": 16, **params}
    job = daemon.job("terrain", ["glb"], **params)
    assert unused_params(job) == unused
    assert daemon.job("terrain", ["glb"], **job["params"])["notes"] == job["notes"]
    used = {name: value for name, value in params.items() if name not in unused}
    assert daemon.run("terrain.stl", **used) == daemon.run("terrain.stl", **params)
