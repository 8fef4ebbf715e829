"""The format tiles."""

import io
import random
import subprocess
import zipfile

import numpy as np
import pytest

from daemon import ROOT, problem
from meshes import Mesh, join, read_glb, write_nrrd
from morph_checks import share_within
from programs import run_client
from tilesets import CHROMIUM, draw, files_of, read_scene, read_tileset
from workloads import BARREN, await_progress, cancel, eventually, fetch

PHASES = np.mgrid[:28, :28, :28] / 3
GYROID = (np.sin(PHASES) * np.cos(np.roll(PHASES, 1, 0))).sum(axis=0)


def tileset(daemon, kind, **params):
    return read_tileset(files_of(daemon, daemon.job(kind, ["tiles"], **params)))


def unpacked(files):
    """With meshopt's compression undone."""
    command = ["node", ROOT / "tests/web/unpack_glb.js"]
    return {
        name: subprocess.run(command, input=data, capture_output=True, check=True).stdout if ".glb" in name else data
        for name, data in files.items()
    }


def surface_of(mesh):
    """Without skirts and walls, which stand upright."""
    vectors = mesh.face_vectors()
    return Mesh(mesh.positions, mesh.triangles[np.abs(vectors[:, 1]) > 0.1 * np.linalg.norm(vectors, axis=1)])


@pytest.mark.parametrize(
    "params",
    [
        {"preset": "caves", "size": [128, 128, 128], "origin": [-50, 0, 7]},
        {"preset": "islands", "size": [150, 128, 77]},
        {"preset": "mountains", "size": [99, 301, 130], "ground_height": 150},
        {"height_penalty": 0, "noise_scale": 0.08, "octaves": 1, "size": [70, 24, 64], "closed": True},
    ],
    ids=["caves", "islands", "tall and uneven", "closed"],
)
def test_each_terrain_tile_is_a_solid_so_no_mix_of_levels_has_a_gap(daemon, params):
    root = tileset(daemon, "terrain", tile_size=32, **params)
    floor = min(tile.mesh.positions[:, 1].min() for tile in root.walk() if tile.mesh)
    for mesh in (tile.mesh.welded() for tile in root.walk() if tile.mesh):
        open_edges, _ = mesh.edge_faults()
        assert len(open_edges) == 0 or not params.get("closed")
        assert (mesh.positions[open_edges][..., 1] == floor).all()

    # Solids that stand on the floor must also reach their neighbours, and stop at the window's sides.
    if params.get("preset") in ("caves", "mountains"):
        for level in sorted({tile.error for tile in root.walk()}):
            meshes = root.cut(lambda tile, level=level: tile.error > level)
            covered = sum(mesh.face_vectors()[:, 1].sum() / 2 for mesh in meshes)
            # The walls stand 1/256 of a cell outside it.
            assert (
                0 < covered - params["size"][0] * params["size"][2] < 2 * sum(params["size"][::2]) * max(level, 2) / 256
            )


@pytest.mark.parametrize("max_error", [0.4, None])
def test_terrain_tiles_keep_to_their_errors(daemon, max_error):
    params = {"preset": "mountains", "size": [96, 128, 96], "origin": [700, 0, -300], "scroll": True, "time": 2}
    exact = read_scene(daemon.run("terrain.glb", **params))
    job = daemon.job("terrain", ["tiles"], tile_size=32, max_error=max_error, **params)
    assert [file.get("origin") for file in job["files"] if file["name"] == "tileset.json"] == [[700, 0, -340]]
    root = read_tileset(files_of(daemon, job))
    assert job["stats"]["triangles"] == sum(len(tile.mesh.triangles) for tile in root.walk())

    walled = join(root.leaves())
    leaves = surface_of(walled)  # It loses a cliff's steepest triangles too, which `exact` must still find.
    assert len(leaves.triangles) < len(exact.triangles) / 3
    near = (max_error or 0.5) + 0.4  # share_within() measures between points, not surfaces.
    solid = read_scene(daemon.run("terrain.glb", **params, closed=True))  # A tile may cut the corner at its wall.
    assert share_within(leaves, solid, near) == share_within(exact, walled, near) == 1
    for tile in (tile for tile in root.walk() if tile.children):
        coarse, fine = surface_of(tile.mesh), surface_of(join(tile.leaves()))
        assert share_within(coarse, fine, tile.error) == share_within(fine, coarse, tile.error) == 1


