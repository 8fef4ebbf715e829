"""What a volume looks like with no parameter: its level, its side, its axes, and its frames."""

import gzip
import json

import numpy as np
import pytest

from daemon import INPUTS
from meshes import Glb, read_glb, read_pfm, write_nrrd
from test_bundles import zipped
from test_volume import surface, typed_nrrd

REPORTED = INPUTS / "reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text())


def chosen(daemon, file, **params):
    return daemon.job("volume", ["stl"], volume=daemon.upload(file, "volume.nrrd")["id"], **params)["params"]


def distance(radius, centre=(0, 0, 0), reach=12):
    z, y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1, -reach : reach + 1]
    return np.sqrt((x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2) - radius


@pytest.mark.parametrize("name", ["ct_padded.nrrd", "hot_voxel.nrrd"])
def test_padding_and_a_stray_voxel_do_not_capture_the_level(daemon, name):
    low, high = EXPECTED[name]["default_level_between"]
    params = chosen(daemon, REPORTED / name)
    assert low < params["surface_level"] < high and params["inside"] == "above"
    assert params.get("padding") == {"ct_padded.nrrd": -3024}.get(name)


@pytest.mark.parametrize("name", [name for name, facts in EXPECTED.items() if "mesh" in facts])
def test_each_reported_volume_gives_its_surface(daemon, name):
    expected, file = EXPECTED[name]["mesh"], REPORTED / name
    if name == "pair.nhdr":
        file = zipped({path.name: path.read_bytes() for path in REPORTED.glob("pair.*")})
    params = {"surface_level": expected["surface_level"], "inside": "below" if name == "sdf.nrrd" else "above"}
    mesh = surface(daemon, file, **params)
    assert len(mesh.triangles) == expected["triangles"]
    assert (mesh.area(), mesh.volume()) == pytest.approx((expected["area"], expected["volume"]), rel=0.01)
    assert np.allclose([mesh.positions.min(axis=0), mesh.positions.max(axis=0)], expected["bounds"], atol=0.02)


def test_the_stent_keeps_its_surface_with_a_stray_voxel_or_padding(daemon, samples):
    body = (samples / "volumes/stent.nrrd").read_bytes().partition(b"\n\n")[2]
    stent = np.frombuffer(gzip.decompress(body), "<i2").reshape(256, 128, 128)
    plain = surface(daemon, typed_nrrd(stent)).area()
    changed = [np.pad(stent, width, constant_values=-3024) for width in (4, [(0, 0), (64, 9), (0, 0)])]
    for place, value in [((0, 0, 0), -32768), ((0, 0, 0), 32767), ((99, 60, 70), -32768), ((99, 60, 70), 32767)]:
        changed.append(stent.copy())
        changed[-1][place] = value
    for values in changed:
        assert surface(daemon, typed_nrrd(values)).area() == pytest.approx(plain, rel=0.02)


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "i8"])
def test_a_small_subject_in_noise_is_found_beside_stray_voxels(daemon, dtype):
    values = np.random.default_rng(1).normal(100, 5, (110, 110, 110)).astype(dtype)
    values[50:53, 50:53, 50:53] = 1000
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    values[0, 0, 0], values[9, 9, 9] = limits.min, limits.max
    assert 130 < chosen(daemon, typed_nrrd(values))["surface_level"] < 1000


@pytest.mark.parametrize("padding, inside", [(-3024, "above"), (32767, "above"), (-3024, "below")])
def test_the_surface_ends_at_padding_as_at_the_sides(daemon, padding, inside):
    cut_ball = (100 * (0.5 - distance(9, (8, 0, 0)) / 4).clip(0, 1)).astype("i2") + 1
    padded = typed_nrrd(np.pad(cut_ball, [(0, 0), (0, 3), (0, 5)], constant_values=padding))
    params = chosen(daemon, padded, inside=inside)
    assert params["padding"] == padding and 30 < params["surface_level"] < 70
    given = {"surface_level": params["surface_level"], "inside": inside}
    plain = surface(daemon, typed_nrrd(cut_ball), **given)
    assert np.array_equal(surface(daemon, padded, inside=inside).corners, plain.corners)
    assert np.array_equal(surface(daemon, padded, padding=padding, **given).corners, plain.corners)
    assert surface(daemon, padded, **given).area() > 1.1 * plain.area()
    closed = surface(daemon, padded, inside=inside, closed=True)
    closed.assert_closed()
    assert closed.volume() == pytest.approx(surface(daemon, typed_nrrd(cut_ball), closed=True, **given).volume(), 0.1)


def test_padding_that_is_given_is_left_out_of_the_level(daemon):
    values = np.where(distance(11) > 0, 0, np.where(distance(3) < 0, 1200, 1000)) + 0.0
    values[12, 12, 12] += 0.5
    assert chosen(daemon, write_nrrd(values))["surface_level"] == pytest.approx(500)
    assert chosen(daemon, write_nrrd(values), padding=0)["surface_level"] == pytest.approx(1100)


def test_a_flat_background_is_no_padding(daemon):
    noisy = np.random.default_rng(2).normal(40, 20, (25, 25, 25))
    assert -1000 < chosen(daemon, write_nrrd(np.where(distance(9) < 0, noisy, -1000)))["surface_level"] < -100


