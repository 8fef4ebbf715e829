"""Readers of OBJ, PLY and STL that share no code with the product. Each gives (positions, polygons)."""

import re
import struct

import numpy as np

PLY_TYPES = {"char": "b", "uchar": "B", "uint8": "B", "short": "h", "ushort": "H", "int": "i", "int32": "i"}
PLY_TYPES |= {"uint": "I", "float": "f", "float32": "f", "double": "d"}


def obj_lines(data, keyword):
    text = data.decode("utf-16" if data[:2] == b"\xfe\xff" else "latin-1")
    return [words[1:] for words in map(str.split, text.splitlines()) if words[:1] == [keyword]]


def read_obj(data):
    positions = np.array([words[:3] for words in obj_lines(data, "v")], float).reshape(-1, 3)
    return positions, [[int(corner.split("/")[0]) - 1 for corner in face] for face in obj_lines(data, "f")]


def ply_elements(data):
    """{element: [{property: value or list}, …]}, of a text or little-endian file."""
    header, body = re.split(rb"end_header\r?\n", data, maxsplit=1)
    words, offset = iter(body.split()), 0

    def take(kind):
        nonlocal offset
        if b"format ascii" in header:
            return (float if PLY_TYPES[kind] in "fd" else int)(next(words))
        offset += struct.calcsize(PLY_TYPES[kind])
        return struct.unpack_from("<" + PLY_TYPES[kind], body, offset - struct.calcsize(PLY_TYPES[kind]))[0]

    def take_property(kind, *list_kinds):
        return [take(list_kinds[1]) for _ in range(take(list_kinds[0]))] if kind == "list" else take(kind)

    elements = {}
    for block in header.decode().split("\nelement ")[1:]:
        (name, count), *lines = map(str.split, block.splitlines())
        properties = [line[1:] for line in lines if line[:1] == ["property"]]
        elements[name] = [{p[-1]: take_property(*p[:-1]) for p in properties} for _ in range(int(count))]
    return elements


def read_ply(data):
    elements = ply_elements(data)
    positions = np.array([[row[axis] for axis in "xyz"] for row in elements["vertex"]]).reshape(-1, 3)
    return positions, [row.get("vertex_indices") or row["vertex_index"] for row in elements.get("face", [])]


def stl_facets(data):
    """Of a binary file: [facet, normal and three corners, axis]."""
    (count,) = struct.unpack_from("<I", data, 80)
    assert len(data) == 84 + 50 * count
    return np.frombuffer(data[84:], [("vectors", "<f4", (4, 3)), ("attributes", "<u2")])["vectors"]


def read_stl(data):
    if b"\0" in data:
        positions = stl_facets(data)[:, 1:].reshape(-1, 3).astype(float)
    else:
        positions = np.array(re.findall(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)", data), float)
    return positions, np.arange(len(positions)).reshape(-1, 3).tolist()


READERS = {"obj": read_obj, "ply": read_ply, "stl": read_stl}


def fan_vectors(corners):
    spokes = corners[:, 1:] - corners[:, :1]
    return np.cross(spokes[:, :-1], spokes[:, 1:]) / 2


def polygons_area(positions, polygons):
    """The area of a fan from the first or second corner, or if both fold, the area within the outline."""
    total = 0
    for size in {len(polygon) for polygon in polygons}:
        corners = positions[[polygon for polygon in polygons if len(polygon) == size]]
        areas = np.linalg.norm(fan_vectors(corners).sum(axis=1), axis=1)
        for fans in fan_vectors(np.roll(corners, -1, axis=1)), fan_vectors(corners):
            folds = (np.einsum("ijk,ik->ij", fans, fans.sum(axis=1)) < 0).any(axis=1)
            areas = np.where(folds, areas, np.linalg.norm(fans, axis=2).sum(axis=1))
        total += areas.sum()
    return total
