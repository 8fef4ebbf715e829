"""One model as exporters save it: each takes positions and a list of polygons."""

import json
import struct

import numpy as np

from daemon import INPUTS

REPORTED = INPUTS / "reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text())


def triangulated(positions, polygons):
    """Quads are cut along their shorter diagonal, so that poses differ in that."""
    triangles = []
    for face in polygons:
        if len(face) == 4:
            a, b, c, d = face
            if np.sum((positions[a] - positions[c]) ** 2) > np.sum((positions[b] - positions[d]) ** 2):
                triangles += [(a, b, d), (b, c, d)]
                continue
        triangles += [(face[0], face[i], face[i + 1]) for i in range(1, len(face) - 1)]
    return np.array(triangles)


def with_seams(positions, triangles, seed):
    """Some runs of faces get vertices of their own, and all are numbered afresh."""
    charts = np.cumsum(np.random.default_rng(seed).random(len(triangles)) < 4 / len(triangles))
    copies, numbers = np.unique(charts[:, None] * len(positions) + triangles, return_inverse=True)
    return positions[copies % len(positions)], numbers.reshape(-1, 3)


def as_glb(positions, polygons, seed):
    positions, triangles = with_seams(positions, triangulated(positions, polygons), seed)
    data = positions.astype("<f4").tobytes() + triangles.astype("<u4").tobytes()
    indices = {"byteOffset": 12 * len(positions), "componentType": 5125, "count": triangles.size, "type": "SCALAR"}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(positions), "type": "VEC3"},
            {"bufferView": 0, **indices},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def as_ply(positions, polygons, seed):
    positions, triangles = with_seams(positions, triangulated(positions, polygons), seed)
    faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(positions)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    return header.encode() + positions.astype("<f4").tobytes() + faces.tobytes()


def as_stl(positions, polygons, seed):
    corners = positions[triangulated(positions, polygons)]
    facets = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
    facets["corners"] = corners
    return bytes(80) + struct.pack("<I", len(facets)) + facets.tobytes()


def fbx_array(name, values):
    return f"{name}: *{len(values)} {{\na: {','.join(map(repr, values))}\n}}\n"


def fbx_model(number, positions, polygons):
    """(objects, connections). The geometry's id is `number`."""
    corners = [int(point) for face in polygons for point in [*face[:-1], ~face[-1]]]
    arrays = fbx_array("Vertices", positions.ravel().tolist()) + fbx_array("PolygonVertexIndex", corners)
    objects = f'Geometry: {number}, "Geometry::g{number}", "Mesh" {{\n{arrays}}}\n'
    objects += f'Model: {number + 1}, "Model::m{number}", "Mesh" {{\nVersion: 232\n}}\n'
    return objects, [(number + 1, 0), (number, number + 1)]


def fbx_file(*pieces, **settings):
    text = "; FBX 7.4.0 project file\nFBXHeaderExtension:  {\nFBXHeaderVersion: 1003\nFBXVersion: 7400\n}\n"
    text += "GlobalSettings:  {\nVersion: 1000\nProperties70:  {\n"
    for name, value in ({"UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, "UnitScaleFactor": 100.0} | settings).items():
        text += f'P: "{name}", "{"double" if isinstance(value, float) else "int"}", "", "",{value}\n'
    text += "}\n}\nObjects:  {\n" + "".join(objects for objects, _ in pieces) + "}\nConnections:  {\n"
    return (text + "".join(f'C: "OO",{a},{b}\n' for _, links in pieces for a, b in links) + "}\n").encode()


def as_fbx(positions, polygons, seed):
    return fbx_file(fbx_model(10, positions, polygons))


WRITERS = {"glb": as_glb, "fbx": as_fbx, "ply": as_ply, "stl": as_stl}
