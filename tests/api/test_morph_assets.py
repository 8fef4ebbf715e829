"""A morph of poses keeps what its first file has, and plays one file's own shape keys."""

import io
import json
import os
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from animation import images, played, target_names, values
from daemon import ROOT
from javascript import CHROMIUM
from meshes import Glb, read_glb
from model_files import obj_lines
from morph_checks import read_obj
from pictures import pixels
from pose_files import EXPECTED, REPORTED, fbx_array, fbx_file, fbx_model
from programs import run_client
from test_bundles import zipped
from test_gltf import SQUARE, Square


def png(*rows):
    Image.fromarray(np.array(rows, "u1")).save(file := io.BytesIO(), "png")
    return file.getvalue()


SKIN = png([[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]])
BUMPS = png([[128, 128, 255]])
LIBRARY = b"""newmtl red paint
Kd 0.8 0.1 0.2
d 0.5
Ns 250
newmtl skin
Kd 0.8 0.8 0.8
map_Kd -s 1 1 1 -clamp on maps\\my skin.png
"""


def two_objects(height):
    """A square of two materials and a triangle of none, which share a vertex."""
    points = f"v 0 0 0\nv 1 0 0\nv 1 {height} 0\nv 0 1 0\nv -1 1 0\nv -1 0 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    faces = "o flag\nf 4/1 5/2 6/3\no Sail #1\nusemtl red paint\nf 1/1 2/2 3/3\nusemtl skin\nf 1/1 3/3 4/4\n"
    return f"mtllib boat.mtl\n{points}{faces}".encode()


def boat_files(height=1):
    return {"boat.obj": two_objects(height), "boat.mtl": LIBRARY, "maps/my skin.png": SKIN}


def ids(daemon, *files):
    return [daemon.upload(file)["id"] for file in files]


def boat(daemon):
    return [daemon.upload(zipped(boat_files()))["id"], daemon.upload(two_objects(3), "full sail.obj")["id"]]


def parts(glb):
    """{node: [the material of each primitive]}"""
    return {
        node["name"]: [
            glb.json["materials"][each["material"]] for each in glb.json["meshes"][node["mesh"]]["primitives"]
        ]
        for node in glb.json["nodes"]
        if "mesh" in node
    }


def test_a_texture_comes_back_as_its_own_bytes(daemon, validate_glb):
    files = [REPORTED / "textured_a.glb", REPORTED / "textured_b.glb"]
    given = Glb(files[0].read_bytes())
    for params in {}, {"frames": 1}, {"compress": "meshopt"}:
        validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, *files), **params))
        assert images(Glb(data)) == images(given) and Glb(data).json["materials"] == given.json["materials"]
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, *files)))
    assert target_names(glb) == ["textured_b"]
    assert played(glb, 1).volume() == pytest.approx(EXPECTED["textured_a.glb"]["halfway_volume"])


@pytest.mark.parametrize("compress", ["none", "meshopt"])
def test_an_obj_keeps_its_objects_and_materials(daemon, validate_glb, compress):
    validate_glb(data := daemon.run("morph.glb", meshes=boat(daemon), compress=compress))
    glb = Glb(data)
    [plain], (paint, skin) = (parts(glb)[name] for name in ("flag", "Sail #1"))
    assert "name" not in plain and (paint["name"], paint["alphaMode"]) == ("red paint", "BLEND")
    assert paint["pbrMetallicRoughness"] == {
        "baseColorFactor": [0.8, 0.1, 0.2, 0.5],
        "metallicFactor": 0,
        "roughnessFactor": 0.5,
    }
    assert skin["pbrMetallicRoughness"]["baseColorFactor"] == [1] * 4
    assert images(glb) == [SKIN] and glb.json["samplers"] == [{"wrapS": 33071, "wrapT": 33071}]
    assert target_names(glb) == ["full sail"]
    if compress == "none":
        assert [played(glb, time).area() for time in (0, 1, 2)] == pytest.approx([1.5, 2, 2.5])
        assert glb.json["accessors"][glb.json["meshes"][0]["primitives"][0]["attributes"]["POSITION"]]["count"] == 3


