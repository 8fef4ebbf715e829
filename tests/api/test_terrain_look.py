"""A terrain's colours and light belong to the place in the world, and have no artefacts."""

import numpy as np
import pytest

from meshes import read_pfm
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


def neighbourhoods(image):
    """The nine images that hold each inner pixel's neighbours; the fifth is the pixel itself."""
    return np.array([np.roll(image, (y, x), axis=(0, 1))[1:-1, 1:-1] for y in (-1, 0, 1) for x in (-1, 0, 1)])


def test_no_pixel_of_open_land_is_dark_alone(daemon):
    """Only on a silhouette or a crag, where the depth jumps, may a pixel differ sharply from all around it."""
    params = {"preset": "hills", "eye": [20, 110, 240], "target": [128, 40, 128], "fov": 60, "samples": 1}
    for seed in range(2):
        light = neighbourhoods(pixels(daemon.run("terrain.png", **params, seed=seed, color="white"))[..., 0])
        depth = neighbourhoods(read_pfm(daemon.run("terrain.pfm", **params, seed=seed)))
        darker = np.delete(light, 4, axis=0).min(axis=0) - light[4]
        assert darker[np.ptp(depth, axis=0) < 2].max() < 50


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
    """A slanted ledge shades the wall. Dividing by the bare wall takes out the rock's pattern."""
    slant = {"op": "plane", "normal": [0.3, -1, 0], "point": [20, 62, 0]}
    ledge = {"op": "min", "of": [slant, {"op": "box", "center": [40, 70, 55], "size": [200, 40, 20]}]}
    share = (wall(daemon, {"op": "max", "of": [BLOCK, ledge]}) / wall(daemon, BLOCK))[:, 10:200]
    lit = np.clip((share - 0.6) / 0.25, 0, 1)
    edge = lit.sum(axis=0) / 8
    assert 5 < edge.min() < edge.max() < 38
    columns = np.arange(len(edge))
    assert np.abs(edge - np.polyval(np.polyfit(columns, edge, 1), columns)).max() < 0.75
