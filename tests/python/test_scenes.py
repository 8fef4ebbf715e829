"""The Python package's calls, in this process and on a daemon."""

import inspect
import io
import pickle
import pydoc

import numpy as np
import pytest
from PIL import Image

import isoforge
from daemon import INPUTS
from meshes import Mesh, read_glb, read_pfm, write_nrrd
from stored_worlds import GROUND, WINDOW, World, sphere
from tilesets import files_of

pytestmark = pytest.mark.filterwarnings("error::isoforge.Note")

CENTRE, RADIUS = np.array([9, 12, 15]), 7.3
SMALL = {"width": 64, "height": 48}
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], float)
FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])


def ball(dtype=float):
    """Values fall by 5 a sample from 125 at the centre; the level for RADIUS is LEVEL."""
    distance = np.linalg.norm(np.moveaxis(np.indices((20, 25, 30)), 0, -1) - CENTRE, axis=-1)
    return np.round(125 - 5 * distance).clip(0).astype(dtype)


LEVEL = 125 - 5 * RADIUS


def oracle(mesh):
    return Mesh(mesh.vertices.astype(float), mesh.faces)


def assert_is_the_ball(mesh, spacing=(1, 1, 1), slack=0.15):
    offsets = mesh.vertices / spacing - CENTRE
    assert np.abs(np.linalg.norm(offsets, axis=1) - RADIUS).max() < slack
    assert (np.sum(mesh.normals * offsets, axis=1) > 0).all()
    oracle(mesh).assert_closed()
    assert oracle(mesh).volume() == pytest.approx(4 / 3 * np.pi * RADIUS**3 * np.prod(spacing), rel=slack / 4)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">i2", "q"])
def test_a_volume_of_any_type(engine, dtype):
    assert_is_the_ball(engine.volume(ball(dtype), surface_level=LEVEL).mesh())


LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "transposed": lambda a: a.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "unaligned and read-only": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "lists": lambda a: a.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_coordinates_and_spacing_follow_the_arrays_axes(engine, layout):
    mesh = engine.volume(LAYOUTS[layout](ball("f4")), surface_level=LEVEL, spacing=(2, 0.5, 1.25)).mesh()
    assert_is_the_ball(mesh, (2, 0.5, 1.25))


def test_masks(engine):
    assert_is_the_ball(engine.volume(ball() > LEVEL).mesh(), slack=0.7)
    hidden = np.ma.masked_array(ball("u1"), np.indices((20, 25, 30))[0] > CENTRE[0])
    assert engine.volume(hidden, surface_level=LEVEL).mesh().vertices[:, 0].max() < CENTRE[0] + 1


def test_a_changed_array_or_file_never_gives_a_stale_result(engine, tmp_path):
    values, points, corners = ball("f4"), CORNERS.copy(), CORNERS.copy()
    (tmp_path / "ball.nrrd").write_bytes(write_nrrd(values))
    scenes = [
        engine.volume(values, surface_level=LEVEL),
        engine.volume(tmp_path / "ball.nrrd", surface_level=LEVEL),
        engine.metaballs(points),
        engine.morph([(corners, FACES), (2 * CORNERS, FACES)]),
    ]
    before = [(oracle(scene.mesh()).volume(), scene.depth(**SMALL)) for scene in scenes]
    values += 10
    points *= 3
    corners *= 3
    (tmp_path / "ball.nrrd").write_bytes(write_nrrd(values))
    for scene, (volume, depth) in zip(scenes, before, strict=True):
        assert oracle(scene.mesh()).volume() > 1.5 * volume
        assert np.median(scene.depth(**SMALL)[depth > 0]) > 1.1 * np.median(depth[depth > 0])


def test_a_path_that_now_leads_to_another_old_file_is_read_again(tmp_path):
    link = tmp_path / "model.obj"
    counts = []
    for name in "obj/plain.obj", "morph/hollow.obj", "obj/plain.obj":
        link.unlink(missing_ok=True)
        link.symlink_to(INPUTS / name)
        counts.append(len(isoforge.morph([link, link]).mesh().faces))
    assert counts[0] == counts[2] != counts[1]


