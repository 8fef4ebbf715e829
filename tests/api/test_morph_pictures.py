"""Pictures and streams show a morph's materials and textures."""

import numpy as np
import pytest

from daemon import Daemon
from pictures import pixels
from pose_files import REPORTED
from stream_client import VERTICES
from test_bundles import zipped
from test_morph_assets import boat, png
from test_morph_field_glb import textured_ball

FRONT = {"width": 64, "height": 64, "eye": [0, 0, 5], "target": [0, 0, 0], "fov": 26, "lighting": "plain"}


@pytest.fixture(scope="module", params=["cpu", "egl"])
def drawing(request, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--renderer", request.param) as daemon:
        yield daemon


def hue(color):
    return color[:3] / np.linalg.norm(color[:3])


@pytest.mark.parametrize("method", ["vertex", "field"])
def test_each_quarter_has_its_texels_colour(drawing, method):
    meshes = [textured_ball(drawing)] * 2
    picture = pixels(drawing.run("morph.png", meshes=meshes, method=method, time=1, **FRONT))
    for (row, column), color in {
        (18, 14): [1, 0, 0],
        (18, 48): [0, 1, 0],
        (46, 18): [0, 0, 1],
        (46, 46): [0.73, 1, 1],
    }.items():
        assert hue(picture[row, column]) @ hue(np.array(color)) > 0.93
    tinted = pixels(drawing.run("morph.png", meshes=meshes, method=method, color="#f00", **FRONT))
    assert hue(tinted[46, 18])[0] > 0.93


def test_a_fine_texture_is_filtered_to_its_mean(drawing):
    checks = 255 * (np.indices((512, 512)).sum(axis=0) % 2)
    model = b"mtllib a.mtl\nusemtl a\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\n"
    model += b"vt 0 0\nvt 3 0\nvt 3 3\nvt 0 3\nf 1/1 2/2 3/3 4/4\n"
    shown = []
    for texture in checks, np.full((4, 4), 128):
        square = drawing.upload(zipped({"a.obj": model, "a.mtl": b"newmtl a\nmap_Kd a.png", "a.png": png(*texture)}))
        shown.append(pixels(drawing.run("morph.png", meshes=[square["id"]] * 2, samples=1, **FRONT)))
    assert np.abs(shown[0] - shown[1]).max() <= 3


def test_materials_that_share_vertices_keep_their_own_colours(drawing):
    view = FRONT | {"eye": [0.5, 0.5, 3], "target": [0.5, 0.5, 0]}
    picture = pixels(drawing.run("morph.png", meshes=boat(drawing), **view))
    assert hue(picture[36, 34]) @ hue(np.array([231, 89, 124])) > 0.98  # Just on the painted side of the diagonal.
    assert hue(picture[48, 12]) @ hue(np.array([0, 0, 1])) > 0.9


def test_a_stream_sends_textures_once_and_only_if_asked(daemon, stream):
    meshes = [textured_ball(daemon)] * 2
    params = {"meshes": meshes, "lighting": "plain"}
    [plain] = stream.subscribe("morph", params)
    assert (plain.mesh().colors == [188, 255, 255, 255]).all() and plain.textures() is None
    [textured] = stream.subscribe("morph", params, textures=True)
    texels, layers = textured.textures()
    points = textured.mesh().positions
    assert texels == pytest.approx(np.c_[points[:, :2] * [0.5, -0.5] + 0.5, np.ones(len(points))], abs=1e-6)
    assert layers[0, 64::128, 64::128, :3].tolist() == [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255] * 3]]
    stream.next_commit()
    assert [binary.payload for binary in stream.committed] == [VERTICES]


def test_a_stream_shows_colours_change(daemon, stream):
    meshes = [daemon.upload(REPORTED / name)["id"] for name in ("red.ply", "blue.ply")]
    stream.subscribe("morph", {"meshes": meshes, "duration": 0.05})
    while next(iter(stream.shown.values())).colors[0, 2] < 255:
        stream.next_commit()
    assert (next(iter(stream.shown.values())).colors == [0, 0, 255, 255]).all()
