"""`surface=fluid`: its volume and shape, when it is chosen, and its animations."""

from itertools import islice

import numpy as np
import pytest
from scipy.spatial import cKDTree

import liquid
from daemon import ROOT
from meshes import Glb, read_glb, read_nrrd, read_pfm
from test_particle_files import npy, table

SPACING = 0.05


def lattice(*sides, jitter=0.2):
    points = liquid.block(*sides)
    return (points + np.random.default_rng(2).uniform(-jitter, jitter, points.shape)) * SPACING


def sphere(count):
    points = lattice(16, 16, 16, jitter=0.1) - 8.1 * SPACING
    return points[np.argsort(np.linalg.norm(points, axis=1))[:count]]


def upload(daemon, points):
    return daemon.upload(npy(points))["id"]


def surface(daemon, points, **params):
    return read_glb(daemon.run("metaballs.glb", particles=upload(daemon, points), **params))


def euler_characteristic(mesh):
    return len(mesh.positions) - len(mesh.triangles) // 2


def middle_of_slab(mesh):
    """The vertices on the top and on the bottom, six spacings in from the rim."""
    inner = (np.abs(mesh.positions[:, [0, 2]] / SPACING - 14) < 8).all(axis=1)
    return inner & (mesh.normals[:, 1] > 0), inner & (mesh.normals[:, 1] < 0)


def test_a_pool_is_flat_and_holds_its_volume(daemon):
    mesh = surface(daemon, lattice(28, 8, 28))
    mesh.assert_closed()
    assert mesh.volume() == pytest.approx(28 * 8 * 28 * SPACING**3, rel=0.03)
    top, _ = middle_of_slab(mesh)
    tilts = np.degrees(np.arcsin(np.linalg.norm(mesh.normals[top][:, [0, 2]], axis=1)))
    assert np.sqrt(np.mean(tilts**2)) < 2


@pytest.mark.parametrize("turn", [0, 0.6])
def test_a_sheet_of_one_particle_is_thin_and_whole(daemon, turn):
    rotation = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    mesh = surface(daemon, lattice(28, 1, 28) @ rotation)
    assert euler_characteristic(mesh) == 2
    assert mesh.volume() == pytest.approx(28 * 28 * SPACING**3, rel=0.1)
    mesh.positions, mesh.normals = mesh.positions @ rotation.T, mesh.normals @ rotation.T
    top, bottom = (mesh.positions[side] for side in middle_of_slab(mesh))
    thickness = top[:, 1] - bottom[cKDTree(bottom[:, [0, 2]]).query(top[:, [0, 2]])[1], 1]
    assert thickness.min() / (SPACING / 2) > 1.7 and thickness.max() / (SPACING / 2) < 2.5


def test_the_reported_sheet_holds_its_volume(daemon):
    sheet = daemon.upload(ROOT / "tests/inputs/reported/sheet.csv")["id"]
    assert read_glb(daemon.run("metaballs.glb", particles=sheet)).volume() == pytest.approx(0.025, rel=0.1)


@pytest.mark.parametrize("frame", ["01", "26"])
def test_a_real_dam_break_holds_its_volume(daemon, samples, frame):
    file = daemon.upload(samples / f"particles/double_dam_break_frame_{frame}_4732_particles.vtk")["id"]
    assert read_glb(daemon.run("metaballs.glb", particles=file)).volume() == pytest.approx(4732 * SPACING**3, rel=0.1)


@pytest.mark.parametrize("count", [1, 8, 30, 200, 1500])
def test_drops_hold_their_volume(daemon, count):
    mesh = surface(daemon, sphere(count), spacing=SPACING)
    assert euler_characteristic(mesh) == 2
    assert mesh.volume() == pytest.approx(count * SPACING**3, rel=0.15)


def test_a_simulation_keeps_its_volume_and_moves_as_its_velocities_say(daemon):
    states = list(islice(liquid.dam_break(9), 160))
    frames = np.stack([liquid.as_records(*states[first + step]) for first in range(0, 160, 20) for step in (0, 1)])
    job = daemon.job("metaballs", ["glb"], particles=upload(daemon, frames), attributes="velocity", frames=len(frames))
    assert job["params"]["spacing"] == pytest.approx(1, abs=0.02)
    files = daemon.files(job)
    meshes = [read_glb(file) for file in files]
    volumes = np.array([mesh.volume() for mesh in meshes]) / frames.shape[1]
    assert np.abs(volumes - 1).max() < 0.1 and volumes.max() < 1.1 * volumes.min()
    assert np.abs(volumes[1::2] - volumes[::2]).max() < 0.01
    # A vertex that is moved back by its velocity lands on the frame before, or else the surface has flickered.
    for before, after, glb in zip(meshes[::2], meshes[1::2], map(Glb, files[1::2]), strict=True):
        moved = after.positions - glb.accessor(glb.json["meshes"][0]["primitives"][0]["attributes"]["_VELOCITY"])
        nearest = cKDTree(before.positions).query(moved)[1]
        gaps = np.abs(np.sum((moved - before.positions[nearest]) * before.normals[nearest], axis=1))
        assert np.median(gaps) < 0.02 and np.percentile(gaps, 99) < 0.15