def test_results_are_the_users_to_change():
    smooth = isoforge.morph(["builtin:sphere"] * 2).mesh()
    scene = isoforge.morph([smooth, (2 * smooth.vertices, smooth.faces)])
    first = scene.mesh()
    kept = first.faces[1:]
    first.faces[:] = 3
    first.vertices[:] = 9
    del first
    again = scene.mesh()
    assert np.array_equal(again.faces, smooth.faces) and np.array_equal(again.vertices, smooth.vertices)
    assert (kept == 3).all()


def test_particles_take_radii_colours_and_frames(engine):
    rows = np.array([[0, 0, 0, 1, 255, 0, 0], [5, 0, 0, 0.5, 0, 0, 255]])
    mesh = engine.metaballs(particles=rows).mesh()
    small = mesh.vertices[:, 0] > 3
    assert np.linalg.norm(mesh.vertices[~small], axis=1) == pytest.approx(1, rel=0.05)
    assert np.linalg.norm(mesh.vertices[small] - [5, 0, 0], axis=1) == pytest.approx(0.5, rel=0.05)
    assert (mesh.colors[small] == [0, 0, 255, 255]).all() and (mesh.colors[~small] == [255, 0, 0, 255]).all()
    frames = np.array([[[0, 0, 0]], [[0, 7, 0]]], np.float32)
    later = engine.metaballs(frames, radius=1, fps=1).mesh(time=1)
    assert later.colors is None and later.vertices.mean(axis=0) == pytest.approx([0, 7, 0], abs=0.05)


def test_a_far_mesh_keeps_its_precision(engine):
    mesh = engine.metaballs([[1e9, 0, 0]], radius=1).mesh()
    assert np.linalg.norm(mesh.vertices - [1e9, 0, 0], axis=1) == pytest.approx(1, rel=0.05)


def test_a_morph_takes_files_arrays_meshes_and_shapes(engine, tmp_path):
    [path] = engine.morph([(CORNERS, FACES)] * 2).save(tmp_path / "a.obj")
    assert np.array_equal(engine.morph([str(path), (3 * CORNERS, FACES)]).mesh(time=100).vertices, 3 * CORNERS)
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]), [[0, 1, 2, 3]]
    assert oracle(engine.morph([square, square]).mesh()).area() == 1
    scan = engine.volume(ball()).mesh()
    oracle(engine.morph([scan, "builtin:torus"], resolution=24).mesh(time=0.5)).assert_closed()


def test_arrays_hold_what_the_daemons_files_do(engine, daemon):
    params = {"size": 32, "seed": 7, "preset": "canyons"}
    scene = engine.terrain(**{**params, "seed": np.int64(7), "size": np.full(3, 32)})
    glb = daemon.run("terrain.glb", **params)
    assert scene.encode("glb") == glb
    mesh, expected = scene.mesh(), read_glb(glb)
    assert np.array_equal(mesh.vertices, expected.positions) and np.array_equal(mesh.faces, expected.triangles)
    assert (mesh.vertices.dtype, mesh.normals.dtype, mesh.faces.dtype) == ("f4", "f4", "i4")
    assert np.array_equal(scene.depth(**SMALL), read_pfm(daemon.run("terrain.pfm", **params, **SMALL)))
    for background in None, "transparent":
        png = daemon.run("terrain.png", **params, **SMALL, background=background)
        assert np.array_equal(
            scene.picture(**SMALL, background=background), Image.open(io.BytesIO(png)).convert("RGBA")
        )


def test_scenes_and_pictures_show_in_a_notebook(engine):
    scene = engine.metaballs(count=20, frames=5, **SMALL)
    picture = scene.picture()
    assert picture.shape == (48, 64, 4) and len(np.unique(picture)) > 20
    for shown in scene, picture:
        assert np.array_equal(Image.open(io.BytesIO(shown._repr_png_())).convert("RGBA"), picture)
    assert picture[:, :, 0]._repr_png_() is None and type(picture.max()) is np.uint8
    assert len(scene.mesh().faces) > 0  # With no note about the size of its pictures.


