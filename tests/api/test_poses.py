"""Poses of one model pair up, whatever their files did to the vertices."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from meshes import Glb, read_glb
from model_files import read_obj
from pose_files import EXPECTED, REPORTED, WRITERS, as_glb, as_stl


def halfway(daemon, *files, **params):
    """(the method, the mesh half-way between the first two)."""
    meshes = [daemon.upload(file)["id"] for file in files]
    job = daemon.job("morph", ["glb"], meshes=meshes, frames=1, time=1, **{"resolution": 24} | params)
    return job["stats"]["method"], read_glb(daemon.files(job)[0])


def assert_blends(daemon, files, first, second, polygons):
    """Each face of the result lies within one of the model's, with each corner half-way."""
    method, mesh = halfway(daemon, *files)
    middle = (first + second) / 2
    assert method == "vertex" and len(mesh.triangles) == sum(len(face) - 2 for face in polygons)
    owners = np.array([(list(face) * 2)[:5] for face in polygons for _ in face[2:]])
    distances = np.linalg.norm(mesh.corners[:, :, None] - middle[owners][:, None], axis=3)
    assert distances.min(axis=2).max() < 1e-5
    assert cKDTree(mesh.positions).query(middle[np.unique(owners)])[0].max() < 1e-5


def torus(seed, around=12, across=8):
    u, v = np.meshgrid(*(np.linspace(0, 2 * np.pi, n, endpoint=False) for n in (around, across)), indexing="ij")
    positions = np.stack([(2 + np.cos(v)) * np.cos(u), np.sin(v), (2 + np.cos(v)) * np.sin(u)], -1).reshape(-1, 3)
    a = np.arange(around * across).reshape(around, across)
    quads = np.stack([a, np.roll(a, -1, 1), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 0)], -1).reshape(-1, 4)
    return positions + np.random.default_rng(seed).uniform(-0.05, 0.05, positions.shape), quads.tolist()


@pytest.mark.parametrize("form", ["as reported", *WRITERS])
def test_lips_that_touch_in_one_pose(daemon, form):
    files = [REPORTED / "lips_shut.glb", REPORTED / "lips_open.glb"]
    if form in WRITERS:
        poses = [halfway(daemon, file, file)[1] for file in files]
        files = [WRITERS[form](pose.positions, pose.triangles.tolist(), 0) for pose in poses]
    for order in files, files[::-1]:
        method, mesh = halfway(daemon, *order)
        assert (method, len(mesh.triangles)) == ("vertex", 4)
        assert mesh.area() == pytest.approx(EXPECTED["lips_shut.glb"]["halfway_area"], abs=1e-4)


@pytest.mark.parametrize("method", ["auto", "vertex"])
def test_poses_split_at_different_seams(daemon, method):
    expected = EXPECTED["rewrapped_a.ply"]
    used, mesh = halfway(daemon, REPORTED / "rewrapped_a.ply", REPORTED / "rewrapped_b.ply", method=method)
    assert (used, len(mesh.triangles)) == ("vertex", 80)
    assert (mesh.volume(), mesh.area()) == pytest.approx((expected["halfway_volume"], expected["halfway_area"]), 1e-4)


@pytest.mark.parametrize("forms", [(name, name) for name in WRITERS] + [("stl", "glb"), ("ply", "fbx")])
def test_poses_whose_quads_are_cut_differently_and_that_touch_in_different_places(daemon, forms):
    (first, quads), (second, _) = torus(1), torus(2)
    first[[4, 5]] = first[[52, 53]]  # An edge across the hole.
    second[27] = second[75]
    poses = first, second
    files = [WRITERS[form](pose, quads, seed) for seed, (form, pose) in enumerate(zip(forms, poses, strict=True))]
    assert_blends(daemon, files, first, second, quads)


def test_a_third_pose_may_part_what_the_second_does_not(daemon):
    (shut, quads), (apart, _) = torus(1), torus(2)
    shut[4] = shut[52]
    files = [as_stl(pose, quads, 0) for pose in (shut, shut + 1, apart)]
    assert_blends(daemon, files, shut, shut + 1, quads)
    meshes = [daemon.upload(file)["id"] for file in files]
    ends = read_obj(daemon.run("morph.obj", meshes=meshes, time=4))[0]
    assert len(ends) == len(apart) and cKDTree(ends).query(apart)[0].max() < 1e-6


def test_a_model_split_at_seams_is_still_closed_and_smooth(daemon):
    positions, quads = torus(1, 24, 16)
    whole, split = as_stl(positions, quads, 0), as_glb(positions, quads, 3)
    assert daemon.upload(split)["vertices"] > len(positions)
    mesh = halfway(daemon, split, split)[1]
    assert len(np.unique(np.hstack([mesh.positions, mesh.normals]), axis=0)) == len(positions)
    solids = [halfway(daemon, file, file, method="field")[1] for file in (split, whole)]
    solids[0].assert_closed()
    assert solids[0].volume() == pytest.approx(solids[1].volume(), 1e-4)


@pytest.mark.parametrize("form", WRITERS)
def test_other_models_with_equal_counts_take_the_field(daemon, form):
    files = [WRITERS[form](*torus(1, *sides), 0) for sides in [(12, 8), (8, 12)]]
    assert halfway(daemon, *files)[0] == "field"


@pytest.mark.parametrize("form", WRITERS)
def test_real_poses_in_each_format(daemon, samples, form):
    names = "generic_neutral_mesh", "jawOpen"
    (first, polygons), (second, _) = (read_obj((samples / f"poses/{name}.obj").read_bytes()) for name in names)
    files = [WRITERS[form](pose, polygons, seed) for seed, pose in enumerate((first, second))]
    assert_blends(daemon, files, first, second, polygons)


def test_an_unused_vertex_at_zero_costs_a_distant_model_no_precision(daemon):
    corners = 5e6 + np.array([[0, 0, 0], [0.011, 0, 0], [0, 0.013, 0]])
    model = ("v 0 0 0\n" + "v %.3f %.3f %.3f\n" * 3 % tuple(corners.ravel()) + "f 2 3 4\n").encode()
    assert np.abs(halfway(daemon, model, model)[1].corners[0] - corners).max() < 1e-6


@pytest.mark.parametrize("params", [{}, {"frames": 1}, {"frames": 1, "method": "field", "resolution": 16}])
def test_a_morph_is_upright_and_in_metres_where_its_first_file_declares_a_space(daemon, validate_glb, params):
    meshes = [daemon.upload(REPORTED / name)["id"] for name in ("box.3mf", "box.off")]
    validate_glb(data := daemon.run("morph.glb", meshes=meshes, **params))
    matrix = np.reshape(Glb(data).json["nodes"][0]["matrix"], (4, 4)).T
    assert np.allclose(matrix[:3, :3] * 1000, [[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    for order, up in (meshes, [0, 0, 1]), (meshes[::-1], [0, 1, 0]):
        assert daemon.job("morph", ["pfm"], meshes=order, width=8, height=8, **params)["params"]["up"] == up
