"""Files going in: every kind of upload, seen again through the meshes that it gives."""

import base64
import gzip
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from daemon import INPUTS, problem
from meshes import Glb, read_glb, write_nrrd
from model_files import READERS, polygons_area

EXPECTED = json.loads((INPUTS / "expected.json").read_text())
MODELS = Path("/usr/share/assimp/models")
# The readers that these tests compare with cannot make sense of these.
ODD_MODELS = {"pond.0.ply", "box_longline.obj", "issue623.ply", "number_formats.obj"}


def mesh_of(daemon, asset):
    return read_glb(glb_of(daemon, asset))


def glb_of(daemon, asset):
    return daemon.run("morph.glb", meshes=[asset["id"]] * 2, method="vertex", frames=1)


def refusal(daemon, content, name):
    return problem(daemon.post("/v1/assets", params={"name": name}, data=content))


@pytest.mark.parametrize("name", EXPECTED)
def test_input_gives_what_is_expected(daemon, name):
    expected, path = EXPECTED[name], INPUTS / name
    if "refused" in expected:
        assert expected["refused"] in refusal(daemon, path.read_bytes(), path.name)["detail"]
        return
    asset = daemon.upload(path)
    for key in expected.keys() & {"type", "triangles", "particles", "dimensions", "bounds"}:
        assert asset[key] == expected[key]
    if "area" in expected:
        mesh = mesh_of(daemon, asset)
        assert mesh.area() == pytest.approx(expected["area"], rel=1e-4)
        assert "volume" not in expected or mesh.volume() == pytest.approx(expected["volume"], rel=1e-4)
    if "surface_level" in expected:
        mesh = read_glb(daemon.run("volume.glb", volume=asset["id"], surface_level=expected["surface_level"]))
        mesh.assert_closed()
        assert mesh.volume() > 0


def assert_loads_with_its_area(daemon, path):
    positions, polygons = READERS[path.suffix[1:].lower()](path.read_bytes())
    asset = daemon.upload(path)
    if not polygons:
        assert asset["particles"] == len(positions)
        return
    assert asset["triangles"] == sum(len(polygon) - 2 for polygon in polygons)
    assert mesh_of(daemon, asset).area() == pytest.approx(polygons_area(positions, polygons), rel=1e-3), path


@pytest.mark.parametrize("extension", READERS)
def test_assimp_models_have_the_right_area(daemon, extension):
    paths = [path for path in (MODELS / extension.upper()).iterdir() if path.suffix.lower() == f".{extension}"]
    assert len(paths) >= 8
    for path in paths:
        if path.name not in ODD_MODELS:
            assert_loads_with_its_area(daemon, path)


def test_assimps_odd_models(daemon):
    assert daemon.upload(MODELS / "PLY/issue623.ply")["particles"] == 24
    assert daemon.upload(MODELS / "OBJ/box_longline.obj")["triangles"] == 944
    assert daemon.upload(MODELS / "OBJ/number_formats.obj")["triangles"] == 1
    cut_short = (MODELS / "PLY/pond.0.ply").read_bytes()[:-1]  # Assimp 5.2's copy is already.
    assert "ends early" in refusal(daemon, cut_short, "pond.ply")["detail"]


def test_real_samples(daemon, samples):
    for path in (samples / "meshes").iterdir():
        assert_loads_with_its_area(daemon, path)
    for path in (samples / "particles").glob("*.vtk"):
        assert daemon.upload(path)["particles"] == int(path.stem.split("_")[-2])


@pytest.mark.parametrize(
    "name",
    [
        "glTF2/BoxTextured-glTF-Binary/BoxTextured.glb",
        "glTF2/BoxTextured-glTF-Embedded/BoxTextured.gltf",
        "FBX/phong_cube.fbx",
        "FBX/box_orphant_embedded_texture.fbx",
        "Collada/cube_UTF16LE.dae",
    ],
)
def test_a_cube_in_a_scene_with_no_name(daemon, name):
    side = 0.01 if "phong_cube" in name else 1  # That file is in centimetres.
    asset = daemon.upload((MODELS / name).read_bytes(), "cube")
    assert (asset["vertices"], asset["triangles"]) == (24 if "glTF" in name else 8, 12)
    mesh = mesh_of(daemon, asset).welded()
    mesh.assert_closed()
    assert (mesh.area(), mesh.volume()) == pytest.approx((6 * side**2, side**3), rel=1e-4)