def test_several_frames_are_saved(engine, tmp_path):
    scene = engine.morph([(CORNERS, FACES), (2 * CORNERS, FACES)], fps=2)
    paths = scene.save(tmp_path / "deep/%02d.ply")
    assert len(paths) > 2 and paths == [tmp_path / f"deep/{frame:02}.ply" for frame in range(len(paths))]
    assert [path.read_bytes() for path in paths] == [scene.encode("ply", time=k / 2) for k in range(len(paths))]

    still = engine.volume(ball()).save(tmp_path / "still.stl", frames=2)
    assert [path.name for path in still] == ["still_0000.stl", "still_0001.stl"]
    assert still[0].read_bytes() == still[1].read_bytes() == engine.volume(ball()).encode("stl")
    [film] = scene.save(tmp_path / "film.png", format="apng", frames=3, **SMALL)
    assert Image.open(film).n_frames == 3
    path = [{"time": 0, "eye": np.array([0, 1, 5])}, {"time": 2, "eye": (5, 1, 0)}]
    [flight] = scene.save(tmp_path / "flight.gif", camera_path=path, fps=2, **SMALL)
    assert Image.open(flight).n_frames == 5
    with pytest.raises(NotADirectoryError):
        scene.save(film / "below/%d.ply")
    assert list(tmp_path.rglob("*.part")) == []


def test_a_numbered_name_gets_a_field_morphs_frames(engine, tmp_path):
    paths = engine.morph(resolution=16, fps=1).save(tmp_path / "%d.glb")
    assert [path.name for path in paths] == ["0.glb", "1.glb", "2.glb"]


def test_a_tileset_is_saved_as_a_folder(engine, daemon, tmp_path):
    params = {"size": [64, 32, 40], "tile_size": 32}
    paths = engine.terrain(**params).save(tmp_path / "world.tiles")
    assert len(paths) == 6 and sorted(paths) == sorted((tmp_path / "world.tiles").iterdir())
    job = daemon.job("terrain", ["tiles"], **params)
    assert {path.name: path.read_bytes() for path in paths} == files_of(daemon, job)
    daemon.delete(f"/v1/jobs/{job['id']}")
    with pytest.raises(isoforge.InvalidError, match="folder"):
        engine.terrain().encode("tiles")


def test_notes_are_warnings_at_the_users_line(engine):
    with pytest.warns(isoforge.Note, match="alpha in color has no effect") as caught:
        engine.terrain(size=16, color="#ff000080").picture(**SMALL)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(isoforge.Note, match="has no surface"):
        empty = engine.volume(np.ones((3, 3, 3))).mesh()
    assert empty.vertices.shape == empty.faces.shape == empty.normals.shape == (0, 3)