def test_tiles_have_the_colours_of_the_plain_glb(daemon, validate_glb):
    params = {"preset": "canyons", "size": [64, 128, 32]}
    files = files_of(daemon, daemon.job("terrain", ["tiles"], tile_size=32, **params))
    assert validate_glb(files["0_1_0.glb"])["totalTriangleCount"] > 0
    tile, whole = read_glb(files["0_1_0.glb"]), read_glb(daemon.run("terrain.glb", **params))
    colors = dict(zip(map(tuple, whole.positions), map(tuple, whole.colors), strict=True))
    border = [i for i, position in enumerate(tile.positions) if position[0] == 32 and 0 < position[2] < 32]
    border = [i for i in border if tile.positions[i][1] > 0]  # Skirts add corners on the floor.
    assert len(border) > 30 and all(colors[tuple(tile.positions[i])] == tuple(tile.colors[i]) for i in border)


@pytest.fixture(scope="module")
def scan(daemon):
    """A volume in millimetres that lies on its back, so its GLBs are turned and scaled."""
    fields = ["space: RAS", "space directions: (2,0,0) (0,1,0) (0,0,1.5)", 'space units: "mm" "mm" "mm"']
    volume = daemon.upload(write_nrrd(GYROID, *fields, "space origin: (40,-7,300)"), "gyroid.nrrd")["id"]
    return {"volume": volume, "surface_level": 0.3, "closed": True}


@pytest.mark.parametrize("kind", ["volume", "metaballs", "morph"])
def test_tiles_of_a_finished_mesh_fit_exactly_at_any_mix_of_levels(daemon, scan, kind):
    params = {
        "volume": {**scan, "smooth": 2},
        "metaballs": {"count": 40, "time": 1, "max_triangles": 5000},
        "morph": {"meshes": ["builtin:torus", "builtin:sphere"], "resolution": 32, "time": 0.5},
    }[kind]
    root, whole = tileset(daemon, kind, tile_size=16, **params), read_scene(daemon.run(f"{kind}.glb", **params))
    assert np.array_equal(join(root.leaves()).triangle_set(), whole.triangle_set())
    assert root.children[0].children and max(len(mesh.triangles) for mesh in root.leaves()) <= 2 * 16**2
    assert len(root.mesh.triangles) < len(whole.triangles) / 3
    assert share_within(root.mesh, whole, root.error) == share_within(whole, root.mesh, root.error) == 1
    chance = random.Random(1)
    for _ in range(6):
        mixed = join(root.cut(lambda tile: tile is root or chance.random() < 0.5)).welded()
        assert len(mixed.edge_faults()[0]) == 0


def test_compressed_tiles_are_small_and_still_fit(daemon, scan):
    plain, packed = (
        files_of(daemon, daemon.job("volume", ["tiles"], tile_size=64, compress=compress, **scan))
        for compress in ("none", "meshopt")
    )
    assert sum(map(len, packed.values())) < sum(map(len, plain.values())) / 2
    root = read_tileset(unpacked(packed))
    assert len(root.leaves()) > 1 and len(join(root.leaves()).welded().edge_faults()[0]) == 0


def test_an_empty_tileset_says_so(daemon):
    job = daemon.job("terrain", ["tiles"], origin=[0, 5000, 0])
    assert not read_tileset(files_of(daemon, job)).leaves()
    assert "the tileset is empty" in job["notes"][0]


