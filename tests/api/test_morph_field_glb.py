"""Field morphs carry colour, and a GLB holds one whole."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from animation import played, played_by_three
from meshes import Glb, Mesh, read_glb
from morph_checks import ball, creature, piece_volumes, read_obj, surface_points, write_obj
from pose_files import REPORTED
from test_bundles import zipped
from test_morph import frame, ids
from test_morph_assets import png

BALL = ball(2000)
SMALL = {"method": "field", "resolution": 40}


def textured_ball(daemon):
    """Its texture is red, green, blue and white in the quarters of x and y, and its material halves the red."""
    points = "".join(f"v {x} {y} {z}\nvt {(x + 1) / 2} {(y + 1) / 2}\n" for x, y, z in BALL.positions)
    faces = "".join(f"f {a}/{a} {b}/{b} {c}/{c}\n" for a, b, c in BALL.triangles + 1)
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255] * 3]]).repeat(32, 0).repeat(32, 1)
    files = {
        "ball.obj": f"mtllib ball.mtl\nusemtl skin\n{points}{faces}".encode(),
        "ball.mtl": b"newmtl skin\nKd 0.5 1 1\nmap_Kd skin.png\n",
        "skin.png": png(*quarters),
    }
    return daemon.upload(zipped(files))["id"]


def ball_colors(points):
    """In linear light."""
    quarter = 2 * (points[:, 1] < 0) + (points[:, 0] > 0)
    return np.array([[0.5, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 1, 1]])[quarter]


def test_textures_and_vertex_colours_blend_on_the_moving_surface(daemon, validate_glb):
    shift = np.array([1.5, 0, 0])
    moved = write_obj(Mesh(BALL.positions + shift, BALL.triangles)).decode().splitlines()
    yellow = "\n".join(line + " 1 1 0" * line.startswith("v") for line in moved).encode()
    params = {"meshes": [textured_ball(daemon), *ids(daemon, yellow)], "align": "none", **SMALL}
    validate_glb(data := daemon.run("morph.glb", **params))
    for t in 0, 0.3, 0.75, 1:
        for mesh in played(Glb(daemon.run("morph.glb", **params, time=2 * t)), 0), played(Glb(data), 2 * t):
            points = mesh.positions - t * shift
            clear = ((np.abs(points[:, :2]) > 0.2) & (np.abs(points[:, :2]) < 0.8)).all(axis=1)
            wanted = (1 - t) * ball_colors(points) + t * np.array([1, 1, 0])
            assert clear.sum() > 200 and np.abs(mesh.colors[:, :3] - wanted)[clear].max() < 0.05
    assert b"COLOR_0" not in daemon.run("morph.glb", **params, vertex_colors=False)


def test_a_mesh_with_no_colour_is_white_beside_one_that_has_some(daemon):
    red = daemon.upload(REPORTED / "red.ply")["id"]
    for time, color in (0, [1, 0, 0, 1]), (1, [1, 0.5, 0.5, 1]), (2, [1] * 4):
        mesh = played(Glb(daemon.run("morph.glb", meshes=[red, "builtin:cube"], time=time, align="fit", **SMALL)), 0)
        assert np.abs(mesh.colors - color).max() < 0.15
    assert frame(daemon, "builtin:cube", "builtin:sphere", time=1, **SMALL).colors is None


def test_a_texture_that_cannot_be_decoded_is_noted(daemon):
    data = bytearray((REPORTED / "textured_a.glb").read_bytes())
    data[data.index(b"IDAT") + 6] ^= 0xFF
    meshes = [daemon.upload(bytes(data))["id"]] * 2
    for name, params in ("morph.ply", SMALL), ("morph.png", {"width": 32, "height": 32}):
        reply = daemon.post(f"/v1/run/{name}", json={"meshes": meshes, **params})
        assert reply.status_code == 200 and "counts as white" in reply.headers["Isoforge-Notes"]


def distance(mesh, other):
    """The 99th percentile, both ways, as a share of the diagonal. Sampling adds up to 0.004."""
    diagonal = np.linalg.norm(np.ptp(mesh.positions, axis=0))
    gaps = []
    for a, b in (mesh, other), (other, mesh):
        dense = surface_points(b, int(1e5 * b.area() / diagonal**2))
        gaps.append(cKDTree(dense, balanced_tree=False, compact_nodes=False).query(surface_points(a, 2000))[0])
    return np.percentile(gaps, 99, axis=1).max() / diagonal


def test_three_plays_a_chain_as_the_frames_show_it(daemon, validate_glb):
    params = {"meshes": ids(daemon, creature(1), "builtin:torus", "builtin:cube"), "resolution": 48}
    params |= {"easing": "smooth", "loop": "pingpong"}
    job = daemon.job("morph", ["glb"], **params)
    [data] = daemon.files(job)
    validate_glb(data)
    assert len(Glb(data).json["meshes"]) == job["params"]["key_meshes"] == 23
    times = [0.9, 2, 3.1, 6.7, 8]
    for time, shown in zip(times, played_by_three(data, times), strict=True):
        shown.assert_closed()
        assert len(shown.triangles) <= 4800
        assert distance(read_glb(daemon.run("morph.glb", **params, time=time)), shown) < 0.01


@pytest.mark.parametrize("count", [2, 4, 33])
def test_exactly_one_key_mesh_shows_at_any_time(daemon, validate_glb, count):
    validate_glb(data := daemon.run("morph.glb", key_meshes=count, max_triangles=600, resolution=32, loop="pingpong"))
    glb = Glb(data)
    assert len(glb.json["meshes"]) == count
    assert [node.get("scale") for node in glb.json["nodes"][1:]] == [None] + [[0, 0, 0]] * (count - 1)
    assert {len(played(glb, time).triangles) for time in np.arange(0, 4.01, 1 / 16)} <= {599, 600}


def test_time_or_frames_still_asks_for_frames(daemon):
    for params in {"time": 0}, {"frames": 1}:
        assert "animations" not in Glb(daemon.run("morph.glb", resolution=16, **params)).json
    assert len(daemon.job("morph", ["glb"], resolution=16, frames=3)["files"]) == 3
    job = daemon.job("morph", ["glb", "stl"], resolution=16, fps=1)
    assert [file["name"] for file in job["files"] if file["format"] == "glb"] == ["morph.glb"] and len(
        job["files"]
    ) == 4
    assert daemon.files(daemon.job("morph", ["glb"], **job["params"])) == daemon.files(job, "glb")
    for count, meshes in (34, 2), (2, 3):
        refusal = daemon.refusal(
            "morph.glb", meshes=["builtin:cube", "builtin:knot", "builtin:cube"][:meshes], key_meshes=count
        )
        assert refusal["param"] == "key_meshes"


def test_cow_to_koala_is_one_small_file_with_no_jumps(daemon, samples, validate_glb):
    meshes = ids(daemon, samples / "meshes/spot_triangulated.obj", samples / "meshes/koala_low_resolution.obj")
    data, packed = (daemon.run("morph.glb", meshes=meshes, compress=compress) for compress in ("none", "meshopt"))
    assert validate_glb(data)["animationCount"] == 1 and len(data) < 3e6 and len(packed) < 1e6
    glb = Glb(data)
    handovers = [
        glb.json["accessors"][sampler["input"]]["max"][0] for sampler in glb.json["animations"][0]["samplers"][:-2:2]
    ]
    times = [time + side for time in handovers[1::5] for side in (-1e-4, 1e-4)]
    shown = played_by_three(packed, times)
    for time, before, after in zip(handovers[1::5], shown[::2], shown[1::2], strict=True):
        true = read_glb(daemon.run("morph.glb", meshes=meshes, time=time))
        assert max(distance(true, before), distance(true, after), distance(before, after)) < 0.007


def test_a_limb_that_holds_nothing_has_retracted_by_half_way(daemon, samples):
    man = read_obj((samples / "poses/human_man.obj").read_bytes())
    middle = frame(daemon, man, samples / "meshes/koala_low_resolution.obj", time=1)
    assert np.ptp(middle.positions[:, 0]) < 0.5 * np.ptp(man.positions[:, 0])
    assert piece_volumes(middle).max() > 0.999 * middle.volume()
