"""A small liquid simulation (Macklin and Müller, "Position Based Fluids", 2013), as a source of real particles.

Lengths are in particle spacings, and times in steps. Run it to write a larger splash, as arrays that isoforge reads:

    python3 tests/api/liquid.py crown 14 splash_%03d.npy
"""

import sys

import numpy as np
from scipy.spatial import cKDTree

SUPPORT = 2.0
ITERATIONS = 4
VISCOSITY = 0.15
COHESION = 0.008  # The most that a lack of neighbours pulls, as a share of the rest density.


def kernel(distance):
    """Wendland's C2 function, which integrates to 1, and its slope over the distance."""
    rest = np.maximum(1 - distance / SUPPORT, 0)
    cube = rest * rest * rest * (21 / (2 * np.pi * SUPPORT**3))
    return cube * rest * (5 - 4 * rest), cube * (-20 / SUPPORT**2)


def block(*sides):
    """A lattice that fills the box from the origin to `sides`."""
    return np.indices(sides).reshape(3, -1).T + 0.5


REST_DENSITY = kernel(np.linalg.norm(block(5, 5, 5) - 2.5, axis=1))[0].sum()


def wall(distance):
    """The density that the liquid behind a wall would add, and its slope."""
    rest = np.clip(1 - distance / 1.3, 0, 1)
    return 0.5 * rest**2.3, -0.5 * 2.3 / 1.3 * rest**1.3


def simulate(points, velocities, tank, gravity):
    """Yields the positions and velocities after each step. The tank has no lid."""
    x, v = np.float32(points.T.copy()), np.float32(velocities.T.copy())
    count, high = len(points), np.float32([tank[0], np.inf, tank[1]])[:, None]

    def total(index, values):
        return np.bincount(index, values, count).astype(np.float32)

    def spread(values):
        return np.stack([total(i, axis) - total(j, axis) for axis in values])

    while True:
        v[1] -= gravity
        moved = np.clip(x + v, 0.2, high - 0.2)
        i, j = cKDTree(moved.T, balanced_tree=False).query_pairs(SUPPORT, output_type="ndarray").T.copy()
        for _ in range(ITERATIONS):
            apart = moved.take(i, axis=1) - moved.take(j, axis=1)
            weight, slope = kernel(np.sqrt((apart * apart).sum(axis=0)))
            (below, below_slope), (above, above_slope) = wall(moved), wall(high - moved)
            density = kernel(0)[0] + total(i, weight) + total(j, weight) + (below + above).sum(axis=0)
            pressure = np.clip(density / REST_DENSITY - 1, -COHESION, 0.2)
            moved -= spread(apart * (slope * (pressure[i] + pressure[j]))) + pressure * (below_slope - above_slope)
            moved = np.clip(moved, 0.2, high - 0.2)
        v, x = moved - x, moved
        v -= VISCOSITY * spread((v.take(i, axis=1) - v.take(j, axis=1)) * weight)
        yield x.T.copy(), v.T.copy()


def shaken(points):
    return points + np.random.default_rng(1).uniform(-0.05, 0.05, points.shape)


def dam_break(size):
    """A column falls from a corner, and climbs the far walls."""
    points = shaken(block(size, 3 * size // 2, size))
    return simulate(points, np.zeros_like(points), (3 * size, 3 * size // 2), 0.06 / size)


def crown(size):
    """A drop of this radius falls into a shallow pool."""
    side, depth = 9 * size, max(size // 2, 3)
    drop = block(*[2 * size] * 3) - size
    drop = drop[np.linalg.norm(drop, axis=1) < size] + (side / 2, depth + size, side / 2)
    points = shaken(np.vstack([block(side, depth, side), drop]))
    velocities = np.zeros_like(points)
    velocities[-len(drop) :, 1] = -0.45
    return simulate(points, velocities, (side, side), 0.009 / size)


def as_records(points, velocities):
    records = np.empty(len(points), [("position", "f4", 3), ("velocity", "f4", 3)])
    records["position"], records["velocity"] = points, velocities
    return records


if __name__ == "__main__":
    scene, size, pattern = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    steps = {"crown": 12 * size, "dam_break": 24 * size}[scene]
    for step, state in zip(range(steps), globals()[scene](size), strict=False):
        if step % 4 == 0:
            np.save(pattern % (step // 4), as_records(*state))
