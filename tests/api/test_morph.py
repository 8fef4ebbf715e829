"""The morph kind: exact blends of poses, and field morphs between any meshes."""

import numpy as np
import pytest

from daemon import INPUTS, unused_params
from meshes import Glb, Mesh, read_glb, read_nrrd
from morph_checks import (
    assert_sound_morph,
    ball,
    box_of,
    creature,
    fitted,
    heap,
    piece_volumes,
    read_obj,
    share_within,
    write_obj,
)
from pictures import pixels

POSES = [INPUTS / "morph" / "pose_a.obj", INPUTS / "morph" / "pose_b.obj"]
CUBE = read_obj(POSES[0].read_bytes())
BALL = ball()


def ids(daemon, *meshes):
    """Uploads meshes, paths and OBJ text; the names of built-in shapes pass through."""
    files = [write_obj(mesh) if isinstance(mesh, Mesh) else mesh for mesh in meshes]
    return [file if isinstance(file, str) else daemon.upload(file, "mesh.obj")["id"] for file in files]


def changed(mesh, scale=1, offset=0):
    return Mesh(mesh.positions * scale + offset, mesh.triangles)


def frame(daemon, *meshes, **params):
    return read_glb(daemon.run("morph.glb", meshes=ids(daemon, *meshes), frames=1, **params))


def points(daemon, meshes, **params):
    return read_obj(daemon.run("morph.obj", meshes=meshes, **params)).positions


def method(daemon, *meshes, **params):
    return daemon.job("morph", ["ply"], meshes=ids(daemon, *meshes), frames=1, resolution=16, **params)["stats"][
        "method"
    ]


def field_frames(daemon, *meshes, **params):
    job = daemon.job("morph", ["glb"], meshes=ids(daemon, *meshes), method="field", **{"time": 0} | params)
    frames = [read_glb(file) for file in daemon.files(job)]
    daemon.delete(f"/v1/jobs/{job['id']}")
    return frames


def assert_blends_exactly(daemon, first, second):
    job = daemon.job("morph", ["obj"], meshes=ids(daemon, first, second), fps=3)
    assert job["stats"]["method"] == "vertex"
    start, end = (read_obj(path.read_bytes()).positions for path in (first, second))
    files = daemon.files(job | {"files": [file for file in job["files"] if file["name"].endswith(".obj")]})
    assert len(files) == 7
    for t, file in zip(np.linspace(0, 1, 7), files, strict=True):
        error = np.abs(read_obj(file).positions - ((1 - t) * start + t * end))
        assert (error <= 3 * np.finfo(np.float32).eps * np.maximum(np.abs(start), np.abs(end))).all()


def test_poses_blend_whatever_the_order_of_their_faces(daemon):
    assert_blends_exactly(daemon, *POSES)
    assert frame(daemon, *POSES, time=1).volume() == pytest.approx(2)


@pytest.mark.parametrize("names", [("human_man", "human_woman"), ("generic_neutral_mesh", "jawOpen")])
def test_real_poses_blend_exactly(daemon, samples, validate_glb, names):
    paths = [samples / "poses" / f"{name}.obj" for name in names]
    assert_blends_exactly(daemon, *paths)
    [glb] = daemon.files(daemon.job("morph", ["glb"], meshes=ids(daemon, *paths)))
    info = validate_glb(glb)
    assert info["animationCount"] == 1 and info["hasMorphTargets"]


def test_auto_takes_field_unless_the_points_pair_up(daemon):
    order = np.random.default_rng(1).permutation(len(BALL.positions))
    renumbered = Mesh(BALL.positions[order], np.argsort(order)[BALL.triangles])
    shuffled = Mesh(renumbered.positions, np.random.default_rng(2).permutation(renumbered.triangles))
    assert frame(daemon, BALL, renumbered, time=1).corners == pytest.approx(BALL.corners, abs=1e-6)
    assert method(daemon, BALL, changed(BALL, [1, 2, 3])) == "vertex"
    assert method(daemon, BALL, shuffled) == "field"
    assert method(daemon, BALL, BALL, shuffled) == "field"
    assert method(daemon, BALL, shuffled, method="vertex") == "vertex"
    assert method(daemon, BALL, CUBE) == "field"
    assert method(daemon, BALL, BALL, rotations=[[0, 0, 0], [0, 90, 0]]) == "field"


