"""Blender imports morphs with all that they keep. It needs Debian's blender, so CI does not run it."""

import json
import subprocess

import pytest

from meshes import Glb
from pose_files import REPORTED
from test_bundles import zipped
from test_morph_assets import boat

SCRIPT = """
import json, sys
import bpy, numpy

numpy.bool = bool  # Blender 3.4's importer needs it, and Debian 12's numpy has none.
bpy.ops.wm.read_factory_settings(use_empty=True)
path = sys.argv[-1]
(bpy.ops.import_scene.gltf if path.endswith("glb") else bpy.ops.wm.obj_import)(filepath=path)
meshes = [each for each in bpy.data.objects if each.type == "MESH"]
shown = []
for frame in 0, 10, 48:
    bpy.context.scene.frame_set(frame)
    shown.append([each.name for each in meshes if each.scale.x])
print("FOUND", json.dumps({
    "objects": sorted(each.name for each in meshes),
    "materials": sorted(each.name for each in bpy.data.materials),
    "images": [list(each.size) for each in bpy.data.images],
    "keys": sorted({key.name for each in bpy.data.shape_keys for key in each.key_blocks[1:]}),
    "actions": len(bpy.data.actions),
    "shown": shown,
}))
"""


def imported(path):
    command = ["blender", "--background", "--python-exit-code", "1", "--python-expr", SCRIPT, "--", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout.split("FOUND")[1].splitlines()[0])


@pytest.mark.parametrize(
    "names",
    [
        ["gltf/MorphPrimitivesTest.gltf"],
        ["fbx/maya_blend_shape_cube_7700_binary.fbx"],
        ["fbx/blender_331_static_blend_shape_7400_binary.fbx"],
        ["poses/generic_neutral_mesh.obj", "poses/jawOpen.obj"],
    ],
)
def test_real_poses(daemon, samples, tmp_path, names):
    files = [samples / name for name in names]
    if files[0].suffix == ".gltf":
        sides = [files[0], files[0].with_suffix(".bin"), files[0].with_name("uv_texture.jpg")]
        files = [zipped({side.name: side.read_bytes() for side in sides})]
    data = daemon.run("morph.glb", meshes=[daemon.upload(file)["id"] for file in files])
    (tmp_path / "morph.glb").write_bytes(data)
    found, written = imported(tmp_path / "morph.glb"), Glb(data).json
    assert found["objects"] == sorted(node["name"] for node in written["nodes"] if "mesh" in node)
    assert {each["name"] for each in written["materials"] if "name" in each} <= set(found["materials"])
    assert len(found["images"]) == len(written.get("images", [])) and all(map(all, found["images"]))
    assert found["keys"] == sorted(written["meshes"][0]["extras"]["targetNames"]) and found["actions"]


def test_an_obj_finds_its_materials_and_texture(daemon, tmp_path):
    job = daemon.job("morph", ["obj"], meshes=boat(daemon), frames=1)
    for file, data in zip(job["files"], daemon.files(job), strict=True):
        (tmp_path / file["name"]).write_bytes(data)
    found = imported(tmp_path / "morph.obj")
    assert {"red_paint", "skin"} <= set(found["materials"]) and found["images"] == [[2, 2]]


def test_key_meshes_take_turns(daemon, tmp_path):
    meshes = [daemon.upload(REPORTED / "red.ply")["id"], "builtin:knot"]
    (tmp_path / "morph.glb").write_bytes(daemon.run("morph.glb", meshes=meshes, resolution=32))
    first, between, last = imported(tmp_path / "morph.glb")["shown"]
    assert (first, len(between), last) == (["key_0"], 1, ["key_11"])
