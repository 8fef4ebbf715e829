"""The camera that a view to the horizon opens with, held to what rays from it find."""

import numpy as np
import pytest

from stream_client import Stream

SEEDS = [0, 1, 2, 3, 4, 1234567]
UP, DOWN = [0, 1, 0], [0, -1, 0]


def camera_of(daemon, params, **options):
    with Stream(daemon) as stream:
        stream.send("subscribe", kind="terrain", params=params, window=1, **options)
        return stream.receive()["camera"]


class Opening:
    """`depths` and `heights` are those of a picture of 9 by 15 pixels. Where the sky shows, depth is infinite."""

    def __init__(self, daemon, **params):
        self.daemon, self.params = daemon, params
        camera = camera_of(daemon, {**params, "view_distance": 512})
        self.eye = np.add(camera["eye"], params.get("origin", 0))
        ahead = np.subtract(camera["target"], camera["eye"], dtype=float)
        ahead /= np.linalg.norm(ahead)
        right = np.cross(ahead, UP) / np.linalg.norm(np.cross(ahead, UP))
        v, u = np.mgrid[0.38:-0.38:9j, -0.68:0.68:15j][..., None]
        self.points = self.cast(self.eye, ahead + u * right + v * np.cross(right, ahead))
        self.depths, self.heights = np.linalg.norm(self.points - self.eye, axis=2), self.points[..., 1]

    def cast(self, starts, ways):
        rays = np.concatenate(np.broadcast_arrays(starts, ways), axis=-1)
        query = {"params": self.params, "rays": rays.reshape(-1, 6).tolist(), "max_distance": 500}
        hits = self.daemon.post("/v1/query/terrain", json=query).json()["hits"]
        return np.reshape([hit["position"] if hit else [np.inf] * 3 for hit in hits], (*rays.shape[:-1], 3))

    def height_of(self, way):
        return self.cast(self.eye, way)[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_caves_open_in_a_hall_with_daylight_in_view(daemon, seed):
    view = Opening(daemon, preset="caves", seed=seed)
    assert view.height_of(DOWN) < view.eye[1] < view.height_of(UP) < np.inf
    assert np.median(view.depths) > 25
    seen = view.points[view.depths < 150]
    assert np.isinf(view.cast(seen + np.array([0, 0.5, 0]), UP)[:, 1]).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_islands_open_facing_one(daemon, seed):
    view = Opening(daemon, preset="islands", seed=seed)
    assert 50 < view.depths[4, 7] < 260 and np.isinf(view.depths).mean() > 0.2 and view.depths.min() > 15


@pytest.mark.parametrize("seed", SEEDS)
def test_canyons_open_over_a_gorge(daemon, seed):
    view = Opening(daemon, preset="canyons", seed=seed)
    assert view.eye[1] - view.height_of(DOWN) > 45 and np.isinf(view.height_of(UP))
    assert np.ptp(view.heights[view.depths < 250]) > 45


@pytest.mark.parametrize("preset", [None, "hills", "mountains", "highlands", "coast"])
def test_other_land_opens_with_sky_above_it_wherever_the_window_is(daemon, preset):
    for seed, origin in enumerate([[0, 0, 0], [2**40 - 900, -300, -77], [5000, 40, 1]]):
        view = Opening(daemon, preset=preset, seed=seed, origin=origin)
        assert np.isinf(view.height_of(UP)) and np.isinf(view.depths[0]).mean() > 0.5
        assert np.isfinite(view.depths[-1]).all() and view.depths.min() > 15


def test_the_users_camera_and_the_windows_framing_stay(daemon):
    params = {"preset": "caves"}
    opening = camera_of(daemon, {**params, "view_distance": 300})
    assert camera_of(daemon, params, view_distance=2000, lod=True) == opening != camera_of(daemon, params)
    assert camera_of(daemon, params, view_distance=64) == camera_of(daemon, params)
    assert camera_of(daemon, {**params, "view_distance": 300, "eye": [1, 2, 3]})["eye"] == [1, 2, 3]
    assert camera_of(daemon, {"field": -5, "view_distance": 300}) == camera_of(daemon, {"field": -5})