@pytest.mark.parametrize(
    ("params", "time", "height"),
    [
        ({}, 0.5, 1.5),
        ({}, 3, 5),
        ({}, 99, 7),
        ({"duration": 10}, 5, 2),
        ({"easing": "smooth"}, 0.5, 1.3125),
        ({"easing": "ease_in"}, 3, 4),
        ({"easing": "ease_out"}, 1, 2.5),
        ({"loop": "repeat"}, 4, 7),
        ({"loop": "repeat"}, 4001, 2),
        ({"loop": "pingpong"}, 5, 5),
        ({"loop": "pingpong"}, 8.5, 1.5),
    ],
)
def test_timing_through_three_poses(daemon, params, time, height):
    meshes = ids(daemon, *(changed(CUBE, [1, tall, 1]) for tall in (1, 3, 7)))
    assert points(daemon, meshes, time=time, **params)[:, 1].max() == pytest.approx(height)


@pytest.mark.parametrize(("params", "seconds"), [({}, 4), ({"easing": "smooth", "loop": "pingpong"}, 8)])
def test_the_animated_glb_plays_what_the_frames_show(daemon, validate_glb, params, seconds):
    meshes = ids(daemon, BALL, changed(BALL, [1, 2, 1]), changed(BALL, 1, [1, 0, 0]))
    [file] = daemon.files(daemon.job("morph", ["glb"], meshes=meshes, **params))
    info = validate_glb(file)
    assert info["animationCount"] == 1 and info["hasMorphTargets"]
    glb = Glb(file)
    sampler = glb.json["animations"][0]["samplers"][0]
    times = glb.accessor(sampler["input"])[:, 0]
    weights = glb.accessor(sampler["output"]).reshape(len(times), 2)
    targets = [glb.accessor(target["POSITION"]) for target in glb.json["meshes"][0]["primitives"][0]["targets"]]
    assert (times[0], times[-1]) == (0, seconds)
    for time in np.linspace(0, seconds, 12):
        played = read_glb(file).positions + sum(np.interp(time, times, weights[:, i]) * targets[i] for i in range(2))
        assert np.abs(played - points(daemon, meshes, time=time, **params)).max() < 2e-3


def test_hard_edges_stay_hard(daemon):
    box = frame(daemon, *POSES, time=0.7)
    faces = box.face_vectors() / np.linalg.norm(box.face_vectors(), axis=1, keepdims=True)
    assert np.allclose(box.normals[box.triangles], faces[:, None], atol=1e-6)


def roof(height, *lines):
    """Two slopes that meet along the z axis, at a gentle angle or a sharp one."""
    corners = f"v -1 0 0\nv -1 0 1\nv 0 {height} 1\nv 0 {height} 0\nv 1 0 1\nv 1 0 0"
    return "\n".join([corners, "vt 0 0\nvt 1 1\nvn 0 1 0\nvn -0.2 1 0\nvn 0.2 1 0", *lines]).encode()


@pytest.mark.parametrize(
    ("height", "lines", "is_hard"),
    [
        (0.2, ["f 1 2 3 4", "f 4 3 5 6"], False),
        (2, ["f 1 2 3 4", "f 4 3 5 6"], True),
        (2, ["f 1//1 2//1 3//1 4//1", "f 4//1 3//1 5//1 6//1"], False),
        (0.2, ["f 1//2 2//2 3//2 4//2", "f 4//3 3//3 5//3 6//3"], True),
        (0.2, ["f 1/1 2/1 3/1 4/1", "f 4/2 3/2 5/2 6/2"], False),
        (0.2, ["f 1/1/1 2/1/1 3/1/1 4/1/1", "f 4/2/1 3/2/1 5/2/1 6/2/1"], False),
    ],
)
def test_the_first_file_decides_what_is_a_crease(daemon, height, lines, is_hard):
    mesh = frame(daemon, roof(height, *lines), roof(1, "f 1 2 3 4", "f 4 3 5 6"), time=2)
    leaning = np.abs(mesh.normals[mesh.positions[:, 0] == 0, 0])
    assert np.allclose(leaning, 0.5**0.5) if is_hard else (leaning < 0.35).all()


