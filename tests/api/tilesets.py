"""Reads tilesets as the 3D Tiles specification says, and has 3d-tiles-renderer draw them."""

import json
import os
import shutil
import subprocess

import numpy as np

from daemon import PATIENCE, ROOT
from meshes import Glb, Mesh, join

CHROMIUM = os.environ.get("ISOFORGE_CHROMIUM") or shutil.which("chromium")
Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def read_scene(data):
    """All of a GLB's meshes as one, in the scene's coordinates. Only its first node has a transform."""
    glb = Glb(data)
    node = glb.json["nodes"][0]
    matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T
    meshes = []
    for [primitive] in (mesh["primitives"] for mesh in glb.json["meshes"]):
        positions, normals = (glb.accessor(primitive["attributes"][name]) for name in ("POSITION", "NORMAL"))
        placed = positions @ matrix[:3, :3].T + matrix[:3, 3] + node.get("translation", 0)
        meshes.append(Mesh(placed, glb.accessor(primitive["indices"]).reshape(-1, 3), normals))
    return join(meshes)


def holds(volume, points):
    """Whether a bounding volume holds points of a GLB's scene."""
    centre, *half_axes = np.reshape(volume["box"], (4, 3))
    return np.abs((points @ Y_UP_TO_Z_UP.T - centre) @ np.linalg.inv(half_axes)).max() <= 1


class Tile:
    """`read` gives the GLB at a URI. `mesh` is None for a tile with no content."""

    def __init__(self, entry, read):
        self.entry, self.error = entry, entry["geometricError"]
        self.mesh = read_scene(read(entry["content"]["uri"])) if "content" in entry else None
        self.children = [Tile(child, read) for child in entry.get("children", [])]

    def walk(self):
        return [self, *(tile for child in self.children for tile in child.walk())]

    def cut(self, refines):
        """The meshes that a viewer shows if it refines the tiles for which `refines` is true."""
        if self.children and refines(self):
            return [mesh for child in self.children for mesh in child.cut(refines)]
        return [self.mesh] if self.mesh else []

    def leaves(self):
        return self.cut(lambda _: True)


def read_tileset(files):
    """The root, from the files by their names. Checks all that the specification asks of a tree."""
    document, unread = json.loads(files["tileset.json"]), dict(files)
    root = Tile(document["root"], unread.pop)
    assert list(unread) == ["tileset.json"]
    assert (document["asset"]["version"], root.entry["refine"]) == ("1.1", "REPLACE")
    assert document["geometricError"] > root.error
    for tile in root.walk():
        assert all(child.error < tile.error for child in tile.children) if tile.children else tile.error == 0
        assert all(holds(tile.entry["boundingVolume"], under.mesh.positions) for under in tile.walk() if under.mesh)
        if volume := tile.entry.get("content", {}).get("boundingVolume"):
            assert holds(volume, tile.mesh.positions)
    return root


def files_of(daemon, job):
    return {file["name"]: content for file, content in zip(job["files"], daemon.files(job), strict=True)}


def draw(daemon, job, views, width=480, height=270):
    """What tests/web/draw_tileset.js says of each view. The daemon must allow other origins."""
    url = f"{daemon.url}/v1/jobs/{job['id']}/files/tileset.json"
    footprint = job["params"].get("size", [2, 2, 2])[::2]
    wanted = {"url": url, "token": daemon.token, "width": width, "height": height, "footprint": footprint}
    result = subprocess.run(
        ["node", ROOT / "tests/web/draw_tileset.js"],
        input=json.dumps({**wanted, "views": views}),
        env={**os.environ, "ISOFORGE_CHROMIUM": CHROMIUM},
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert result.returncode == 0, result.stderr
    shown = json.loads(result.stdout)
    assert [view["failures"] for view in shown] == [[]] * len(views)
    return shown
