"""Particle arrays on vertices, and as colours with a legend."""

import re

import numpy as np
import pytest

import liquid
from meshes import Glb, read_glb
from pictures import pixels
from test_particle_files import npy, table

POINTS = liquid.block(12, 8, 8)
SPIN = np.cross([0, 0.5, 0], POINTS)
HEADER = "x,y,z,vx,vy,vz,Pressure (Pa)"


@pytest.fixture(scope="module")
def spinning(daemon):
    return daemon.upload(table(HEADER, np.column_stack([POINTS, SPIN, 10 * POINTS[:, 0]])))["id"]


def ply_vertices(data):
    header = data[: data.index(b"end_header\n") + 11].decode()
    types = {"float": "<f4", "uchar": "u1"}
    fields = [(name, types[kind]) for kind, name in re.findall(r"^property (\w+) (\w+)$", header, re.MULTILINE)]
    return np.frombuffer(data, fields, int(re.search(r"element vertex (\d+)", header)[1]), len(header))


def columns(vertices, *names):
    return np.stack([vertices[name] for name in names], axis=1)


@pytest.mark.parametrize("falloff", [2, 3])
def test_values_are_means_by_each_balls_share_of_the_field(daemon, falloff):
    random = np.random.default_rng(falloff)
    centres, radii = random.uniform(0, 4, (40, 3)), random.uniform(0.3, 0.9, 40)
    strengths, values = random.choice([1, 2, -0.5], 40), random.normal(size=40)
    file = daemon.upload(table("x,y,z,radius,strength,heat", np.column_stack([centres, radii, strengths, values])))
    vertices = ply_vertices(daemon.run("metaballs.ply", particles=file["id"], attributes=["heat"], falloff=falloff))
    distances = np.linalg.norm(columns(vertices, "x", "y", "z")[:, None] - centres, axis=2)
    weights = np.abs(strengths) * np.maximum(1 - (distances / (2 * radii)) ** 2, 0) ** falloff
    assert np.allclose(vertices["heat"], weights @ values / weights.sum(axis=1), atol=1e-4)


@pytest.mark.parametrize("finish", [{}, {"max_triangles": 600, "smooth": 2, "max_pieces": 1}])
def test_ply_has_them_after_finishing_too(daemon, spinning, finish):
    names = ["velocity", "pressure", "x"]
    vertices = ply_vertices(daemon.run("metaballs.ply", particles=spinning, attributes=names, color_by="y", **finish))
    assert len(vertices) < 400 if finish else len(vertices) > 4000
    # `_x` is where the particles around a vertex are, which is a little inside the surface.
    assert np.abs(vertices["_x"] - vertices["x"]).max() < 1.5
    assert np.allclose(vertices["pressure"], 10 * vertices["_x"], atol=1e-3)
    assert np.allclose(vertices["velocity_z"], -0.5 * vertices["_x"], atol=1e-4) and not vertices["velocity_y"].any()


@pytest.mark.parametrize("compress", ["none", "meshopt"])
def test_glb_has_them_as_custom_attributes(daemon, spinning, validate_glb, compress):
    params = {"particles": spinning, "attributes": ["velocity", "Pressure (Pa)"]}
    data = daemon.run("metaballs.glb", **params, compress=compress)
    validate_glb(data)
    glb = Glb(data)
    attributes = glb.json["meshes"][0]["primitives"][0]["attributes"]
    assert attributes.keys() == {"POSITION", "NORMAL", "_VELOCITY", "_PRESSURE__PA_"}
    if compress == "none":
        vertices = ply_vertices(daemon.run("metaballs.ply", **params))
        expected = columns(vertices, "velocity_x", "velocity_y", "velocity_z")
        assert np.array_equal(glb.accessor(attributes["_VELOCITY"]), expected)


@pytest.mark.parametrize("names", ["Velocity:0,Velocity:1,Velocity:2", "velocity_x,velocity_y,velocity_z", "VX,VY,VZ"])
def test_a_vectors_columns_are_found_by_what_they_share(daemon, spinning, names):
    file = daemon.upload(table(f"x,y,z,{names}", np.column_stack([POINTS, SPIN])))["id"]
    meshes = [daemon.run("metaballs.ply", particles=id, attributes="velocity") for id in (file, spinning)]
    assert meshes[0] == meshes[1]