def test_unwelded_seams_are_smooth_and_uvs_are_kept(daemon):
    soup = Mesh(BALL.corners.reshape(-1, 3), np.arange(BALL.triangles.size).reshape(-1, 3))
    assert np.allclose(
        frame(daemon, soup, changed(soup, 2), time=1).normals,
        frame(daemon, BALL, BALL).normals[BALL.triangles.ravel()],
        atol=1e-5,
    )
    textured = roof(2, "f 1/1 2/1 3/1 4/1", "f 4/2 3/2 5/2 6/2")
    glb = Glb(daemon.files(daemon.job("morph", ["glb"], meshes=ids(daemon, textured, textured)))[0])
    primitive = glb.json["meshes"][0]["primitives"][0]
    us = glb.accessor(primitive["attributes"]["TEXCOORD_0"])[glb.accessor(primitive["indices"])[:, 0], 0]
    assert us.tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize(("how", "tolerance"), [("vertex", 1e-6), ("field", 2e-3)])
def test_a_small_model_far_from_zero_keeps_its_shape(daemon, how, tolerance):
    place = np.array([5e6 + 0.3, 4e5 + 0.6, 120])
    meshes = ids(daemon, changed(BALL, 0.1, place), changed(BALL, 0.2, place + [1, 0, 0]))
    found = points(daemon, meshes, time=1, method=how, align="none", resolution=96)
    assert np.abs(np.linalg.norm(found - place - [0.5, 0, 0], axis=1) - 0.15).mean() < tolerance


@pytest.mark.parametrize(
    ("params", "param", "words"),
    [
        ({"meshes": ["builtin:cube", "builtin:torus"], "method": "vertex"}, "method", ["8", "15360", "field"]),
        ({"meshes": ["builtin:cube"]}, "meshes", ["2"]),
        ({"meshes": ["builtin:cube", "builtin:cub"]}, "meshes", ["builtin:cube"]),
        ({"rotations": [[0, 90, 0]]}, "rotations", ["each of the 2 meshes"]),
        ({"rotations": [[0, 0, 0], [0, "90", 0]]}, "rotations", ["degrees"]),
        ({"rotations": [[0, 0, 0], [0, 90, 0]], "method": "vertex"}, "rotations", ["field"]),
        ({"meshes": ["builtin:cube", "builtin:cube"]}, "method", ["no sampled field"]),
    ],
)
def test_refusals_name_the_cause(daemon, params, param, words):
    problem = daemon.refusal("morph.nrrd", **params)
    assert problem["param"].startswith(param) and all(word in problem["detail"] for word in words), problem


