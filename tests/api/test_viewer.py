"""The viewer: each control has its effect, and what it draws is what the daemon would."""

import io
import json
import shutil
import signal
import socket
import subprocess

import numpy as np
import pytest
from PIL import Image

from daemon import BIN, INPUTS, PATIENCE
from programs import client_env, run_client
from stream_client import Stream
from window import HEIGHT, WIDTH, Window, difference, virtual_display
from workloads import eventually

TERRAIN = ["terrain", "--size", 64, "--noise-scale", 0.03]
PLAIN = ["--background", "#ff00ff"]
GRID_ALONE = [*TERRAIN, *PLAIN, "--view-distance", 0]
LOOKING_DOWN = ["--eye", "32,90,50", "--target", "32,0,30"]
POSES = [INPUTS / "morph/pose_a.obj", INPUTS / "morph/pose_b.obj"]


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


@pytest.fixture
def view(daemon, display, tmp_path):
    windows = []

    def start(*arguments, **settings):
        windows.append(Window(display, tmp_path / "viewer.log", *arguments, **{"ISOFORGE_URL": daemon.url, **settings}))
        windows[-1].shows("")
        return windows[-1]

    yield start
    try:
        for window in windows:
            window.quit()
    finally:
        for window in windows:
            window.kill()


def picture_of(daemon, job, **changes):
    params = {**job["params"], **changes}
    return Image.open(io.BytesIO(daemon.run(f"{job['kind']}.png", **params)))


def outline(picture, tolerance=2):
    """Where the background is not."""
    return 255 * (np.abs(np.asarray(picture, int)[..., :3] - [255, 0, 255]).max(axis=2, keepdims=True) > tolerance)


def matches_its_job(window, daemon):
    job = window.job()
    expected = outline(picture_of(daemon, job))
    assert 0.02 < np.mean(expected > 0) < 0.98
    window.until(lambda: difference(outline(window.grab()), expected) < 0.003)
    window.shows(f" {daemon.job(job['kind'], ['stl'], **job['params'])['stats']['triangles']} triangles")


def test_it_is_a_thin_client():
    libraries = subprocess.run(["ldd", BIN / "isoforge-view"], capture_output=True, text=True, check=True).stdout
    assert "libglfw" in libraries
    assert [name for name in ("sqlite", "microhttpd", "libpq") if name in libraries] == []


def test_terrain_shows_and_scrolls(view):
    window = view(*TERRAIN, "--scroll-speed", 10)
    still = window.grab()
    assert window.number("horizon") == 512
    assert len(np.unique(still.reshape(-1, 3), axis=0)) > 500
    start = window.place()

    window.press("t", "Right")
    window.until(lambda: "scroll on | speed 15" in window.title)
    window.changes_from(window.changes_from(still, 0.05), 0.05)
    window.press("t")
    window.shows("scroll off")
    stopped = window.place()
    assert np.linalg.norm(stopped - start) > 0
    assert window.place() == pytest.approx(stopped)


def test_flying_and_mouse_look(view):
    window = view(*GRID_ALONE, "--eye", "32,60,120", "--target", "32,60,0")
    home = window.grab()
    ways = {"w": (0, 0, -1), "s": (0, 0, 1), "a": (-1, 0, 0), "d": (1, 0, 0), "space": (0, 1, 0), "ctrl": (0, -1, 0)}
    for key, way in ways.items():
        before = window.place()
        with window.holding(key):
            window.until(lambda before=before: np.linalg.norm(window.place() - before) > 2)
        moved = window.place() - before
        assert moved / np.linalg.norm(moved) == pytest.approx(way, abs=1e-6)

    window.press("r")
    window.becomes(home)
    window.xdotool("mousemove_relative", 40, 30)
    window.changes_from(home)
    assert window.place() == pytest.approx([32, 60, 120])
    assert window.place("target")[0] > 33 and window.place("target")[1] < 59


