"""Capsules, flattening and paint."""

import numpy as np
import pytest

from meshes import read_glb, read_nrrd
from pictures import pixels
from test_materials import MATERIALS, weights

FAR = 2**40
PLAIN = {"size": 48, "field": {"op": "plane", "point": [0, 20.5, 0]}}
ROUGH = {"size": 64, "noise_scale": 0.05, "height_penalty": 0.03}


def distance_to_segment(points, start, end):
    start, axis = np.array(start), np.subtract(end, start)
    along = np.clip((points - start) @ axis / max(axis @ axis, 1e-30), 0, 1)
    return np.linalg.norm(points - start - along[..., None] * axis, axis=-1)


@pytest.mark.parametrize("origin", [0, FAR])
@pytest.mark.parametrize("end", [[30, 21.5, 25], [9, 30, 8], [9, 10.25, 8]])
def test_a_capsule_has_the_distance_to_its_axis(daemon, origin, end):
    start = [9, 10.25, 8]
    capsule = {"from": [origin + x for x in start], "to": [origin + x for x in end], "radius": 5}
    edits = [{"op": "add", "shape": "capsule", **capsule}]
    density = read_nrrd(daemon.run("terrain.nrrd", size=40, origin=[origin] * 3, field=-100, edits=edits))[1]
    depth = 5 - distance_to_segment(np.moveaxis(np.indices(density.shape)[::-1], 0, -1), start, end)
    assert np.allclose((density[depth > -2] - 0.5) * 128, depth[depth > -2], atol=1e-3)
    assert (density[depth < -4.001] == np.float32(0.5 - 100 / 128)).all()


@pytest.mark.parametrize("shape", [{"radius": 28}, {"shape": "box", "size": [30, 60, 30]}])
def test_flattening_levels_the_ground_at_its_centre(daemon, shape):
    def heights(*edits):
        mesh = read_glb(daemon.run("terrain.glb", **ROUGH, edits=list(edits)))
        return mesh.positions[(abs(mesh.positions[:, ::2] - 32) < 12).all(axis=1), 1]

    assert heights().min() < 30 and heights().max() > 34
    assert heights({"op": "flatten", "center": [32, 32.25, 32], **shape}) == pytest.approx(32.25, abs=0.005)


def test_flattening_along_a_capsule_makes_a_ramp(daemon):
    ramp = {"op": "flatten", "shape": "capsule", "from": [8, 26, 32], "to": [56, 38, 32], "radius": 22}
    mesh = read_glb(daemon.run("terrain.glb", **ROUGH, edits=[ramp], closed=True))
    mesh.assert_closed()
    x, y, z = mesh.positions.T
    road = (abs(x - 32) < 23) & (abs(z - 32) < 6) & (y > 1)
    assert y[road] == pytest.approx(26 + (x[road] - 8) / 4, abs=0.01)


def paint(material, x, radius):
    return {"op": "paint", "material": material, "center": [x, 20.5, 24], "radius": radius}


@pytest.mark.parametrize("material", MATERIALS)
def test_paint_sets_a_material_and_changes_nothing_else(daemon, material):
    plain, painted = (daemon.run("terrain.glb", **PLAIN, edits=each) for each in ([], [paint(material, 24, 15)]))
    positions = read_glb(painted).positions
    assert np.array_equal(positions, read_glb(plain).positions)
    distance = np.linalg.norm(positions - [24, 20.5, 24], axis=1)
    assert (weights(painted)[material][distance < 13.9] == 255).all()
    assert (sum(weights(painted).values()) == 255).all()
    assert np.array_equal(read_glb(painted).colors[distance > 16.1], read_glb(plain).colors[distance > 16.1])


def test_later_paint_covers_earlier_with_no_gap_between(daemon):
    glb = daemon.run("terrain.glb", **PLAIN, edits=[paint("snow", 24, 20), paint("sand", 20, 8)])
    snow, sand = weights(glb)["snow"], weights(glb)["sand"]
    distance = np.linalg.norm(read_glb(glb).positions - [20, 20.5, 24], axis=1)
    assert (sand[distance < 6.9] == 255).all() and (sand[distance > 9.1] == 0).all()
    assert ((snow + sand)[distance < 14] == 255).all()


@pytest.mark.parametrize("options", [{"samples": 1}, {"samples": 4}, {"max_triangles": 600}])
def test_paint_shows_in_pictures(daemon, options):
    view = {"eye": [24, 70, 24], "target": [24, 20, 24], "up": [0, 0, -1], "width": 96, "height": 96, **options}
    plain, painted = (
        pixels(daemon.run("terrain.png", **PLAIN, **view, edits=each))[..., :3].astype(int)
        for each in ([], [paint("snow", 24, 8)])
    )
    assert painted[44:52, 44:52].min() > 180 > plain[44:52, 44:52].min(axis=2).max()
    assert abs(painted[:16] - plain[:16]).mean() < 1


@pytest.mark.parametrize(
    "brush, words",
    [
        ({"op": "dig", "radius": 1}, "a radius and a center"),
        ({"op": "dig", "shape": "capsule", "from": [0, 0, 0], "radius": 1}, "from, to and a radius"),
        ({"op": "dig", "shape": "capsule", "from": [0, 0, 0], "to": [1e6, 0, 0], "radius": 1}, "100000 cells apart"),
        ({"op": "paint", "center": [0, 0, 0], "radius": 1}, "needs a material"),
        ({"op": "paint", "center": [0, 0, 0], "radius": 1, "material": "lava"}, "rock, soil"),
        ({"op": "add", "center": [0, 0, 0], "radius": 1, "material": "rock"}, "only the op paint"),
    ],
)
def test_a_bad_brush_is_named(daemon, brush, words):
    problem = daemon.refusal("terrain.glb", edits=[paint("snow", 0, 1), brush])
    assert problem["param"].startswith("edits[1]") and words in problem["detail"]
