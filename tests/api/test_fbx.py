"""An FBX file's axes, unit and resting shape weights."""

import numpy as np
import pytest

from meshes import read_glb
from model_files import read_obj
from pose_files import EXPECTED, REPORTED, fbx_array, fbx_file, fbx_model

CORNERS = np.array([[0.0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]])
FACES = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]


def mesh_of(daemon, file):
    return read_glb(daemon.run("morph.glb", meshes=[daemon.upload(file)["id"]] * 2, frames=1))


def channel(geometry, percent, shapes):
    """`shapes` has, for each percentage, how far it moves the second corner along x."""
    deformer, number = geometry + 2, geometry + 3
    objects = f'Deformer: {deformer}, "Deformer::keys", "BlendShape" {{\nVersion: 100\n}}\n'
    objects += f'Deformer: {number}, "SubDeformer::Key 1", "BlendShapeChannel" {{\nDeformPercent: {percent}\n'
    objects += fbx_array("FullWeights", list(shapes)) + "}\n"
    links = [(deformer, geometry), (number, deformer)]
    for shape, (full, move) in enumerate(shapes.items(), number + 1):
        arrays = fbx_array("Indexes", [1]) + fbx_array("Vertices", [move, 0, 0]) + fbx_array("Normals", [0, 0, 0])
        objects += f'Geometry: {shape}, "Geometry::at {full}", "Shape" {{\n{arrays}}}\n'
        links.append((shape, number))
    return objects, links


@pytest.mark.parametrize("name", ["z_up.fbx", "blend_shape.fbx"])
def test_reported_bounds(daemon, name):
    assert daemon.upload(REPORTED / name)["bounds"] == EXPECTED[name]["bounds"]
    assert mesh_of(daemon, REPORTED / name).volume() == pytest.approx(EXPECTED[name].get("volume", 6))


def test_a_left_handed_file_in_inches_still_faces_out(daemon):
    mesh = mesh_of(daemon, fbx_file(fbx_model(10, CORNERS, FACES), FrontAxisSign=-1, UnitScaleFactor=2.54))
    assert mesh.positions.min(axis=0) == pytest.approx([0, 0, -3 * 0.0254])
    assert mesh.volume() == pytest.approx(0.0254**3, 1e-5)


@pytest.mark.parametrize(
    ("percent", "shapes", "move"),
    [(0, {100: 4}, 0), (25, {100: 4}, 1), (10, {20: 4, 100: 8}, 2), (60, {20: 4, 100: 8}, 6)],
)
def test_a_shape_shows_by_its_channels_percentage(daemon, percent, shapes, move):
    file = fbx_file(fbx_model(10, CORNERS, FACES), channel(10, percent, shapes))
    assert daemon.upload(file)["bounds"][1] == pytest.approx([1 + move, 2, 3])


def test_an_array_may_be_on_one_line(daemon):
    file = fbx_file(fbx_model(10, CORNERS, FACES), channel(10, 10, {20: 4, 100: 8}))
    assert daemon.upload(file.replace(b"{\na: 20,100\n}", b"{ a: 20,100 }"))["bounds"][1] == pytest.approx([3, 2, 3])


def test_two_meshes_have_their_own_weights_for_shapes_of_one_name(daemon):
    first, second = fbx_model(10, CORNERS, FACES), fbx_model(20, CORNERS + [0, 9, 0], FACES)
    positions = mesh_of(daemon, fbx_file(first, second, channel(10, 25, {100: 4}), channel(20, 75, {100: 4}))).positions
    assert {(2, 0, 0), (4, 9, 0)} <= set(map(tuple, positions.tolist()))


def test_blenders_file_looks_as_it_does_in_blender(daemon, samples):
    mesh = mesh_of(daemon, samples / "fbx/blender_331_static_blend_shape_7400_binary.fbx")
    expected = read_obj((samples / "fbx/blender_331_static_blend_shape.obj").read_bytes())[0]
    distances = np.linalg.norm(mesh.positions[:, None] - expected, axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-5
