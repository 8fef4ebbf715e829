"""A terrain's colours and light belong to the place in the world, and have no artefacts."""

import numpy as np
import pytest

from pictures import pixels

SIZE = np.array([160, 128, 160])
NOISE = {"op": "perlin", "amplitude": 30}
WORLDS = {
    "plain": {"ground_height": 64},
    **{name: {"preset": name, "ground_height": 64} for name in ("hills", "mountains", "canyons")},
    "no ground": {"height_penalty": 0, "style": "cavern"},
    "own plane": {"field": {"op": "add", "of": [{"op": "plane", "point": [0, 60, 0]}, NOISE]}, "style": "alpine"},
    "own shape": {"field": {"op": "sphere", "center": [80, 60, 80], "radius": 30}, "preset": "canyons"},
}


def seen_from_above(daemon, world, origin, size, base=(0, 0, 0), **params):
    """What one camera, fixed in the world, sees of the middle of the window at `base`."""
    eye, target = (np.add(point, base) - origin for point in ([90, 150, 96], [80, 60, 80]))
    place = {"origin": origin, "size": size, "eye": eye, "target": target}
    place = {name: np.asarray(value).tolist() for name, value in place.items()}
    return pixels(daemon.run("terrain.png", **world, **place, **params, width=64, height=64, fov=14, samples=1))


def assert_alike(picture, other):
    assert picture[..., :3].std(axis=(0, 1)).max() > 2
    assert (np.abs(picture - other).max(axis=2) > 2).mean() < 0.002


@pytest.mark.parametrize("world", WORLDS)
def test_colours_do_not_move_with_the_window(daemon, world):
    """Each window keeps the same land on the sun's side and above, where shadows come from."""
    first = seen_from_above(daemon, WORLDS[world], [0, 0, 0], SIZE)
    for low, high in (([0, 18, 0], [0, 0, 0]), ([0, -37, 13], [0, 0, 0]), ([0, 0, -50], [31, 0, 0])):
        assert_alike(first, seen_from_above(daemon, WORLDS[world], low, SIZE + high - low))


@pytest.mark.parametrize("height", [40900, -(2**39)])
def test_colours_hold_their_place_at_any_height(daemon, height):
    base = np.array([4090, height, -(2**38)])
    world = {"field": {"op": "add", "of": [{"op": "plane", "point": [0, height + 60, 0]}, NOISE]}}
    first = seen_from_above(daemon, world, base, SIZE, base)
    assert_alike(first, seen_from_above(daemon, world, base + [9, 25, 7], SIZE + [0, 6, 0], base))


def test_colours_stay_behind_as_the_window_scrolls_upward(daemon):
    scroll = {"scroll": True, "scroll_direction": [0, 1, 0], "scroll_speed": 1, "time": 17.5}
    first = seen_from_above(daemon, WORLDS["hills"], [0, 0, 0], SIZE)
    assert_alike(first, seen_from_above(daemon, WORLDS["hills"], [0, 0, 0], SIZE, [0, -17.5, 0], **scroll))


def wall(daemon, field, **params):
    """The green of the face at z = 50.4, from straight ahead at 8 pixels a cell."""
    camera = {"eye": [40, 40, 350.4], "target": [40, 40, 0], "fov": float(np.degrees(2 * np.arctan(20 / 300)))}
    params = {"size": 96, "width": 320, "height": 320, "background": "black", "color": "#c0c0c0", **camera, **params}
    return pixels(daemon.run("terrain.png", field=field, **params))[..., 1].astype(float)


BLOCK = {"op": "box", "center": [40.3, 40.2, 35.4], "size": [70, 70, 30]}


def test_a_flat_wall_is_lit_like_one_that_leans_a_little(daemon):
    leaning = {"op": "plane", "normal": [0, 0.01, 1], "point": [0, 40, 50.4]}
    assert abs(wall(daemon, BLOCK).mean() / wall(daemon, {"op": "min", "of": [BLOCK, leaning]}).mean() - 1) < 0.02


def test_the_shadow_of_a_straight_edge_is_straight(daemon):
    """A slanted bar shades the wall. The bare wall, lit and unlit, takes out the rock's pattern."""
    bar = {"op": "path", "points": [[-20, 32, 60], [110, 62, 60]], "radius": 3}
    shaded, bare, dark = (
        wall(daemon, field, lighting="shadows", sun=[azimuth, 27])[:, 10:200] ** 2
        for field, azimuth in (({"op": "max", "of": [BLOCK, bar]}, 220), (BLOCK, 220), (BLOCK, 40))
    )
    edge = 40 - (2 * shaded < bare + np.minimum(dark, bare))[::-1].argmax(axis=0) / 8  # From the top, in cells.
    assert 5 < edge.min() < edge.max() < 38
    columns = np.arange(len(edge))
    assert np.abs(edge - np.polyval(np.polyfit(columns, edge, 1), columns)).max() < 0.75