POSE = CORNERS, FACES
REFUSALS = [
    (lambda e: e.terrain(sead=7), isoforge.InvalidError, "did you mean seed", "sead"),
    (lambda e: e.terrain().mesh(size=-1), isoforge.InvalidError, "size must be", "size"),
    (lambda e: e.terrain(seed=np.nan).mesh(), isoforge.InvalidError, "seed cannot take", "seed"),
    (lambda e: e.terrain().encode("docx"), isoforge.InvalidError, "the formats are", None),
    (lambda e: e.terrain().save("no_extension"), isoforge.InvalidError, "is no format", None),
    (lambda e: e.volume(ball(), surface_level=500).mesh(), isoforge.InvalidError, "17 to 125", "surface_level"),
    (lambda e: e.volume(ball()[0]).mesh(), isoforge.InvalidError, r"shape \(25, 30\)", "volume"),
    (lambda e: e.volume(ball(complex)).mesh(), isoforge.InvalidError, "complex128", "volume"),
    (lambda e: e.volume("/no/such.nrrd").mesh(), FileNotFoundError, "/no/such.nrrd: No such file", "volume"),
    (lambda e: e.volume(INPUTS).mesh(), isoforge.UnreadableError, "inputs: ", "volume"),
    (lambda e: e.volume(INPUTS / "obj/plain.obj").mesh(), isoforge.InvalidError, "is a mesh file", "volume"),
    (lambda e: e.metaballs(np.ones((4, 5))).mesh(), isoforge.InvalidError, "5 numbers", "particles"),
    (lambda e: e.metaballs([[0, 0, np.inf]]).mesh(), ValueError, "infinite", "particles"),
    (lambda e: e.morph([POSE, (CORNERS, FACES + 1)]).mesh(), ValueError, "names (a )?vertex", "meshes"),
    (lambda e: e.morph([POSE, (CORNERS, FACES + 0.5)]).mesh(), ValueError, "vertex", "meshes"),
    (lambda e: e.morph([POSE]).mesh(), isoforge.InvalidError, "meshes .* 2", "meshes"),
    (lambda e: e.morph([POSE, INPUTS / "ply/truncated.ply"]).mesh(), isoforge.UnreadableError, "truncated", "meshes"),
]


@pytest.mark.parametrize(("call", "exception", "words", "param"), REFUSALS, ids=[each[2] for each in REFUSALS])
def test_errors_are_exceptions(engine, call, exception, words, param):
    with pytest.raises(exception, match=words) as caught:
        call(engine)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, isoforge.Error) and error.param == param and str(error) == str(caught.value)


def test_every_kind_and_parameter_has_a_hint_and_help(engine, daemon):
    for kind in daemon.get("/v1/kinds").json()["kinds"]:
        function, properties = getattr(engine, kind["name"]), kind["schema"]["properties"]
        assert kind["name"] in dir(engine)
        assert inspect.signature(function).parameters.keys() == properties.keys()
        text = "".join(pydoc.render_doc(function).split())
        assert all("".join(schema["description"].split()) in text for schema in properties.values())
    assert inspect.signature(engine.terrain).parameters["seed"].annotation == "int | None"
    assert not hasattr(engine, "teapot")


def test_a_connection_leaves_nothing_on_the_daemon(daemon, remote, tmp_path):
    def stored():
        return [len(daemon.get(f"/v1/{what}").json()[what]) for what in ("assets", "jobs")]

    others = daemon.upload(INPUTS / "morph/pose_a.obj")["id"]
    remote.volume(ball()).mesh()
    assert stored() == [1, 0]
    remote.morph([INPUTS / "morph/pose_a.obj", INPUTS / "morph/pose_b.obj"], frames=2).save(tmp_path / "%d.stl")
    assert stored() == [2, 0]
    remote.close()
    assert stored() == [1, 0] and daemon.delete(f"/v1/assets/{others}").ok


def test_closing_a_connection_spares_what_others_have_uploaded_too(daemon, remote):
    poses = [INPUTS / "morph/pose_a.obj", INPUTS / "morph/pose_b.obj"]

    def stored():
        return [asset["id"] for asset in daemon.get("/v1/assets").json()["assets"]]

    remote.morph(poses).mesh()
    with isoforge.connect(daemon.url, token=daemon.token) as other:
        other.morph(poses).mesh()
        kept = daemon.upload(poses[0])["id"]
        remote.close()
        assert len(stored()) == 2
    assert stored() == [kept] and daemon.delete(f"/v1/assets/{kept}").ok


def test_a_daemon_that_refuses_or_is_gone_is_an_error(daemon):
    with pytest.raises(isoforge.Error, match="token"):
        isoforge.connect(daemon.url, token="wrong")
    with pytest.raises(isoforge.UnavailableError, match="no answer from http://127.0.0.1:0"):
        isoforge.connect("127.0.0.1:0")  # Nothing can listen on port 0.


