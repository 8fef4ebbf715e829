"""Worlds store fields and brushes, so what those mean may never change: not their noise, nor their members' defaults.

The heights here are what the daemon gave, and must not be recorded again. A new shape needs a new node or member.
"""

import io
import json

import pytest
from PIL import Image

from daemon import INPUTS
from stored_worlds import World

PLANE, NOISE = {"op": "plane"}, {"op": "perlin", "amplitude": 40}
BALL = {"op": "sphere", "center": [4, 62, 4], "radius": 12}
PLACES = [[1.5, 2.5], [6, 9], [-70, 130]]


def on_plane(op, node):
    return {"field": {"op": op, "of": [PLANE, node]}}


def brush(op, **shape):
    return {"edits": [{"op": op, **shape}]}


GROUNDS = {
    "no field": {"seed": 7},
    "perlin": on_plane("add", {"op": "multiply", "of": [30, {"op": "perlin"}, {"op": "abs", "of": NOISE}]}),
    "ridged": on_plane("add", {"op": "ridged", "amplitude": 20}),
    "cellular": on_plane("add", {"op": "cellular", "amplitude": 20}),
    "eroded": on_plane("add", {"op": "eroded", "amplitude": 200, "octaves": 7}),
    "eroded peaks": on_plane("add", {"op": "eroded", "amplitude": 200, "frequency": 0.3, "octaves": 8, "seed": 179}),
    "warp": {"field": {"op": "warp", "of": PLANE, "y": NOISE}},
    "terrace": on_plane("add", {"op": "terrace", "of": NOISE}),
    "box": on_plane("min", {"op": "box", "center": [0, 40, 0], "size": [30, 41, 30]}),
    "smooth_min": on_plane("smooth_min", {**BALL, "center": [4, 54, 4]}),
    "smooth_max": on_plane("smooth_max", BALL),
    "path": on_plane("max", {"op": "path", "points": [[-9, 66, 0], [3, 70, 5], [20, 64, 30]], "radius": 6}),
    "heightmap": {"field": {"op": "heightmap", "image": "image", "beyond": PLANE}},
    "mesh": on_plane(
        "max", {"op": "mesh", "mesh": "mesh", "position": [1, 64, 2], "scale": 9, "rotation": [10, 20, 30]}
    ),
    "add": brush("add", shape="capsule", radius=6, **{"from": [0, 75, 0], "to": [9, 70, 9]}),
    "dig": brush("dig", shape="box", center=[4, 64, 4], size=[20, 31, 20]),
    "flatten": brush("flatten", center=[4, 58, 4], radius=20),
}

HEIGHTS = {
    "no field": [56.04, 53.22, 71.44],
    "perlin": [59.51, 62.07, 58.79],
    "ridged": [74.96, 77.6, 66.52],
    "cellular": [60.24, 60.78, 68.08],
    "eroded": [51.3, 46.82, 55.79],
    "eroded peaks": [105.44, 99.13, 133.6],
    "warp": [66.7, 67.52, 72.5],
    "terrace": [56.17, 61.05, 56.0],
    "box": [60.5, 60.5, None],
    "smooth_min": [62.68, 62.19, None],
    "smooth_max": [73.62, 72.72, 64.0],
    "path": [75.59, 75.74, 64.0],
    "heightmap": [54, 68.32, 64.0],
    "mesh": [70.02, 64.0, 64.0],
    "add": [80.24, 76.86, 55.89],
    "dig": [48.5, 48.5, 55.89],
    "flatten": [58.0, 58.0, 55.89],
}


@pytest.mark.parametrize("name", GROUNDS)
def test_a_stored_ground_lies_where_it_did(daemon, name):
    picture = io.BytesIO()
    Image.frombytes("L", (16, 16), bytes(index * 37 % 256 for index in range(256))).save(picture, "PNG")
    text = json.dumps(GROUNDS[name])
    for member, content in (("image", picture.getvalue()), ("mesh", INPUTS / "obj/plain.obj")):
        text = text.replace(f'"{member}": "{member}"', f'"{member}": "{daemon.upload(content)["id"]}"')
    world = World.create(daemon, **json.loads(text))
    hits = daemon.post("/v1/query/terrain", json={"params": {"world": world.name}, "heights": PLACES}).json()["hits"]
    assert daemon.delete(world.path).ok
    assert [hit and hit["position"][1] for hit in hits] == pytest.approx(HEIGHTS[name], abs=0.03)
