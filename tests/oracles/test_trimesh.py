"""Meshes that trimesh writes, in each form that it offers, read as trimesh reads them."""

import io
import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image

from meshes import Glb, read_glb

RANDOM = np.random.default_rng(1)


def ball(paint):
    mesh = trimesh.creation.icosphere(2)
    mesh.vertices = mesh.vertices * RANDOM.uniform(0.9, 1.1, (len(mesh.vertices), 1)) + [1, 2, 3]
    if paint == "colours":
        mesh.visual.vertex_colors = RANDOM.integers(0, 256, (len(mesh.vertices), 4), np.uint8)
    if paint == "texture":
        uvs = RANDOM.random((len(mesh.vertices), 2))
        mesh.visual = trimesh.visual.TextureVisuals(uv=uvs, image=Image.new("RGB", (2, 2), "red"))
    return mesh


def still(daemon, file, name):
    file = file.encode() if isinstance(file, str) else file
    return daemon.run("morph.glb", meshes=[daemon.upload(file, name)["id"]] * 2, frames=1)


@pytest.mark.parametrize("paint", ["plain", "colours", "texture"])
@pytest.mark.parametrize(
    ("form", "options"),
    [("stl", {}), ("stl_ascii", {})]
    + [
        ("ply", {"encoding": code, "vertex_normal": normals})
        for code in ("binary", "ascii")
        for normals in (False, True)
    ]
    + [(form, {"include_normals": normals}) for form in ("glb", "obj") for normals in (False, True)],
)
def test_a_mesh(daemon, form, options, paint):
    mesh = ball(paint)
    result = still(daemon, mesh.export(file_type=form, **options), f"ball.{form[:3]}")
    ours = read_glb(result)
    assert np.abs(ours.corners - mesh.triangles).max() < 1e-6
    if form.startswith("stl"):
        return
    assert np.abs(ours.positions[: len(mesh.vertices)] - mesh.vertices).max() < 1e-6
    if paint == "colours" and form == "glb":  # Linear in both files, and 8-bit sRGB between.
        assert np.abs(ours.colors[ours.triangles] / 65535 - mesh.visual.vertex_colors[mesh.faces] / 255).max() < 0.005
    if paint == "colours" and form != "glb":  # These two formats hold sRGB.
        srgb = mesh.visual.vertex_colors[mesh.faces][..., :3] / 255
        linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
        assert np.abs(ours.colors[ours.triangles][..., :3] / 65535 - linear).max() < 1e-4
    if paint == "texture":
        glb = Glb(result)
        uvs = glb.accessor(glb.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"])
        assert np.abs(uvs[ours.triangles] * [1, -1] + [0, 1] - mesh.visual.uv[mesh.faces]).max() < 1e-6


@pytest.mark.parametrize("encoding", ["binary", "ascii"])
def test_a_plys_face_colours_are_averaged_at_its_vertices(daemon, encoding):
    mesh = trimesh.creation.icosphere(2)
    mesh.visual.face_colors = colors = np.random.default_rng(2).integers(0, 256, (len(mesh.faces), 4), np.uint8)
    file = mesh.export(file_type="ply", encoding="binary")
    if encoding == "ascii":  # trimesh's own text has no face colours.
        header = file.split(b"end_header")[0].decode().replace("binary_little_endian", "ascii")
        rows = [*mesh.vertices, *np.column_stack([[3] * len(colors), mesh.faces, colors])]
        file = (header + "end_header\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)).encode()
    asset = daemon.upload(file, "ball.ply")
    result = daemon.run("morph.ply", meshes=[asset["id"]] * 2, frames=1)
    ours = trimesh.load(io.BytesIO(result), "ply", process=False)
    means = mesh.faces_sparse @ colors.astype(float) / mesh.vertex_degree[:, None]
    assert np.array_equal(ours.faces, mesh.faces) and np.abs(ours.visual.vertex_colors - means).max() <= 0.501


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


EXPORTS = {
    "glb": lambda scene: scene.export(file_type="glb"),
    "embedded": lambda scene: scene.export(file_type="gltf", embed_buffers=True)["model.gltf"],
    "merged": lambda scene: zipped(scene.export(file_type="gltf", merge_buffers=True)),
    "separate": lambda scene: zipped(scene.export(file_type="gltf")),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_a_scene_with_nested_mirrored_and_repeated_nodes(daemon, form):
    scene, turn = trimesh.Scene(), trimesh.transformations.compose_matrix
    scene.add_geometry(ball("texture"), "a", "ball", transform=turn([1, 2, 3], None, [1, 2, 3], [4, 5, 6]))
    scene.add_geometry(trimesh.creation.box(), "b", "box", "a", turn([-1, 1, 2], None, [3, 2, 1], [0, 9, 0]))
    scene.graph.update("c", "b", matrix=turn(translate=[7, 0, 0]), geometry="ball")
    ours, theirs = read_glb(still(daemon, EXPORTS[form](scene), "scene")), scene.to_mesh()
    assert (ours.area(), ours.volume()) == pytest.approx((theirs.area, theirs.volume), 1e-5)
    assert np.abs(np.sort(ours.corners.mean(axis=1), 0) - np.sort(theirs.triangles_center, 0)).max() < 1e-5
