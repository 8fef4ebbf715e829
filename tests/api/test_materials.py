"""Terrain's materials and colours in exported meshes."""

import json
import os
import subprocess

import numpy as np
import pytest

from daemon import ROOT
from meshes import Glb, read_glb
from model_files import obj_lines, ply_elements, read_ply
from pictures import pixels
from test_inspector import CHROMIUM

MATERIALS = ["rock", "soil", "grass", "forest", "sand", "snow"]
SMALL = {"preset": "mountains", "size": [70, 128, 50]}


def weights(glb):
    """Each material's byte for each vertex, found as the file itself says."""
    file = Glb(glb)
    primitive = file.json["meshes"][0]["primitives"][0]
    return {
        name: file.accessor(primitive["attributes"][attribute])[:, column].astype(int)
        for attribute, names in primitive["extras"]["material_weights"].items()
        for column, name in enumerate(names)
    }


def srgb(colors):
    """From a GLB's linear 16 bits, on a scale of 255."""
    linear = colors[:, :3] / 65535
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def by_place(glb, origin=(0, 0, 0)):
    mesh = read_glb(glb)
    values = np.column_stack([mesh.colors, *weights(glb).values()])
    return dict(zip(map(tuple, (mesh.positions + origin).tolist()), values.tolist(), strict=True))


def test_the_weights_are_those_that_kinds_names_and_add_up_to_one(daemon, validate_glb):
    (kind,) = [kind for kind in daemon.get("/v1/kinds").json()["kinds"] if kind["name"] == "terrain"]
    glb = daemon.run("terrain.glb", **SMALL, closed=True)
    validate_glb(glb)
    assert kind["materials"] == list(weights(glb)) == MATERIALS
    assert (sum(weights(glb).values()) == 255).all()


@pytest.mark.parametrize(
    ("preset", "absent"), [("mountains", {"sand"}), ("hills", {"sand", "snow"}), ("canyons", {"snow"})]
)
def test_each_style_has_its_materials_where_they_belong(daemon, preset, absent):
    glb = daemon.run("terrain.glb", preset=preset)
    mesh, shares = read_glb(glb), weights(glb)
    assert {name for name, share in shares.items() if not share.any()} == absent
    assert (shares["rock"][mesh.normals[:, 1] < 0.45] == 255).all()
    assert not shares["rock"][mesh.normals[:, 1] > 0.95].any()
    heights = [np.average(mesh.positions[:, 1], weights=shares[name]) for name in ("grass", "soil")]
    assert heights[0] < heights[1]
    if preset == "mountains":
        assert (srgb(mesh.colors[shares["snow"] == 255]).round() == [0xC4, 0xC8, 0xD0]).all()
        red, green, blue = srgb(mesh.colors[shares["forest"] == 255]).T
        assert (green > 1.4 * np.maximum(red, blue)).all()


def test_colours_are_in_glbs_only_unless_asked_for_or_refused(daemon):
    def exported(**params):
        job = daemon.job("terrain", ["glb", "ply", "obj"], **SMALL, **params)
        assert job["params"]["vertex_colors"] == params.get("vertex_colors")
        glb, ply, obj = daemon.files(job, "glb")[0], daemon.files(job, "ply")[0], daemon.files(job, "obj")[0]
        assert ply == daemon.run("terrain.ply", **SMALL, **params)
        return glb, ply_elements(ply)["vertex"], np.array(obj_lines(obj, "v"), float)

    glb, ply, obj = exported()
    assert "red" not in ply[0] and obj.shape[1] == 3

    same, ply, obj = exported(vertex_colors=True)
    assert same == glb == daemon.run("terrain.glb", **SMALL, color="red")
    colors = srgb(read_glb(glb).colors).round()
    assert np.array_equal([[row["red"], row["green"], row["blue"]] for row in ply], colors)
    assert np.array_equal((obj[:, 3:] * 255).round(), colors)

    bare, ply, obj = exported(vertex_colors=False)
    assert Glb(bare).json["meshes"][0]["primitives"][0]["attributes"].keys() == {"POSITION", "NORMAL"}
    assert np.array_equal(read_glb(bare).corners, read_glb(glb).corners)
    assert "red" not in ply[0] and obj.shape[1] == 3


def test_simplified_terrain_has_the_same_triangles_in_every_format(daemon):
    mesh = read_glb(daemon.run("terrain.glb", **SMALL, max_triangles=2000))
    positions, triangles = read_ply(daemon.run("terrain.ply", **SMALL, max_triangles=2000))
    assert len(triangles) <= 2000 and np.array_equal(positions[triangles], mesh.corners)


def test_other_kinds_give_up_their_colours_too(daemon):
    balls = daemon.upload(b"x,y,z,red,green,blue\n0,0,0,255,0,0\n1,0,0,0,0,255\n", "balls.csv")["id"]
    colored = daemon.run("metaballs.ply", particles=balls, radius=1, cell_size=0.2)
    poses = [daemon.upload(colored, "pose.ply")["id"]] * 2
    for name, params in ("metaballs.glb", {"particles": balls, "radius": 1}), ("morph.glb", {"meshes": poses}):
        assert read_glb(daemon.run(name, **params)).colors is not None
        assert read_glb(daemon.run(name, **params, vertex_colors=False)).colors is None


