"""Metaballs whose sizes or places differ by orders of magnitude."""

import numpy as np
import pytest

from daemon import INPUTS, unused_params
from meshes import Mesh, read_glb, read_pfm
from test_metaballs import ONE, SMALL, euler_characteristic, upload_table

FIVE = [[0, 0, 0, 1], [3, 0, 0, 1], [6, 0, 0, 1], [1.5, 2.03, 0.04, 0.03], [4.5, 2.03, 0.04, 0.03]]


def read_stl(data):
    if b"endsolid" in data[-40:]:
        corners = np.array([line.split()[1:] for line in data.splitlines() if line.startswith(b"vertex")], float)
    else:
        corners = np.frombuffer(data[84:], "3<f4, (3,3)<f4, <u2")["f1"].reshape(-1, 3)
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def read_obj(data):
    rows = [line.split() for line in data.splitlines()]
    faces = [[int(corner.split(b"/")[0]) - 1 for corner in row[1:]] for row in rows if row[:1] == [b"f"]]
    return Mesh(np.array([row[1:4] for row in rows if row[:1] == [b"v"]], float), np.array(faces))


def read_ply(data):
    header, _, body = data.partition(b"end_header\n")
    count = int(header.split(b"element vertex ")[1].split()[0])
    vertices = np.frombuffer(body, "3<f8, 3<f4" if b"double x" in header else "3<f4, 3<f4", count)
    return Mesh(vertices["f0"], np.frombuffer(body[vertices.nbytes :], "u1, 3<i4")["f1"])


@pytest.mark.parametrize("start", [0, 1e7])
def test_two_far_balls_are_sound_in_every_format(daemon, start):
    readers = {"glb": read_glb, "stl": read_stl, "obj": read_obj, "ply": read_ply}
    job = daemon.job("metaballs", list(readers), balls=[[start, 0, 0, 0.01], [start + 100, 100, 100, 0.01]])
    for name, read in readers.items():
        mesh = read(*daemon.files(job, name)).welded()
        mesh.assert_closed()
        assert euler_characteristic(mesh) == 4
        assert mesh.volume() == pytest.approx(2 * 4 / 3 * np.pi * 0.01**3, rel=0.01)


def test_a_spread_that_floats_cannot_hold_is_refused(daemon):
    refusal = daemon.refusal("metaballs.glb", particles=daemon.upload(INPUTS / "far_apart.csv")["id"])
    assert "spread over 4e+06" in refusal["detail"]


def test_small_balls_are_in_the_mesh_and_its_params_make_it_again(daemon):
    job = daemon.job("metaballs", ["glb"], balls=FIVE)
    mesh = read_glb(*daemon.files(job)).welded()
    mesh.assert_closed()
    assert euler_characteristic(mesh) == 10 and job["notes"] == []
    assert daemon.run("metaballs.glb", **job["params"]) == daemon.files(job)[0]


@pytest.mark.parametrize("side", [40, 300])
def test_log_normal_radii_are_all_there_within_twice_the_triangles(daemon, side):
    random = np.random.default_rng(side)
    balls = np.c_[random.uniform(0, side, (1000, 3)), random.lognormal(0, 0.8, 1000)]
    mesh, plain = (read_glb(daemon.run("metaballs.glb", balls=balls.tolist(), refine=way)) for way in (None, "none"))
    mesh.welded().assert_closed()
    assert len(plain.triangles) < len(mesh.triangles) <= 2 * len(plain.triangles)

    # A ball is buried by the others, or the surface passes within its reach.
    squares = ((balls[:, None, :3] - balls[:, :3]) ** 2).sum(axis=2) / (2 * balls[:, 3]) ** 2
    exposed = balls[(np.maximum(1 - squares, 0) ** 3).sum(axis=1) - 1 < 0.3]
    points = mesh.positions[np.argsort(mesh.positions[:, 0])]
    for ball in exposed[exposed[:, 3] < 1]:
        first, end = np.searchsorted(points[:, 0], [ball[0] - 2 * ball[3], ball[0] + 2 * ball[3]])
        assert np.linalg.norm(points[first:end] - ball[:3], axis=1).min() < 2 * ball[3]


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"balls": FIVE, "cell_size": 0.1}, "lower cell_size"),
        ({"balls": [*FIVE[:3], [1.5, 2.03, 0.04, 0.01]]}, "a fiftieth"),
        ({"balls": [*FIVE[:3], [1.5, 2.03, 0.04, 1e-7]]}, "a fiftieth"),
    ],
)
def test_balls_that_are_lost_get_a_note(daemon, params, words):
    (note,) = daemon.job("metaballs", ["glb"], **params)["notes"]
    assert words in note