@pytest.mark.parametrize(
    "options, scale, offset",
    [("-s 4 2 1 -o 0.5 -0.25 0", [4, 2], [0.5, -0.25]), ("-o 0.5 -bm 2 -s 3", [3, 1], [0.5, 0]), ("-t 5 5", 1, 0)],
)
def test_a_maps_tiling_goes_into_the_uvs_of_its_own_faces(daemon, options, scale, offset):
    """Three quads in a row share their points and UVs, which equal x and y. Only the middle one is tiled."""
    points = "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x in range(4) for y in range(2))
    quads = "".join(
        f"usemtl {name}\nf " + " ".join(f"{2 * x + i}/{2 * x + i}" for i in (1, 3, 4, 2)) + "\n"
        for x, name in enumerate(["plain", "tiled", "plain"])
    )
    library = f"newmtl plain\nmap_Kd a.png\nnewmtl tiled\nmap_Kd {options} a.png\n"
    files = {"a.obj": f"mtllib a.mtl\n{points}{quads}".encode(), "a.mtl": library.encode(), "a.png": SKIN}
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, zipped(files)) * 2, frames=1))
    names = []
    for primitive in glb.json["meshes"][0]["primitives"]:
        corners = glb.accessor(primitive["indices"]).ravel()
        places, uvs = (glb.accessor(primitive["attributes"][name])[corners] for name in ("POSITION", "TEXCOORD_0"))
        names.append(glb.json["materials"][primitive["material"]]["name"])
        expected = places[:, :2] * scale + offset if names[-1] == "tiled" else places[:, :2]
        assert np.array_equal(np.column_stack([uvs[:, 0], 1 - uvs[:, 1]]), expected)
    assert set(names) == {"plain", "tiled"}


def test_a_job_gives_an_obj_its_side_files_once(daemon):
    job = daemon.job("morph", ["obj"], meshes=boat(daemon), frames=2)
    files = {file["name"]: data for file, data in zip(job["files"], daemon.files(job), strict=True)}
    [[library]] = obj_lines(files["morph_0001.obj"], "mtllib")
    assert len(files) == 4 and files[obj_lines(files[library], "map_Kd")[0][-1]] == SKIN
    del files["morph_0001.obj"]
    again = Glb(daemon.run("morph.glb", meshes=ids(daemon, zipped(files)) * 2))
    assert [each["name"] for each in parts(again)["Sail__1"]] == ["red_paint", "skin"] and images(again) == [SKIN]
    assert parts(again)["Sail__1"][0]["pbrMetallicRoughness"]["baseColorFactor"] == [0.8, 0.1, 0.2, 0.5]
    reply = daemon.post("/v1/run/morph.obj", json={"meshes": boat(daemon)})
    assert reply.content == files["morph_0000.obj"] and "job" in reply.headers["Isoforge-Notes"]


def test_a_glossy_material_of_the_older_model_is_no_metal_in_an_mtl(daemon):
    square = Square()
    older = {"diffuseFactor": [1, 0, 0, 1], "glossinessFactor": 0.75}
    square.json["materials"] = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": older}}]
    square.primitive["material"] = 0
    job = daemon.job("morph", ["obj"], meshes=ids(daemon, square.file("glb")) * 2, frames=1)
    [library] = [data for data in daemon.files(job) if b"newmtl" in data]
    assert [obj_lines(library, key) for key in ("Kd", "Pr", "Pm")] == [[["1", "0", "0"]], [["0.25"]], [["0"]]]


def test_the_command_line_saves_side_files_beside_the_obj(daemon, tmp_path):
    (tmp_path / "maps").mkdir()
    for name, data in (boat_files() | {"full.obj": two_objects(3)}).items():
        (tmp_path / name).write_bytes(data)
    arguments = "morph", "--meshes", "boat.obj,full.obj", "--time", 1, "-o", "out/half.obj"
    result = run_client("isoforge", *arguments, cwd=tmp_path, ISOFORGE_URL=daemon.url)
    assert result.returncode == 0, result.stderr
    [[library]] = obj_lines((tmp_path / "out/half.obj").read_bytes(), "mtllib")
    texture = obj_lines((tmp_path / "out" / library).read_bytes(), "map_Kd")[0][-1]
    assert (tmp_path / "out" / texture).read_bytes() == SKIN and len(list((tmp_path / "out").iterdir())) == 3


