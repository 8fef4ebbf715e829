import io

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon
from meshes import read_glb, read_nrrd, read_pfm
from pictures import pixels

SMALL = {"width": 160, "height": 120}
FACING = {"eye": [0, 0, 6], "target": [0, 0, 0], "width": 121, "height": 121}
FOCAL = 60.5 / np.tan(np.pi / 8)
ONE = [[0, 0, 0, 1]]


@pytest.fixture(scope="module", params=["cpu", "egl"])
def caster(request, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--renderer", request.param) as own:
        own.renderer = request.param
        yield own


def upload_table(daemon, columns, rows):
    text = "\n".join([columns, *(",".join(map(str, row)) for row in rows)])
    return daemon.upload(text.encode(), "particles.csv")["id"]


def test_the_default_picture_is_a_framed_fountain(caster):
    job = caster.job("metaballs", ["png", "pfm"], **SMALL)
    assert job["stats"]["renderer"] == caster.renderer
    assert job["params"]["threshold"] == pytest.approx(0.75**3)
    covered = read_pfm(*caster.files(job, "pfm")) > 0
    assert 0.04 < covered.mean() < 0.6
    assert not (covered[[0, -1]].any() or covered[:, [0, -1]].any())
    picture = pixels(*caster.files(job, "png"))
    blueness = picture[..., 2].astype(int) - picture[..., 0]
    assert blueness[covered].mean() > 3 * blueness[~covered].mean()
    assert picture[-1, 80, 0] > 2 * picture[0, 80, 0], "the floor shows"


@pytest.mark.parametrize("field", [{}, {"reach": 1.3}, {"reach": 4, "falloff": 2}])
def test_a_lone_ball_is_as_large_as_its_radius(caster, field):
    depth = read_pfm(caster.run("metaballs.pfm", balls=[[0, 0, 0, 1.5]], **FACING, **field))
    assert depth[60, 60] == pytest.approx(4.5, abs=1e-3)
    assert (depth > 0).sum() == pytest.approx(np.pi * FOCAL**2 / 15, rel=0.01)


def test_colours_blend_unless_one_is_given(caster):
    balls = [{"x": -0.9, "y": 0, "z": 0, "radius": 1, "color": "#f00"}, {"position": [0.9, 0, 0], "color": "#00f"}]
    left, middle, right = pixels(caster.run("metaballs.png", balls=balls, radius=1, **FACING))[70, [35, 60, 85]]
    assert left[0] > left[2] + 80 and right[2] > right[0] + 80
    assert abs(middle[0] - middle[2]) < 20 and middle[0] > middle[1] + 30
    green = pixels(caster.run("metaballs.png", balls=balls, radius=1, color="#0f0", **FACING))[70, 35]
    assert green[1] > green[0] + 80


def test_a_negative_ball_carves(caster):
    dent = {"position": [0, 0, 1], "radius": 0.4, "strength": -1}
    assert read_pfm(caster.run("metaballs.pfm", balls=[*ONE, dent], **FACING))[60, 60] > 5.3


@pytest.mark.parametrize("mode", ["metaballs", "billboards", "points"])
def test_the_background_is_exact_and_nothing_is_an_empty_picture(daemon, mode):
    for color, expected in [("transparent", [0, 0, 0, 0]), ("#10203080", [16, 32, 48, 128])]:
        picture = pixels(daemon.run("metaballs.png", balls=ONE, mode=mode, background=color, **FACING))
        assert list(picture[5, 5]) == expected and picture[60, 60, 3] > expected[3]
    assert (pixels(daemon.run("metaballs.png", balls=[], mode=mode, background="#fff", **SMALL)) == 255).all()


def test_billboards_are_flat_discs_and_points_are_dots(daemon):
    balls = [[0, 0, 1, 1], [-2, 1, 0, 0.2]]
    discs = read_pfm(daemon.run("metaballs.pfm", balls=balls, mode="billboards", **FACING))
    assert np.isclose(discs, 5).sum() == pytest.approx(np.pi * (FOCAL / 5) ** 2, rel=0.02)
    assert np.isclose(discs, 6).sum() == pytest.approx(np.pi * (0.2 * FOCAL / 6) ** 2, rel=0.1)
    dots = read_pfm(daemon.run("metaballs.pfm", balls=balls, mode="points", **FACING))
    assert np.argwhere(dots).tolist() == [[int(60.5 - FOCAL / 6), int(60.5 - 2 * FOCAL / 6)], [60, 60]]


def test_billboards_in_many_batches_hide_each_other(daemon):
    # Each disc fills the picture. The nearest is neither in the first batch nor in the last.
    balls = [[0, 0, -abs(i - 300) / 100, 20] for i in range(600)]
    assert np.allclose(read_pfm(daemon.run("metaballs.pfm", balls=balls, mode="billboards", **FACING)), 6)


def test_the_fountains_mesh_is_closed_and_the_same_however_it_is_reached(daemon):
    job = daemon.job("metaballs", ["glb"], count=100, time=1, frames=3, fps=4)
    first, _, last = daemon.files(job)
    read_glb(last).assert_closed()
    assert last == daemon.run("metaballs.glb", count=100, time=1.5) != first


def test_a_files_own_radii_and_colours_reach_the_mesh(daemon, validate_glb):
    rows = [[1e7, 0, 0, 1, 255, 0, 0], [1e7 + 10, 0, 0, 2, 0, 0, 255]]
    glb = daemon.run("metaballs.glb", particles=upload_table(daemon, "x,y,z,radius,red,green,blue", rows), radius=5)
    validate_glb(glb)
    mesh = read_glb(glb)
    mesh.assert_closed()
    assert mesh.volume() == pytest.approx(4 / 3 * np.pi * 9, rel=0.01)
    assert ((mesh.colors[:, 0] > mesh.colors[:, 2]) == (mesh.positions[:, 0] < 1e7 + 5)).all()


def test_nrrd_holds_the_field(daemon):
    fields, values = read_nrrd(daemon.run("metaballs.nrrd", balls=[[1, 2, 3, 1]], cell_size=0.25))
    origin = np.array(fields["space origin"].strip("()").split(","), float)
    offsets = np.moveaxis(np.indices(values.shape)[::-1], 0, -1) * 0.25 + origin - [1, 2, 3]
    assert np.allclose(values, np.maximum(1 - (offsets**2).sum(axis=-1) / 4, 0) ** 3, atol=1e-6)
    assert values.max() == 1


def test_a_list_of_files_is_an_animation(daemon):
    files = [upload_table(daemon, "x,y,z", [[x, 0, 0]]) for x in (-3, 0, 3)]
    job = daemon.job("metaballs", ["glb", "pfm"], particles=files, radius=1, fps=10, frames=4, **SMALL)
    centres = [read_glb(glb).positions[:, 0].mean() for glb in daemon.files(job, "glb")]
    assert centres == pytest.approx([-3, 0, 3, 3], abs=0.01)
    for depth in map(read_pfm, daemon.files(job, "pfm")):
        assert depth.any() and not depth[:, [0, -1]].any()
    assert Image.open(io.BytesIO(daemon.run("metaballs.apng", particles=files, radius=1, **SMALL))).n_frames == 3


def test_a_stream_outlives_its_particle_file(daemon, stream):
    particles = upload_table(daemon, "x,y,z", [[0, 0, 0], [0.7, 0.1, 0.3]])
    camera = {"eye": [3, 1, 4], "target": [1, 0, 0]}
    expected = daemon.run("metaballs.jpg", particles=particles, **camera, **SMALL)
    stream.subscribe("metaballs", {"particles": particles, **SMALL}, as_="image")
    assert daemon.delete(f"/v1/assets/{particles}").status_code == 204
    stream.request("view", **camera)
    assert stream.picture == expected


def euler_characteristic(mesh):
    return len(mesh.positions) - len(mesh.triangles) // 2


@pytest.mark.parametrize("spacing", [0.001, 50])
def test_with_no_radius_a_lattice_becomes_one_solid_block(daemon, spacing):
    lattice = np.indices((8, 8, 8)).reshape(3, -1).T * spacing
    mesh = read_glb(daemon.run("metaballs.glb", particles=upload_table(daemon, "x,y,z", lattice)))
    assert euler_characteristic(mesh) == 2
    assert mesh.volume() == pytest.approx((8 * spacing) ** 3, rel=0.05)


def test_real_fluid_at_rest_is_two_smooth_blocks(daemon, samples):
    asset = daemon.upload(samples / "particles" / "double_dam_break_frame_01_4732_particles.vtk")
    mesh = read_glb(daemon.run("metaballs.glb", particles=asset["id"]))
    mesh.assert_closed()
    assert euler_characteristic(mesh) == 4
    assert (np.abs(mesh.normals).max(axis=1) > 0.95).mean() > 0.7


@pytest.mark.parametrize(
    ("params", "param", "words"),
    [
        ({"balls": 3}, "balls", "must be a list"),
        ({"balls": [0, 0, 0, 1]}, "balls[0]", "[x, y, z, radius]"),
        ({"balls": [*ONE, [0, 0, 0, 1, 1]]}, "balls[1]", "[x, y, z, radius]"),
        ({"balls": [[0, "1", 0, 1]]}, "balls[0]", "[x, y, z, radius]"),
        ({"balls": [[1e39, 0, 0, 1]]}, "balls[0]", "within"),
        ({"balls": [[0, 0, 0, -1]]}, "balls[0]", "negative strength"),
        ({"balls": [{"x": 1, "y": 2}]}, "balls[0]", "x, y and z"),
        ({"balls": [{"position": [0, 0, 0], "strenght": 2}]}, "balls[0].strenght", "strength"),
        ({"reach": 1}, "threshold", "give a threshold"),
        ({"falloff": 4}, "falloff", "3"),
        ({"floor": 1}, "floor", "no higher"),
        ({"count": 20_000_001}, "count", "20"),
        ({"balls": ONE, "cell_size": 0.001}, "cell_size", "2048"),
        ({"count": 1_000_000, "cell_size": 1e-4}, None, "memory"),
    ],
)
def test_a_refusal_names_its_cause(daemon, params, param, words):
    refusal = daemon.refusal("metaballs.glb", **params)
    assert refusal.get("param") == param and words in refusal["detail"]


def test_balls_and_particles_together_are_refused(daemon):
    particles = upload_table(daemon, "x,y,z", [[0, 0, 0]])
    assert "not both" in daemon.refusal("metaballs.png", balls=ONE, particles=particles)["detail"]