def test_a_signed_distance_is_cut_at_zero_with_its_inside_in(daemon):
    expected = EXPECTED["sdf.nrrd"]["mesh"]
    mesh = surface(daemon, REPORTED / "sdf.nrrd")
    assert len(mesh.triangles) == expected["triangles"]
    assert (mesh.area(), mesh.volume()) == pytest.approx((expected["area"], expected["volume"]), rel=1e-3)
    assert (np.einsum("ij,ij->i", mesh.normals, mesh.positions - 7.5) > 3.9).all()
    for values, inside in [(-distance(7.3), "above"), (distance(7.3).clip(-3, 3) / 3, "below")]:
        params = chosen(daemon, write_nrrd(values))
        assert (params["surface_level"], params["inside"]) == (0, inside)


@pytest.mark.parametrize("dtype", ["i1", "f4", "i8"])
@pytest.mark.parametrize("closed", [False, True])
def test_below_a_level_is_above_it_in_the_negated_volume(daemon, dtype, closed):
    values = np.random.default_rng(3).integers(-9, 10, (7, 8, 9)).astype(dtype)
    if dtype == "f4":
        values[3, 3, 3:6] = np.nan, np.inf, -np.inf
    below = surface(daemon, typed_nrrd(values), surface_level=2, inside="below", closed=closed)
    above = surface(daemon, typed_nrrd(-values), surface_level=-2, closed=closed)
    assert len(below.triangles) and np.array_equal(below.corners, above.corners)


@pytest.mark.parametrize(
    "kind, params",
    [
        ("terrain", {"size": 32}),
        ("metaballs", {"balls": [[0, 0, 0, 1], [1.5, 0, 0, 0.7]]}),
        ("morph", {"meshes": ["builtin:sphere", "builtin:torus"], "resolution": 32, "time": 0.5}),
    ],
)
def test_an_exported_field_comes_back_as_the_same_solid(daemon, kind, params):
    field = daemon.run(f"{kind}.nrrd", **params)
    own, back = read_glb(daemon.run(f"{kind}.glb", **params)), surface(daemon, field)
    assert (back.area(), back.volume()) == pytest.approx((own.area(), own.volume()), rel=0.03)
    again = daemon.run("volume.nrrd", volume=daemon.upload(field, "field.nrrd")["id"])
    assert np.array_equal(surface(daemon, again).corners, back.corners)


def test_a_glb_is_upright_and_in_metres_by_its_node_alone(daemon, validate_glb):
    expected = EXPECTED["upright_ras.nrrd"]
    data = daemon.run("volume.glb", volume=daemon.upload(REPORTED / "upright_ras.nrrd")["id"], surface_level=0.5)
    validate_glb(data)
    points, matrix = read_glb(data).positions, np.reshape(Glb(data).json["nodes"][0]["matrix"], (4, 4)).T
    assert np.allclose([points.min(axis=0), points.max(axis=0)], expected["mesh"]["bounds"])
    assert np.ptp(points @ matrix[1, :3]) == pytest.approx(expected["glb_height_along_y_m"])
    # Superior is +y, anterior +z, and the subject's right -x.
    assert np.allclose(matrix[:3, :3] * 1000, [[-1, 0, 0], [0, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("name, front", [("upright_ras.nrrd", 1), ("labels.seg.nrrd", -1)])
def test_the_camera_is_upright_and_in_front_and_its_params_resubmit(daemon, stream, name, front):
    volume = daemon.upload(REPORTED / name)["id"]
    job = daemon.job("volume", ["pfm", "glb"], volume=volume, width=64, height=48)
    params = job["params"]
    assert params["up"] == [0, 0, 1] and front * (params["eye"][1] - params["target"][1]) > 0
    assert daemon.files(daemon.job("volume", ["pfm", "glb"], **params)) == daemon.files(job)
    stream.subscribe("volume", {"volume": volume})
    assert stream.scene["camera"]["up"] == [0, 0, 1]
    assert daemon.job("volume", ["pfm"], volume=volume, width=8, height=8, up=[0, 1, 0])["params"]["up"] == [0, 1, 0]


def test_a_list_is_an_animation_with_one_level_and_one_camera(daemon):
    blobs = [0 * distance(0), *(np.exp(-(distance(0, (x, 0, 0)) ** 2) / 12) for x in (-6, 0, 6))]
    volumes = [daemon.upload(write_nrrd(blob), "blob.nrrd")["id"] for blob in blobs]
    job = daemon.job("volume", ["glb", "pfm"], volume=volumes, width=64, height=48)
    empty, *meshes = map(read_glb, daemon.files(job, "glb"))
    assert len(empty.triangles) == 0
    assert [mesh.positions[:, 0].mean() for mesh in meshes] == pytest.approx([6, 12, 18], abs=0.01)
    alone = daemon.run("volume.glb", volume=volumes[3], surface_level=job["params"]["surface_level"])
    assert alone == daemon.files(job, "glb")[3]
    for depth in map(read_pfm, daemon.files(job, "pfm")[1:]):
        assert depth.any() and not depth[[0, -1]].any() and not depth[:, [0, -1]].any()
    last = daemon.run("volume.nrrd", volume=volumes, time=9)
    assert last.endswith(blobs[3].astype("<f4").tobytes())


def test_giving_the_camera_leaves_an_animations_floor_in_place(daemon):
    volumes = [daemon.upload(write_nrrd(distance(radius)), "ball.nrrd")["id"] for radius in (3, 4)]
    job = daemon.job("volume", ["png"], volume=volumes, ground=True, width=64, height=48)
    assert daemon.files(daemon.job("volume", ["png"], **job["params"])) == daemon.files(job)
