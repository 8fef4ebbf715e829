"""glTF files that the specification allows, and that Assimp by itself refuses or misreads."""

import base64
import json
import struct

import numpy as np
import pytest

from meshes import read_glb

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
COMPONENT_TYPES = {"uint8": 5121, "int16": 5122, "float32": 5126}


class Square:
    """A file with one node, one mesh and one primitive, for a test to change."""

    def __init__(self):
        self.data = b""
        self.json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.attributes = {"POSITION": self.accessor(SQUARE)}
        indices = self.accessor(np.array([0, 1, 2, 2, 1, 3], "u1"), "SCALAR")
        self.primitive = {"attributes": self.attributes, "indices": indices}
        self.mesh, self.node = {"primitives": [self.primitive]}, {"mesh": 0}
        self.json |= {"meshes": [self.mesh], "nodes": [self.node]}

    def add(self, array, item):
        self.json[array].append(item)
        return len(self.json[array]) - 1

    def view(self, values, **more):
        self.data += bytes(-len(self.data) % 4) + values.tobytes()
        place = {"buffer": 0, "byteOffset": len(self.data) - values.nbytes, "byteLength": values.nbytes}
        return self.add("bufferViews", place | more)

    def accessor(self, values, kind="VEC3", view=None, **more):
        shape = {"componentType": COMPONENT_TYPES[values.dtype.name], "count": len(values), "type": kind}
        return self.add("accessors", {"bufferView": self.view(values, **view or {})} | shape | more)

    def file(self, form, surplus=b""):
        buffer, data = {"byteLength": len(self.data)}, self.data + surplus
        if form == "gltf":
            buffer["uri"] = "data:application/gltf-buffer;base64," + base64.b64encode(data).decode()
        scenes = [{"nodes": list(range(len(self.json["nodes"])))}]
        text = json.dumps(self.json | {"buffers": [buffer], "scenes": scenes}).encode()
        if form == "gltf":
            return text
        text += b" " * (-len(text) % 4)
        data += bytes(-len(data) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


@pytest.fixture(params=["gltf", "glb"])
def read(daemon, request):
    def mesh_of(square, **options):
        asset = daemon.upload(square.file(request.param, **options), "square")
        return read_glb(daemon.run("morph.glb", meshes=[asset["id"]] * 2, method="vertex", frames=1))

    return mesh_of


def lights_with_one_name(square):
    square.json["extensionsUsed"] = ["KHR_lights_punctual"]
    square.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point"}] * 2}}
    square.json["nodes"] += [{"name": "lamp", "extensions": {"KHR_lights_punctual": {"light": i}}} for i in (0, 1)]


def camera_with_no_far_plane(square):
    square.json["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 200}}]
    square.add("nodes", {"camera": 0})


def skin_with_no_inverse_bind_matrices(square):
    square.attributes["JOINTS_0"] = square.accessor(np.zeros((4, 4), "u1"), "VEC4")
    square.attributes["WEIGHTS_0"] = square.accessor(np.array([[1, 0, 0, 0]] * 4, "<f4"), "VEC4")
    square.json["skins"] = [{"joints": [square.add("nodes", {})]}]
    square.node["skin"] = 0


def extras_that_are_no_objects(square):
    square.node["extras"], square.mesh["extras"] = "note", [1]


def primitive_with_no_positions(square):
    square.mesh["primitives"].insert(0, {"attributes": {"_HEAT": 0}})


def target_with_no_data(square):
    square.primitive["targets"] = [{"POSITION": square.add("accessors", {**square.json["accessors"][0]})}]
    del square.json["accessors"][-1]["bufferView"]
    square.mesh["weights"] = [1]


def whole_numbers_with_a_point(square):
    del square.primitive["indices"]
    square.primitive["mode"] = 5.0
    square.json["accessors"][0]["count"] = 4.0


def view_that_ends_with_its_last_element(square):
    view = {"byteStride": 24, "byteLength": 84}
    square.attributes["POSITION"] = square.accessor(np.hstack([SQUARE, SQUARE + 9]), view=view)


@pytest.mark.parametrize(
    "change",
    [
        lights_with_one_name,
        camera_with_no_far_plane,
        skin_with_no_inverse_bind_matrices,
        extras_that_are_no_objects,
        primitive_with_no_positions,
        target_with_no_data,
        whole_numbers_with_a_point,
        view_that_ends_with_its_last_element,
    ],
)
def test_the_square_stays_a_square(read, change):
    change(square := Square())
    mesh = read(square)
    assert np.array_equal(mesh.positions, SQUARE) and mesh.area() == 1


def test_a_buffer_may_hold_more_than_it_says(read):
    assert np.array_equal(read(Square(), surplus=bytes(7)).positions, SQUARE)


@pytest.mark.parametrize("dtype", ["<f4", "<i2"])
def test_sparse_values_replace_interleaved_ones(read, dtype):
    square, rows = Square(), np.hstack([np.full((4, 2), 9), SQUARE, np.full((4, 1), 9)]).astype(dtype)
    sparse = {
        "count": 1,
        "indices": {"bufferView": square.view(np.array([1], "u1")), "componentType": 5121},
        "values": {"bufferView": square.view(np.array([5, 6, 7], dtype))},
    }
    view = {"byteStride": rows[0].nbytes}
    square.attributes["POSITION"] = square.accessor(rows, view=view, byteOffset=2 * rows.itemsize, sparse=sparse)
    assert read(square).positions[:4].tolist() == [[0, 0, 0], [5, 6, 7], [0, 1, 0], [1, 1, 0]]


def test_morph_targets_show_by_the_weights_of_the_node_or_else_the_mesh(read):
    square, lift = Square(), np.array([[0, 0, 1]] * 4, "<f4")
    square.primitive["targets"] = [{"POSITION": 0}, {"POSITION": square.accessor(lift)}]
    assert np.array_equal(read(square).positions, SQUARE)
    square.mesh["weights"] = [0.5, 0]
    square.add("nodes", {"mesh": 0, "weights": [0, -2]})
    assert np.array_equal(read(square).positions, np.vstack([1.5 * SQUARE, SQUARE - 2 * lift]))


@pytest.mark.parametrize("change", [np.full((4, 3), np.nan, "<f4"), np.ones((4, 3), "<i2")])
def test_a_target_that_cannot_be_added_leaves_the_base(read, change):
    square = Square()
    square.primitive["targets"] = [{"POSITION": square.accessor(change)}]
    square.mesh["weights"] = [1]
    assert np.array_equal(read(square).positions, SQUARE)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_far_node_keeps_its_place_to_the_millimetre(read, as_matrix):
    square, place = Square(), [4_000_000.123, 20_000_001.4, -5.5]
    matrix = [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, *place, 1]
    square.node |= {"matrix": matrix} if as_matrix else {"translation": place, "scale": [2] * 3}
    assert read(square).positions == pytest.approx(2 * SQUARE + np.array(place), abs=1e-3, rel=0)


@pytest.mark.parametrize("more", [{"translation": [20_000_001, 0, 0]}, {"weights": [0]}])
def test_integer_positions_are_read_under_a_far_or_weighted_node(read, more):
    square, rows = Square(), np.pad(SQUARE, [(0, 0), (0, 1)]).astype("<i2")
    square.attributes["POSITION"] = square.accessor(rows, view={"byteStride": 8})
    square.primitive["targets"] = [{"POSITION": 0}]
    square.node |= more
    assert np.array_equal(read(square).positions - more.get("translation", 0), SQUARE)
