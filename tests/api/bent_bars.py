"""Poses in which parts turn far."""

import numpy as np

from meshes import Mesh

LENGTH = 8


def bar(rings=60, around=16):
    """A closed round bar of radius 0.5, from y = 0 to LENGTH."""
    y, angle = np.meshgrid(np.linspace(0, LENGTH, rings), np.arange(around) * 2 * np.pi / around, indexing="ij")
    points = np.stack([np.cos(angle) / 2, y, np.sin(angle) / 2], -1).reshape(-1, 3)
    a = np.arange(rings * around).reshape(rings, around)
    b = np.roll(a, -1, 1)
    sides = np.stack([a[:-1], a[1:], b[1:], a[:-1], b[1:], b[:-1]], -1).reshape(-1, 3)
    caps = [np.c_[a[0], b[0], np.full(around, a.size)], np.c_[b[-1], a[-1], np.full(around, a.size + 1)]]
    return Mesh(np.r_[points, [[0, 0, 0], [0, LENGTH, 0]]], np.concatenate([sides, *caps]))


def bent(mesh, degrees, start=0.0):
    """Its height, from the share `start` of it up, is curled into an arc about z."""
    x, y, z = mesh.positions.T
    low, middle = y.min() + start * np.ptp(y), (x.min() + x.max()) / 2
    radius = (y.max() - low) / np.radians(degrees)
    angle, arm = np.maximum(y - low, 0) / radius, radius - (x - middle)
    return Mesh(
        np.c_[middle + radius - arm * np.cos(angle), np.minimum(y, low) + arm * np.sin(angle), z], mesh.triangles
    )


def twisted(mesh, degrees):
    x, y, z = mesh.positions.T
    across = (x + 1j * z) * np.exp(1j * np.radians(degrees) * y / LENGTH)
    return Mesh(np.c_[across.real, y, across.imag], mesh.triangles)


def mean_edge(mesh):
    return np.linalg.norm(mesh.corners - np.roll(mesh.corners, 1, 1), axis=2).mean()
