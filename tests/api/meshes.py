"""Readers and checks that share no code with the product."""

import json
import struct
from dataclasses import dataclass

import numpy as np


@dataclass
class Mesh:
    positions: np.ndarray
    triangles: np.ndarray
    normals: np.ndarray = None
    colors: np.ndarray = None

    @property
    def corners(self):
        return self.positions.astype(np.float64)[self.triangles]

    def face_vectors(self):
        """Each face's normal, twice as long as its area."""
        a, b, c = self.corners.transpose(1, 0, 2)
        return np.cross(b - a, c - a)

    def area(self):
        return np.linalg.norm(self.face_vectors(), axis=1).sum() / 2

    def volume(self):
        """Of a closed mesh; positive if it is wound counter-clockwise from outside."""
        return np.einsum("ij,ij", self.corners[:, 0] - self.positions.mean(axis=0), self.face_vectors()) / 6

    def welded(self):
        """With vertices at exactly the same position merged."""
        order = np.lexsort(self.positions.T)
        ordered = self.positions[order]
        first = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)][: len(order)]
        number = np.empty(len(order), np.int64)
        number[order] = np.cumsum(first) - 1
        return Mesh(ordered[first], number[self.triangles])

    def edge_faults(self):
        """(open, non-manifold): directed edges, as vertex pairs, that have no opposite, and that occur twice."""
        start = self.triangles.astype(np.int64).ravel()
        end = np.roll(self.triangles, -1, axis=1).astype(np.int64).ravel()
        keys, counts = np.unique(start << 32 | end, return_counts=True)
        pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
        return pairs[~np.isin(pairs[:, 1] << 32 | pairs[:, 0], keys, assume_unique=True)], pairs[counts > 1]

    def assert_closed(self):
        """Not empty, with no open or non-manifold edge and no triangle of zero area."""
        assert len(self.triangles) > 0
        open_edges, non_manifold = self.edge_faults()
        assert (len(open_edges), len(non_manifold)) == (0, 0)
        assert np.linalg.norm(self.face_vectors(), axis=1).min() > 0

    def triangle_set(self):
        """The triangles by position, in an order that does not depend on how the mesh was numbered."""
        corners = self.corners
        first = np.lexsort(corners.transpose(2, 0, 1))[:, 0]
        turned = corners[np.arange(len(corners))[:, None], (first[:, None] + np.arange(3)) % 3].reshape(-1, 9)
        return turned[np.lexsort(turned.T)]


def join(meshes):
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.positions for mesh in meshes]),
        np.concatenate([mesh.triangles.astype(np.int64) + starts[i] for i, mesh in enumerate(meshes)]),
        np.concatenate([mesh.normals for mesh in meshes]),
    )


class Glb:
    def __init__(self, data):
        magic, version, length, text_size = struct.unpack_from("<4sIII", data)
        assert (magic, version, length) == (b"glTF", 2, len(data))
        self.json = json.loads(data[20 : 20 + text_size])
        self.binary = memoryview(data)[28 + text_size :]

    def accessor(self, index):
        accessor = self.json["accessors"][index]
        view = self.json["bufferViews"][accessor["bufferView"]]
        item = np.dtype(
            {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        )
        width = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = (view.get("byteStride", width * item.itemsize), item.itemsize)
        return np.ndarray((accessor["count"], width), item, self.binary, offset, strides)


def read_glb(data):
    """All its primitives as one mesh, with the root's translation added. Those that share vertices still do."""
    glb = Glb(data)
    if not glb.json.get("meshes"):
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int64), np.zeros((0, 3)))
    starts, arrays, triangles = {}, {"POSITION": [], "NORMAL": [], "COLOR_0": []}, []
    for primitive in (primitive for mesh in glb.json["meshes"] for primitive in mesh["primitives"]):
        attributes = primitive["attributes"]
        if attributes["POSITION"] not in starts:
            starts[attributes["POSITION"]] = sum(map(len, arrays["POSITION"]))
            for name in arrays.keys() & attributes:
                arrays[name].append(glb.accessor(attributes[name]))
        triangles.append(
            glb.accessor(primitive["indices"]).reshape(-1, 3).astype("u4") + starts[attributes["POSITION"]]
        )
    positions, normals, colors = (np.concatenate(each) if each else None for each in arrays.values())
    positions = positions + np.array(glb.json["nodes"][0].get("translation", [0.0] * 3), np.float64)
    return Mesh(positions, np.concatenate(triangles), normals, colors)


def read_nrrd(data):
    """(header fields, values indexed [z, y, x]) of a raw float32 NRRD."""
    header, _, body = data.partition(b"\n\n")
    fields = dict(line.split(": ", 1) for line in header.decode().splitlines() if ": " in line and line[0] != "#")
    assert (fields["type"], fields["encoding"], fields["endian"]) == ("float", "raw", "little")
    return fields, np.frombuffer(body, "<f4").reshape([int(size) for size in fields["sizes"].split()[::-1]])


def write_nrrd(values, *fields):
    """A raw float32 NRRD of values indexed [z, y, x], with any further header lines."""
    sizes = " ".join(str(size) for size in values.shape[::-1])
    lines = ["NRRD0004", "type: float", "dimension: 3", f"sizes: {sizes}", "endian: little", "encoding: raw", *fields]
    return "\n".join(lines).encode() + b"\n\n" + values.astype("<f4").tobytes()


def read_pfm(data):
    """Depths, with the top row first."""
    magic, size, scale, body = data.split(b"\n", 3)
    assert magic == b"Pf"
    width, height = map(int, size.split())
    return np.frombuffer(body, "<f4" if float(scale) < 0 else ">f4").reshape(height, width)[::-1]