def test_pictures_grids_streams_and_meshes_show_one_surface(daemon, stream):
    params = {"particles": upload(daemon, sphere(300))}
    mesh = read_glb(daemon.run("metaballs.glb", **params))
    view = {"eye": [0, 0, 1], "target": [0, 0, 0], "width": 61, "height": 61}
    rays, drawn = (read_pfm(daemon.run("metaballs.pfm", **params, **view, **more)) for more in ({}, {"max_pieces": 1}))
    assert np.mean((rays > 0) != (drawn > 0)) < 0.01 and np.median(np.abs(rays - drawn)[rays > 0]) < 0.05 * SPACING
    job = daemon.job("metaballs", ["nrrd"], **params)
    _, field = read_nrrd(*daemon.files(job))
    assert (field > 1).sum() * job["params"]["cell_size"] ** 3 == pytest.approx(mesh.volume(), rel=0.02)
    stream.subscribe("metaballs", params)
    assert np.array_equal(stream.mesh().corners, mesh.corners)


def galaxy():
    random = np.random.default_rng(3)
    return random.normal(size=(2000, 3)) * random.exponential(size=(2000, 1))


BLOCK = lattice(6, 6, 6)
ATOMS = table(f"{len(BLOCK)}\ncrystal", [["C", *point] for point in BLOCK], " ")


@pytest.mark.parametrize(
    "expected, content, params",
    [
        ("fluid", npy(BLOCK), {}),
        ("fluid", npy(BLOCK + 5e6), {}),
        ("fluid", npy(np.vstack([BLOCK, [[900, 0, 0]]])), {}),
        ("fluid", npy(np.random.default_rng(4).random((1000, 3))), {}),
        ("fluid", npy(BLOCK[:5]), {"spacing": SPACING}),
        ("fluid", table("x,y,z,radius", np.insert(BLOCK, 3, 1, axis=1)), {"surface": "fluid"}),
        ("balls", table("x,y,z,radius", np.insert(BLOCK, 3, 0.1, axis=1)), {}),
        ("balls", npy(BLOCK), {"radius": 0.1}),
        ("balls", npy(BLOCK), {"reach": 3}),
        ("balls", npy(BLOCK[:20]), {}),
        ("balls", npy(lattice(150, 1, 1)), {}),
        ("balls", npy(np.zeros((200, 3))), {}),
        ("balls", npy(galaxy()), {}),
        ("balls", ATOMS, {}),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else str(value),
)
def test_the_surface_is_chosen_and_a_jobs_params_repeat_it(daemon, expected, content, params):
    job = daemon.job("metaballs", ["stl"], particles=daemon.upload(content)["id"], **params)
    assert job["params"]["surface"] == expected
    assert (job["params"]["spacing"] is None) == (expected == "balls")
    again = daemon.job("metaballs", ["stl"], **job["params"])
    assert daemon.files(again) == daemon.files(job) and again["notes"] == job["notes"]


def test_lists_and_the_emitter_can_be_fluid(daemon):
    listed = read_glb(daemon.run("metaballs.glb", balls=BLOCK.tolist(), surface="fluid"))
    assert listed.volume() == pytest.approx(len(BLOCK) * SPACING**3, rel=0.1)
    assert (read_pfm(daemon.run("metaballs.pfm", surface="fluid", width=48, height=36, ground=False)) > 0).mean() > 0.03


def test_an_empty_frame_has_an_empty_mesh(daemon):
    frames = [upload(daemon, BLOCK), daemon.upload(b"x,y,z\n", "empty.csv")["id"]]
    assert (
        len(read_glb(daemon.run("metaballs.glb", particles=frames, time=1, attributes="y", color_by="y")).triangles)
        == 0
    )


def test_parameters_that_do_not_apply_get_notes(daemon):
    def notes(**params):
        return " ".join(daemon.job("metaballs", ["stl"], particles=upload(daemon, BLOCK), **params)["notes"])

    assert notes() == ""
    assert "spacing has no effect" in notes(surface="balls", spacing=1)
    assert all(f"{name} has no effect" in notes(surface="fluid", radius=1, reach=3) for name in ("radius", "reach"))
