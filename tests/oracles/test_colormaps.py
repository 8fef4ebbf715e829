"""The well-known colormaps are matplotlib's, so that a value reads the same from another program's colour bar."""

import io

import matplotlib
import numpy as np
import pytest
import trimesh

from test_particle_files import table

STEPS = np.arange(256)


@pytest.mark.parametrize("name", ["viridis", "inferno", "turbo", "coolwarm"])
def test_colours_are_the_published_ones(daemon, name):
    balls = daemon.upload(table("x,y,z,step", [[4 * (step % 16), 4 * (step // 16), 0, step] for step in STEPS]))
    params = {"particles": balls["id"], "radius": 1, "cell_size": 0.5, "color_by": "step", "color_range": [0, 255]}
    mesh = trimesh.load(io.BytesIO(daemon.run("metaballs.ply", **params, colormap=name)), "ply", process=False)
    steps = np.round(mesh.vertices[:, :2] / 4).astype(int) @ [1, 16]
    assert np.array_equal(np.unique(steps), STEPS)
    published = np.round(255 * matplotlib.colormaps[name](steps))
    assert np.abs(mesh.visual.vertex_colors - published).max() <= 2