@pytest.mark.parametrize("base", [[0, 0, 0], [4080, 40900, -20], [-(2**39) - 30, -(2**38), 2**39 + 4070]])
def test_a_place_has_the_same_materials_in_every_window(daemon, base):
    """The second and third lie across the ends of the pattern's periods."""
    world = {"preset": "mountains", "ground_height": base[1] + 64.3}
    first = by_place(daemon.run("terrain.glb", **world, origin=base, size=[60, 128, 60]))
    shift = [31, -17, 29]
    moved = daemon.run("terrain.glb", **world, origin=np.add(base, shift).tolist(), size=[45, 150, 70])
    second = by_place(moved, shift)
    shared = first.keys() & second.keys()
    assert len(shared) > 900 and all(first[place] == second[place] for place in shared)
    assert len({tuple(first[place]) for place in shared}) > 50


def test_materials_stay_behind_as_the_window_scrolls(daemon):
    world = {**SMALL, "ground_height": 64}
    scrolled = daemon.run("terrain.glb", **world, scroll=True, scroll_direction=[3, 4, 0], scroll_speed=5, time=2.1)
    assert scrolled == daemon.run("terrain.glb", **world, origin=[6, 8, 0])


def test_the_bytes_do_not_depend_on_threads_or_instruction_set(daemon, start_daemon):
    plain = start_daemon("--threads", 1, env={"ISOFORGE_SIMD": "baseline"})
    params = {"preset": "canyons", "size": [131, 128, 97], "origin": [-70, 0, 4050], "closed": True}
    for compress in "none", "meshopt":
        assert plain.run("terrain.glb", **params, compress=compress) == daemon.run(
            "terrain.glb", **params, compress=compress
        )


def test_vertices_have_the_colours_that_the_shader_gives_their_pixels(daemon):
    """A level plain is lit evenly, so its picture is its vertices' colours under one brightening curve."""
    world = {"field": {"op": "plane", "point": [0, 40.5, 0]}, "origin": [4000, 0, -90], "size": [129, 64, 129]}
    mesh = read_glb(daemon.run("terrain.glb", **world))
    exported = np.zeros((130, 130, 3))
    exported[mesh.positions[:, 2].astype(int), mesh.positions[:, 0].astype(int)] = srgb(mesh.colors)

    fov = float(np.degrees(2 * np.arctan(64 / 650)))  # A pixel for each vertex.
    camera = {"eye": [64.5, 690.5, 64.5], "target": [64.5, 0, 64.5], "up": [0, 0, -1], "fov": fov}
    shot = daemon.run("terrain.png", **world, **camera, width=128, height=128, samples=1, background="black")
    # Relief shades it a little, but leaves the hue alone. Trees are in pictures only.
    hues = [image[..., 0] / image[..., 1] for image in (pixels(shot), exported[1:129, 1:129])]
    hues = [hue.reshape(32, 4, 32, 4).mean(axis=(1, 3)).ravel() for hue in hues]
    assert hues[1].std() > 0.03 and np.corrcoef(*hues)[0, 1] > 0.9


SUNS = {"mountains": [-0.75, 0.44, 0.48], "hills": [-0.77, 0.45, 0.44], "canyons": [-0.64, 0.52, 0.56]}
LEVEL = {"preset": "mountains", "size": [1024, 256, 1024]}
SHOTS = [
    ({"preset": "hills"}, {}),
    ({"preset": "canyons", "closed": True}, {"compress": "meshopt"}),
    (LEVEL, {"max_triangles": 150_000, "compress": "meshopt"}),
]


def blocks(image, side=8):
    height, width, _ = image.shape
    return image.reshape(height // side, side, width // side, side, -1).mean(axis=(1, 3))


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")
def test_three_js_draws_a_glb_like_our_own_picture(daemon, validate_glb, tmp_path):
    """Under a white sun and ambient light. It has no relief and no trees, so the two differ a little."""
    size, shots, ours = {"width": 480, "height": 272}, [], []
    for i, (params, shrinking) in enumerate(SHOTS):
        glb = daemon.run("terrain.glb", **params, **shrinking)
        (tmp_path / f"{i}.glb").write_bytes(glb)
        if params == LEVEL:
            assert len(glb) < 2e6 and validate_glb(glb)["totalTriangleCount"] >= 149_999
        job = daemon.job("terrain", ["png"], **params, **size, background="transparent", samples=1, lighting="plain")
        ours.append(pixels(daemon.files(job)[0]))
        camera = {name: job["params"][name] for name in ("eye", "target", "fov")}
        paths = {name: str(tmp_path / f"{i}.{name}") for name in ("glb", "png")}
        shots.append({**paths, **size, **camera, "sun": SUNS[params["preset"]]})
    env = {**os.environ, "ISOFORGE_CHROMIUM": CHROMIUM}
    subprocess.run(["node", ROOT / "tests/web/draw_glb.js"], input=json.dumps(shots).encode(), env=env, check=True)

    for i, picture in enumerate(ours):
        a, b = blocks(picture), blocks(pixels((tmp_path / f"{i}.png").read_bytes()))
        land = (a[..., 3] == 255) & (b[..., 3] == 255)
        assert land.sum() > 0.9 * (a[..., 3] == 255).sum() > 150
        a, b = a[land, :3], b[land, :3]
        assert np.abs(a - b).mean() < 10
        assert np.corrcoef(a.T, b.T).diagonal(3).min() > 0.85