def test_a_daemon_meshes_its_worlds(daemon, remote):
    world = World.create(daemon)
    world.undo(world.edit(sphere()))
    scene = remote.terrain(world=world.name, **WINDOW)
    assert scene.encode("ply") == isoforge.terrain(**GROUND, **WINDOW).encode("ply")
    assert scene.encode("ply", revision=1) == isoforge.terrain(**GROUND, **WINDOW, edits=[sphere()]).encode("ply")
    with pytest.raises(isoforge.InvalidError, match="only a daemon"):
        isoforge.terrain(world=world.name).mesh()


def test_heights_and_rays_are_arrays(engine):
    edits = [{"op": "paint", "material": "snow", "center": [3, 10, 4], "radius": 4}]
    scene = engine.terrain(field={"op": "box", "center": [0, 0, 0], "size": 21}, edits=edits)
    hits = scene.heights([[3, 4], [50, 0]])
    assert hits.found.tolist() == [True, False] and hits.materials.tolist() == ["snow", ""]
    assert np.array_equal(hits.positions, [[3, 10.5, 4], [np.nan] * 3], equal_nan=True)
    assert np.allclose(hits.normals[0], [0, 1, 0])
    rays = np.array([[-30, 1, 2, 5, 0, 0]], np.int16)
    assert scene.rays(rays).positions.tolist() == [[-10.5, 1, 2]] and not scene.rays(rays, 19).found.any()
    assert scene.heights([]).positions.shape == (0, 3)
    many = np.random.default_rng(1).uniform(-9, 9, (100_003, 2))
    assert np.allclose(scene.heights(many).positions, np.insert(many, 1, 10.5, axis=1), atol=1e-6)
    for wrong in ([[1, 2, 3]], [1, 2], [[np.nan, 0]]):
        with pytest.raises(isoforge.InvalidError, match="heights"):
            scene.heights(wrong)
    with pytest.raises(isoforge.InvalidError, match="only terrain"):
        engine.metaballs().rays(rays)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", "f8", "i8"])
def test_a_heightmap_may_be_an_array(engine, dtype):
    white = {"u1": 255, "u2": 65535, "f4": 1}.get(dtype, 900)
    pixels = np.asfortranarray(np.array([[0, 1, 1], [0, 0, 1]], dtype) * np.array(white, dtype))
    hits = engine.terrain(field={"op": "heightmap", "image": pixels}).heights([[0, 0], [1, 0], [1, 1], [2, 1]])
    assert np.allclose(hits.positions[:, 1], [0, 100, 0, 100], atol=0.01)


def test_a_field_takes_paths_and_meshes_at_any_depth(engine, tmp_path):
    (tmp_path / "level.r16").write_bytes(np.full(4, 65535, "<u2").tobytes())
    ball = isoforge.terrain(field={"op": "sphere", "center": [9, 9, 9], "radius": 8}, size=18).mesh()
    ground = {"op": "heightmap", "image": tmp_path / "level.r16", "size": 5}
    field = {"op": "max", "of": [ground, {"op": "warp", "of": {"op": "mesh", "mesh": ball, "scale": 2}}]}
    scene = engine.terrain(field=field, size=40)
    assert np.allclose(scene.heights([[18, 18], [50, 0]]).positions[:, 1], [34, 5], atol=0.1)
    assert scene.mesh().vertices[:, 1].max() == pytest.approx(34, abs=0.1)
    assert ground["image"] == tmp_path / "level.r16"
    ground["image"] = tmp_path / "missing.png"
    with pytest.raises(isoforge.NotFoundError, match=r"missing\.png") as caught:
        scene.mesh()
    assert caught.value.param == "field.of[0].image"


def test_an_obj_is_saved_with_its_materials_and_texture(engine, tmp_path):
    files = [INPUTS / f"reported/textured_{name}.glb" for name in "ab"]
    model, texture, library = sorted(engine.morph(files).save(tmp_path / "box.obj", time=1))
    assert f"mtllib {library.name}\n" in model.read_text() and f"map_Kd {texture.name}\n" in library.read_text()
    assert model.name == "box.obj" and texture.read_bytes() in files[0].read_bytes()
