"""Pictures to the horizon, and how they change as the eye moves."""

import numpy as np
import pytest

from flights import PRESETS, Flight


@pytest.mark.parametrize(("seed", "preset"), list(enumerate(PRESETS)))
def test_no_step_of_a_flight_pops(daemon, seed, preset):
    with Flight(
        daemon, preset, seed, rise=0 if preset == "caves" else 30, view_distance=300, width=192, height=108
    ) as f:
        shares = f.pops(24).values()
    assert 0 < max(shares) <= 0.02


@np.errstate(divide="ignore", invalid="ignore")
def nearest_hit(corners, way):
    """Möller and Trumbore's test, for a ray from zero and triangles whose corners are [triangle, corner, axis]."""
    start, one, other = -corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    across, along = np.cross(way, other), np.cross(start, one)
    scale = (one * across).sum(axis=1)
    u, v, depth = (start * across).sum(axis=1) / scale, along @ way / scale, (other * along).sum(axis=1) / scale
    return depth[(u >= 0) & (v >= 0) & (u + v <= 1) & (depth > 0)].min(initial=np.inf)


def test_a_picture_shows_the_streams_own_chunks(daemon, stream):
    origin, eye, (width, height) = [2**40 - 3000, 0, -70], np.array([3.3, 230, 7.7]), (5, 3)
    view = {"eye": eye.tolist(), "target": (eye - [0, 100, 0]).tolist(), "fov": 90, "width": width, "height": height}
    params = {"preset": "mountains", "origin": origin, "view_distance": 500}
    stream.subscribe("terrain", params)
    stream.request("view", eye=view["eye"])
    mesh = stream.mesh(origin)
    corners = (mesh.positions - eye)[mesh.triangles]
    depths = np.frombuffer(daemon.run("terrain.pfm", **params, **view)[-4 * width * height :], "<f4")
    ways = [[2 * (i % width - 2) / height, -1, -2 * (i // width - 1) / height] for i in range(width * height)]
    assert len({key[0] for key in stream.shown}) > 1
    assert depths == pytest.approx([nearest_hit(corners, np.array(way)) for way in ways], abs=0.05)


def test_mesh_files_ignore_the_distance(daemon):
    assert daemon.run("terrain.glb", size=32, view_distance=500) == daemon.run("terrain.glb", size=32)
