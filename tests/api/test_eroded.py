"""The node `eroded`, and the presets that are made of it."""

import numpy as np
import pytest
from scipy import ndimage

from meshes import read_nrrd
from stored_worlds import World

FAR = 2**40
SIDE = 384


def noise(daemon, octaves, op="eroded", origin=0, **members):
    """Its values by z and x, with hills 192 cells apart."""
    field = {"op": op, "frequency": [0.5, 0, 0.5], "octaves": octaves, "amplitude": 100, **members}
    grid = daemon.run("terrain.nrrd", field=field, size=[SIDE, 1, SIDE], origin=[origin, 0, -origin])
    return (read_nrrd(grid)[1][:, 0].astype(float) - 0.5) * 128


def octaves_of(daemon, count, **members):
    """Each octave's part, where the hills have an amplitude of 100. The gullies' start at a quarter of that."""
    totals = np.cumsum([1, *(0.25 * 0.5 ** np.arange(count - 1))])
    sums = [total * noise(daemon, index + 1, **members) for index, total in enumerate(totals)]
    return np.diff([0 * sums[0], *sums], axis=0)


def degrees_off_slope(gullies, ground):
    """The median angle between the gullies' contours and the ground's way down. Unrelated noise gives 45."""
    (gully_z, gully_x), (ground_z, ground_x) = np.gradient(gullies), np.gradient(ground)
    along, across = gully_x * ground_x + gully_z * ground_z, gully_x * ground_z - gully_z * ground_x
    return np.median(np.degrees(np.arctan2(np.abs(along), np.abs(across))))


def test_its_hills_are_perlin_noise_as_a_height_map(daemon):
    assert np.abs(noise(daemon, 1, frequency=0.5) - noise(daemon, 1, "perlin")).max() < 1e-3


@pytest.mark.parametrize(("seed", "origin"), [(1, 0), (2, 0), (3, FAR - SIDE)])
def test_gullies_run_down_the_slope_and_branch(daemon, seed, origin):
    hills, large, small = octaves_of(daemon, 3, seed=seed, origin=origin)
    assert degrees_off_slope(large, hills) < 27
    assert degrees_off_slope(small, hills + large) < degrees_off_slope(small, hills) < 38
    assert degrees_off_slope(noise(daemon, 1, "perlin", origin, frequency=[2, 0, 2]), hills) > 40


def test_gullies_are_shallow_in_low_ground_and_never_break_it(daemon):
    hills, *gullies = octaves_of(daemon, 4)
    assert sum(gullies)[hills < -25].std() < 0.5 * sum(gullies)[hills > 15].std()
    # A jump would be as high however far the noise were stretched.
    steps = [np.abs(np.diff(noise(daemon, 4, frequency=each, seed=1))).max() / each for each in (0.16, 0.04, 0.01)]
    assert max(steps) < 12


@pytest.mark.parametrize("frequency", [0, [0, 1, 3], 1000])
def test_extreme_members_keep_it_within_its_amplitude(daemon, frequency):
    values = noise(daemon, 12, frequency=frequency, persistence=1, lacunarity=4, origin=FAR - SIDE)
    assert np.abs(values).max() <= 104


def test_its_bytes_depend_on_neither_threads_nor_instruction_set(daemon, start_daemon):
    other = start_daemon("--threads", 3, env={"ISOFORGE_SIMD": "baseline"})
    for preset, x in (("highlands", 0), ("highlands", -FAR), ("coast", FAR - 99)):
        params = {"preset": preset, "size": [99, 128, 70], "origin": [x, 0, 40]}
        assert daemon.run("terrain.glb", **params) == other.run("terrain.glb", **params)


@pytest.mark.parametrize(("preset", "water"), [("highlands", 24), ("coast", 28)])
def test_the_default_window_has_water_below_high_ground(daemon, preset, water):
    heights = np.frombuffer(daemon.run("terrain.r16", preset=preset), "<u2") / 65535 * 128
    assert 0.1 < np.mean(heights < water) < 0.6
    assert heights.min() > 0 and water + 40 < heights.max() < 128


def test_the_coast_has_stacks_and_an_arch_and_no_floating_rock(daemon):
    above_beaches = daemon.run("terrain.nrrd", preset="coast", size=[256, 64, 256], origin=[0, 32, 0], ground_height=64)
    solid = read_nrrd(above_beaches)[1] > 0.5
    (rocks, rock_count), (_, foot_count) = ndimage.label(solid), ndimage.label(solid[:, 0])
    assert set(np.unique(rocks[:, 0])) == set(range(rock_count + 1))
    assert foot_count > rock_count > 4


def test_a_presets_water_follows_the_ground_and_stays_with_a_world(daemon):
    def level(**params):
        return daemon.job("terrain", ["glb"], size=8, **params)["params"].get("water_level")

    assert level(preset="coast", ground_height=500) == 464
    assert level(preset="coast", water_level=3) == 3
    assert level(preset="hills") is None
    world = World.create(daemon, preset="highlands")
    assert (level(world=world.name), level(world=world.name, water_level=3)) == (24, 3)
    assert daemon.delete(world.path).ok
