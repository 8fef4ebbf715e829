"""Models to morph, and measures of a morph's frames that share no code with the product."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.transform import Rotation

import model_files
from meshes import Mesh


def read_obj(text):
    """Its `v` lines in order, and its faces as fans."""
    points, faces = model_files.read_obj(text)
    return Mesh(points, np.array([(f[0], f[i], f[i + 1]) for f in faces for i in range(1, len(f) - 1)]))


def write_obj(mesh):
    points = (f"v {x!r} {y!r} {z!r}\n" for x, y, z in mesh.positions.astype(float).tolist())
    return "".join([*points, *(f"f {a} {b} {c}\n" for a, b, c in mesh.triangles + 1)]).encode()


def ball(count=600):
    """A unit sphere, with its points on a golden spiral."""
    height = 1 - (2 * np.arange(count) + 1) / count
    ring = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (3 - 5**0.5) * np.arange(count))
    points = np.c_[ring.real, height, ring.imag]
    mesh = Mesh(points, ConvexHull(points).simplices)
    inward = np.einsum("ij,ij->i", mesh.face_vectors(), mesh.corners[:, 0]) < 0
    mesh.triangles[inward] = mesh.triangles[inward, ::-1]
    return mesh


def heap(parts, triangles):
    """One mesh of several that have the same triangles."""
    return Mesh(np.concatenate(parts), np.concatenate([triangles + i * len(parts[0]) for i in range(len(parts))]))


def creature(seed):
    """A random trunk with four limbs and a head: ellipsoids that pass through each other."""
    random, unit = np.random.default_rng(seed), ball()
    parts = [unit.positions * random.uniform(0.35, 0.8, 3)]
    for girth in [*random.uniform(0.13, 0.2, 4), 0.3]:
        length = random.uniform(0.5, 0.8)
        limb = unit.positions * [length, girth, girth] + [0.8 * length, 0, 0]
        parts.append(Rotation.random(random_state=random).apply(limb))
    return heap(parts, unit.triangles)


def box_of(mesh):
    """(centre, longest side)"""
    low, high = mesh.corners.min(axis=(0, 1)), mesh.corners.max(axis=(0, 1))
    return (low + high) / 2, (high - low).max()


def fitted(mesh, onto):
    (centre, side), (new_centre, new_side) = box_of(mesh), box_of(onto)
    return Mesh((mesh.positions - centre) * new_side / side + new_centre, mesh.triangles)


def lidded(mesh):
    """With a fan across its hole, if it has one: a closed frame must have some surface there."""
    rim = mesh.edge_faults()[0]
    if len(rim) == 0:
        return mesh
    fan = np.c_[rim[:, ::-1], np.full(len(rim), len(mesh.positions))]
    return Mesh(np.r_[mesh.positions, [mesh.positions[rim[:, 0]].mean(axis=0)]], np.r_[mesh.triangles, fan])


def surface_points(mesh, count):
    """Spread evenly by area."""
    random, areas = np.random.default_rng(0), np.linalg.norm(mesh.face_vectors(), axis=1)
    corners = mesh.corners[random.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("ij,ijk->ik", random.dirichlet([1, 1, 1], count), corners)


def share_within(mesh, other, distance):
    """A lower bound on the share of one surface that lies within `distance` of another."""
    dense = surface_points(other, int(12 * other.area() / distance**2) + 1000)
    dense = np.vstack([dense, other.corners.mean(axis=1)])  # A speck may get no sample of its own.
    tree = cKDTree(dense, balanced_tree=False, compact_nodes=False)
    return (tree.query(surface_points(mesh, 10_000))[0] < distance).mean()


def piece_volumes(mesh):
    """Of each connected surface; a cavity's is negative."""
    starts, ends = mesh.triangles[:, :2].ravel(), mesh.triangles[:, 1:].ravel()
    edges = coo_matrix((np.ones(len(starts)), (starts, ends)), shape=[len(mesh.positions)] * 2)
    pieces = connected_components(edges, directed=False)[1][mesh.triangles[:, 0]]
    cones = np.einsum("ij,ij->i", mesh.corners[:, 0] - mesh.positions.mean(axis=0), mesh.face_vectors()) / 6
    return np.bincount(pieces, cones)


def occupancy(mesh, low, spacing, count):
    """Which points of a cubic lattice a closed mesh encloses. No triangle may be wider than the spacing."""
    corners = (mesh.corners - low) / spacing
    ray = np.ceil(corners[:, :, :2].min(axis=1))
    x, y = (corners[:, :, :2] - ray[:, None]).transpose(2, 0, 1)
    weights = np.roll(x, -1, 1) * np.roll(y, -2, 1) - np.roll(x, -2, 1) * np.roll(y, -1, 1)
    hit = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
    weights, ray = weights[hit], ray[hit].astype(int)
    depth = np.ceil((weights * corners[hit, :, 2]).sum(axis=1) / weights.sum(axis=1)).astype(int)
    crossings = np.zeros([count] * 3, np.int8)
    np.add.at(crossings, (ray[:, 0], ray[:, 1], depth), -np.sign(weights[:, 0]).astype(np.int8))
    inside = crossings.cumsum(axis=2, dtype=np.int8)
    assert not inside[:, :, -1].any()
    return inside > 0


def assert_sound_morph(frames, first, last, resolution):
    """All that a field morph promises of its frames, when `last` is fitted onto `first`."""
    centre, side = box_of(first)
    spacing = 1.01 * side / (0.875 * resolution - 2)
    low, count = centre - spacing * (resolution / 2 + np.sqrt([7, 10, 13])), resolution + 8
    volumes, before = [], None
    for index, frame in enumerate(frames):
        frame.assert_closed()
        pieces, inside = piece_volumes(frame), occupancy(frame, low, spacing, count)
        volumes.append(pieces.sum())
        assert pieces.max() >= 0.97 * pieces[pieces > 0].sum(), f"frame {index} is in pieces"
        assert index == 0 or (inside & before).sum() >= 0.8 * (inside | before).sum(), f"frame {index} jumps"
        before = inside
    assert 0.95 * min(volumes[0], volumes[-1]) <= min(volumes) and max(volumes) <= 1.05 * max(volumes[0], volumes[-1])
    for frame, given in ((frames[0], first), (frames[-1], fitted(last, first))):
        assert share_within(frame, lidded(given), side / resolution) >= 0.98
        assert share_within(given, frame, side / resolution) >= 0.98 or len(piece_volumes(given)) > 1  # Buried faces.
