import numpy as np
import pytest

from daemon import INPUTS
from meshes import read_glb, write_nrrd


def surface(daemon, file, **params):
    return read_glb(daemon.run("volume.glb", volume=daemon.upload(file, "volume.nrrd")["id"], **params))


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
