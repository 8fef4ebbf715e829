"""glTF files that the specification allows, and the faults that it does not."""

import base64
import json
import struct
import subprocess

import numpy as np
import pytest
from scipy.spatial import cKDTree

from daemon import problem
from meshes import Glb, read_glb
from pose_files import EXPECTED, REPORTED
from test_bundles import zipped
from test_uploads import MODELS, glb_of, mesh_of

ENGINE = MODELS / "glTF2/2CylinderEngine-glTF-Binary/2CylinderEngine.glb"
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
        children = {child for node in self.json["nodes"] for child in node.get("children", [])}
        scenes = self.json.get("scenes", [{"nodes": sorted(set(range(len(self.json["nodes"]))) - children)}])
        text = json.dumps(self.json | {"buffers": [buffer], "scenes": scenes}).encode()
        if form == "gltf":
            return text
        text += b" " * (-len(text) % 4)
        data += bytes(-len(data) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


@pytest.fixture(params=["gltf", "glb"])
def read(daemon, request):
    return lambda square, **options: mesh_of(daemon, daemon.upload(square.file(request.param, **options), "square"))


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


@pytest.mark.parametrize(("change", "shift"), [(np.full((4, 3), np.nan, "<f4"), 0), (np.ones((4, 3), "<i2"), 1)])
def test_a_target_is_added_if_it_is_made_of_numbers(read, change, shift):
    square = Square()
    square.primitive["targets"] = [{"POSITION": square.accessor(change)}]
    square.mesh["weights"] = [1]
    assert np.array_equal(read(square).positions, SQUARE + shift)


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


def refusal(daemon, square):
    return problem(daemon.post("/v1/assets", data=square.file("gltf")))["detail"]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 2, 3]), (6, [0, 1, 3, 2])])
def test_strips_and_fans_face_one_way(read, mode, order):
    square = Square()
    square.primitive |= {"mode": mode, "indices": square.accessor(np.array(order, "u1"), "SCALAR")}
    assert read(square).face_vectors().tolist() == [[0, 0, 1]] * 2


def test_vertices_keep_the_files_order_used_or_not(read):
    square = Square()
    square.primitive["indices"] = square.accessor(np.array([3, 2, 1], "u1"), "SCALAR")
    mesh = read(square)
    assert np.array_equal(mesh.positions, SQUARE) and mesh.triangles.tolist() == [[3, 2, 1]]


def test_primitives_that_share_their_vertices_do_not_repeat_them(daemon):
    square = Square()
    square.mesh["primitives"].append(square.primitive | {"material": 0})
    square.json["materials"] = [{}]
    asset = daemon.upload(square.file("glb"))
    assert [asset[key] for key in ("vertices", "triangles", "parts", "materials")] == [4, 4, 2, 1]


def test_instances_are_placed_within_their_node(read):
    square = Square()
    attributes = {
        "TRANSLATION": square.accessor(np.array([[5, 0, 0], [0, 0, 7]], "<f4")),
        "ROTATION": square.accessor(np.array([[0, 0, 23170, 23170], [0, 0, 0, 32767]], "<i2"), "VEC4", normalized=True),
        "SCALE": square.accessor(np.array([[3, 1, 1], [-1, 1, 1]], "<f4")),
    }
    square.node |= {"scale": [2, 2, 2], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}
    mesh = read(square)
    turned, mirrored = SQUARE[:, [1, 0, 2]] * [-1, 3, 1] + [5, 0, 0], SQUARE * [-1, 1, 1] + [0, 0, 7]
    assert mesh.positions == pytest.approx(2 * np.vstack([turned, mirrored]), abs=1e-6)
    assert (mesh.face_vectors()[:, 2] > 0).all()


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(read):
    square, binds = Square(), np.array([np.eye(4)] * 2, "<f4")
    binds[1, 3, 0] = -1
    square.attributes["JOINTS_0"] = square.accessor(np.array([[0, 1, 9, 9]] * 4, "u1"), "VEC4")
    weights = np.array([[255, 0, 0, 0], [0, 255, 0, 0], [51, 204, 0, 0], [0, 255, 0, 0]], "u1")
    square.attributes["WEIGHTS_0"] = square.accessor(weights, "VEC4", normalized=True)
    child = square.add("nodes", {"translation": [1, 0, 5]})
    joints = [square.add("nodes", {"translation": [0, 2, 0], "children": [child]}), child]
    square.json["skins"] = [{"joints": joints, "inverseBindMatrices": square.accessor(binds, "MAT4")}]
    square.node |= {"skin": 0, "translation": [100, 0, 0]}
    assert read(square).positions[:4] == pytest.approx(SQUARE + [[0, 2, z] for z in (0, 5, 4, 5)])


