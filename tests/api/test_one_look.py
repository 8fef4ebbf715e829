"""From one camera, the viewer and the inspector show what the daemon's PNG does."""

import json
from urllib.parse import quote

import numpy as np
import pytest

from daemon import query
from javascript import CHROMIUM, run_script
from pictures import pixels
from programs import run_client
from window import virtual_display

COAST = {"preset": "coast", "view_distance": 384}

# Flat ground at y = 40, with a cliff that faces the sun. The eye looks along a tunnel 30 cells into it.
GROUND = {"op": "add", "shape": "box", "center": [0, 0, 0], "size": [400, 80, 400]}
CLIFF = {"op": "add", "shape": "box", "center": [0, 40, -40], "size": [120, 48, 80]}
BORE = {"op": "dig", "shape": "capsule", "from": [0, 45, 0], "to": [0, 45, -26], "radius": 4}
TUNNEL = {
    "ground_height": -300,
    "edits": [GROUND, CLIFF, BORE],
    "eye": [0, 45, 24],
    "target": [0, 45, 0],
    "sun": [160, 45],
    "view_distance": 128,
}


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


def tunnel_to_ground(picture):
    """The brightness in the middle, over that along the foot."""
    row, column = picture.shape[0] // 2, picture.shape[1] // 2
    return picture[row - 3 : row + 3, column - 3 : column + 3].mean() / picture[-8:].mean()


def assert_matches_png(daemon, params, shown):
    height, width, _ = shown.shape
    png = pixels(daemon.run("terrain.png", **params, width=width, height=height), "RGB")
    assert png.std() > 20
    assert np.abs(shown - png).mean() < 6
    if params is TUNNEL:
        assert max(tunnel_to_ground(shown), tunnel_to_ground(png)) < 1 / 3


@pytest.mark.parametrize("renderer", ["cpu", "opengl"])
@pytest.mark.parametrize("params", [COAST, TUNNEL], ids=["coast", "tunnel"])
def test_the_viewers_screenshot(daemon, display, tmp_path, params, renderer):
    flags = [word for name, text in query(params).items() for word in (f"--{name}", text)]
    flags += ["--width", 320, "--height", 180, "--renderer", renderer, "--screenshot", tmp_path / "shot.png"]
    result = run_client("isoforge-view", "terrain", *flags, DISPLAY=display, ISOFORGE_URL=daemon.url)
    assert result.returncode == 0, result.stderr
    assert_matches_png(daemon, params, pixels((tmp_path / "shot.png").read_bytes(), "RGB"))


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")
def test_the_inspectors_canvas(daemon, tmp_path):
    scenes = {tmp_path / "coast.png": COAST, tmp_path / "tunnel.png": TUNNEL}
    links = {
        str(path): "kind=terrain" + "".join(f"&{name}={quote(json.dumps(value))}" for name, value in params.items())
        for path, params in scenes.items()
    }
    run_script("capture_stage.js", daemon, LINKS=json.dumps(links))
    for path, params in scenes.items():
        assert_matches_png(daemon, params, pixels(path.read_bytes(), "RGB"))