def tetrahedron_gltf(nodes, uri=None):
    positions = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], "<f4")
    data = positions.tobytes() + np.array([0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3], "<u4").tobytes()
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": list(range(len(nodes)))}],
        "nodes": [{"mesh": 0, **node} for node in nodes],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 48, "componentType": 5125, "count": 12, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"uri": uri, "byteLength": len(data)}],
    }
    return json.dumps(document).encode(), data


def test_instances_are_placed_and_mirrored_ones_still_face_out(daemon):
    nodes = [{"translation": [4e6, 0, 0], "scale": [0.1] * 3}, {"translation": [4e6, 1, 0], "scale": [-0.2, 0.1, 0.1]}]
    mesh = mesh_of(daemon, daemon.upload(tetrahedron_gltf(nodes)[0], "two.gltf"))
    assert mesh.volume() == pytest.approx(0.003 / 6, rel=1e-4)
    assert mesh.positions.min(axis=0) == pytest.approx([4e6 - 0.2, 0, 0], abs=1e-4)


def test_a_model_cannot_make_the_importer_open_a_file(daemon, tmp_path):
    document, data = tetrahedron_gltf([{}], str(tmp_path / "beside.bin"))
    (tmp_path / "beside.bin").write_bytes(data)
    assert "did not come with it" in refusal(daemon, document, "outside.gltf")["detail"]


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("code, dtype", [(5120, "i1"), (5121, "u1"), (5122, "<i2"), (5123, "<u2")])
def test_quantized_gltf_reads_as_its_floats_do(daemon, code, dtype, normalized):
    limits = np.iinfo(dtype)
    stored = np.array([[limits.min, 3, 0, 9], [limits.max, 0, 1, 9], [0, 100, 2, 9], [5, 7, 120, 9]], dtype)
    floats = np.maximum(stored.astype("<f4") / np.float32(limits.max), -1) if normalized else stored.astype("<f4")

    def read(values, accessor):
        # Two nodes share the quantized mesh, which the scene meets before the file's first.
        text, data = tetrahedron_gltf([{"mesh": 1, "children": [2]}, {"translation": [0, 0, -9]}])
        document = json.loads(text)
        document["nodes"].append({"mesh": 1, "translation": [0, 200, 0]})
        attributes = {"POSITION": 2, "NORMAL": 2, "TEXCOORD_0": 3}
        document["meshes"].append({"primitives": [{"attributes": attributes, "indices": 1}]})
        document["accessors"] += [{"bufferView": 1, "count": 4, "type": t, **accessor} for t in ("VEC3", "VEC2")]
        document["bufferViews"].append({"buffer": 1, "byteLength": values.nbytes, "byteStride": values[0].nbytes})
        uri = "data:application/octet-stream;base64," + base64.b64encode(values.tobytes()).decode()
        document["buffers"].append({"uri": uri, "byteLength": values.nbytes})
        document["extensionsUsed"] = document["extensionsRequired"] = ["KHR_mesh_quantization"]
        text = json.dumps(document).encode()
        if normalized:  # Half of the cases go as GLB.
            text += b" " * (-len(text) % 4)
            chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
            text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
        return glb_of(daemon, daemon.upload(text, "packed"))

    assert read(stored, {"componentType": code, "normalized": normalized}) == read(floats, {"componentType": 5126})


def test_another_version_of_gltf_is_refused(daemon):
    assert "glTF 2.0" in refusal(daemon, '{"asset": {"version": "9.0"}}', "other.gltf")["detail"]


def test_gltf_colours_with_no_alpha_are_opaque(daemon):
    document = json.loads(tetrahedron_gltf([{}])[0])
    document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = 0
    colors = mesh_of(daemon, daemon.upload(json.dumps(document).encode(), "rgb.gltf")).colors
    assert colors[1].tolist() == [65535, 0, 0, 65535]