def test_a_texture_that_is_missing_or_of_another_format_is_noted(daemon, validate_glb):
    files = boat_files()
    for skin, words in ({}, "did not come"), ({"maps/my skin.png": b"BM" + bytes(60)}, "not a PNG"):
        asset = daemon.upload(zipped({name: files[name] for name in ("boat.obj", "boat.mtl")} | skin))
        assert words in asset["notes"][0] and asset["materials"] == 2
        assert not validate_glb(daemon.run("morph.glb", meshes=[asset["id"]] * 2))["hasTextures"]


def fancy_square():
    """Its base colour is transformed, and its other textures are on a second set of UVs."""
    square = Square()
    square.attributes["NORMAL"] = square.accessor(np.array([[0, 0, 1]] * 4, "<f4"))
    square.attributes["TEXCOORD_0"] = square.accessor(SQUARE[:, :2] / 2, "VEC2")
    square.attributes["TEXCOORD_1"] = square.accessor(SQUARE[:, 1::-1].copy(), "VEC2")
    views = [square.view(np.frombuffer(image, "u1")) for image in (SKIN, BUMPS)]
    square.json["images"] = [{"uri": "lost.png"}, *({"bufferView": view, "mimeType": "image/png"} for view in views)]
    square.json["samplers"] = [{"magFilter": 9728, "wrapS": 33648}]
    square.json["textures"] = [{"source": 0}, {"source": 1, "sampler": 0}, {"source": 2}]
    square.json["materials"] = [
        {
            "name": "fancy",
            "doubleSided": True,
            "pbrMetallicRoughness": {
                "baseColorTexture": {"index": 1, "extensions": {"KHR_texture_transform": {"scale": [2, 4]}}}
            },
            "occlusionTexture": {"index": 2, "texCoord": 1, "strength": 0.5},
            "emissiveTexture": {"index": 0},
            "extensions": {
                "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatTexture": {"index": 2, "texCoord": 1}}
            },
            "extras": {"myTexture": 7},
        }
    ]
    square.primitive["material"] = 0
    return square


def test_a_gltf_material_keeps_all_its_textures_and_extensions(daemon, validate_glb):
    validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, fancy_square().file("glb")) * 2))
    glb = Glb(data)
    assert glb.json["materials"] == [
        {
            "name": "fancy",
            "doubleSided": True,
            "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": {}}},
            "occlusionTexture": {"index": 1, "texCoord": 1, "strength": 0.5},
            "extensions": {
                "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatTexture": {"index": 1, "texCoord": 1}}
            },
            "extras": {"myTexture": 7},
        }
    ]
    assert images(glb) == [SKIN, BUMPS] and glb.json["samplers"][0] == {
        "magFilter": 9728,
        "wrapS": 33648,
        "wrapT": 10497,
    }
    attributes = glb.json["meshes"][0]["primitives"][0]["attributes"]
    assert values(glb, attributes["TEXCOORD_0"]) == pytest.approx(SQUARE[:, :2] * [1, 2])
    assert values(glb, attributes["TEXCOORD_1"]) == pytest.approx(SQUARE[:, 1::-1])


def test_a_texture_that_has_a_fallback_requires_no_extension(daemon, validate_glb):
    square = fancy_square()
    Image.new("RGB", (2, 2)).save(webp := io.BytesIO(), "webp")
    image = square.add("images", {"bufferView": square.view(np.frombuffer(webp.getvalue(), "u1"))})
    square.json["textures"][1]["extensions"] = {"EXT_texture_webp": {"source": image}}
    validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, square.file("glb")) * 2))
    assert "extensionsRequired" not in Glb(data).json and images(Glb(data)) == [SKIN, BUMPS]

    del square.json["textures"][1]["source"]
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, square.file("glb")) * 2))
    assert glb.json["extensionsRequired"] == ["EXT_texture_webp"] and images(glb) == [webp.getvalue(), BUMPS]