def ring():
    around, through = np.meshgrid(*(np.arange(count) * 2 * np.pi / count for count in (40, 16)), indexing="ij")
    flat = (1 + 0.35 * np.cos(through)) * np.exp(1j * around)
    a = np.arange(640).reshape(40, 16)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    positions = np.stack([flat.real, flat.imag, 0.35 * np.sin(through)], -1).reshape(-1, 3)
    return Mesh(positions, np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


@pytest.mark.parametrize(
    "pair", [(ring(), creature(1)), (creature(2), creature(3)), (creature(4), CUBE)], ids=["ring", "creatures", "cube"]
)
def test_generated_pairs_morph_soundly(daemon, pair):
    frames = field_frames(daemon, *pair, resolution=40)
    assert len(frames) == 61
    assert_sound_morph(frames, *pair, 40)


@pytest.mark.parametrize(
    "names",
    [
        ("meshes/torus", "poses/human_man"),
        ("meshes/spot_triangulated", "meshes/koala_low_resolution"),
        ("meshes/hand_lowres", "meshes/fish_low_resolution"),
    ],
    ids=lambda names: names[0],
)
def test_real_pairs_morph_soundly(daemon, samples, names):
    paths = [samples / f"{name}.obj" for name in names]
    assert_sound_morph(field_frames(daemon, *paths), *(read_obj(path.read_bytes()) for path in paths), 128)


def test_a_mesh_morphed_into_itself_stays_as_it_is(daemon):
    start, middle, _ = field_frames(daemon, creature(5), creature(5), resolution=48, fps=1)
    assert middle.volume() == pytest.approx(start.volume(), rel=0.002)
    assert share_within(middle, start, 0.4 * box_of(start)[1] / 48) > 0.995


def test_a_cavity_is_kept_and_closes_gradually(daemon):
    hollow = INPUTS / "morph" / "hollow.obj"
    for mesh in field_frames(daemon, hollow, hollow, resolution=48, fps=1):
        assert sorted(piece_volumes(mesh)) == pytest.approx([-8, 64], rel=0.02)
    cavities = [-min(*piece_volumes(mesh), 0) for mesh in field_frames(daemon, hollow, BALL, resolution=48, fps=5)]
    assert cavities[1] > 2 and cavities[2] > 0.3 and cavities[-1] == 0 and (np.diff(cavities) < 0.01).all()


def test_very_unequal_volumes_grow_steadily(daemon):
    volumes = [mesh.volume() for mesh in field_frames(daemon, changed(BALL, 0.1), BALL, align="none", resolution=48)]
    growth = np.divide(volumes[1:], volumes[:-1])
    assert growth.min() > 1 and growth.max() < 1.35


AWKWARD = {
    "inside out": changed(BALL, [-1, 1, 1]),
    "open": Mesh(BALL.positions, BALL.triangles[BALL.corners[:, :, 1].max(axis=1) < 0.9]),
    "flat": changed(CUBE, [1, 0, 1]),
    "one triangle": Mesh(np.eye(3), np.array([[0, 1, 2]])),
    "thin walls": heap([BALL.positions, BALL.positions * [-0.995, 0.995, 0.995]], BALL.triangles),
    "tiny": changed(BALL, 1e-20),
    "huge": changed(BALL, 1e20),
    "far away": changed(CUBE, 1, 1e15),
    "stray point": Mesh(np.r_[BALL.positions, [[50, 0, 0]]], BALL.triangles),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_meshes_become_solids(daemon, name):
    frames = field_frames(daemon, CUBE, AWKWARD[name], resolution=32, fps=2)
    for mesh in frames:
        mesh.assert_closed()
        assert mesh.volume() > 0
    wanted = fitted(AWKWARD[name], CUBE)
    assert share_within(wanted, frames[-1], 1.2 / 27) > 0.98
    assert (piece_volumes(frames[-1]) > 0).sum() == 1


@pytest.mark.parametrize("align", ["fit", "turn", "none"])
def test_a_sliver_at_the_limit_of_precision_does_no_harm(daemon, align):
    sliver = changed(CUBE, [1e-30, 0, 0], [0, 0.7, 0.3])
    for pair in ((CUBE, sliver), (sliver, CUBE)):
        mesh = frame(daemon, *pair, method="field", align=align, time=1, resolution=16)
        assert len(mesh.triangles) > 0 and not any(map(len, mesh.edge_faults()))  # float32 cannot give it any area.


def test_a_speck_left_where_it_is_still_shows(daemon):
    for mesh in field_frames(daemon, CUBE, changed(CUBE, 1e-4, 3), align="none", resolution=32, fps=2):
        mesh.assert_closed()
    assert np.abs(mesh.positions - 3).max() < 0.15


def test_rotations_turn_about_x_then_y_then_z(daemon):
    model = creature(6)
    end = frame(daemon, model, model, rotations=[[0, 0, 0], [90, 90, 0]], time=2, resolution=48)
    x, y, z = model.positions.T
    assert share_within(end, fitted(Mesh(np.c_[y, -z, -x], model.triangles), model), box_of(model)[1] / 48) > 0.98


@pytest.mark.parametrize("turn", [[0, 180, 0], [90, 0, 0], [0, 0, 0]])
def test_align_turn_undoes_quarter_turns(daemon, turn):
    model = creature(7)
    end = frame(daemon, model, model, rotations=[[0, 0, 0], turn], align="turn", time=2, resolution=48)
    assert share_within(end, model, box_of(model)[1] / 48) > 0.98


def test_the_nrrd_is_the_field_of_the_mesh(daemon):
    fields, values = read_nrrd(daemon.run("morph.nrrd", time=0.8, resolution=40))
    cell = float(fields["space directions"].split(",")[0].lstrip("("))
    assert max(values.shape) == 41
    mesh = read_glb(daemon.run("morph.glb", time=0.8, resolution=40))
    assert (values > 0).sum() * cell**3 == pytest.approx(mesh.volume(), rel=0.03)
    ball_distances = read_nrrd(daemon.run("morph.nrrd", meshes=["builtin:sphere", "builtin:cube"], resolution=40))[1]
    assert ball_distances.max() == pytest.approx(1, abs=0.01)


def test_a_longer_chain_passes_through_each_mesh(daemon):
    frames = field_frames(daemon, "builtin:sphere", "builtin:cube", "builtin:torus", resolution=40, fps=1)
    assert [mesh.volume() for mesh in frames[::2]] == pytest.approx([4.19, 8, 1.24], rel=0.03)
    assert frames[0].volume() < frames[1].volume() < frames[2].volume() > frames[3].volume() > frames[4].volume()


@pytest.mark.parametrize(
    "params",
    [
        {"method": "vertex"},
        *({"method": "field", "align": align, "resolution": 32} for align in ("fit", "turn", "none")),
    ],
    ids=lambda params: params.get("align", "vertex"),
)
def test_an_unused_vertex_changes_neither_the_picture_nor_the_field(daemon, params):
    clean = [creature(1), changed(creature(1), [1, 1.5, 1])]
    strayed = [Mesh(np.r_[mesh.positions, [[900, -400, 50]]], mesh.triangles) for mesh in clean]

    def both(name, **more):
        return [daemon.run(name, meshes=ids(daemon, *pair), time=1, **params, **more) for pair in (clean, strayed)]

    wanted, found = (
        pixels(png)[..., 3] > 0 for png in both("morph.png", width=96, height=96, background="transparent")
    )
    assert wanted.mean() > 0.04 and (wanted != found).mean() < 0.002
    if params["method"] == "field":
        assert len(set(both("morph.nrrd"))) == 1


@pytest.mark.parametrize("resolution", [16, 48])
def test_the_default_camera_holds_every_mesh_of_a_field_morph(daemon, resolution):
    meshes = ids(daemon, "builtin:knot", AWKWARD["flat"], AWKWARD["one triangle"], CUBE)
    picture = {"width": 96, "height": 64, "background": "transparent", "resolution": resolution}
    shown = sum(
        pixels(daemon.run("morph.png", meshes=meshes, time=time, **picture))[..., 3] > 0 for time in (0, 2, 4, 6)
    )
    rows, columns = np.nonzero(shown)
    assert rows.min() > 0 and rows.max() < 63 and columns.min() > 0 and columns.max() < 95
    assert np.ptp(rows) > 44


def test_what_only_a_field_morph_uses_is_noted_on_a_vertex_morph(daemon):
    def noted(**params):
        job = daemon.job("morph", ["ply"], meshes=["builtin:cube"] * 2, frames=1, **params)
        assert daemon.job("morph", ["ply"], **job["params"])["notes"] == job["notes"]
        return unused_params(job)

    assert noted() == noted(method="field", resolution=20, align="none") == []
    assert noted(resolution=20, align="turn") == ["resolution", "align"]
    assert noted(method="vertex", align="none") == ["align"]


def test_a_job_names_the_default_meshes(daemon):
    job = daemon.job("morph", ["ply"], frames=1, resolution=16)
    assert job["params"]["meshes"] == ["builtin:torus", "builtin:knot"]