FLAT = {"op": "plane", "point": [0, 20.5, 0]}
PILLAR = {"op": "max", "of": [FLAT, {"op": "box", "center": [64, 20, 64], "size": [6, 41, 6]}]}
MAP = {"size": 128, "eye": [64, 84.5, 64], "target": [64, 20.5, 64], "fov": 90, "width": 256, "height": 256}


def mapped(daemon, field, **params):
    """From straight above, at 2 pixels a cell."""
    return pixels(daemon.run("terrain.png", field=field, projection="orthographic", **MAP, **params), "RGB")


@pytest.mark.parametrize("sun", [[0, 45], [90, 30], [215, 25]])
def test_a_shadow_falls_where_the_sun_puts_it(daemon, sun):
    """The pillar stands 20 cells high. Its shadow's tip is measured along the ground, away from the sun."""
    plain, cast = (mapped(daemon, PILLAR, sun=sun, lighting=name, color="white") for name in ("plain", "shadows"))
    z, x = (np.argwhere(cast[..., 0] < 0.87 * plain[..., 0]) / 2 - 64).T
    azimuth, elevation = np.radians(sun)
    along, aside = z * np.cos(azimuth) - x * np.sin(azimuth), x * np.cos(azimuth) + z * np.sin(azimuth)
    half_width = 3 * (abs(np.cos(azimuth)) + abs(np.sin(azimuth)))
    assert abs(along.max() - half_width - 20 / np.tan(elevation)) < 2.2 / np.sin(elevation)
    assert along.min() > -half_width - 1 and np.abs(aside).max() < half_width + 1


def test_the_light_reddens_and_fails_as_the_sun_sinks(daemon):
    view = {"preset": "hills", "view_distance": 256, "width": 96, "height": 54}
    noon, dusk, night = (
        pixels(daemon.run("terrain.png", **view, sun=[240, elevation]), "RGB").mean(axis=(0, 1))
        for elevation in (80, 3, -10)
    )
    assert noon.sum() > dusk.sum() > 1.5 * night.sum() > 100
    assert dusk[0] / dusk[2] > 1.2 * noon[0] / noon[2]


def test_water_deepens_in_colour_and_ends_at_its_level(daemon):
    slope = {"op": "plane", "point": [64, 20.5, 0], "normal": [0.25, 1, 0]}
    dry, wet = (mapped(daemon, slope, **level, color="white").mean(axis=0) for level in ({}, {"water_level": 20.5}))
    assert np.abs(dry - wet)[:70].max() < 1
    red, _, blue = wet[[140, 170, 250]].T
    assert red[0] > red[1] > red[2] and blue[2] > 2 * red[2]


def test_water_mirrors_the_land(daemon):
    """A red pillar, seen from just over the water, shows as far below the waterline as above it."""
    camera = {"eye": [64, 31, 127], "target": [64, 30, 67], "fov": 30, "width": 128, "height": 128}
    picture = pixels(daemon.run("terrain.png", field=PILLAR, size=128, water_level=30, color="red", **camera), "RGB")
    is_red = (picture[..., 0] > picture[..., 2])[:, 60:68].mean(axis=1) > 0.5
    assert is_red[:64].sum() > 35 and abs(is_red[64:].sum() - is_red[:64].sum()) < 8


@pytest.mark.parametrize("corner", [0, 4090, 2**40 - 200])
def test_the_ground_has_detail_at_eye_height_however_far_out(daemon, corner):
    """Neighbouring pixels differ, by about as much everywhere, and a tiny step changes next to nothing."""
    world = {"field": FLAT, "origin": [corner, 0, -corner], "size": 64, "width": 320, "height": 180, "samples": 1}
    here, nudged = (
        pixels(daemon.run("terrain.png", **world, eye=[5 + step, 22.5, 5], target=[7 + step, 20.5, 6]), "RGB")
        for step in (0, 0.001)
    )
    contrast = np.abs(np.diff(here, axis=1)).mean()
    assert 2 < contrast < 20 and np.abs(here - nudged).mean() < contrast / 2