def test_hand_set_normals_are_the_files_and_turn_with_the_surface(daemon):
    file = REPORTED / "custom_normals.glb"
    given, turn = read_glb(file.read_bytes()), Rotation.from_rotvec([0.5, 1, 0.2])
    points = "".join("v {} {} {}\n".format(*point) for point in turn.apply(given.positions))
    turned = (points + "".join("f {} {} {}\n".format(*face) for face in given.triangles + 1)).encode()
    for method in "vertex", "rigid":
        params = {"meshes": ids(daemon, file, turned), "method": method}
        glb = Glb(daemon.run("morph.glb", **params))
        for time, normals in (0, given.normals), (2, turn.apply(given.normals)):
            frame = read_glb(daemon.run("morph.glb", **params, frames=1, time=time))
            for mesh in frame, played(glb, time):
                assert mesh.normals[mesh.triangles] == pytest.approx(normals[given.triangles], abs=1e-4)


def test_red_turns_to_blue(daemon, validate_glb):
    meshes = ids(daemon, REPORTED / "red.ply", REPORTED / "blue.ply")
    validate_glb(data := daemon.run("morph.glb", meshes=meshes))
    for time in 0, 0.5, 2:
        frame = Glb(daemon.run("morph.glb", meshes=meshes, frames=1, time=time))
        for colors in played(frame, 0).colors, played(Glb(data), time).colors:
            assert np.abs(colors - [1 - time / 2, 0, time / 2, 1]).max() < 0.005
    validate_glb(daemon.run("morph.glb", meshes=meshes, compress="meshopt"))
    assert b"COLOR_0" not in daemon.run("morph.glb", meshes=meshes, vertex_colors=False)


def test_the_node_that_turns_a_model_upright_is_not_the_animated_one(daemon, validate_glb):
    """glTF allows no matrix on an animation's target, which the validator overlooks for weights."""
    validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, REPORTED / "box.3mf") * 2))
    root, child = Glb(data).json["nodes"]
    [channel] = Glb(data).json["animations"][0]["channels"]
    assert "matrix" in root and "matrix" not in child and channel["target"]["node"] == 1


def test_targets_are_named_after_the_files_of_a_zip(daemon):
    files = {f"poses/{number} {name}.obj": two_objects(number) for number, name in enumerate(["rest", "a", "b"], 1)}
    [poses] = ids(daemon, zipped(files))
    assert target_names(Glb(daemon.run("morph.glb", meshes=[poses] * 2))) == ["2 a", "3 b", "1 rest", "2 a.4", "3 b.5"]


@pytest.mark.parametrize("name", ["shape_keys.glb", "blend_shape.fbx"])
def test_one_files_own_shape_key_plays(daemon, validate_glb, name):
    asset = daemon.upload(REPORTED / name)
    validate_glb(data := daemon.run("morph.glb", meshes=[asset["id"]]))
    assert target_names(Glb(data)) == asset["shape_keys"] and len(asset["shape_keys"]) == 1
    assert [played(Glb(data), time).volume() for time in (0, 1, 2)] == pytest.approx([6, 9, 12])


def keyed_square():
    square = Square()
    square.primitive["targets"] = [
        {"POSITION": square.accessor(np.tile(row, (4, 1)))} for row in np.eye(3, dtype="<f4")
    ]
    square.mesh |= {"weights": [0.5, 0.25, 0], "extras": {"targetNames": ["right", "up", "out"]}}
    return square.file("glb")


def test_shape_keys_picks_and_orders_them_and_the_rest_keep_their_weights(daemon):
    meshes = ids(daemon, keyed_square())
    assert target_names(Glb(daemon.run("morph.glb", meshes=meshes))) == ["right", "up", "out"]
    glb = Glb(daemon.get("/v1/run/morph.glb", params={"meshes": meshes[0], "shape_keys": "out,right"}).content)
    assert target_names(glb) == ["out", "right"]
    for time, corner in (0, [0, 0.25, 0]), (2, [0, 0.25, 1]), (3, [0.5, 0.25, 0.5]), (4, [1, 0.25, 0]):
        assert played(glb, time).positions[0] == pytest.approx(corner)
        frame = daemon.run("morph.obj", meshes=meshes, shape_keys=["out", "right"], time=time)
        assert read_obj(frame).positions[0] == pytest.approx(corner)


