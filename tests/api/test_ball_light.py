"""Light, floor and materials of ray-cast metaballs, on scenes whose pictures follow from geometry and optics."""

import numpy as np
import pytest

from daemon import Daemon
from meshes import read_pfm
from pictures import pixels

ONE = [[0, 1, 0, 1]]
SIDE = 100
# Straight down, 10 pixels to the unit, with +x to the right.
ABOVE = {"eye": [0, 5 / np.tan(np.pi / 8), 0], "target": [0, 0, 0], "projection": "orthographic"}
SIZE = {"width": SIDE, "height": SIDE}
Z, X = (np.indices((SIDE, SIDE)) + 0.5 - SIDE / 2) / 10


@pytest.fixture(scope="module", params=["cpu", "egl"])
def caster(request, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--renderer", request.param) as own:
        yield own


def picture(daemon, **params):
    return pixels(daemon.run("metaballs.png", **{"balls": ONE, **ABOVE, **SIZE, **params})).astype(int)


def test_on_a_transparent_background_the_floor_is_only_an_ellipse_of_shadow(caster):
    seen = picture(caster, ground=True, sun=[270, 45], lighting="shadows", background="transparent")
    ellipse, ball = np.hypot((X - 1) / np.sqrt(2), Z), np.hypot(X, Z)
    assert (seen[(ellipse > 1.1) & (ball > 1.1)] == 0).all()
    shadow = seen[(ellipse < 0.9) & (ball > 1.1)]
    assert (shadow[:, :3] == 0).all() and (shadow[:, 3] > 50).all() and (shadow[:, 3] < 150).all()
    assert (seen[ball < 0.9, 3] == 255).all()


def test_occlusion_darkens_the_floor_only_near_the_balls(caster):
    balls = [[x, 1, z, 1] for x in (-1.6, 1.6) for z in (-1.6, 1.6)]
    shadows, full = (picture(caster, balls=balls, ground=True, lighting=name) for name in ("shadows", "full"))
    lost = (shadows - full)[..., 1]
    assert lost.min() >= -4 and lost[50, 34] > 1 and lost[0, 0] == 0


def test_the_floor_hides_what_is_under_it_and_is_no_part_of_the_depth(caster):
    still = {"count": 1, "gravity": 0, "velocity": [0, 0, 0], "spread": 0, "radius": 1, "time": 0}
    view = {"eye": [0, 0.01, 6], "target": [0, 0.01, 0], **SIZE}
    whole, cut = (read_pfm(caster.run("metaballs.pfm", ground=ground, **still, **view)) for ground in (False, True))
    assert (cut[:50] == whole[:50]).all() and whole[51:].any() and not cut[51:].any()


def test_alpha_lets_the_background_through_both_walls(caster):
    seen = picture(caster, color="#ff000080", background="transparent", lighting="plain")
    assert seen[50, 50, 3] == pytest.approx(255 * (1 - (127 / 255) ** 2), abs=1)
    assert seen[50, 50, 0] > seen[50, 50, 1] + 80


def test_water_grows_bluer_with_depth_and_white_glass_stays_clear(caster):
    plain = {"background": "#ccc", "lighting": "plain", "sun": [0, 0], "balls": [[-2, 1, 0, 2], [3, 1, 0, 0.4]]}
    water = picture(caster, material="water", **plain)
    thick, thin = water[50, 30], water[50, 80]
    assert thick[0] < thin[0] - 30 and thick[2] > thick[0] + 50
    assert picture(caster, material="glass", color="#fff", **plain)[50, 30, :3] == pytest.approx([204] * 3, abs=12)


def test_metal_mirrors_its_neighbour(caster):
    def near_side(color):
        balls = [{"position": [-2, 1, 0], "color": "#fff"}, {"position": [2, 1, 0], "color": color}]
        return picture(caster, balls=balls, radius=1.5, reach=1.3, material="metal")[50, 40]

    assert near_side("#f00")[0] > near_side("#00f")[0] + 20


def test_orthographic_billboards_keep_their_size_at_any_depth(daemon):
    balls = [[-2, 8, 0, 1], [2, -30, 0, 1]]
    depth = read_pfm(daemon.run("metaballs.pfm", balls=balls, mode="billboards", **ABOVE, **SIZE))
    assert ((depth > 0) == (np.hypot(np.abs(X) - 2, Z) < 1)).all()
    assert depth[50, [30, 70]] == pytest.approx([ABOVE["eye"][1] - 8, ABOVE["eye"][1] + 30], rel=1e-5)


def test_giving_a_spread_makes_a_spray_of_the_fountain(daemon):
    assert [
        daemon.job("metaballs", ["json"], count=20, **given)["params"]["jets"] for given in ({}, {"spread": 1})
    ] == [12, 0]
