import gzip

import numpy as np
import pytest

from daemon import INPUTS
from meshes import read_glb, read_nrrd, write_nrrd


def surface(daemon, file, **params):
    return read_glb(daemon.run("volume.glb", volume=daemon.upload(file, "volume.nrrd")["id"], **params))


def typed_nrrd(values, encoding="raw"):
    """Of the array's own type and byte order."""
    name = {"float32": "float", "float64": "double"}.get(values.dtype.name, values.dtype.name)
    sizes = " ".join(str(size) for size in values.shape[::-1])
    endian = "big" if values.dtype.byteorder == ">" else "little"
    header = f"NRRD0004\ntype: {name}\ndimension: 3\nsizes: {sizes}\nendian: {endian}\nencoding: {encoding}\n\n"
    if encoding == "text":
        return (header + " ".join(map(repr, values.ravel().tolist()))).encode()
    return header.encode() + (gzip.compress(values.tobytes(), 1) if encoding == "gzip" else values.tobytes())


def cone():
    """Whole numbers that fall from 60 at the middle, by 2 a cell."""
    z, y, x = np.mgrid[-12:13, -13:14, -14:15]
    return np.round(60 - 2 * np.sqrt(x * x + y * y + z * z))


@pytest.mark.parametrize("dtype", ["<i4", ">u4", ">i8", "<u8", ">f8"])
@pytest.mark.parametrize("encoding", ["raw", "gzip", "text"])
def test_wide_values_far_from_zero_keep_their_shape(daemon, dtype, encoding):
    file = typed_nrrd((cone() + 1e9).astype(dtype), encoding)
    asset = daemon.upload(file, "far.nrrd")
    assert asset["range"] == [1e9 + cone().min(), 1e9 + 60]
    near, far = surface(daemon, write_nrrd(cone()), surface_level=40.5), surface(daemon, file, surface_level=1e9 + 40.5)
    assert np.array_equal(far.positions, near.positions) and np.array_equal(far.normals, near.normals)
    assert surface(daemon, file).area() == pytest.approx(surface(daemon, write_nrrd(cone())).area(), rel=1e-3)
    assert (
        "from 1000000015 to 1000000060"
        in daemon.refusal("volume.glb", volume=asset["id"], surface_level=1e9 + 61)["detail"]
    )


def test_any_type_comes_back_as_finite_floats(daemon):
    holed = np.array([np.nan, np.inf, -np.inf, 1e300, -2, 5, 0, 1]).reshape(2, 2, 2)
    most = np.finfo("f4").max
    for values, expected in [(cone().astype(">i2"), cone()), (holed, [-2, most, -2, most, -2, 5, 0, 1])]:
        back = read_nrrd(daemon.run("volume.nrrd", volume=daemon.upload(typed_nrrd(values), "a.nrrd")["id"]))[1]
        assert np.array_equal(back.ravel(), np.ravel(expected))


def test_a_scan_of_bytes_takes_a_byte_for_each_sample(start_daemon):
    daemon = start_daemon("--max-memory", "256M")
    scan = np.zeros((400, 400, 400), "u1")  # 244 MiB as floats.
    scan[100:110, 100:110, 100:110] = 200
    assert surface(daemon, typed_nrrd(scan, "gzip")).volume() == pytest.approx(1000, rel=0.02)


def test_noise_whose_mesh_cannot_fit_is_refused_as_too_large(start_daemon):
    daemon = start_daemon("--max-memory", "256M")
    noise = daemon.upload(typed_nrrd(np.random.default_rng(1).integers(0, 256, (160, 160, 160), "u1")), "noise.nrrd")[
        "id"
    ]
    problem = daemon.refusal("volume.glb", volume=noise, surface_level=127.5)
    assert problem["status"] == 413 and "this needs about" in problem["detail"]
    assert len(read_glb(daemon.run("volume.glb", volume=noise, surface_level=254.5)).triangles) > 0


def test_a_constant_volume_is_empty_with_a_note_and_its_params_resubmit(daemon):
    job = daemon.job("volume", ["stl"], volume=daemon.upload(write_nrrd(np.full((3, 3, 3), 0.1)), "flat.nrrd")["id"])
    assert job["stats"]["triangles"] == 0 and "every sample of the volume is 0.1" in job["notes"][0]
    assert daemon.job("volume", ["stl"], **job["params"])["notes"] == job["notes"]


def test_spacing_replaces_the_lengths_of_the_axes(daemon):
    place = ["space dimension: 3", "space directions: (0,0,-2) (3,0,0) (0,5,0)", "space origin: (1,2,3)"]
    mesh = surface(
        daemon, write_nrrd(np.arange(24).reshape(4, 3, 2), *place), surface_level=-1, closed=True, spacing=[7, 1, 0.5]
    )
    assert np.allclose([mesh.positions.min(axis=0), mesh.positions.max(axis=0)], [[1, 2, -4], [3, 3.5, 3]], atol=0.03)


def test_ties_close_and_a_mirrored_axis_keeps_faces_outward(daemon):
    ties = surface(daemon, INPUTS / "volumes/ties.nrrd", surface_level=0)
    mirrored = surface(daemon, INPUTS / "volumes/mirrored.nrrd", surface_level=0)
    ties.assert_closed()
    mirrored.assert_closed()
    assert ties.volume() > 0
    assert mirrored.volume() == pytest.approx(2 * ties.volume())


def test_spacing_and_origin_place_the_surface_and_the_default_level_is_half_way(daemon):
    ramp = np.broadcast_to(np.arange(6.0) * 10, (4, 3, 6))
    place = ["space dimension: 3", "space directions: (0,0,2) (3,0,0) (0,5,0)", "space origin: (1,2,3)"]
    mesh = surface(daemon, write_nrrd(ramp, *place))
    assert mesh.positions.min(axis=0).tolist() == [1, 2, 8] and mesh.positions.max(axis=0).tolist() == [7, 17, 8]
    assert np.allclose(mesh.normals, [0, 0, -1])
    assert surface(daemon, write_nrrd(ramp, *place), closed=True).volume() == pytest.approx(6 * 15 * 5, rel=0.01)


def test_a_level_outside_the_values_is_refused_with_their_range(daemon):
    volume = daemon.upload(write_nrrd(np.arange(10, 37).reshape(3, 3, 3)), "ramp.nrrd")["id"]
    for params in [{"surface_level": 36.5}, {"surface_level": 9.5}, {"surface_level": 1e6, "closed": True}]:
        problem = daemon.refusal("volume.glb", volume=volume, **params)
        assert problem["param"] == "surface_level" and "from 10 to 36" in problem["detail"]
    box = read_glb(daemon.run("volume.glb", volume=volume, surface_level=-1e6, closed=True))
    assert box.volume() == pytest.approx(8, rel=0.02)


def test_a_ct_scan_has_the_area_that_vtk_finds(daemon, samples):
    flying_edges_area = 104405  # vtkFlyingEdges3D and vtkMassProperties, VTK 9.7; the mesh benchmark repeats it.
    mesh = surface(daemon, samples / "volumes/stent.nrrd", surface_level=300)
    assert mesh.area() == pytest.approx(flying_edges_area, rel=0.005)


def test_the_asset_must_exist_and_be_a_volume(daemon):
    mesh = daemon.upload(INPUTS / "obj/plain.obj")["id"]
    for params, words in [({}, "missing"), ({"volume": "0" * 64}, "no asset"), ({"volume": mesh}, "is a mesh")]:
        problem = daemon.refusal("volume.glb", **params)
        assert problem["param"] == "volume" and words in problem["detail"]