def test_a_model_that_wants_too_much_memory_is_refused(daemon):
    document = json.loads(tetrahedron_gltf([{}])[0])
    sparse = {"count": 1, "indices": {"bufferView": 0, "componentType": 5125}, "values": {"bufferView": 0}}
    document["accessors"][0] = {"componentType": 5126, "count": 200_000_000, "type": "VEC3", "sparse": sparse}
    assert "passes the limit" in refusal(daemon, json.dumps(document), "huge.gltf")["detail"]


def test_a_frame_with_no_particles_gives_an_empty_mesh(daemon):
    asset = daemon.upload(b"x,y,z\n", "frame_0.csv")
    assert asset["particles"] == 0
    assert len(read_glb(daemon.run("metaballs.glb", particles=asset["id"])).triangles) == 0


def test_a_glb_of_ours_comes_back_with_its_colours_and_uvs(daemon):
    obj = b"v 0 0 0 1 .2 0\nv 1 0 0 0 .6 0\nv 0 1 0 0 0 .04\nvt 0 .25\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    first = Glb(glb := glb_of(daemon, daemon.upload(obj, "painted.obj")))
    second = Glb(glb_of(daemon, daemon.upload(glb, "painted.glb")))
    for name in ["POSITION", "TEXCOORD_0", "COLOR_0"]:
        a, b = (one.accessor(one.json["meshes"][0]["primitives"][0]["attributes"][name]) for one in (first, second))
        assert np.array_equal(a, b), name
    assert "cut short" in refusal(daemon, glb[:-20], "cut.glb")["detail"]


def ball():
    z, y, x = np.mgrid[:9, :10, :11]
    return np.maximum(100 - 9 * ((x - 5) ** 2 + (y - 4) ** 2 + (z - 4) ** 2), 0)


def nrrd(kind, encoding, data, endian="little", sizes="11 10 9"):
    return (
        f"NRRD0004\ntype: {kind}\ndimension: 3\nsizes: {sizes}\nendian: {endian}\nencoding: {encoding}\n\n".encode()
        + data
    )


NRRD_TYPES = {"signed char": "i1", "uchar": "u1", "short": "i2", "unsigned short": "u2", "int32_t": "i4", "uint": "u4"}
NRRD_TYPES |= {"long long": "i8", "uint64": "u8", "float": "f4", "double": "f8"}


@pytest.mark.parametrize("kind", NRRD_TYPES)
def test_every_nrrd_type_and_encoding_gives_one_mesh(daemon, kind):
    code = NRRD_TYPES[kind]
    values = ball() * 2 if code[0] == "u" else ball() - 60

    def surface(file):
        return daemon.run("volume.glb", volume=daemon.upload(file, "ball.nrrd")["id"], surface_level=10.5)

    reference = surface(write_nrrd(values))
    read_glb(reference).assert_closed()
    little, big = values.astype("<" + code).tobytes(), values.astype(">" + code).tobytes()
    assert surface(nrrd(kind, "raw", little)) == reference
    assert surface(nrrd(kind, "raw", big, "big")) == reference
    assert surface(nrrd(kind, "gzip", gzip.compress(big[:501]) + gzip.compress(big[501:]), "big")) == reference
    assert surface(nrrd(kind, "text", " ".join(map(str, values.ravel())).encode())) == reference


def test_gzip_that_is_damaged_or_a_bomb_is_refused(daemon):
    packed = gzip.compress(ball().astype("u1").tobytes())
    wrong_checksum = packed[:-8] + struct.pack("<I", zlib.crc32(b"other")) + packed[-4:]
    assert "damaged" in refusal(daemon, nrrd("uchar", "gzip", wrong_checksum), "a.nrrd")["detail"]
    bomb = gzip.compress(bytes(1 << 22)) * 1100
    assert "limit" in refusal(daemon, nrrd("uchar", "gzip", bomb), "a.nrrd")["detail"]
    assert "limit of 4 GiB" in refusal(daemon, nrrd("uchar", "gzip", bomb, sizes="2048 2048 1100"), "a.nrrd")["detail"]
