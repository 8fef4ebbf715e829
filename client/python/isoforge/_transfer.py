"""Arrays as the files that a daemon reads, and the files that it writes as arrays."""

from __future__ import annotations

import io
import re
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, UnreadableError
from ._inputs import Input
from ._results import PNG_SIGNATURE, Mesh

PLY_TYPES = {"float": "<f4", "double": "<f8", "uchar": "u1"}
PLY_COLUMNS = {3: "x y z", 4: "x y z radius", 6: "x y z red green blue", 7: "x y z radius red green blue"}
PNG_FILTER_UP = 2


def raw(array: NDArray[Any]) -> memoryview:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).reshape(-1).view(np.uint8).data


def write_nrrd(samples: NDArray[Any], axes: tuple[int, ...]) -> list[memoryview]:
    name = {"float32": "float", "float64": "double"}.get(samples.dtype.name, samples.dtype.name)
    directions = " ".join(("(1,0,0)", "(0,1,0)", "(0,0,1)")[axis] for axis in axes)
    header = (
        f"NRRD0005\ntype: {name}\ndimension: 3\nsizes: {' '.join(map(str, samples.shape[::-1]))}\n"
        f"space dimension: 3\nspace directions: {directions}\nencoding: raw\nendian: little\n\n"
    )
    return [memoryview(header.encode()), raw(samples)]


def write_ply(param: str, points: NDArray[Any], faces: NDArray[Any] | None) -> list[memoryview]:
    if points.shape[1] not in (PLY_COLUMNS if faces is None else (3, 6)):
        raise InvalidError(f"a row of {param} cannot have {points.shape[1]} numbers", param)
    name = "float" if points.dtype == np.float32 else "double"
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property {name} {column}\n" for column in PLY_COLUMNS[points.shape[1]].split())
    tables = [points.astype(PLY_TYPES[name], copy=False)]
    if faces is not None:
        header += f"element face {len(faces)}\nproperty list int int vertex_indices\n"
        tables.append(np.insert(faces.astype(np.int32), 0, faces.shape[1], axis=1))
        if not np.array_equal(tables[1][:, 1:], faces):
            raise InvalidError(f"the faces in {param} must be vertex numbers", param)
    return [memoryview(f"{header}end_header\n".encode()), *map(raw, tables)]


def write_tiff(pixels: NDArray[Any]) -> list[memoryview]:
    """One strip of grey pixels, after the header's ten tags."""
    height, width = pixels.shape
    tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 259: 1, 262: 1, 273: 134, 277: 1, 278: height}
    tags |= {279: pixels.nbytes, 339: "uif".index(pixels.dtype.kind) + 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return [memoryview(struct.pack("<4sIH", b"II*", 8, len(tags)) + entries + bytes(4)), raw(pixels)]


def write_npy(file: BinaryIO, records: NDArray[Any]) -> None:
    """In the version whose names are UTF-8."""
    write_array: Any = np.lib.format.write_array  # Older releases of numpy give it no types.
    write_array(file, records, version=(3, 0))


def as_file(given: Input) -> tuple[str, list[memoryview]]:
    """The name and the pieces of a file that holds the input's arrays."""
    assert given.array is not None
    if given.array.dtype.names:
        file = io.BytesIO()
        write_npy(file, given.array)
        return "array.npy", [file.getbuffer()]
    if given.axes:
        return "array.nrrd", write_nrrd(given.array, given.axes)
    if given.is_image:
        return "array.tif", write_tiff(given.array)
    return "array.ply", write_ply(given.param, given.array, given.faces)


def read_ply(file: bytes) -> Mesh:
    start = file.index(b"end_header\n") + len(b"end_header\n")
    header = file[:start].decode()
    vertex_count, face_count = map(int, re.findall(r"^element \w+ (\d+)$", header, re.MULTILINE))
    fields = [(name, PLY_TYPES[kind]) for kind, name in re.findall(r"^property (\w+) (\w+)$", header, re.MULTILINE)]
    vertices = np.frombuffer(file, fields, vertex_count, start)
    face = np.dtype(f"u1,(3,)<i4{',u1,(6,)<f4' if 'texcoord' in header else ''}")
    faces = np.frombuffer(file, face, face_count, start + vertices.nbytes)

    def columns(*names: str) -> Any:
        return np.stack([vertices[name] for name in names], axis=1) if names[0] in dict(fields) else None

    normals = columns("nx", "ny", "nz") if vertex_count else np.empty((0, 3), np.float32)
    mesh = Mesh(
        columns("x", "y", "z"), faces["f1"].copy(), normals, columns("red", "green", "blue", "alpha"), columns("s", "t")
    )
    attributes = {name: int(size) for name, size in re.findall(r"^comment attribute (\w+) (\d)$", header, re.MULTILINE)}
    names = [name for name, _ in fields[len(fields) - sum(attributes.values()) :]]
    for name, size in attributes.items():
        mesh.attributes[name] = columns(*names[:size]) if size > 1 else vertices[names[0]].copy()
        del names[:size]
    return mesh


def read_png(file: bytes) -> NDArray[np.uint8]:
    """Only as the daemon writes them: 8-bit RGB or RGBA, with each row given as its difference from the one above."""
    width, height = struct.unpack_from(">II", file, len(PNG_SIGNATURE) + 8)
    at, packed = len(PNG_SIGNATURE), []
    while at < len(file):
        size, kind = struct.unpack_from(">I4s", file, at)
        if kind == b"IDAT":
            packed.append(file[at + 8 : at + 8 + size])
        at += size + 12
    rows = np.frombuffer(zlib.decompress(b"".join(packed)), np.uint8).reshape(height, -1)
    if (rows[:, 0] != PNG_FILTER_UP).any():
        raise UnreadableError("the daemon's PNG has a filter that this version of the package cannot undo")
    colors = rows[:, 1:].cumsum(axis=0, dtype=np.uint8).reshape(height, width, -1)
    pixels = np.full((height, width, 4), 255, np.uint8)
    pixels[:, :, : colors.shape[2]] = colors
    return pixels


def read_pfm(file: bytes) -> NDArray[np.float32]:
    _, size, _, values = file.split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(values, "<f4").reshape(height, width)[::-1].copy()
