"""Particles with named arrays, in and out."""

import numpy as np
import pytest

import isoforge
import liquid

POINTS = liquid.block(8, 6, 6) * 0.1


def test_a_bare_array_is_a_fluid(engine):
    mesh = engine.metaballs(particles=POINTS).mesh()
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(len(POINTS) * 0.1**3, rel=0.1)
    assert mesh.attributes == {}


def test_named_arrays_reach_the_vertices(engine):
    frames = [{"position": POINTS, "velocity": POINTS * 0 + [1, 2, k], "v_x": np.full(len(POINTS), 7)} for k in (3, 4)]
    mesh = engine.metaballs(particles=frames, attributes=["velocity", "v_x"], color_by="y").mesh(time=1)
    assert mesh.attributes["velocity"].shape == mesh.vertices.shape and mesh.attributes["v_x"].ndim == 1
    assert np.allclose(mesh.attributes["velocity"], [1, 2, 4]) and np.allclose(mesh.attributes["v_x"], 7)
    records = engine.metaballs(particles=liquid.as_records(POINTS, POINTS), color_by="y").mesh()
    assert np.array_equal(records.faces, mesh.faces) and np.array_equal(records.colors, mesh.colors)


@pytest.mark.parametrize("particles", [{}, {"position": POINTS, "heat": [1, 2]}, {"position": POINTS, "name": "water"}])
def test_arrays_that_do_not_fit_are_refused(particles):
    with pytest.raises(isoforge.InvalidError, match="for each particle"):
        isoforge.metaballs(particles=particles).mesh()
