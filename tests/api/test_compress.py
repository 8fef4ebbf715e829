"""compress=meshopt, unpacked by the decoder of three.js and held to the plain file."""

import subprocess

import numpy as np
import pytest

from daemon import INPUTS, ROOT
from meshes import Glb, join, read_glb


def unpacked(glb):
    return subprocess.run(["node", ROOT / "tests/web/unpack_glb.js"], input=glb, capture_output=True, check=True).stdout


@pytest.fixture
def both(daemon, validate_glb):
    """The plain file and the unpacked one. The validator cannot see into compressed data, so it gets both forms."""

    def run(name, **params):
        plain, packed = daemon.run(name, **params), daemon.run(name, **params, compress="meshopt")
        again = unpacked(packed)
        for glb in plain, packed, again:
            validate_glb(glb)
        assert len(plain) < 100_000 or len(packed) < len(plain) / 3
        return Glb(plain), Glb(again)

    return run


def corners(glb, primitive):
    """Each attribute and morph target at each triangle's corners, scaled as glTF says."""
    triangles = glb.accessor(primitive["indices"]).reshape(-1, 3)
    sets = {"": primitive["attributes"], **dict(enumerate(primitive.get("targets", [])))}
    arrays = {f"{key}{name}": glb.accessor(index) for key, names in sets.items() for name, index in names.items()}
    return {name: a[triangles] / (1 if a.dtype.kind == "f" else np.iinfo(a.dtype).max) for name, a in arrays.items()}


def in_one_order(values, step):
    """Triangles, and the corners of each, by the positions that they round to."""
    cells = np.rint(values["POSITION"] / step)
    turns = (np.lexsort(cells.transpose(2, 0, 1))[:, :1] + np.arange(3)) % 3
    rows = np.arange(len(cells))[:, None]
    order = np.lexsort(cells[rows, turns].reshape(-1, 9).T)
    # Two corners in one place leave the order in doubt.
    order = order[(cells != np.roll(cells, 1, axis=1)).any(axis=2).all(axis=1)[order]]
    return {name: array[rows, turns][order] for name, array in values.items()}


def assert_same_meshes(plain, again, step=None):
    """Without a step, that which the docs promise."""
    for key in "nodes", "materials":
        assert plain.json[key] == again.json[key]
    pairs = [
        [corners(glb, glb.json["meshes"][i]["primitives"][0]) for glb in (plain, again)]
        for i in range(len(plain.json["meshes"]))
    ]
    side = np.ptp(np.concatenate([first["POSITION"] for first, _ in pairs]), axis=(0, 1)).max()
    step = step or 2 ** np.floor(np.log2(side / 65536))
    for pair in pairs:
        assert pair[0].keys() == pair[1].keys() and len(pair[0]["POSITION"]) == len(pair[1]["POSITION"])
        first, second = (in_one_order(values, step) for values in pair)
        assert len(first["POSITION"]) > 0.98 * len(pair[0]["POSITION"])
        for name in first:
            allowed = step / 2 if "POSITION" in name else 0.02 if "NORMAL" in name else 0
            assert np.abs(first[name] - second[name]).max() <= allowed, name


def test_terrain_keeps_its_very_positions_and_materials(both):
    plain, again = both("terrain.glb", preset="mountains", size=[150, 128, 130], closed=True)
    assert again.json["accessors"][0]["count"] > 65536
    assert_same_meshes(plain, again, step=2**-20)


def test_coloured_balls_far_from_zero(daemon, both):
    rows = b"x,y,z,red,green,blue\n1e7,0,0,255,0,0\n10000001,0.3,0,0,90,255\n"
    assert_same_meshes(*both("metaballs.glb", particles=daemon.upload(rows)["id"], radius=1, cell_size=0.05))


def test_the_parts_of_a_scan_share_one_step(daemon, both):
    plain, again = both("volume.glb", volume=daemon.upload(INPUTS / "reported/labels.seg.nrrd")["id"])
    assert len(again.json["meshes"]) > 1
    assert_same_meshes(plain, again)


def test_a_morph_keeps_its_targets_uvs_and_animation(daemon, both):
    poses = [daemon.upload(INPUTS / f"reported/textured_{name}.glb")["id"] for name in "aba"]
    plain, again = both("morph.glb", meshes=poses)
    primitive = again.json["meshes"][0]["primitives"][0]
    assert len(primitive["targets"]) == 2 and "TEXCOORD_0" in primitive["attributes"]
    assert_same_meshes(plain, again)
    for index in (plain.json["animations"][0]["samplers"][0][end] for end in ("input", "output")):
        assert np.array_equal(plain.accessor(index), again.accessor(index))


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_step_follows_the_size(daemon, both, scale):
    points = np.random.default_rng(1).uniform(-scale, 3 * scale, (30, 3))
    obj = "".join(f"v {x} {y} {z}\n" for x, y, z in points) + "".join(f"f {i} {i + 1} {i + 2}\n" for i in range(1, 29))
    assert_same_meshes(*both("morph.glb", meshes=[daemon.upload(obj.encode(), "strip.obj")["id"]] * 2, time=0))


@pytest.mark.parametrize("finish", [{}, {"max_triangles": 3000}])
def test_neighbouring_windows_match_on_their_border(daemon, finish):
    world = {**finish, "preset": "caves", "ground_height": 64, "compress": "meshopt"}
    halves = []
    for x, width in (0, 33), (33, 300):
        half = read_glb(unpacked(daemon.run("terrain.glb", **world, origin=[x, 0, 0], size=[width, 128, 20])))
        half.positions += [x, 0, 0]
        halves.append(half)
    whole = join(halves).welded()
    rim = whole.positions[whole.edge_faults()[0]]
    assert (np.isin(rim[..., 0], [0, 333]) | np.isin(rim[..., 2], [0, 20])).all()
    left, right = (np.column_stack([m.positions, m.normals, m.colors])[m.positions[:, 0] == 33] for m in halves)
    assert len(left) > 20 and np.array_equal(np.unique(left, axis=0), np.unique(right, axis=0))


def test_an_empty_mesh_is_still_valid(daemon, validate_glb):
    glb = daemon.run("terrain.glb", size=8, origin=[0, 900, 0], compress="meshopt")
    assert validate_glb(glb)["totalTriangleCount"] == 0


def test_a_compressed_file_can_be_uploaded_again(daemon):
    params = {"preset": "hills", "size": [40, 128, 40]}
    asset = daemon.upload(daemon.run("terrain.glb", **params, compress="meshopt"), "hills.glb")["id"]
    read, plain = read_glb(daemon.run("morph.glb", meshes=[asset] * 2)), read_glb(daemon.run("terrain.glb", **params))
    assert np.array_equal(read.triangle_set(), plain.triangle_set())
    assert np.array_equal(np.unique(read.colors, axis=0), np.unique(plain.colors, axis=0))