def test_parameter_keys_change_the_title_and_the_terrain(view, daemon):
    window = view(*GRID_ALONE)
    first = window.grab()
    window.press("Up", "Up")
    window.shows("level 0.52")
    second = window.changes_from(first)
    window.press("Down", "Down")
    window.shows("level 0.5 ")
    window.becomes(first)

    window.press("equal")
    window.shows("noise 0.033")
    window.changes_from(first)
    window.press("bracketleft", "minus")
    window.shows("grid 32x64x32 . noise 0.03 ")
    window.changes_from(second)
    matches_its_job(window, daemon)

    window.press("l")
    window.shows("horizon 256")
    window.press("bracketright")
    window.shows("grid 64x64x64 . horizon 512")


def test_digging_adding_and_the_job_that_exports_it(view, daemon):
    far = 2**39
    window = view(*GRID_ALONE, "--origin", f"{far},0,{-far}", "--eye", "32,90,50", "--target", "32,0,30")
    untouched = window.grab()
    params = window.job()["params"]
    depth = np.frombuffer(daemon.run("terrain.pfm", **{**params, "width": 1, "height": 1})[-4:], "<f4")[0]
    gaze = np.subtract(params["target"], params["eye"])
    surface = window.place() + depth * gaze / np.linalg.norm(gaze)

    window.xdotool("click", 4, "click", 1)
    window.shows("brush 7 . edits 1")
    dug = window.changes_from(untouched)
    window.press("Tab")
    window.job()  # Freeing the pointer moves it, which must come first.
    window.xdotool("mousemove", WIDTH // 2 + 50, HEIGHT // 2, "click", 3)
    window.shows("edits 2")
    window.changes_from(dug)

    hole, heap = window.job()["params"]["edits"]
    assert (hole["op"], hole["radius"], heap["op"]) == ("dig", 7, "add")
    assert np.linalg.norm(hole["center"] - surface) < 0.2
    assert heap["center"][0] - hole["center"][0] > 5
    matches_its_job(window, daemon)
    window.press("z", "z")
    window.becomes(untouched)


def test_the_job_of_a_horizon_holds_the_ground_in_view(view, daemon):
    window = view(*TERRAIN, "--view-distance", 128, "--lod", "false", "--eye", "-300,90,50", "--target", "-300,0,30")
    job = window.job()
    assert job["params"]["origin"][0] < -300 < job["params"]["origin"][0] + job["params"]["size"][0]
    assert job["params"]["size"][0] < 256
    depths = np.frombuffer(daemon.run("terrain.pfm", **job["params"])[-4 * WIDTH * HEIGHT :], "<f4")
    assert (depths > 0).all()


def test_walking_keeps_to_the_ground(view, daemon):
    def height_above_ground():
        params = window.job()["params"]
        down = {"target": list(np.subtract(params["eye"], [0, 1, 0])), "width": 1, "height": 1}
        return np.frombuffer(daemon.run("terrain.pfm", **{**params, **down})[-4:], "<f4")[0]

    gentle = ["--noise-scale", 0.005, "--octaves", 1, "--height-penalty", 0.02, "--ground-height", 30]
    window = view("terrain", "--size", 64, *gentle, "--view-distance", 128, "--eye", "0,70,0", "--target", "0,60,9")
    window.press("f")
    window.shows("walking")
    assert height_above_ground() == pytest.approx(2, abs=0.05)
    with window.holding("w"):
        window.until(lambda: window.place()[2] > 3)
    assert height_above_ground() == pytest.approx(2, abs=0.05)
    window.press("f")
    window.until(lambda: "walking" not in window.title)


def test_metaballs_keys(view, daemon):
    window = view("metaballs", "--count", 60)
    window.changes_from(window.grab())
    window.press("y")
    window.shows("frozen")
    frozen_at, pictures = window.job()["params"]["time"], []
    for key, mode in enumerate(["points", "billboards", "metaballs"], start=1):
        window.press(key)
        window.shows(f"mode {mode}")
        pictures.append(window.grab())
    assert all(difference(pictures[i], pictures[i - 1]) > 0.005 for i in range(3))
    assert window.job()["params"]["time"] == frozen_at
    assert difference(pictures[2], picture_of(daemon, window.job(), samples=None)) < 0.02

    with window.holding("s"):
        moved = window.changes_from(pictures[2])
    window.press("x")
    window.shows("slow motion")
    window.until(lambda: window.job()["params"]["time"] > frozen_at)
    window.press("y")
    window.shows("frozen")
    window.press("c")
    window.shows(r"mode metaballs(?= . \d+ fps)")
    window.changes_from(moved)


def test_morph_keys_and_orbiting(view, daemon):
    window = view(
        "morph", "--meshes", ",".join(map(str, POSES)), "--duration", 100, "--time", 100, "--loop", "once", *PLAIN
    )
    end = window.grab()
    window.press("space", "y")
    window.shows("frozen")
    start = window.changes_from(end)
    assert window.job()["params"]["time"] < 50
    window.press("Up")
    window.shows("duration 125")

    eye, target = window.place(), window.place("target")
    window.xdotool("mousedown", 1, "mousemove_relative", 60, 0, "mouseup", 1, "click", 4)
    window.changes_from(start)
    assert window.place("target") == pytest.approx(target, abs=1e-6)
    assert np.linalg.norm(window.place() - target) == pytest.approx(np.linalg.norm(eye - target) / 1.1)
    matches_its_job(window, daemon)


def test_a_morph_shows_its_texture(view, daemon):
    files = [str(INPUTS / f"reported/textured_{name}.glb") for name in "ab"]
    window = view("morph", "--meshes", *files, "--time", 100, "--loop", "once", *PLAIN)
    matches_its_job(window, daemon)
    expected = picture_of(daemon, window.job())
    window.until(
        lambda: np.abs(np.asarray(window.grab(), int)[..., :3] - np.asarray(expected, int)[..., :3]).mean() < 3
    )


def test_built_in_shapes_morph(view):
    window = view("morph", "--resolution", 32, "--loop", "pingpong")
    window.changes_from(window.grab())


def test_a_volumes_level_is_live(view, daemon, tmp_path):
    (tmp_path / "v.nrrd").write_bytes(daemon.run("terrain.nrrd", size=32, noise_scale=0.08, height_penalty=0))
    window = view("volume", "--volume", tmp_path / "v.nrrd", "--surface-level", 0.5, *PLAIN)
    before = window.grab()
    window.press("Up", "Up", "Up")
    window.shows("level 0.53 ")
    window.changes_from(before)
    matches_its_job(window, daemon)


def test_the_job_holds_changes_that_the_daemon_has_yet_to_answer(start_daemon, view):
    own = start_daemon()
    window = view(*GRID_ALONE, ISOFORGE_URL=own.url)
    with own.paused():
        window.press("Up", "Up", "Up")
        job = window.job()
    assert job["params"].get("surface_level") == 0.53
    window.shows("level 0.53 ")
    assert window.job() == job


def test_it_uploads_again_to_a_daemon_that_comes_back_empty(start_daemon, view):
    own = start_daemon(token="a-token-of-this-test-alone")
    meshes = ["--meshes", *POSES, "--time", 1, "--duration", 500]
    window = view("morph", *meshes, ISOFORGE_URL=own.url, ISOFORGE_TOKEN=own.token)
    window.press("y", "Up")
    window.shows("duration 625 . frozen")
    before, job = window.grab(), window.job()

    own.kill()
    window.until(lambda: window.title.endswith("reconnecting"))
    shutil.rmtree(own.data)
    own.start()
    window.shows("duration 625 . frozen")
    assert len(own.get("/v1/assets").json()["assets"]) == 2
    assert window.job()["params"]["time"] == pytest.approx(job["params"]["time"], abs=1e-6)
    window.becomes(before)


def test_terrain_goes_on_from_the_same_place_after_a_restart(start_daemon, view):
    own = start_daemon()
    window = view(*TERRAIN, "--scroll-speed", 50, ISOFORGE_URL=own.url)
    start = window.place()
    window.press("t")
    window.until(lambda: np.linalg.norm(window.place() - start) > 10)
    window.press("t", "Up")
    window.shows("level 0.51 . scroll off")
    before, place = window.grab(), window.place()
    own.stop()
    window.until(lambda: window.title.endswith("reconnecting"))
    assert difference(window.grab(), before) < 0.3  # The scene stays.
    own.start()
    window.shows("level 0.51 . scroll off")
    assert window.place() == pytest.approx(place, abs=1)
    window.press("Up")
    window.shows("level 0.52")


def test_strokes_go_past_the_limit_of_one_list_and_undo_reaches_into_it(view, tmp_path):
    far_away = [{"op": "dig", "shape": "sphere", "center": [1000 + i, 0, 0], "radius": 1} for i in range(10_000)]
    (tmp_path / "edits.json").write_text(json.dumps(far_away))
    window = view(*GRID_ALONE, "--edits", f"@{tmp_path}/edits.json", *LOOKING_DOWN)
    window.xdotool("click", 1)
    window.shows("edits 10001")
    window.press("z", "z")
    window.shows("edits 9999")


def test_a_world_is_created_shared_painted_and_undone(view, daemon):
    window = view(*GRID_ALONE, "--world", "viewed", *LOOKING_DOWN)
    window.shows("world viewed . revision 0")
    assert daemon.get("/v1/worlds/viewed").json()["params"]["noise_scale"] == 0.03
    untouched = window.grab()
    window.press("m", "m", "m", "m", "m", "p")
    window.shows("paint snow .* revision 1")
    painted = window.changes_from(untouched)

    with Stream(daemon) as other:
        other.subscribe("terrain", {"world": "viewed", "size": 8})
        other.request("edit", edits=[{"op": "add", "center": [10, 40, 30], "radius": 9}])
        window.shows("revision 2")
        window.changes_from(painted)
        matches_its_job(window, daemon)
        window.press("g", "z", "z", "z")
        window.shows("revision 5")
        other.request("undo")
    window.becomes(untouched)
    changes = daemon.get("/v1/worlds/viewed/edits?after=0").json()["changes"]
    assert [change.get("undoes") or change["edits"][0]["op"] for change in changes][:3] == ["paint", "add", "flatten"]
    assert sorted(change["undoes"] for change in changes[3:]) == [1, 2, 3]

    window.press("minus")  # A change that is refused is taken back.
    window.until(lambda: "keeps the ground" in window.log.read_text())
    window.shows("noise 0.03 ")


@pytest.mark.parametrize("world", [[], ["--world", "lasting"]])
def test_strokes_are_applied_once_across_a_restart(start_daemon, view, world):
    own = start_daemon()
    window = view(*GRID_ALONE, *world, *LOOKING_DOWN, ISOFORGE_URL=own.url)
    count = "revision" if world else "edits"
    window.xdotool("click", 1)
    window.shows(f"{count} 1")
    own.process.send_signal(signal.SIGSTOP)
    window.xdotool("click", 3)
    window.job()
    own.kill()
    window.until(lambda: "reconnecting" in window.title)
    window.press("g")
    own.start(own.address)
    window.shows(f"{count} 3")
    matches_its_job(window, own)


def test_a_printed_job_opens_again_and_can_become_a_world(view, daemon, tmp_path):
    window = view(*GRID_ALONE, *LOOKING_DOWN)
    window.xdotool("click", 1)
    window.shows("edits 1")
    job = window.job()
    (tmp_path / "job.json").write_text(json.dumps(job))
    opened = [tmp_path / "job.json", "--view-distance", 0]
    pictures = []
    for more in [], ["--world", "from-job"], ["--world", "from-job", "--seed", 5]:
        path = tmp_path / "shot.png"
        command = [BIN / "isoforge-view", *map(str, [*opened, *more, "--screenshot", path])]
        result = subprocess.run(command, env=window.env, capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == 0, result.stderr
        assert ("--seed has no effect" in result.stderr) == ("--seed" in more)
        pictures.append(np.asarray(Image.open(path)))
    assert difference(outline(pictures[0]), outline(picture_of(daemon, job))) < 0.01
    assert np.array_equal(pictures[0], pictures[1]) and np.array_equal(pictures[0], pictures[2])
    assert daemon.get("/v1/worlds/from-job").json()["edits"] == 1


@pytest.mark.parametrize("kind", ["terrain --size 48 --as image", "metaballs --balls [[0,0,0,1]] --as mesh"])
def test_the_other_way_to_stream_follows_the_windows_size(view, daemon, kind):
    window = view(*kind.split(), *PLAIN)
    window.xdotool("search", "--name", "^isoforge ", "windowsize", 160, 160)
    window.until(lambda: window.job()["params"]["width"] == 160)
    expected = outline(picture_of(daemon, window.job()), tolerance=60)
    window.until(lambda: difference(outline(window.grab()[:160, :160], tolerance=60), expected) < 0.02)


@pytest.mark.parametrize("medium", ["mesh", "image"])
def test_a_screenshot_from_a_private_daemon(daemon, display, tmp_path, medium):
    flags = [*GRID_ALONE, "--scroll", "--time", 2, "--width", WIDTH, "--height", HEIGHT, "--screenshot", "shot.png"]
    flags += ["--as", medium]
    result = run_client("isoforge-view", *flags, cwd=tmp_path, DISPLAY=display, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shot.png"]
    params = {"size": 64, "noise_scale": 0.03, "width": WIDTH, "height": HEIGHT, "background": "#ff00ff", "time": 2}
    expected = picture_of(daemon, {"kind": "terrain", "params": params}, scroll=True)
    assert difference(outline(Image.open(tmp_path / "shot.png"), 60), outline(expected, 60)) < 0.02


def test_notes_are_printed_once(view):
    window = view("metaballs", "--balls", "[[0,0,0,1]]", "--floor", 1)
    window.press("1")
    window.shows("mode points")
    [line] = window.log.read_text().splitlines()
    assert line.startswith("isoforge-view: note: ") and "floor" in line


@pytest.mark.parametrize(("keys", "left"), [([], 0), (["j"], 2)])
def test_uploads_stay_only_for_a_job_that_was_printed(start_daemon, view, keys, left):
    own = start_daemon()
    window = view("morph", "--meshes", *POSES, ISOFORGE_URL=own.url)
    window.press("y", *keys)
    window.quit()
    assert len(own.get("/v1/assets").json()["assets"]) == left


@pytest.mark.skipif(not shutil.which("weston"), reason="there is no weston")
def test_a_covered_window_on_wayland_goes_on_and_can_quit(daemon, display, tmp_path):
    if subprocess.run(["pkg-config", "--atleast-version=3.4", "glfw3"]).returncode:
        pytest.skip("before 3.4, Debian's GLFW is built for X11 alone")
    env = client_env(ISOFORGE_URL=daemon.url, XDG_RUNTIME_DIR=tmp_path, WAYLAND_DISPLAY="test", DISPLAY="")
    started = []

    def frames(name):
        return (tmp_path / name).read_text().count(".attach(")

    def start_viewer(name):
        command = [BIN / "isoforge-view", *map(str, GRID_ALONE), "--scroll"]
        with (tmp_path / name).open("w") as log:
            started.append(subprocess.Popen(command, env={**env, "WAYLAND_DEBUG": "1"}, stderr=log))
        eventually(lambda: frames(name) > 10 or started[-1].poll() is not None)
        assert started[-1].poll() is None, (tmp_path / name).read_text()
        return started[-1]

    # The kiosk shell shows only the newest window. GLFW 3.4 needs a seat, which the headless backend lacks.
    options = ["--backend=x11", "--renderer=pixman", "--shell=kiosk", "--socket=test", "--width=128", "--height=128"]
    started.append(subprocess.Popen(["weston", "--no-config", *options], env={**env, "DISPLAY": display}))
    try:
        eventually(lambda: (tmp_path / "test").exists() or started[0].poll() is not None)
        covered = start_viewer("covered")
        start_viewer("on top")
        before = frames("covered")
        eventually(lambda: frames("covered") > before + 10)
        covered.send_signal(signal.SIGTERM)
        assert covered.wait(PATIENCE) == 0
    finally:
        for process in reversed(started):
            process.kill()
            process.wait()


def test_the_stream_heeds_no_proxy(start_daemon, display, tmp_path):
    daemon = start_daemon(token="a-token-of-some-length")
    url = daemon.url.replace("127.0.0.1", "0.0.0.0")  # The same daemon, by a name that is not loopback's.
    flags = [*GRID_ALONE, "--width", 64, "--height", 64, "--screenshot", tmp_path / "shot.png"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = {"DISPLAY": display, "ISOFORGE_URL": url, "ISOFORGE_TOKEN": daemon.token}
        settings["http_proxy"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for exempt, code in ((".example.com, 0.0.0.0", 0), ("10.0.0.0", 4)):
            result = run_client("isoforge-view", *flags, no_proxy=exempt, **settings)
            assert result.returncode == code, result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("terrain --octaves 99", 2, "--octaves"),
        ("terrain --lod maybe", 2, "true or false"),
        ("terrain --view-distance far", 2, "number of cells"),
        ("terrain --screenshot a.gif", 2, ".png"),
        ("morph --meshes none.obj,builtin:cube", 3, "none.obj"),
        ("terrain --url 127.0.0.1:0", 4, "no answer"),
    ],
)
def test_a_mistake_is_named(daemon, display, arguments, code, words):
    result = run_client("isoforge-view", *arguments.split(), DISPLAY=display, ISOFORGE_URL=daemon.url)
    assert (result.returncode, words in result.stderr) == (code, True), result.stderr


def test_without_a_display_it_says_so_and_still_has_help(daemon):
    assert "window" in run_client("isoforge-view", "terrain", DISPLAY="", ISOFORGE_URL=daemon.url).stderr
    text = run_client("isoforge-view", "metaballs", "--help", DISPLAY="", ISOFORGE_URL=daemon.url).stdout
    assert "--reach" in text and "billboards, metaballs" in text and "Dig" not in text
    text = run_client("isoforge-view", "terrain", "--help", DISPLAY="", ISOFORGE_URL=daemon.url).stdout
    assert text.count("  --view-distance") == 1 and "8 times --size" in text and "Formats" not in text


def test_keys_are_recorded_played_and_exported_as_a_film(view, daemon):
    window = view(*GRID_ALONE, "--eye", "32,70,120", "--target", "32,30,0", "--fps", 1)
    window.press("k", "k", "BackSpace")
    start = window.place()
    window.press("a", "w")
    window.until(lambda: window.place()[2] < start[2] - 1e-6)  # A tap moves the camera only in the next frame.
    end = window.job()["params"]["eye"]
    window.press("k")
    window.shows("keys 2")
    job = window.job()
    assert [(key["time"], key["eye"]) for key in job["params"]["camera_path"]] == [(0, list(start)), (2, end)]
    assert daemon.job(job["kind"], job["formats"], **job["params"])["params"]["frames"] == 3
    window.press("r", "v", "BackSpace", "BackSpace")
    window.until(lambda: window.place() == pytest.approx(end))


def test_it_follows_an_orbit_until_the_camera_is_moved(view):
    window = view(*GRID_ALONE, "--eye", "32,70,120", "--target", "32,30,20", "--orbit", 30)
    window.until(lambda: abs(window.place()[0] - 32) > 5)
    assert np.hypot(*(window.place() - [32, 70, 20])[::2]) == pytest.approx(100)
    with window.holding("space"):
        window.until(lambda: window.place()[1] > 70.1)
    assert window.place() == pytest.approx(window.place())
