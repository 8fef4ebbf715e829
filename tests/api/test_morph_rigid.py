"""The method rigid: parts that turn keep their size."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from animation import played, played_by_three, target_names
from bent_bars import LENGTH, bar, bent, mean_edge, twisted
from meshes import Glb, Mesh
from morph_checks import ball, read_obj
from test_morph import changed, ids, method, points

BAR = bar()


def frame(daemon, poses, time, **params):
    return Mesh(points(daemon, ids(daemon, *poses), time=time, **params), poses[0].triangles)


def diagonal(mesh):
    return np.linalg.norm(np.ptp(mesh.positions, axis=0))


def together(*meshes):
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    triangles = [mesh.triangles + starts[i] for i, mesh in enumerate(meshes)]
    return Mesh(np.concatenate([mesh.positions for mesh in meshes]), np.concatenate(triangles))


def assert_keeps_its_size(daemon, poses):
    assert method(daemon, *poses) == "rigid"
    middle = frame(daemon, poses, 1)
    assert middle.volume() == pytest.approx(np.mean([pose.volume() for pose in poses]), rel=0.02)
    assert mean_edge(middle) == pytest.approx(np.mean([mean_edge(pose) for pose in poses]), rel=0.01)
    for time, pose in (0, poses[0]), (2, poses[1]):
        assert np.array_equal(frame(daemon, poses, time).positions.astype("f4"), pose.positions.astype("f4"))
        assert np.abs(frame(daemon, poses, abs(time - 1e-4)).positions - pose.positions).max() < 1e-3 * diagonal(pose)
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, *poses)))
    for time in np.linspace(0.05, 1.95, 9):
        true = frame(daemon, poses, time)
        assert np.linalg.norm(played(glb, time).corners - true.corners, axis=2).max() < 0.01 * diagonal(true)


@pytest.mark.parametrize("pose", [bent(BAR, 170), twisted(BAR, 270)], ids=["bent", "twisted"])
def test_a_bar_keeps_its_size(daemon, pose):
    assert_keeps_its_size(daemon, [BAR, pose])
    assert frame(daemon, [BAR, pose], 1, method="vertex").volume() < 0.6 * BAR.volume()


def test_a_real_man_keeps_his_size(daemon, samples):
    man = read_obj((samples / "poses/human_man.obj").read_bytes())
    assert_keeps_its_size(daemon, [man, bent(man, 150)])


@pytest.mark.parametrize(("change", "degrees"), [(bent, 170), (bent, 350), (twisted, 270), (twisted, 360)])
def test_half_way_is_half_the_turn(daemon, change, degrees):
    gaps = frame(daemon, [BAR, change(BAR, degrees)], 1).positions - change(BAR, degrees / 2).positions
    assert np.linalg.norm(gaps, axis=1).max() < 0.015 * LENGTH


def test_pieces_holes_and_slivers_do_no_harm(daemon):
    """The bar is cut in three and has a hole, with slivers, a doubled face, an unused vertex and beads beside it."""
    heights = BAR.corners[..., 1].mean(axis=1)
    kept = (np.abs(heights % 3 - 2.9) > 0.15) & ((np.abs(heights - 4) > 0.5) | (BAR.corners[..., 0].min(axis=1) < 0.2))
    a, b, _ = BAR.triangles[500]
    extra = [BAR.positions[[a, b]].mean(axis=0) + 1e-7, [0.1, 1, 0]]
    faults = [[a, b, len(BAR.positions)], [a, a, b], BAR.triangles[900]]
    beads = [changed(ball(30), 0.1, [0, y, 0.8]) for y in (2, 7.5)]
    model = together(Mesh(np.r_[BAR.positions, extra], np.r_[BAR.triangles[kept], faults]), *beads)
    for change, degrees in (bent, 170), (twisted, 270):
        middle = frame(daemon, [model, change(model, degrees)], 1)
        assert np.linalg.norm(middle.corners - change(model, degrees / 2).corners, axis=2).max() < 0.015 * LENGTH


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_only_turns_stays_rigid_and_its_centre_goes_straight(daemon, seed):
    random = np.random.default_rng(seed)
    turn, move = Rotation.random(random_state=random), random.uniform(-5, 5, 3)
    model = changed(BAR, 1, [0, -LENGTH / 2, 0])
    poses = [model, Mesh(turn.apply(model.positions) + move, model.triangles)]
    wanted = Rotation.from_rotvec(0.3 * turn.as_rotvec()).apply(model.positions) + 0.3 * move
    assert np.abs(frame(daemon, poses, 0.6, method="rigid").positions - wanted).max() < 1e-3


def test_what_does_not_move_stays_exactly_where_it_is(daemon):
    bystander = changed(ball(30), 1, [-3, 0, 0])
    poses = [together(BAR, bystander), together(bent(BAR, 120, start=0.5), bystander)]
    still = np.abs(poses[0].positions - poses[1].positions).max(axis=1) < 1e-9
    assert np.abs(frame(daemon, poses, 1).positions - poses[0].positions)[still].max() < 1e-6 and still.sum() > 400


def test_auto_keeps_small_moves_straight(daemon):
    assert method(daemon, BAR, bent(BAR, 20)) == "vertex"
    assert method(daemon, BAR, changed(BAR, [3, 0.2, 1], 50)) == "vertex"
    assert method(daemon, BAR, bent(BAR, 20), bent(BAR, 170)) == "rigid"
    assert method(daemon, BAR, bent(BAR, 20), method="rigid") == "rigid"


def test_three_plays_a_chain_with_easing(daemon, validate_glb):
    poses = [BAR, bent(BAR, 100), twisted(BAR, 200)]
    params = {"easing": "smooth", "loop": "pingpong"}
    validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, *poses), **params))
    names = target_names(Glb(data))
    assert len(set(names)) == len(names) > 4
    times = [0.7, 2, 2.9, 4.8, 7.5]
    for time, shown in zip(times, played_by_three(data, times), strict=True):
        true = frame(daemon, poses, time, **params)
        assert np.linalg.norm(shown.corners - true.corners, axis=2).max() < 0.01 * diagonal(true)


@pytest.mark.parametrize(
    "params", [{"meshes": ["builtin:cube", "builtin:knot"]}, {"smooth": 2}, {"rotations": [[0, 0, 0]] * 2}]
)
def test_rigid_refuses_what_vertex_does(daemon, params):
    refusal = daemon.refusal("morph.glb", **{"meshes": ["builtin:cube"] * 2, "method": "rigid"} | params)
    assert "rigid" in refusal["detail"] and "field" in refusal["detail"]
