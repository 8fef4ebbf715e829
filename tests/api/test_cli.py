"""The command line, end to end."""

import hashlib
import http.server
import json
import os
import pty
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from PIL import Image

from daemon import BIN, INPUTS, PATIENCE
from programs import client_env, run_client
from stored_worlds import plain_mesh, sphere
from workloads import BARREN, eventually

SMALL = ["--width", 64, "--height", 48]
POSES = [INPUTS / "morph/pose_a.obj", INPUTS / "morph/pose_b.obj"]
SLOW = ["terrain", *(f"--{name.replace('_', '-')}={value}" for name, value in BARREN.items()), *map(str, SMALL)]
ENDLESS = [*SLOW, "--size", "96", "--scroll", "--frames", "10000", "-o", "x.apng"]


@pytest.fixture
def isoforge(daemon, tmp_path):
    def run(*arguments, code=0, **options):
        result = run_client("isoforge", *arguments, cwd=tmp_path, **{"ISOFORGE_URL": daemon.url, **options})
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture
def background(tmp_path):
    started = []

    def start(*arguments, stderr=subprocess.PIPE, **settings):
        command, env = [BIN / "isoforge", *arguments], client_env(**settings)
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, stderr=stderr, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def stranger():
    """A server that is not isoforge, and notes what it is asked."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(f"{self.command} {self.path}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"name": "something else"}')

        do_POST = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def id_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def asset_names(daemon):
    return [asset["name"] for asset in daemon.get("/v1/assets").json()["assets"]]


def running_job(daemon):
    return eventually(lambda: [job for job in daemon.get("/v1/jobs").json()["jobs"] if job["status"] == "running"])[0]


def processes_using(folder):
    def mentions(path):
        try:
            return os.fsencode(folder) in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if mentions(path)]


def test_the_file_is_the_daemons_and_the_job_is_deleted(isoforge, daemon, tmp_path):
    flags = ["--seed", 7, "--size", "32,48,32", "--origin", "-64,0,5", "--noise-scale=0.05", "--closed"]
    job = json.loads(isoforge("terrain", *flags, *SMALL, "-o", "a/b/world.GLB", "-o", "world.png", "--json").stdout)
    params = {"seed": 7, "size": [32, 48, 32], "origin": [-64, 0, 5], "noise_scale": 0.05, "closed": True}
    assert (tmp_path / "a/b/world.GLB").read_bytes() == daemon.run("terrain.glb", **params)
    assert Image.open(tmp_path / "world.png").size == (64, 48)
    assert sorted(file["path"] for file in job["files"]) == ["a/b/world.GLB", "world.png"]
    assert job["stats"]["triangles"] > 0
    assert daemon.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_success_is_silent_and_can_go_to_a_pipe(isoforge, daemon):
    result = isoforge("terrain", "--size", 64, "--no-closed", "--format", "stl", "-o", "-", text=False)
    assert (result.stdout, result.stderr) == (daemon.run("terrain.stl", size=64), b"")
    assert len(result.stdout) > 10_000  # Two empty meshes would prove nothing.


def test_files_that_cannot_be_saved_stay_on_the_daemon(isoforge, daemon):
    complaint = isoforge("terrain", "--size", 64, "--format", "glb", "-o", "/dev/full", "--json", code=5).stderr
    [path] = re.findall(r"/v1/jobs/\S+", complaint)
    assert daemon.files(daemon.get(path).json()) == [daemon.run("terrain.glb", size=64)]


def test_a_saved_job_and_json_files(isoforge, daemon, tmp_path):
    edits = [{"op": "add", "shape": "sphere", "center": [8, 55, 8], "radius": 5}]
    (tmp_path / "edits.json").write_text(json.dumps(edits))
    job = json.dumps({"kind": "terrain", "params": {"size": 64, "seed": 1}})
    isoforge("submit", "-", "--seed", 2, "--edits", "@edits.json", "-o", "out.ply", input=job)
    assert (tmp_path / "out.ply").read_bytes() == daemon.run("terrain.ply", size=64, seed=2, edits=edits)


@pytest.mark.parametrize("words", [["sim/*.xyz"], ["sim/f1.xyz", "sim/f10.xyz", "sim/f2.xyz"]], ids=["quoted", "shell"])
def test_a_pattern_is_one_frame_per_file_in_natural_order(isoforge, tmp_path, words):
    (tmp_path / "sim").mkdir()
    for number in 1, 2, 10:
        (tmp_path / f"sim/f{number}.xyz").write_text(f"{number} 0 0\n{number} 1 0\n")
    isoforge("metaballs", "--particles", *words, "--radius", 0.4, "-o", "frames/%03d.obj")
    frames = sorted((tmp_path / "frames").iterdir())
    assert [frame.name for frame in frames] == ["000.obj", "001.obj", "002.obj"]
    first_x = [next(float(line.split()[1]) for line in f.read_text().splitlines() if line[:2] == "v ") for f in frames]
    assert first_x == pytest.approx([1, 2, 10], abs=0.5)


@pytest.mark.parametrize("words", [["t_*"], ["t_0.3.xyz", "t_0.05.xyz", "t_0.25.xyz"]], ids=["quoted", "shell"])
def test_decimal_times_are_in_order(isoforge, tmp_path, words):
    paths = [tmp_path / f"t_{time}.xyz" for time in (0.05, 0.25, 0.3)]
    for path in paths:
        path.write_text(f"{path.stem[2:]} 0 0\n")
    job = json.loads(isoforge("metaballs", "--particles", *words, "-o", "%d.stl", "--json").stdout)
    assert job["params"]["particles"] == [id_of(path) for path in paths]


def test_how_many_files_a_name_gets(isoforge, tmp_path):
    morph = ["morph", "--meshes", f"{INPUTS}/morph/pose_a.obj,{INPUTS}/morph/pose_b.obj", "--fps", 1, *SMALL]
    isoforge(*morph, "-o", "all.apng")
    isoforge(*morph, "--time", 1, "-o", "100%s.obj")
    assert "two_0000.obj" in isoforge(*morph, "--frames", 2, "-o", "two.obj").stderr
    isoforge(*morph, "-o", "each%d.obj")
    names = ["100%s.obj", "all.apng", "each0.obj", "each1.obj", "each2.obj", "two_0000.obj", "two_0001.obj"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert Image.open(tmp_path / "all.apng").n_frames == 3


def test_one_file_for_one_frame_is_never_stored(isoforge, start_daemon, tmp_path):
    own = start_daemon()
    path = tmp_path / "a b&c=é.xyz"
    path.write_text("0 0 0\n1 0 0\n")
    flags = ["--radius", 0.7000001, "--eye", "1,2,-9.5", "--color", "#ff8000", "--mode", "billboards", *SMALL]
    isoforge("metaballs", "--particles", path, *flags, "-o", "a.png", "--url", own.url)
    assert "POST /v1/assets" not in own.log
    params = {"radius": 0.7000001, "eye": [1, 2, -9.5], "color": "#ff8000", "mode": "billboards"}
    expected = own.run("metaballs.png", particles=own.upload(path)["id"], width=64, height=48, **params)
    assert (tmp_path / "a.png").read_bytes() == expected


def test_an_added_file_is_uploaded_once_and_stays(isoforge, start_daemon, tmp_path):
    own = start_daemon()
    path = tmp_path / "a b,c [1] & é.xyz"
    path.write_text("0 0 0\n1 0 0\n")
    isoforge("assets", "add", path.name, "--url", own.url)
    isoforge("metaballs", "--particles", path.name, "-o", "out.stl", "--url", own.url + "/")
    assert own.get(f"/v1/assets/{id_of(path)}").json()["name"] == path.name
    assert own.log.count("POST /v1/assets") == 1


@pytest.mark.parametrize(
    ("more", "code"), [([], 0), (["--json"], 0), (["--fps", -1], 2), (["--format", "stl", "-o", "/dev/full"], 5)]
)
def test_uploads_go_however_the_call_ends(isoforge, start_daemon, more, code):
    own = start_daemon()
    own.upload(POSES[0])
    isoforge("morph", "--meshes", *POSES, POSES[1], "-o", "a.stl", *more, "--url", own.url, code=code)
    assert asset_names(own) == [POSES[0].name]


def test_an_upload_stays_while_another_call_or_user_wants_it(isoforge, background, start_daemon, tmp_path):
    own = start_daemon()
    os.mkfifo(tmp_path / "pipe.stl")  # The call waits here, its files uploaded, until the test reads.
    first = background("morph", "--meshes", *POSES, "-o", "pipe.stl", ISOFORGE_URL=own.url)
    eventually(lambda: len(asset_names(own)) == 2)
    isoforge("morph", "--meshes", *POSES, "-o", "second.stl", "--url", own.url)
    assert len(asset_names(own)) == 2
    own.upload(POSES[1])
    assert (tmp_path / "pipe.stl").read_bytes() == (tmp_path / "second.stl").read_bytes()
    assert first.wait(PATIENCE) == 0
    assert asset_names(own) == [POSES[1].name]


def test_ctrl_c_leaves_no_upload(background, start_daemon):
    own = start_daemon()
    arguments = ["morph", "--meshes", *POSES, "--loop", "pingpong", "--frames", "10000", "-o", "x.apng"]
    process = background(*arguments, ISOFORGE_URL=own.url)
    running_job(own)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert asset_names(own) == []


def test_assets_are_listed_and_deleted(isoforge, start_daemon, tmp_path):
    own = start_daemon()
    paths = [tmp_path / f"{number}.xyz" for number in range(130)]
    for path in paths:
        path.write_text(f"{path.stem} 0 0\n")
    isoforge("assets", "add", *paths, "--url", own.url)
    rows = [line.split() for line in isoforge("assets", "--url", own.url).stdout.splitlines()]
    expected = [[id_of(path), "particles", str(path.stat().st_size), path.name] for path in paths]
    assert sorted(row[:3] + row[4:] for row in rows) == sorted(expected)
    assert json.loads(isoforge("assets", "7.xyz", "--json", "--url", own.url).stdout)["bounds"][0] == [7, 0, 0]

    isoforge("assets", "delete", "0.xyz", "--url", own.url)
    complaint = isoforge("assets", "delete", "0.xyz", *map(id_of, paths[2:]), "--url", own.url, code=3).stderr
    assert complaint == "isoforge: 0.xyz: the daemon has no such asset\n"
    assert asset_names(own) == ["1.xyz"] and paths[0].exists()


def test_worlds_are_created_edited_meshed_and_deleted(isoforge, daemon, tmp_path):
    isoforge("worlds", "create", "by-hand", "--seed", 3, "--ground-height", 16)
    for x in (8, 24):
        isoforge("worlds", "edit", "by-hand", "--edits", json.dumps([sphere(x)]))
    assert json.loads(isoforge("worlds", "undo", "by-hand", "--revision", 1, "--json").stdout)["revision"] == 3
    assert "by-hand revision 3 2 edits" in " ".join(isoforge("worlds").stdout.split())
    isoforge("terrain", "--world", "by-hand", "--size", 32, "-o", "now.ply")
    isoforge("terrain", "--world", "by-hand", "--revision", 1, "--size", 32, "-o", "then.ply", "-o", "then.stl")
    assert (tmp_path / "now.ply").read_bytes() == plain_mesh(daemon, [sphere(24)])
    assert (tmp_path / "then.ply").read_bytes() == plain_mesh(daemon, [sphere(8)])
    assert "already" in isoforge("worlds", "create", "by-hand", code=1).stderr
    isoforge("worlds", "delete", "../jobs", code=2)
    isoforge("worlds", "delete", "by-hand")
    assert "no world" in isoforge("worlds", "by-hand", code=3).stderr
    isoforge("terrain", "--world", "by-hand", "-o", "x.ply", code=4, ISOFORGE_URL="")


@pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it edits the data folder")
def test_a_damaged_asset_is_sent_again(isoforge, start_daemon, tmp_path):
    own = start_daemon()
    ids = [own.upload(path)["id"] for path in POSES]
    expected = own.run("morph.stl", meshes=ids)
    own.stop()
    stored = [path for path in own.data.rglob("*") if path.is_file() and id_of(path) in ids]
    assert len(stored) == 2
    for path in stored:
        path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    own.start()
    isoforge("morph", "--meshes", *POSES, "-o", "a.stl", "--url", own.url)
    assert (tmp_path / "a.stl").read_bytes() == expected == own.run("morph.stl", meshes=ids)


@pytest.mark.parametrize("more", [[], ["--json"]], ids=["run", "job"])
def test_notes_go_to_standard_error(isoforge, daemon, more):
    notes = daemon.job("terrain", ["stl"], size=8, origin=[0, 9000, 0], ground_height=0)["notes"]
    result = isoforge("terrain", "--size", 8, "--origin", "0,9000,0", "--ground-height", 0, "-o", "a.stl", *more)
    assert notes and result.stderr.splitlines() == [f"isoforge: note: {note}" for note in notes]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("", 2, "name a kind"),
        ("terrian -o a.glb", 2, "the kinds are terrain"),
        ("terrain", 2, "-o"),
        ("terrain -o", 2, "FILE must follow"),
        ("terrain -o a.avi", 2, "the formats are"),
        ("terrain -o a", 2, "no extension"),
        ("terrain --noise-scal 1 -o a.glb", 2, "--noise-scale"),
        ("terrain -seed 1 -o a.glb", 2, "two dashes"),
        ("terrain --seed -o a.glb", 2, "--seed: a value must follow"),
        ("terrain --seed 1 --seed 2 -o a.glb", 2, "twice"),
        ("terrain --size 1 2 3 -o a.glb", 2, "1,2,3"),
        ("terrain --surface-level high -o a.glb", 2, "--surface-level"),
        ("terrain --size 99999 -o a.glb", 2, "65536"),
        ("terrain --size 3000,8,8 -o a.glb", 2, "2048"),
        ("terrain -o a.glb stray", 2, "stray"),
        ("terrain --ouput a.glb", 2, "the nearest is --output"),
        ("terrain --preset hill -o a.glb", 2, "isoforge: --preset must be one of"),
        ("terrain --edits edits.json -o a.glb", 2, "@edits.json"),
        ("volume scan.nrrd -o a.glb", 2, "input files follow --volume"),
        ("volume -o made/a.glb", 2, "--volume is missing; give it a file"),
        ("terrain --edits @none.json -o a.glb", 3, "none.json"),
        ("volume --volume none.nrrd -o a.glb", 3, "none.nrrd: No such file"),
        ("volume --volume *.nrrd -o a.glb", 3, "no file matches"),
        ("morph --meshes {inputs}/obj/bad_index.obj,builtin:cube -o a.glb", 3, "bad_index.obj: "),
        ("terrain -o a.glb --url 127.0.0.1:0", 4, "no answer from http://127.0.0.1:0"),
        ("terrain -o a.glb --url ftp://127.0.0.1:0", 2, "is no URL"),
        ("terrain -o /dev/null/a.glb", 5, "cannot write"),
        ("terrain --size 8 --format glb -o /dev/full", 5, "No space left"),
        ("volume --volume {inputs}/volumes/ties.nrrd --surface-level 1e6 -o a.glb", 2, "--surface-level"),
        ("volume --volume {inputs}/volumes/ties.nrrd --surface-level 1e6 -o a.glb -o a.png", 2, "--surface-level"),
        ("metaballs --particles {inputs}/particles/not_a_number.csv -o a.glb", 3, "not_a_number.csv: "),
        ("metaballs --particles {inputs}/morph/hollow.obj -o a.glb", 2, "hollow.obj is a mesh file"),
        ("assets delete", 2, "id or file"),
        ("assets add {inputs}/obj/bad_index.obj", 3, "bad_index.obj: "),
        ("assets ../jobs", 3, "No such file"),
        ("cancel", 2, "id"),
        ("cancel ../assets", 3, "no job"),
    ],
)
def test_a_mistake_is_named_and_has_its_exit_code(isoforge, tmp_path, arguments, code, words):
    result = isoforge(*(word.format(inputs=INPUTS) for word in arguments.split()), code=code)
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_json_reports_the_problem_and_an_older_file_survives(isoforge, tmp_path):
    (tmp_path / "a.glb").write_text("precious")
    assert (
        json.loads(isoforge("terrain", "--octaves", 99, "-o", "a.glb", "--json", code=2).stdout)["param"] == "octaves"
    )
    assert (tmp_path / "a.glb").read_text() == "precious"


def test_a_numbered_name_gets_a_field_morphs_frames(isoforge, tmp_path):
    isoforge("morph", "--resolution", 16, "--fps", 1, "-o", "%d.glb")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.glb", "1.glb", "2.glb"]


def test_help_comes_from_the_daemon(isoforge, daemon):
    general = isoforge("--help").stdout
    for kind in daemon.get("/v1/kinds").json()["kinds"]:
        assert f"  {kind['name']} " in general
        text = isoforge(kind["name"], "--help").stdout
        assert [name for name in kind["schema"]["properties"] if f"  --{name.replace('_', '-')}" not in text] == []


def test_a_kinds_help_starts_with_its_own_parameters(isoforge):
    text = isoforge("help", "volume").stdout
    marks = ["-o FILE", "  --volume", "Camera and picture:", "  --width", "Finishing:", "  --smooth", "  -o, --output"]
    assert sorted(marks, key=text.index) == marks
    assert "From 1 to 8192." in text and "e+308" not in text


def test_an_error_names_an_uploaded_file_by_its_path(isoforge):
    path = INPUTS / "morph/pose_a.obj"
    result = isoforge("metaballs", "--particles", path, "-o", "a.glb", "--json", code=2)
    assert f"{path} is a mesh file" in result.stderr and f"{path} is a mesh file" in json.loads(result.stdout)["detail"]


def test_the_token_comes_from_the_environment(isoforge, start_daemon):
    own = start_daemon(token="a-token-of-this-test-alone")
    assert "ISOFORGE_TOKEN" in isoforge("jobs", "--url", own.url, code=4).stderr
    isoforge("terrain", "--size", 8, "-o", "a.glb", "--url", own.url, ISOFORGE_TOKEN=own.token)


def test_jobs_lists_every_page(isoforge, start_daemon):
    own = start_daemon()
    ids = [own.submit("terrain", ["stl"], size=2)["id"] for _ in range(52)]
    assert [line.split()[0] for line in isoforge("jobs", "--url", own.url).stdout.splitlines()] == ids[::-1]
    assert json.loads(isoforge("jobs", ids[0], "--json", "--url", own.url).stdout)["params"]["size"] == [2, 2, 2]


def test_ctrl_c_cancels_the_job_and_a_terminal_gets_a_bar(background, daemon, tmp_path):
    screen, terminal = pty.openpty()
    process = background(*ENDLESS, ISOFORGE_URL=daemon.url, stderr=terminal)
    os.close(terminal)
    job = running_job(daemon)
    shown = b""
    while b"running   [" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    os.close(screen)
    assert daemon.wait(job)["status"] == "canceled"
    assert list(tmp_path.iterdir()) == []


def test_one_frame_needs_no_job_and_a_terminal_sees_it_come(background, start_daemon, tmp_path):
    own = start_daemon()
    screen, terminal = pty.openpty()
    assert (
        background("terrain", "--size", "64", "-o", "a.glb", ISOFORGE_URL=own.url, stderr=terminal).wait(PATIENCE) == 0
    )
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert b"saving    [" in shown and "/v1/jobs" not in own.log
    assert (tmp_path / "a.glb").read_bytes() == own.run("terrain.glb", size=64)


def test_ctrl_c_leaves_no_part_of_a_single_frame(background, daemon, tmp_path):
    process = background(*SLOW, "--size", "1536", "-o", "x.png", ISOFORGE_URL=daemon.url)
    eventually(lambda: list(tmp_path.iterdir()))
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert list(tmp_path.iterdir()) == []


def test_cancel_stops_another_callers_job(isoforge, background, daemon):
    process = background(*ENDLESS, ISOFORGE_URL=daemon.url)
    isoforge("cancel", running_job(daemon)["id"])
    assert process.wait(PATIENCE) == 1
    assert b"canceled" in process.stderr.read()


def test_nothing_is_uploaded_to_another_server(isoforge, stranger):
    arguments = ["volume", "--volume", INPUTS / "volumes/ties.nrrd", "-o", "a.glb"]
    assert "not isoforge" in isoforge(*arguments, "--url", stranger.address, code=4).stderr
    isoforge(*arguments, ISOFORGE_URL="", ISOFORGE_LISTEN=stranger.address)  # It starts a private daemon instead.
    assert stranger.asked == ["GET /v1/info"] * 2


def test_a_daemon_at_the_default_address_is_used(isoforge, daemon):
    job = json.loads(
        isoforge(
            "terrain", "--size", 8, "-o", "a.glb", "--json", ISOFORGE_URL="", ISOFORGE_LISTEN=daemon.address
        ).stdout
    )
    assert job["id"] in daemon.log


def test_a_private_daemon_leaves_nothing(isoforge, daemon, stranger, tmp_path, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("private")
    settings = {"ISOFORGE_DATA": temporary / "mine", "ISOFORGE_ROLE": "api", "http_proxy": f"http://{stranger.address}"}
    isoforge("terrain", "--size", 64, "-o", "a.glb", ISOFORGE_URL="", TMPDIR=temporary, **settings)
    assert (tmp_path / "a.glb").read_bytes() == daemon.run("terrain.glb", size=64)
    assert (list(temporary.iterdir()), processes_using(temporary), stranger.asked) == ([], [], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_private_daemon_ends_with_its_client(background, tmp_path_factory, number):
    temporary = tmp_path_factory.mktemp("private")
    process = background(*ENDLESS, TMPDIR=temporary)
    eventually(lambda: list(temporary.glob("*/*")) and processes_using(temporary))
    os.killpg(process.pid, number)
    process.wait(PATIENCE)
    eventually(lambda: not list(temporary.iterdir()) and not processes_using(temporary))


def test_a_private_daemon_that_cannot_start_says_why(isoforge):
    assert "--threads" in isoforge("terrain", "-o", "a.glb", ISOFORGE_URL="", ISOFORGE_THREADS="many", code=4).stderr