def test_files_are_served_by_their_own_types_and_as_a_zip(daemon):
    job = daemon.job("terrain", ["tiles"], size=[64, 32, 32], tile_size=32, compress="meshopt")
    assert (job["notes"], job["params"]["frames"], job["progress"]) == ([], 1, 1)
    types = {file["name"]: daemon.get(file["url"]).headers["Content-Type"] for file in job["files"]}
    glbs = dict.fromkeys(["0_0_0.glb", "0_1_0.glb", "1_0_0.glb"], "model/gltf-binary")
    assert types == {**glbs, "tileset.json": "application/json"}
    archive = zipfile.ZipFile(io.BytesIO(daemon.get(f"/v1/jobs/{job['id']}/files.zip").content))
    assert {name: archive.read(name) for name in archive.namelist()} == files_of(daemon, job)


@pytest.mark.parametrize(
    "formats, params, param, words",
    [
        (["tiles", "png"], {}, "formats", "only format"),
        (["glb", "tiles"], {}, "formats", "only format"),
        (["tiles"], {"frames": 2}, "frames", "one moment"),
        (["tiles"], {"max_triangles": 1000}, "max_triangles", "max_error"),
        (["tiles"], {"max_pieces": 1}, "max_pieces", "whole mesh"),
        (["tiles"], {"size": 4096}, "size", "2048 cells high"),
        (["tiles"], {"size": [65537, 128, 128]}, "size", "65536"),
        (["tiles"], {"size": [65536, 128, 65536]}, "tile_size", "limit of 100000"),
        (["glb"], {"size": [4096, 128, 128]}, "size", "the format tiles takes"),
    ],
)
def test_what_a_tileset_cannot_do_is_refused(daemon, formats, params, param, words):
    refusal = problem(daemon.post("/v1/jobs", json={"kind": "terrain", "formats": formats, "params": params}))
    assert refusal["param"] == param and words in refusal["detail"]


def test_a_run_is_one_file_and_so_no_tileset(daemon):
    assert "POST a job" in daemon.refusal("terrain.tiles", size=[8192, 128, 8192])["detail"]


def test_a_tileset_far_larger_than_memory_shows_progress_and_can_be_canceled(start_daemon):
    daemon = start_daemon("--max-memory", "200M")
    job = daemon.submit("terrain", ["tiles"], size=[32768, 32, 32768], **BARREN)
    await_progress(daemon, job)
    assert cancel(daemon, job)["status"] == "canceled"
    assert daemon.job("terrain", ["tiles"], size=16)["files"]


def test_parts_threads_and_a_restart_change_no_byte(daemon, start_daemon, tmp_path):
    params = {"preset": "hills", "size": [4800, 128, 16], "tile_size": 16}
    own = start_daemon("--threads", 3)
    job = own.submit("terrain", ["tiles"], **params)
    eventually(lambda: fetch(own, job)["progress"] > 0)
    own.stop()
    own.start()
    files = files_of(own, own.wait(job))
    assert len(read_tileset(files).leaves()) == 300

    flags = ["--preset", "hills", "--size", "4800,128,16", "--tile-size", 16]
    result = run_client("isoforge", "terrain", *flags, "-o", "a/strip.tiles", cwd=tmp_path, ISOFORGE_URL=daemon.url)
    assert (result.returncode, result.stderr) == (0, "")
    assert {path.name: path.read_bytes() for path in (tmp_path / "a/strip.tiles").iterdir()} == files


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")
def test_3d_tiles_renderer_loads_it_from_another_origin_with_no_gap(start_daemon):
    daemon = start_daemon("--allow-origin", "*", token="a-token-for-the-tiles")
    job = daemon.job("terrain", ["tiles"], preset="canyons", size=[384, 128, 384], tile_size=16, compress="meshopt")
    view = {"eye": [40, 120, 40], "target": [150, 40, 140], "errorTarget": 16}
    whole, bare = draw(daemon, job, [view, {**view, "bare": True}])
    assert len(whole["errors"]) >= 3 and whole["sky"] < 0.3
    assert whole["gaps"] == 0 < bare["gaps"]