def test_a_shape_key_goes_from_0_to_1_in_nodes_that_rest_at_different_weights(daemon):
    square = Square()
    square.primitive["targets"] = [{"POSITION": square.accessor(np.array([[0, 0, 1]] * 4, "<f4"))}]
    square.mesh["weights"] = [1]
    square.add("nodes", {"mesh": 0, "weights": [0.25], "translation": [2, 0, 0]})
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, square.file("glb"))))
    assert [played(glb, time).positions[:, 2].tolist() for time in (0, 2)] == [[0] * 8, [1] * 8]


def test_refusals_of_shape_keys_name_the_cause(daemon):
    [keyed] = ids(daemon, keyed_square())
    for meshes, names, words in [
        ([keyed], ["rihgt"], 'did you mean "right"'),
        ([keyed], [], "one or more names"),
        ([keyed], ["up"] * 256, "limit"),
        ([keyed, keyed], ["up"], "one file"),
        (["builtin:cube"], ["up"], "no shape keys"),
    ]:
        refusal = daemon.refusal("morph.glb", meshes=meshes, shape_keys=names)
        assert refusal["param"] == "shape_keys" and words in refusal["detail"]


def test_an_fbx_keeps_its_texture_and_its_shape_parts_lips_that_touch(daemon, validate_glb):
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0], [0, -1, 0], [1, 0, 0]], float)
    objects, links = fbx_model(10, points, [[0, 1, 2], [3, 4, 5]])
    uvs = 'LayerElementUV: 0 {\nMappingInformationType: "ByPolygonVertex"\nReferenceInformationType: "Direct"\n'
    uvs += fbx_array("UV", points[:, :2].ravel().tolist()) + "}\n"
    uvs += 'LayerElementMaterial: 0 {\nMappingInformationType: "AllSame"\nReferenceInformationType: "IndexToDirect"\n'
    uvs += fbx_array("Materials", [0]) + "}\nLayer: 0 {\n"
    uvs += "".join(f'LayerElement:  {{\nType: "LayerElement{kind}"\nTypedIndex: 0\n}}\n' for kind in ("UV", "Material"))
    objects = objects.replace("}\nModel:", uvs + "}\n}\nModel:")
    objects += 'Geometry: 30, "Geometry::open", "Shape" {\n' + fbx_array("Indexes", [3, 4, 5])
    objects += fbx_array("Vertices", [0, -1, 0] * 3) + "}\n"  # No normals, as from Maya.
    objects += 'Deformer: 40, "Deformer::keys", "BlendShape" {\n}\n'
    objects += 'Deformer: 50, "SubDeformer::open", "BlendShapeChannel" {\nDeformPercent: 0\n}\n'
    objects += 'Material: 60, "Material::lips", "" {\nShadingModel: "lambert"\n}\n'
    objects += 'Texture: 70, "Texture::skin", "" {\nRelativeFilename: "maps\\skin.png"\n}\n'
    file = fbx_file((objects, [*links, (40, 10), (50, 40), (30, 50), (60, 11)]))
    file = file.removesuffix(b"}\n") + b'C: "OP",70,60,"DiffuseColor"\n}\n'
    validate_glb(
        data := daemon.run("morph.glb", meshes=ids(daemon, zipped({"mouth.fbx": file, "maps/skin.png": SKIN})))
    )
    glb = Glb(data)
    assert parts(glb)["m10"][0]["name"] == "lips" and images(glb) == [SKIN] and target_names(glb) == ["open"]
    assert played(glb, 2).corners[..., 1] == pytest.approx(np.array([[0, 0, 1], [-1, -2, -1]]))


