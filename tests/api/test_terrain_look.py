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
    """A slanted ledge shades the wall. The bare wall, lit and unlit, takes out the rock's pattern."""
    slant = {"op": "plane", "normal": [0.3, -1, 0], "point": [20, 62, 0]}
    ledge = {"op": "min", "of": [slant, {"op": "box", "center": [40, 70, 55], "size": [200, 40, 20]}]}
    shaded, bare, dark = (
        wall(daemon, field, lighting="shadows", sun=[azimuth, 27])[:, 10:200] ** 2
        for field, azimuth in (({"op": "max", "of": [BLOCK, ledge]}, 220), (BLOCK, 220), (BLOCK, 40))
    )
    lit = 2 * shaded >= bare + dark
    edge = lit.sum(axis=0) / 8
    assert 5 < edge.min() < edge.max() < 38
    columns = np.arange(len(edge))
    assert np.abs(edge - np.polyval(np.polyfit(columns, edge, 1), columns)).max() < 1.25  # As is the mesh's edge.
