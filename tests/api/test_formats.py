"""Files coming out: every format, read back by code that is not the product's."""

import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

from daemon import INPUTS
from meshes import Glb, Mesh, read_glb, read_nrrd, read_pfm, write_nrrd
from model_files import READERS, obj_lines, ply_elements, stl_facets

TERRAIN = {"size": [40, 48, 24], "ground_height": 24, "closed": True}
BALL = {"balls": [[0, 1, 0, 1]], "eye": [0, 0, 8], "target": [0, 0, 0], "width": 333, "height": 401}


def picture(data):
    Image.open(io.BytesIO(data)).verify()
    return Image.open(io.BytesIO(data))


def test_every_mesh_format_holds_the_same_mesh(daemon, validate_glb):
    job = daemon.job("terrain", ["glb", *READERS], **TERRAIN)
    glb, obj, ply, stl = (daemon.files(job, name)[0] for name in ["glb", "obj", "ply", "stl"])
    assert validate_glb(glb)["totalTriangleCount"] == job["stats"]["triangles"] > 1000
    mesh = read_glb(glb)
    for name, data in [("obj", obj), ("ply", ply), ("stl", stl)]:
        positions, triangles = READERS[name](data)
        assert np.array_equal(positions[triangles], mesh.corners), name
        assert name == "stl" or np.array_equal(triangles, mesh.triangles)
    assert np.abs(np.array(obj_lines(obj, "vn"), float) - mesh.normals).max() < 1e-5
    assert np.array_equal([[row["nx"], row["ny"], row["nz"]] for row in ply_elements(ply)["vertex"]], mesh.normals)
    faces = mesh.face_vectors()
    assert np.abs(stl_facets(stl)[:, 0] - faces / np.linalg.norm(faces, axis=1, keepdims=True)).max() < 1e-6


def test_jpeg_is_another_name_for_jpg(daemon):
    job = daemon.job("metaballs", ["jpeg", "jpg"], **BALL)
    assert job["formats"] == ["jpg"] and daemon.files(job) == [daemon.run("metaballs.jpeg", **BALL)]


def test_an_empty_mesh_is_a_valid_file(daemon, validate_glb):
    nothing = {"volume": daemon.upload(write_nrrd(np.arange(8).reshape(2, 2, 2)), "a.nrrd")["id"], "surface_level": 7}
    assert validate_glb(daemon.run("volume.glb", **nothing))["totalTriangleCount"] == 0
    for name, read in READERS.items():
        assert read(daemon.run(f"volume.{name}", **nothing))[1] == []


def test_a_mesh_far_out_keeps_its_precision(daemon, validate_glb):
    path = INPUTS / "obj/far.obj"
    positions, triangles = READERS["obj"](path.read_bytes())
    still = {"meshes": [daemon.upload(path)["id"]] * 2, "frames": 1}
    validate_glb(glb := daemon.run("morph.glb", **still))
    assert np.abs(read_glb(glb).corners - positions[triangles]).max() < 1e-7
    for name, read in READERS.items():
        ours = Mesh(*map(np.array, read(daemon.run(f"morph.{name}", **still))))
        assert np.abs(ours.corners - positions[triangles]).max() < 1e-7, name


def test_colours_are_linear_in_a_glb_and_srgb_elsewhere(daemon, validate_glb):
    orange = {"meshes": [daemon.upload(INPUTS / "obj/colours.obj")["id"]] * 2, "frames": 1}
    validate_glb(glb := daemon.run("morph.glb", **orange))
    assert read_glb(glb).colors[0] / 65535 == pytest.approx([1, 0.2158605, 0, 1], abs=1e-5)
    assert np.array(obj_lines(daemon.run("morph.obj", **orange), "v")[0][3:], float) == pytest.approx([1, 0.50196, 0])
    vertex = ply_elements(daemon.run("morph.ply", **orange))["vertex"][0]
    assert [vertex[name] for name in ["red", "green", "blue", "alpha"]] == [255, 128, 0, 255]


def test_an_animated_glb_is_valid_and_its_targets_are_the_poses(daemon, validate_glb):
    a, b = (daemon.upload(INPUTS / f"morph/pose_{name}.obj")["id"] for name in "ab")
    data = daemon.files(daemon.job("morph", ["glb"], meshes=[a, b, a]))[0]
    info = validate_glb(data)
    assert info["animationCount"] == 1 and info["hasMorphTargets"]
    glb, base = Glb(data), read_glb(data)
    targets = glb.json["meshes"][0]["primitives"][0]["targets"]
    volumes = [Mesh(base.positions + glb.accessor(target["POSITION"]), base.triangles).volume() for target in targets]
    assert volumes == pytest.approx([3, 1])


def test_a_nrrd_meshes_as_its_terrain_did(daemon):
    terrain = {**TERRAIN, "closed": False}
    data = daemon.run("terrain.nrrd", **terrain)
    assert read_nrrd(data)[1].shape == (25, 49, 41)
    again = daemon.run("volume.glb", volume=daemon.upload(data, "terrain.nrrd")["id"], surface_level=0.5, closed=False)
    assert np.array_equal(read_glb(again).triangle_set(), read_glb(daemon.run("terrain.glb", **terrain)).triangle_set())


def test_pictures_and_depth_agree_and_are_the_right_way_up(daemon):
    job = daemon.job("metaballs", ["png", "jpg", "pfm"], **BALL, background="transparent", samples=1)
    png, jpg, pfm = (daemon.files(job, name)[0] for name in ["png", "jpg", "pfm"])
    covered = read_pfm(pfm) > 0
    assert covered[:200].sum() > 5000 > 50 * covered[205:].sum()
    assert np.array_equal(np.array(picture(png))[..., 3] == 255, covered)
    over_white = Image.alpha_composite(Image.new("RGBA", (333, 401), "white"), picture(png)).convert("RGB")
    assert np.abs(np.array(picture(jpg), float) - np.array(over_white)).mean() < 1
    assert picture(daemon.run("metaballs.png", **BALL)).mode == "RGB"


@pytest.mark.parametrize(("fps", "background"), [(30, "#203040"), (0.8, "transparent")])
def test_an_apng_holds_each_frames_png(daemon, fps, background):
    job = daemon.job("metaballs", ["apng", "png"], frames=3, fps=fps, width=320, height=400, background=background)
    animation = picture(daemon.files(job, "apng")[0])
    frames = [np.array(frame) for frame in ImageSequence.Iterator(animation)]
    assert animation.info["duration"] == pytest.approx(1000 / fps)
    assert np.array_equal(frames, [np.array(picture(png)) for png in daemon.files(job, "png")])
    assert not np.array_equal(frames[0], frames[2])