def test_the_description_names_the_shape_keys(daemon):
    square = Square()
    square.primitive["targets"] = [{"POSITION": 0}] * 3
    square.mesh["extras"] = {"targetNames": ["smile", "blink\n"]}
    square.add("nodes", {"mesh": 0})
    assert daemon.upload(square.file("glb"))["shape_keys"] == ["smile", "blink?", "2"]


def test_a_missing_image_or_vertex_is_noted(daemon):
    square = Square()
    square.json |= {"images": [{"uri": "my%20skin.png"}], "textures": [{"source": 0}]}
    square.json["materials"] = [{"emissiveTexture": {"index": 0}}]
    square.primitive["indices"] = square.accessor(np.array([0, 1, 4, 2, 1, 3], "u1"), "SCALAR")
    asset = daemon.upload(square.file("glb"))
    assert asset["triangles"] == 1 and "my skin.png" in asset["notes"][0] and "left out" in asset["notes"][1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda json: json.update(extensionsRequired=["ACME_voxels"]), "ACME_voxels"),
        (lambda json: json.update(scenes=[{"nodes": [0]}], nodes=[{"children": [0]}]), "its own ancestor"),
        (lambda json: json["nodes"][0].update(mesh=3), "meshes[3]"),
        (lambda json: json["nodes"][0].update(scale=[1, 1]), '"scale"'),
        (lambda json: json["accessors"][0].update(count=5), "accessors[0] runs past"),
        (lambda json: json["bufferViews"][1].update(byteLength=99), "bufferViews[1] ends"),
    ],
)
def test_a_fault_is_named(daemon, change, words):
    square = Square()
    change(square.json)
    assert words in refusal(daemon, square)


def test_a_small_file_cannot_be_a_vast_scene(daemon):
    square = Square()
    square.json["nodes"] += [{"children": [level, level]} for level in range(60)]
    assert "passes the limit" in refusal(daemon, square)
    square = Square()
    square.json["accessors"][0] = {"componentType": 5126, "count": 100_000, "type": "VEC3"}
    square.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}
    assert "passes the limit" in refusal(daemon, square)


@pytest.mark.parametrize("name", ["instanced.gltf", "textured_a.glb", "shape_keys.glb", "separate.gltf", "red.ply"])
def test_reported_files(daemon, name):
    side_files = {file: (REPORTED / file).read_bytes() for file in (name, "separate.bin")}
    asset = daemon.upload(zipped(side_files) if name == "separate.gltf" else REPORTED / name)
    mesh = mesh_of(daemon, asset)
    found = asset | {"area": mesh.area(), "volume": mesh.volume(), "targets": len(asset.get("shape_keys", []))}
    for key in EXPECTED[name].keys() - {"shows", "halfway_volume"}:
        assert found[key] == pytest.approx(EXPECTED[name][key])


def test_the_reported_textured_poses_blend(daemon):
    meshes = [daemon.upload(REPORTED / f"textured_{pose}.glb")["id"] for pose in "ab"]
    mesh = read_glb(daemon.run("morph.glb", meshes=meshes, time=1, frames=1))
    assert (len(mesh.triangles), mesh.volume()) == (12, pytest.approx(EXPECTED["textured_a.glb"]["halfway_volume"]))


def test_draco_gives_the_model_that_was_compressed(daemon):
    path = MODELS / "glTF2/draco/2CylinderEngine.gltf"
    document = json.loads(path.read_text())
    for buffer in document["buffers"]:
        buffer["uri"] = "data:;base64," + base64.b64encode((path.parent / buffer["uri"]).read_bytes()).decode()
    ours = mesh_of(daemon, daemon.upload(json.dumps(document).encode()))
    plain = mesh_of(daemon, daemon.upload(ENGINE))
    assert (ours.area(), ours.volume()) == pytest.approx((plain.area(), plain.volume()), 0.005)


def test_a_real_draco_box(daemon, samples):
    file = (samples / "gltf/Box_Draco.glb").read_bytes()
    assert mesh_of(daemon, daemon.upload(file)).volume() == pytest.approx(1, 1e-3)
    damaged = problem(daemon.post("/v1/assets", data=file.replace(b"DRACO\x02", b"DRACO\x09")))
    assert "a Draco mesh cannot be read" in damaged["detail"]


