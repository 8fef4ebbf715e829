"""The daemon as a program: its flags, its limits on callers, and its end."""

import json
import os
import re
import subprocess

import pytest

from daemon import BIN, PATIENCE, ROOT, problem
from raw_http import connect, head, is_closed, metric, read_reply, send
from stream_client import Websocket
from workloads import ENDLESS, cancel, eventually

ENDLESS_PICTURES = json.dumps({**ENDLESS, "width": 16, "height": 16}).encode()


def isoforged(*arguments):
    return subprocess.run([BIN / "isoforged", *arguments], capture_output=True, text=True, timeout=PATIENCE)


def start_endless_run(daemon):
    connection = send(daemon, "POST", "/v1/run/terrain.apng", ENDLESS_PICTURES)
    eventually(lambda: metric(daemon, "memory_reserved_bytes") > 0)
    return connection


def test_version_and_help(daemon):
    assert isoforged("--version").stdout == f"isoforged {daemon.get('/v1/info').json()['version']}\n"
    flags = set(re.findall(r"^  (--[\w-]+)", isoforged("--help").stdout, re.MULTILINE))
    documented = set(re.findall(r"^\| `(--[\w-]+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE))
    assert "--listen" in flags and flags == documented


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--treads", "2"], 2, "threads"),
        (["--threads", "many"], 2, "--threads"),
        (["--threads"], 2, "needs a value"),
        (["--max-memory=4 gigs"], 2, "--max-memory"),
        (["--renderer", "vulkan"], 2, "egl"),
        (["--public-url", "forge.example"], 2, "https://"),
        (["--token", "abc"], 2, "ISOFORGE_TOKEN"),
        (["serve"], 2, "serve"),
        (["--listen", "8080"], 1, "HOST:PORT"),
        (["--listen", "127.0.0.1:99999"], 1, "HOST:PORT"),
        (["--token-file", "/dev/null"], 1, "one word"),
        (["--allow-origin", "*"], 1, "needs a token"),
        (["--allow-origin", "https://app.example/"], 1, "no path"),
        (["--role", "worker"], 1, "--database"),
    ],
)
def test_a_bad_flag_stops_it_with_the_reason(tmp_path, arguments, status, words):
    result = isoforged("--data", tmp_path, "--listen", "127.0.0.1:0", *arguments)
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr


def test_a_port_in_use_is_named(daemon, tmp_path):
    result = isoforged("--data", tmp_path, "--listen", daemon.address)
    assert result.returncode == 1 and daemon.address in result.stderr and "in use" in result.stderr


def test_flags_override_variables(start_daemon):
    variables = {"ISOFORGE_THREADS": "5", "ISOFORGE_MAX_QUEUE": "7", "ISOFORGE_MAX_STORAGE": "1.5GiB"}
    info = start_daemon("--threads=3", "--max-memory", "1g", env=variables).get("/v1/info").json()
    assert (info["threads"], info["limits"]["queue"], info["limits"]["storage_bytes"]) == (3, 7, 3 << 29)
    assert 1 << 29 < info["limits"]["memory_bytes"] < 1 << 30


