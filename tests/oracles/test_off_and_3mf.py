"""OFF and 3MF files that trimesh writes are read as trimesh reads them."""

import io

import numpy as np
import pytest
import trimesh

from meshes import read_glb


def assert_same(daemon, content, kind):
    theirs = trimesh.load(io.BytesIO(content), file_type=kind, force="mesh", process=False)
    asset = daemon.upload(content)
    ours = read_glb(daemon.run("morph.glb", meshes=[asset["id"]] * 2, method="vertex", frames=1))
    assert asset["triangles"] == len(theirs.faces)
    np.testing.assert_allclose(asset["bounds"], theirs.bounds, atol=1e-5)
    assert (ours.area(), ours.volume()) == pytest.approx((theirs.area, theirs.volume), rel=1e-5)


@pytest.mark.parametrize("kind", ["off", "3mf"])
def test_one_mesh(daemon, kind):
    content = trimesh.creation.torus(2, 0.5).export(file_type=kind)
    assert_same(daemon, content.encode() if kind == "off" else content, kind)


def test_a_3mf_scene_of_nested_instances(daemon):
    def turn(angle, offset, scale=1):
        return trimesh.transformations.compose_matrix([scale, 1, 2], None, [angle, 2 * angle, 0.3], offset)

    scene = trimesh.Scene()
    scene.graph.update("arm", matrix=turn(0.4, [5, 0, 1]))
    scene.add_geometry(trimesh.creation.box([1, 2, 3]), "hand", "box", "arm", turn(1, [0, 3, 0]))
    scene.add_geometry(trimesh.creation.cone(1, 2), "hat", "cone", None, turn(2, [0, 0, -4], 0.5))
    scene.graph.update("other hand", "arm", matrix=turn(-1, [0, -3, 0]), geometry="box")
    assert_same(daemon, scene.export(file_type="3mf"), "3mf")