def fbx_triangle(*properties):
    """It has a material, with a texture, and no UVs."""
    objects, links = fbx_model(10, np.eye(3), [[0, 1, 2]])
    layer = 'LayerElementMaterial: 0 {\nMappingInformationType: "AllSame"\nReferenceInformationType: "IndexToDirect"\n'
    layer += fbx_array("Materials", [0]) + "}\n"
    layer += 'Layer: 0 {\nLayerElement:  {\nType: "LayerElementMaterial"\nTypedIndex: 0\n}\n}\n'
    objects = objects.replace("}\nModel:", layer + "}\nModel:")
    objects += 'Material: 60, "Material::paint", "" {\nShadingModel: "phong"\nProperties70:  {\n'
    objects += "".join(f'P: "{name}", "Number", "", "A",{value}\n' for name, value in properties) + "}\n}\n"
    objects += 'Texture: 70, "Texture::skin", "" {\nRelativeFilename: "skin.png"\n}\n'
    return fbx_file((objects, [*links, (60, 11)])).removesuffix(b"}\n") + b'C: "OP",70,60,"DiffuseColor"\n}\n'


def test_an_fbx_with_no_uvs_has_no_textures(daemon, validate_glb):
    meshes = ids(daemon, zipped({"bare.fbx": fbx_triangle(), "skin.png": SKIN})) * 2
    assert not validate_glb(daemon.run("morph.glb", meshes=meshes))["hasTextures"]


def test_an_fbx_is_as_rough_as_blender_reads_it(daemon):
    glb = Glb(daemon.run("morph.glb", meshes=ids(daemon, fbx_triangle(("ShininessExponent", 25))) * 2))
    assert glb.json["materials"][0]["pbrMetallicRoughness"]["roughnessFactor"] == 0.5


def test_real_faces_keep_their_twelve_materials(start_daemon, samples, validate_glb):
    daemon = start_daemon()  # An asset keeps the name of its first upload.
    files = [samples / "poses" / f"{name}.obj" for name in ("generic_neutral_mesh", "jawOpen")]
    validate_glb(data := daemon.run("morph.glb", meshes=ids(daemon, *files)))
    [materials] = parts(Glb(data)).values()
    assert [[each["name"]] for each in materials] == obj_lines(files[0].read_bytes(), "usemtl")
    assert len(materials) == 12 and target_names(Glb(data)) == ["jawOpen"] and len(data) < 3e6


@pytest.mark.parametrize("name", ["blender_331_static_blend_shape_7400_binary", "maya_blend_shape_cube_7700_binary"])
def test_real_fbx_shapes_play(daemon, samples, validate_glb, name):
    asset = daemon.upload(samples / "fbx" / f"{name}.fbx")
    validate_glb(data := daemon.run("morph.glb", meshes=[asset["id"]]))
    glb = Glb(data)
    assert target_names(glb) == asset["shape_keys"]
    assert all(
        name.encode() in (samples / "fbx" / asset["name"]).read_bytes() for name in [*parts(glb), *target_names(glb)]
    )
    assert np.abs(played(glb, 2).positions - played(glb, 0).positions).max() > 0


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_three_draws_the_morph_at_weight_0_as_it_draws_the_input(daemon, tmp_path):
    square = fancy_square()
    square.json["images"][0] = square.json["images"][1]
    square.json["materials"][0]["pbrMetallicRoughness"]["metallicFactor"] = 0
    square.json["extensionsUsed"] = ["KHR_texture_transform", "KHR_materials_clearcoat"]
    files = []
    for given in square.file("glb"), (REPORTED / "textured_a.glb").read_bytes():
        files += [given, daemon.run("morph.glb", meshes=ids(daemon, given) * 2)]
    view = {"width": 96, "height": 96, "eye": [2, 3, 6], "target": [0.5, 0.5, 0], "fov": 25, "sun": [1, 2, 3]}
    shots = [{"glb": str(tmp_path / f"{i}.glb"), "png": str(tmp_path / f"{i}.png"), **view} for i in range(len(files))]
    for i, file in enumerate(files):
        (tmp_path / f"{i}.glb").write_bytes(file)
    env = {**os.environ, "ISOFORGE_CHROMIUM": CHROMIUM}
    subprocess.run(["node", ROOT / "tests/web/draw_glb.js"], input=json.dumps(shots).encode(), env=env, check=True)
    drawn = [pixels((tmp_path / f"{i}.png").read_bytes()) for i in range(len(files))]
    for given, ours in zip(drawn[::2], drawn[1::2], strict=True):
        assert given[given[..., 3] == 255, :3].std(axis=0).max() > 20 and np.abs(given - ours).mean() < 0.2