def covered_share(daemon, **params):
    return (read_pfm(daemon.run("metaballs.pfm", **params, **SMALL)) > 0).mean()


CLOUD = np.indices((6, 6, 6)).reshape(3, -1).T * 0.1
STRAY = [[900, 0, 300]]


def test_a_far_particle_leaves_the_picture_as_it_was(daemon):
    alone, strayed = CLOUD.tolist(), CLOUD.tolist() + STRAY
    expected = pytest.approx(covered_share(daemon, balls=alone), rel=0.05)
    assert covered_share(daemon, balls=strayed) == expected
    files = [upload_table(daemon, "x,y,z", points) for points in (alone, strayed)]
    assert covered_share(daemon, particles=files[1]) == pytest.approx(
        covered_share(daemon, particles=files[0]), rel=0.05
    )


def test_a_far_particle_leaves_an_animation_as_it_was(daemon):
    def files(strays):
        clouds = [(CLOUD + [x, 0, 0]).tolist() + strays[x] for x in range(4)]
        return [upload_table(daemon, "x,y,z", cloud) for cloud in clouds]

    for time in (0, 1):
        expected = covered_share(daemon, particles=files([[]] * 4), time=time)
        assert expected > 0.01
        for strays in ([STRAY] * 4, [[], [], [], STRAY]):
            assert covered_share(daemon, particles=files(strays), time=time) == pytest.approx(expected, rel=0.05)


def test_a_far_particle_does_not_swell_the_memory_estimate(daemon):
    particles = upload_table(daemon, "x,y,z,radius", [[*point, 0.09] for point in [*CLOUD, *STRAY]])
    for cell_size in (None, 0.02):
        assert (
            euler_characteristic(read_glb(daemon.run("metaballs.glb", particles=particles, cell_size=cell_size))) == 4
        )


@pytest.mark.parametrize("surface", ["balls", "fluid"])
def test_a_stray_at_zero_costs_a_survey_no_precision(daemon, surface):
    expected = read_pfm(daemon.run("metaballs.pfm", balls=CLOUD.tolist(), surface=surface, **SMALL))
    survey = [*(CLOUD + [500000, 4000000, 0]).tolist(), [0, 0, 0]]
    for source in ({"balls": survey}, {"particles": upload_table(daemon, "x,y,z", survey)}):
        depth = read_pfm(daemon.run("metaballs.pfm", **source, surface=surface, **SMALL))
        assert (np.abs(depth - expected) < 0.01).mean() > 0.99


@pytest.mark.parametrize(
    ("format", "params", "names"),
    [
        ("glb", {"balls": ONE, "floor": -1, "count": 5, "velocity": [1, 0, 0]}, ["count", "velocity", "floor"]),
        ("glb", {"balls": ONE, "radius": 2}, ["radius"]),
        ("glb", {"balls": [*ONE, [3, 0, 0]], "radius": 2}, []),
        ("png", {"balls": [{"position": [0, 0, 0], "color": "#ff000080"}], **SMALL}, ["alpha in a ball's color"]),
        ("png", {"count": 9, "spread": 0, "seed": 3, **SMALL}, ["seed"]),
        ("png", {"balls": ONE, "cell_size": 0.5, **SMALL}, ["cell_size"]),
        ("png", {"balls": ONE, "mode": "points", "reach": 3, **SMALL}, ["reach"]),
        ("glb", {"balls": ONE, "mode": "points"}, ["mode"]),
        ("glb", {"count": 200}, []),
    ],
)
def test_a_value_without_effect_gets_a_note_and_resubmitting_adds_none(daemon, format, params, names):
    job = daemon.job("metaballs", [format], **params)
    assert unused_params(job) == names
    assert set(daemon.job("metaballs", [format], **job["params"])["notes"]) <= set(job["notes"])