def test_the_data_folder_follows_xdg(tmp_path):
    env = {**os.environ, "XDG_DATA_HOME": str(tmp_path / "not" / "yet")}
    with subprocess.Popen([BIN / "isoforged", "--listen", "localhost:0"], stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout.readline().startswith(b"listening on http://")
        process.terminate()
    assert process.returncode == 0 and any((tmp_path / "not/yet/isoforge").iterdir())


def test_a_run_gives_up_its_place_before_it_replies(start_daemon):
    daemon = start_daemon("--max-runs", 1)
    assert {daemon.get("/v1/run/terrain.stl?size=1").status_code for _ in range(500)} == {200}


def test_what_is_full_answers_429_and_recovers(start_daemon):
    daemon = start_daemon("--max-runs", 1, "--max-queue", 1, "--max-streams", 1)

    def assert_busy(reply):
        assert problem(reply)["status"] == 429 and int(reply.headers["Retry-After"]) > 0

    with start_endless_run(daemon):
        assert_busy(daemon.get("/v1/run/terrain.ply?size=8"))
    # The caller has hung up, which is all that ends that run.
    eventually(lambda: daemon.get("/v1/run/terrain.ply?size=8").ok)
    assert eventually(lambda: metric(daemon, 'http_requests_total{route="runWithBody",status="499"}')) == 1

    job = daemon.submit("terrain", ["ply"], **ENDLESS)
    assert_busy(daemon.post("/v1/jobs", json={"kind": "terrain"}))
    cancel(daemon, job)
    daemon.job("terrain", ["ply"], size=8)

    with Websocket(daemon) as first, Websocket(daemon) as second:
        assert (first.status, second.status) == (101, 429)


def test_a_run_past_the_time_limit_is_stopped(start_daemon):
    reply = start_daemon("--max-job-seconds", 0.1).post("/v1/run/terrain.apng", data=ENDLESS_PICTURES)
    assert problem(reply)["status"] == 504


def test_json_whose_tree_would_not_fit_in_memory_is_refused_unparsed(start_daemon):
    daemon = start_daemon("--max-memory", "1G")
    before = daemon.memory("VmHWM")
    body = problem(daemon.post("/v1/run/metaballs.png", data=b'{"balls": [' + b"0," * 8_000_000 + b"0]}"))
    assert body["status"] == 413 and "memory" in body["detail"] and daemon.memory("VmHWM") - before < 200 << 20
    assert daemon.refusal("metaballs.png", balls=[0] * 100000)["status"] == 400
    assert metric(daemon, "memory_reserved_bytes") == 0


def test_idle_and_trickling_connections_are_dropped(start_daemon):
    daemon = start_daemon("--idle-seconds", 1)
    with connect(daemon) as idle, connect(daemon) as slow_head, connect(daemon) as slow_body:
        slow_head.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        slow_body.sendall(head(daemon, "POST", "/v1/jobs", Content_Length=1000000))

        def trickle(connection):
            try:
                return is_closed(connection) or not connection.send(b" ")
            except ConnectionError:
                return True

        eventually(lambda: all([trickle(slow_head), trickle(slow_body), is_closed(idle)]))


def test_a_newcomer_displaces_the_longest_idle(start_daemon):
    daemon = start_daemon("--max-connections", 4)
    idle = [connect(daemon) for _ in range(100)]
    assert daemon.get("/healthz").ok
    eventually(lambda: [is_closed(connection) for connection in idle] == [True] * 97 + [False] * 3)
    for connection in idle:
        connection.close()


def test_sigterm_lets_a_request_finish_and_takes_no_new_one(start_daemon):
    daemon = start_daemon("--drain-seconds", PATIENCE)
    with connect(daemon) as kept, send(daemon, "POST", "/v1/run/terrain.ply", Content_Length=11) as unfinished:
        daemon.get("/healthz")
        daemon.get("/healthz")  # By now the daemon has read what was sent before.
        daemon.process.terminate()
        eventually(lambda: daemon.get("/v1/info").status_code == 503)
        kept.sendall(head(daemon, "GET", "/healthz"))
        assert read_reply(kept)[0] == 503
        with pytest.raises(ConnectionRefusedError):
            eventually(lambda: connect(daemon).close())
        unfinished.sendall(b'{"size": 8}')
        assert read_reply(unfinished)[0] == 200
    assert daemon.process.wait(PATIENCE) == 0


def test_sigterm_ends_what_would_outlast_the_drain(start_daemon):
    daemon = start_daemon("--drain-seconds", 0.1)
    with start_endless_run(daemon) as run, Websocket(daemon):
        job = daemon.submit("terrain", ["ply"], **ENDLESS)
        with send(daemon, "GET", f"/v1/jobs/{job['id']}", Prefer="wait=3000") as waiting:
            daemon.get("/v1/jobs")
            daemon.get("/v1/jobs")
            daemon.stop()
            assert read_reply(waiting)[0] == 202
        assert is_closed(run) or read_reply(run)[0] == 503
