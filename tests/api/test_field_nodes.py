"""The nodes that bring in the user's own art: heightmap, path and mesh."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from daemon import problem
from meshes import read_glb, read_nrrd
from programs import run_client
from stored_worlds import World
from stream_client import Stream
from test_query import ask
from workloads import cancel, scrolling

FAR = 2**40
CORNERS = "".join(f"v {x} {y} {z}\n" for z in (-1, 1) for y in (-1, 1) for x in (-1, 1))
SIDES = ["f 1 3 4 2\n", "f 5 6 8 7\n", "f 1 2 6 5\n", "f 1 5 7 3\n", "f 2 4 8 6\n", "f 3 7 8 4\n"]


def image_file(pixels, format="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format)
    return file.getvalue()


def heightmap(daemon, pixels, format="PNG", **members):
    return {"op": "heightmap", "image": daemon.upload(image_file(pixels, format))["id"], **members}


def cube(daemon, sides=SIDES, **members):
    return {"op": "mesh", "mesh": daemon.upload((CORNERS + "".join(sides)).encode(), "a.obj")["id"], **members}


def places(rows, columns):
    return np.moveaxis(np.indices((rows, columns))[::-1], 0, -1).reshape(-1, 2)


def heights(daemon, field, xz):
    return np.array([hit["position"][1] for hit in ask(daemon, {"field": field}, heights=xz)])


def distances(daemon, field, size, origin=0):
    """The field's value at each sample of a window, and those samples' places within it."""
    density = read_nrrd(daemon.run("terrain.nrrd", field=field, size=size, origin=[origin] * 3))[1]
    return (density - 0.5) * 128, np.moveaxis(np.indices(density.shape)[::-1], 0, -1)


@pytest.mark.parametrize(("pitch", "origin"), [(1, 0), (3, -FAR)])
def test_meshed_heights_are_the_pixels(daemon, pitch, origin):
    pixels = np.random.default_rng(1).integers(0, 65536, (21, 34), np.uint16)
    pixels[3:6, 3:6], pixels[9:12, 3:6] = 0, 65535
    size = [33 * pitch, 40, 20 * pitch]
    field = heightmap(daemon, pixels, size=size, position=[origin] * 3)
    vertices = read_glb(daemon.run("terrain.glb", field=field, size=size, origin=[origin] * 3)).positions
    x, y, z = vertices[(vertices[:, [0, 2]] % pitch == 0).all(axis=1)].T
    assert len(y) == pixels.size
    assert np.abs(y - pixels[(z // pitch).astype(int), (x // pitch).astype(int)] / 65535 * 40).max() < 0.01


def test_a_heightmap_of_4097_pixels_a_side_is_right_in_its_far_corner(daemon):
    pixels = np.random.default_rng(2).integers(30000, 36000, (4097, 4097), np.uint16)
    asset = daemon.upload(pixels.tobytes(), "large.r16")
    field = {"op": "heightmap", "image": asset["id"], "size": [4096, 600, 4096]}
    vertices = read_glb(daemon.run("terrain.glb", field=field, size=[32, 600, 32], origin=[4064, 0, 4064])).positions
    x, y, z = vertices[(vertices[:, [0, 2]] % 1 == 0).all(axis=1)].T
    assert len(y) == 33**2
    assert np.abs(y - pixels[4064 + z.astype(int), 4064 + x.astype(int)] / 65535 * 600).max() < 0.01
    daemon.delete(f"/v1/assets/{asset['id']}")


def test_there_are_no_facets_between_pixels(daemon):
    z, x = np.indices((9, 9))
    field = heightmap(daemon, (x * x * 700 + z * 2000).astype(np.uint16), size=[128, 655.35, 128])
    xz = places(129, 97)[::7] + np.array([16, 0])
    assert np.abs(heights(daemon, field, xz) - (7 * (xz[:, 0] / 16) ** 2 + 20 * xz[:, 1] / 16)).max() < 0.01
    assert np.allclose(heights(daemon, field, [[-FAR, -9], [500, 64]]), [0, 528], atol=0.01)  # The border goes on.


@pytest.mark.parametrize("channels", [1, 3])
def test_eight_bits_show_no_terraces(daemon, channels):
    z, x = np.indices((160, 160))
    true = 100 + 9 * np.sin(x / 50) * np.cos(z / 37)
    pixels = true.round().astype(np.uint8)
    field = heightmap(daemon, np.dstack([pixels] * channels).squeeze(), size=[159, 255, 159])
    found = heights(daemon, field, places(160, 160)).reshape(160, 160)
    assert np.abs(found - pixels).max() < 0.51
    slope_error, unsmoothed = (np.hypot(*np.gradient(each - true)) for each in (found, pixels))
    assert slope_error.mean() < unsmoothed.mean() / 10 and slope_error[8:-8, 8:-8].max() < unsmoothed.max() / 5


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.array([[0.25, 0.5], [0.75, np.nan]], np.float32), [25, 50, 75, 0]),
        (np.array([[-400, 100], [600, 1600]], np.float32), [0, 25, 50, 100]),
        (np.array([[-32768, 400], [600, 1400]], np.int32), [0, 0, 20, 100]),
        (np.array([[-9999, 400], [600, np.finfo(np.float32).min]], np.float32), [0, 0, 100, 0]),
        (np.full((2, 2), 1234, np.int32), [0, 0, 0, 0]),
    ],
)
def test_other_numbers_run_from_0_to_1_or_over_their_own_range(daemon, pixels, expected):
    assert np.allclose(heights(daemon, heightmap(daemon, pixels, "TIFF"), places(2, 2)), expected, atol=0.01)


def test_a_heightmap_fades_into_what_lies_beyond(daemon):
    around = {"op": "add", "of": [{"op": "plane"}, {"op": "perlin", "frequency": [1, 0, 1], "amplitude": 20}]}
    field = heightmap(daemon, np.full((5, 5), 65535, np.uint16), size=[200, 30, 200], beyond=around, blend=50)
    line = np.array([[x, 100] for x in range(-50, 251)])
    found, outer = heights(daemon, field, line), heights(daemon, around, line)
    assert (found[:51] == outer[:51]).all() and (found[250:] == outer[250:]).all()
    assert np.allclose(found[100:201], 30, atol=0.01) and np.abs(np.diff(found, 2)).max() < 0.3


@pytest.mark.parametrize("origin", [0, FAR])
def test_a_path_through_points_on_a_circle_is_a_ring(daemon, origin):
    angles = np.radians(np.arange(-60, 421, 15))
    points = origin + 32 + 20 * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
    found, at = distances(daemon, {"op": "path", "points": points.tolist(), "radius": 5}, 64, origin)
    x, y, z = np.moveaxis(at - 32, -1, 0)
    error = np.abs(found - (5 - np.hypot(np.hypot(x, z) - 20, y)))
    assert error[x < 0].max() < 0.02 and error.max() < 0.2  # Straight pieces would be 0.17 out all round.


def test_a_path_passes_through_its_points_and_ends_round(daemon):
    points = [[5, 5, 5], [5, 5, 5], [30, 8, 6], [31, 9, 6], [8, 30, 28]]
    found, _ = distances(daemon, {"op": "path", "points": points, "radius": 3}, 40)
    assert np.allclose([found[z, y, x] for x, y, z in points], 3, atol=1e-3)
    found, at = distances(daemon, {"op": "path", "points": [[9, 9, 9]] * 2, "radius": 3}, 70)
    assert np.allclose(found, np.maximum(3 - np.linalg.norm(at - 9, axis=-1), -64), atol=1e-3)


@pytest.mark.parametrize("origin", [0, FAR])
def test_a_mesh_is_scaled_then_turned_then_moved(daemon, origin):
    centre, half = np.array([30.25, 33, 31]), np.array([16, 6, 10])
    field = cube(daemon, position=(centre + origin).tolist(), scale=[16, -6, 10], rotation=[90, 30, 0])
    found, at = distances(daemon, field, 64, origin)
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    turn = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    past = np.abs((at - centre) @ turn) - half
    true = -np.linalg.norm(np.maximum(past, 0), axis=-1) - np.minimum(past.max(axis=-1), 0)
    error = np.abs(found - true)
    assert np.quantile(error[np.abs(true) < 1], 0.9) < 0.01 and error[np.abs(true) < 8].max() < 1.5
    assert (found[true < -0.01] < 0).all()  # Faces that pass through samples grow no lumps.
    assert (found[true < -8] < -7).all()


def test_an_open_mesh_is_capped_and_a_sheet_is_thickened(daemon):
    def solid(sides):
        field = cube(daemon, sides, position=[16.5] * 3, scale=10)
        mesh = read_glb(daemon.run("terrain.glb", field=field, size=33))
        mesh.assert_closed()
        return mesh.volume()

    assert solid(SIDES[:5]) == pytest.approx(20**3, rel=0.1)
    assert 20 * 20 < solid(SIDES[:1]) < 22 * 22 * 2


def test_a_mesh_of_any_size_keeps_its_shape(daemon):
    field = cube(daemon, scale=[40000, 300, 100])
    assert np.allclose(heights(daemon, field, [[0, 0], [-39000, 0]]), 300, atol=1)


@pytest.fixture
def art(daemon):
    pixels = np.random.default_rng(3).integers(0, 65536, (9, 9), np.uint16)
    tunnel = {"op": "path", "points": [[0, 9, 0], [30, 5, 20], [64, 9, 50]], "radius": 5}
    ground = heightmap(daemon, pixels, size=[64, 20, 64], position=[0, 8, 0])
    parts = [ground, cube(daemon, position=[20, 30, 40], scale=7, rotation=[0, 20, 9])]
    return {"op": "min", "of": [{"op": "max", "of": parts}, {"op": "multiply", "of": [-1, tunnel]}]}


def test_a_stream_shows_the_job_s_mesh_and_follows_a_change_of_art(daemon, art):
    other = heightmap(daemon, np.eye(9, dtype=np.uint16) * 65535)["image"]
    ground, box = art["of"][0]["of"]
    changes = [({}, {}), (ground, {"image": other}), (box, {"rotation": [0, 21, 9]})]
    changes.append((art["of"][1]["of"][1], {"points": [[0, 9, 0], [30, 6, 20], [64, 9, 50]]}))
    for node, change in changes:
        node.update(change)
        with Stream(daemon) as stream:
            stream.subscribe("terrain", {"field": art, "size": 64})
            job = read_glb(daemon.run("terrain.glb", field=art, size=64))
            assert np.array_equal(stream.mesh().triangle_set(), job.triangle_set())


def test_jobs_and_worlds_hold_the_assets_in_their_fields(daemon):
    field = heightmap(daemon, np.arange(16, dtype=np.uint8).reshape(4, 4))
    route = f"/v1/assets/{field['image']}"
    job = daemon.submit("terrain", ["ply"], **scrolling(10000, size=128), field=field)
    assert daemon.delete(route).status_code == 409
    cancel(daemon, job)
    daemon.wait(job)
    world = World.create(daemon, field=field)
    assert daemon.delete(route).status_code == 409
    assert world.mesh() == daemon.run("terrain.ply", field=field, size=32)
    daemon.delete(world.path)
    assert daemon.delete(route).status_code == 204


def test_the_command_line_and_a_request_s_body_bring_their_own_files(daemon, tmp_path):
    file = image_file(np.arange(0, 250, 10, np.uint8).reshape(5, 5))
    (tmp_path / "ramp.png").write_bytes(file)

    def field(image):
        return json.dumps({"op": "add", "of": [{"op": "heightmap", "image": image, "size": 30}, 2]})

    arguments = ["terrain", "--field", field("ramp.png"), "--size", "32", "-o", "out.ply"]
    done = run_client("isoforge", *arguments, cwd=tmp_path, ISOFORGE_URL=daemon.url)
    assert done.returncode == 0, done.stderr
    reply = daemon.post("/v1/run/terrain.ply", params={"field": field("body"), "size": 32}, data=file)
    stored = daemon.run("terrain.ply", field=json.loads(field(daemon.upload(file)["id"])), size=32)
    assert (tmp_path / "out.ply").read_bytes() == reply.content == stored and len(stored) > 10000


def test_loading_is_admitted_by_its_memory(start_daemon):
    daemon = start_daemon("--max-memory", "128M")
    assert daemon.run("terrain.ply", field=cube(daemon, scale=9), size=16)
    refusal = daemon.refusal("terrain.ply", field=cube(daemon, scale=900), size=16)
    assert refusal["status"] == 413 and "memory" in refusal["detail"]


def test_a_bad_node_is_refused_with_its_path(daemon):
    image, box = heightmap(daemon, np.zeros((2, 2), np.uint8)), cube(daemon)
    line = {"op": "path", "radius": 1}
    for node, param, words in [
        ({"op": "heightmap"}, ".image", "image"),
        ({**image, "image": "hills.png"}, ".image", "uploaded image file"),
        ({**image, "image": "0" * 64}, ".image", "no asset"),
        ({**image, "image": box["mesh"]}, ".image", "takes an image file"),
        ({**image, "size": [9, 9, 0]}, ".size", "0.001"),
        ({**image, "blend": 9}, "", "beyond"),
        ({**image, "beyond": {"op": "sphere"}}, ".beyond.center", "center"),
        (heightmap(daemon, np.zeros((1, 9), np.uint8)), "", "2 by 2"),
        ({**box, "mesh": image["image"]}, ".mesh", "is an image file"),
        ({**box, "scale": [1, 0, 1]}, "", "not zero"),
        ({**box, "scale": 1e9}, "", "lower its scale"),
        ({**line, "points": [[0, 0, 0]]}, "", "two or more"),
        ({**line, "points": [[0, 0, 0], [1, "2", 3]]}, ".points[1]", "[x, y, z]"),
        ({**line, "points": [[0, 0, 0], [2e5, 0, 0]]}, "", "131072 cells"),
        ({**line, "points": [[0, 0, 0]] * 4097}, "", "4096 points"),
    ]:
        refusal = problem(daemon.post("/v1/run/terrain.ply", json={"field": {"op": "max", "of": [0, node]}}))
        assert refusal["param"] == f"field.of[1]{param}" and words in refusal["detail"], refusal