def test_arrays_follow_columns_that_join_frames_and_swap_axes(daemon):
    file = daemon.upload(table("step,x,y,z,heat", [[0, 0, 0, 0, 5], [1, 0, 9, 0, 7], [1, 0, 18, 0, "nan"]]))["id"]
    joined = {"time": None, "x": "y", "y": "x"}
    vertices = ply_vertices(daemon.run("metaballs.ply", particles=file, columns=joined, radius=1, attributes="heat"))
    assert np.allclose(vertices["heat"], np.choose(np.round(vertices["x"] / 9).astype(int), [5, 7, 0]))


@pytest.mark.parametrize("param", ["attributes", "color_by"])
def test_the_emitter_has_no_arrays(daemon, param):
    assert "only x, y and z" in daemon.refusal("metaballs.ply", count=5, **{param: "velocity"})["detail"]


@pytest.mark.parametrize(
    "params, words",
    [
        ({"attributes": "speed"}, "they have x, y, z, vx, vy, vz, Pressure"),
        ({"attributes": ["vx", "VX"]}, "one name"),
        ({"attributes": ["v", "v_x"]}, "one name"),
        ({"attributes": list("abcdefg")}, "6 arrays at most"),
        ({"attributes": [{}]}, "names of particle arrays"),
        ({"color_by": "speed"}, 'no array "speed"'),
        ({"color_by": "vx", "color": "red"}, "not both"),
        ({"color_range": [1, 1], "color_by": "vx"}, "two different values"),
    ],
)
def test_mistakes_are_named(daemon, spinning, params, words):
    refusal = daemon.refusal("metaballs.ply", particles=spinning, **params)
    assert words in refusal["detail"] and refusal["param"] == next(iter(params))


@pytest.mark.parametrize("color_range", [[-2, 8], [8, -2]])
def test_colours_run_along_the_map_by_a_vectors_length(daemon, color_range):
    speeds = np.array([0, 2.5, 5, 50])
    rows = [[10 * i, 0, 0, 0.6 * speed, 0, -0.8 * speed] for i, speed in enumerate(speeds)]
    params = {"particles": daemon.upload(table("x,y,z,vx,vy,vz", rows))["id"], "radius": 1, "color_range": color_range}
    vertices = ply_vertices(daemon.run("metaballs.ply", **params, color_by="velocity", colormap="gray"))
    shares = np.clip((speeds - color_range[0]) / (color_range[1] - color_range[0]), 0, 1)
    assert np.abs(vertices["green"] - 255 * shares[np.round(vertices["x"] / 10).astype(int)]).max() <= 1


def test_the_range_is_round_spans_the_animation_and_ignores_outliers(daemon):
    frames = np.stack([liquid.as_records(POINTS, POINTS * [scale, 0, 0]) for scale in (1, 4, 2)])
    frames["velocity"][1, 0] = 1e6
    params = {"particles": daemon.upload(npy(frames))["id"]}
    assert daemon.job("metaballs", ["stl"], **params, color_by="velocity")["params"]["color_range"] == [0, 50]
    assert daemon.job("metaballs", ["stl"], **params, color_by="velocity:1")["params"]["color_range"] == [
        0,
        1e6,
    ]  # All that varies.


def test_streamed_meshes_have_the_colours(daemon, stream, spinning):
    params = {"particles": spinning, "color_by": "pressure", "attributes": "velocity"}
    stream.subscribe("metaballs", params)
    (mesh,) = stream.shown.values()
    assert np.array_equal(mesh.colors[:, 0], ply_vertices(daemon.run("metaballs.ply", **params))["red"])
    assert np.array_equal(stream.mesh().corners, read_glb(daemon.run("metaballs.glb", **params)).corners)


@pytest.mark.parametrize("more", [{}, {"max_triangles": 500}, {"mode": "points", "background": "transparent"}])
def test_pictures_have_a_legend_in_the_corner(daemon, spinning, more):
    params = {"particles": spinning, "color_by": "pressure", "width": 320, "height": 200, "lighting": "plain", **more}
    keyed, bare = (pixels(daemon.run("metaballs.png", **params, legend=legend)) for legend in (True, False))
    rows, columns = np.nonzero((keyed != bare).any(axis=2))
    assert rows.min() > 120 and columns.min() > 100
    for end in [68, 1, 84, 255], [253, 231, 37, 255]:  # Those of viridis.
        assert (keyed[120:] == end).all(axis=2).sum() >= 7


def test_a_small_picture_has_no_legend(daemon, spinning):
    params = {"particles": spinning, "color_by": "pressure", "mode": "points", "width": 64, "height": 48}
    assert daemon.run("metaballs.png", **params) == daemon.run("metaballs.png", **params, legend=False)
