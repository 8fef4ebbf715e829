"""`camera_path` and `orbit`: each frame is the still picture from where the camera should be."""

import io

import numpy as np
import pytest
from PIL import Image

from daemon import INPUTS
from pictures import pixels
from stream_client import Stream
from workloads import eventually

SMALL = {"width": 64, "height": 48, "samples": 1, "lighting": "plain", "background": "transparent", "ground": False}
KINDS = {
    "terrain": {"size": [48, 24, 16], "closed": True},
    "volume": {},
    "metaballs": {"balls": [[0, 0, 0, 0.5], [4, 0, 0, 0.5], [1, 1, 1, 0.5]]},
    "morph": {"meshes": ["builtin:cube", "builtin:torus"], "resolution": 24},
}
PATH = [
    {"time": 0, "eye": [0, 1, 9], "target": [2, 0, 0], "fov": 40},
    {"time": 0.25, "eye": [6, 2, 7]},
    {"time": 1, "eye": [9, 5, -3], "target": [1, 1, 0], "fov": 60},
]


def scene_of(daemon, kind):
    volume = {"volume": daemon.upload(INPUTS / "reported/blob.mha")["id"]} if kind == "volume" else {}
    return {**SMALL, **KINDS[kind], **volume}


def frames_of(apng):
    film = Image.open(io.BytesIO(apng))
    return [film.seek(i) or np.asarray(film.convert("RGBA")).astype(int) for i in range(film.n_frames)]


def assert_alike(one, other):
    assert 0 < np.mean(one[..., 3] > 0) < 1
    assert np.abs(one - other).mean() < 0.3


def test_a_path_passes_through_its_keys_and_ends_the_animation(daemon):
    scene = scene_of(daemon, "metaballs")
    frames = frames_of(daemon.run("metaballs.apng", **scene, camera_path=PATH, fps=4))
    assert len(frames) == 5
    between = {"eye": PATH[1]["eye"], "target": [1.75, 0.25, 0], "fov": 45}
    for frame, key in [(0, PATH[0]), (1, between), (4, PATH[2])]:
        assert_alike(frames[frame], pixels(daemon.run("metaballs.png", **scene, **key)))
    assert np.array_equal(frames[3], pixels(daemon.run("metaballs.png", **scene, camera_path=PATH, time=0.75)))


def test_a_quarter_orbit_goes_anticlockwise_about_up(daemon):
    scene = {**scene_of(daemon, "metaballs"), "target": [1, 0, 0], "up": [0, 0, 2]}
    turned = daemon.run("metaballs.png", **scene, eye=[10, 0, 3], orbit=30, time=3)
    assert_alike(pixels(turned), pixels(daemon.run("metaballs.png", **scene, eye=[1, 9, 3])))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shape",
    [{}, {"width": 40, "height": 64, "fov": 80}, {"projection": "orthographic"}],
    ids=["wide", "tall", "orthographic"],
)
def test_an_orbit_keeps_its_subject_in_view_and_large(daemon, kind, shape):
    params = {**scene_of(daemon, kind), **shape, "orbit": 180, "fps": 6}
    seen = np.array(frames_of(daemon.run(f"{kind}.apng", **params, frames=12)))[..., 3] > 0
    assert seen.any(axis=(1, 2)).all()
    assert not seen[:, [0, -1]].any() and not seen[:, :, [0, -1]].any()
    assert max(seen.any(axis=(0, 1)).mean(), seen.any(axis=(0, 2)).mean()) > 0.6


def test_a_path_gives_more_pictures_but_no_other_meshes(daemon):
    params = {**scene_of(daemon, "terrain"), "camera_path": PATH, "fps": 3}
    assert len(daemon.job("terrain", ["ply"], **params)["files"]) == 1
    job = daemon.job("terrain", ["ply", "png"], **params)
    assert [len(set(daemon.files(job, name))) for name in ("ply", "png")] == [1, 4]


def test_a_jobs_params_make_the_same_orbit_again(daemon):
    job = daemon.job("terrain", ["apng"], **scene_of(daemon, "terrain"), orbit=90, fps=1)
    assert job["params"]["frames"] == 4
    assert daemon.files(job) == [daemon.run("terrain.apng", **job["params"])]


def test_a_stream_of_pictures_follows_the_path(daemon):
    scene = {**scene_of(daemon, "metaballs"), "background": "black", "camera_path": PATH}
    with Stream(daemon) as stream:
        stream.subscribe("metaballs", scene, as_="image")
        assert [len(stream.scene["camera_motion"][name]) for name in ("eye", "target", "fov")] == [3, 2, 2]
        last = daemon.run("metaballs.jpg", **scene, time=1)
        eventually(lambda: stream.picture == last or not stream.next_commit())


@pytest.mark.parametrize(
    ("path", "param", "words"),
    [
        ({"time": 0}, "camera_path", "must be a list of keys"),
        ([{"eye": [0, 0, 1]}], "camera_path[0].time", "time"),
        ([{"time": 2}, {"time": 2}], "camera_path[1]", "not after the key before it"),
        ([{"time": 0, "eye": [1, 2, 3], "target": [1, 2, 3]}], "camera_path[0]", "looks nowhere"),
        ([{"time": 0, "fov": 200}], "camera_path[0].fov", "170"),
        ([{"time": 0, "eyes": [1, 2, 3]}], "camera_path[0].eyes", "eye"),
        ([{"time": i} for i in range(10001)], "camera_path", "limit of 10000"),
        ([{"time": 1000}], "frames", "lower fps"),
    ],
    ids=range(8),
)
def test_a_bad_path_is_refused_with_its_place(daemon, path, param, words):
    refusal = daemon.refusal("metaballs.apng", camera_path=path)
    assert refusal["param"] == param and words in refusal["detail"]


def test_an_eye_may_pass_through_its_target(daemon):
    path = [{"time": 0, "eye": [0, 3, 9], "target": [0, 3, 5]}, {"time": 2, "eye": [0, 3, 1]}]
    scene = {**scene_of(daemon, "metaballs"), "fov": 90}
    crossing = daemon.run("metaballs.png", **scene, camera_path=path, time=1)
    assert_alike(pixels(crossing), pixels(daemon.run("metaballs.png", **scene, eye=[0, 3, 5], target=[0, 3, 1])))