@pytest.mark.parametrize("name", ["Embedded/BoxTextured.gltf", "Binary/BoxTextured.glb"])
def test_version_1_is_refused_by_name(daemon, name):
    reply = daemon.post("/v1/assets", data=(MODELS / f"glTF/BoxTextured-glTF-{name}").read_bytes())
    assert "has version 1; export it as glTF 2.0" in problem(reply)["detail"]


def corner_values(daemon, file):
    """A row of position, normal and UV for each corner."""
    glb = Glb(glb_of(daemon, daemon.upload(file)))
    rows = []
    for primitive in glb.json["meshes"][0]["primitives"]:
        arrays = [glb.accessor(primitive["attributes"][name]) for name in ("POSITION", "NORMAL", "TEXCOORD_0")]
        rows.append(np.hstack(arrays)[glb.accessor(primitive["indices"]).ravel()])
    return np.vstack(rows)


def test_uvs_are_those_at_which_the_base_colour_is_looked_up(daemon):
    square = Square()
    square.attributes["TEXCOORD_0"] = square.accessor(np.zeros((4, 2), "<f4"), "VEC2")
    square.attributes["TEXCOORD_1"] = square.accessor(SQUARE[:, :2].copy(), "VEC2")
    transform = {"KHR_texture_transform": {"scale": [2, 3], "rotation": np.pi / 2, "offset": [5, 7]}}
    textures = {"index": 0, "texCoord": 1}, {"index": 0, "texCoord": 1, "extensions": transform}
    square.json["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": texture}} for texture in textures]
    square.mesh["primitives"] = [square.primitive | {"material": number} for number in (0, 1)]
    plain, turned = corner_values(daemon, square.file("glb")).reshape(2, 6, 8)
    assert np.array_equal(plain[:, 6:], plain[:, :2])
    assert turned[:, 6:] == pytest.approx(turned[:, [1, 0]] * [3, -2] + [5, 7])


@pytest.mark.parametrize("options", ["", "-c", "-cc", "-cc -noq"])
def test_gltfpack_changes_nothing_but_the_rounding(daemon, tmp_path, options):
    plain, packed = MODELS / "glTF2/BoxTextured-glTF-Binary/BoxTextured.glb", tmp_path / "packed.glb"
    subprocess.run(["gltfpack", "-i", plain, "-o", packed, *options.split()], check=True)
    assert (b"EXT_meshopt_compression" in packed.read_bytes()) == bool(options)
    ours, expected = corner_values(daemon, packed), corner_values(daemon, plain)
    assert len(ours) == len(expected) and cKDTree(ours).query(expected)[0].max() < 0.01


def test_gltfpack_may_turn_nodes_into_compressed_instances(daemon, tmp_path):
    subprocess.run(["gltfpack", "-i", ENGINE, "-o", tmp_path / "packed.glb", "-cc", "-mi"], check=True)
    assert b"EXT_mesh_gpu_instancing" in (tmp_path / "packed.glb").read_bytes()
    ours, plain = (mesh_of(daemon, daemon.upload(path)) for path in (tmp_path / "packed.glb", ENGINE))
    assert cKDTree(plain.positions).query(ours.positions)[0].max() < 1e-3 * np.ptp(plain.positions)
    assert ours.area() == pytest.approx(plain.area(), 0.005)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "the meshopt data of bufferViews[0] is damaged"),
        ({"byteStride": 6}, "its meshopt mode forbids"),
        ({"filter": "OCTAHEDRAL"}, "its meshopt mode forbids"),
        ({"mode": "TRIANGLES", "byteStride": 2}, "its meshopt mode forbids"),
        ({"mode": "LINES"}, "unknown meshopt mode"),
        ({"count": 2**31}, "passes the limit"),
    ],
)
def test_a_fault_in_meshopt_compression_is_named(daemon, change, words):
    square = Square()
    view = square.json["bufferViews"][0]
    view["extensions"] = {
        "EXT_meshopt_compression": view | {"mode": "ATTRIBUTES", "count": 4, "byteStride": 12} | change
    }
    assert words in refusal(daemon, square)


def test_a_scene_of_many_parts_gives_valid_files(daemon, validate_glb):
    asset = daemon.upload(ENGINE)
    assert asset["parts"] > asset["materials"] > 1
    for frames in 1, 2:
        info = validate_glb(daemon.run("morph.glb", meshes=[asset["id"]] * 2, frames=frames))
        assert info["totalTriangleCount"] == asset["triangles"]
