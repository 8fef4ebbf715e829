"""Who gets in: with a token, and on loopback without one."""

import os
import re
from pathlib import Path

import pytest
import requests

from contract import Contract
from daemon import INPUTS, PATIENCE, Daemon, problem
from raw_http import ask
from stream_client import Websocket
from workloads import eventually, scrolling

TOKEN = "s3cret/t0ken+with=base64"
FRIEND, STRANGER = "https://app.example:3000", "https://stranger.example"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Daemon(
        tmp_path_factory.mktemp("daemon"), "--allow-origin", f"http://other.example, {FRIEND}", token=TOKEN
    ) as own:
        yield own


def anonymously(daemon, method, path, **headers):
    return requests.request(method, daemon.url + path, headers=headers, timeout=PATIENCE)


def handshake(daemon, **headers):
    with Websocket(daemon, {"Authorization": "", **headers}) as websocket:
        return websocket.status


def test_every_route_but_health_and_the_page_needs_the_token(guarded):
    open_paths = set()
    for method, template, _ in Contract(guarded).operations():
        path = template.replace("/static/{name}", "/static/main.js").replace("{format}", "glb")
        reply = anonymously(guarded, method, path)
        if reply.ok:
            open_paths.add(template)
        else:
            assert problem(reply)["status"] == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert open_paths == {"/", "/static/{name}", "/healthz"}
    assert [anonymously(guarded, *request).status_code for request in (("GET", "/no"), ("PUT", "/v1/jobs"))] == [
        401
    ] * 2


def test_only_the_whole_token_will_do(guarded):
    for wrong in (f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Bearer {TOKEN.upper()}", "Bearer", f"Basic {TOKEN}"):
        assert anonymously(guarded, "GET", "/v1/info", Authorization=wrong).status_code == 401
    assert anonymously(guarded, "GET", "/v1/info", Authorization=f"bearer  {TOKEN}", Host="any.example").ok


def test_the_stream_takes_the_token_as_a_header_or_a_subprotocol(guarded):
    def offering(token):
        return {"Sec-WebSocket-Protocol": f"isoforge.v1, bearer.{token}"}

    assert handshake(guarded) == handshake(guarded, **offering("wrong")) == handshake(guarded, **offering("")) == 401
    assert handshake(guarded, Authorization=f"Bearer {TOKEN}") == handshake(guarded, **offering(TOKEN)) == 101
    assert handshake(guarded, **offering(requests.utils.quote(TOKEN, safe=""))) == 101
    assert anonymously(guarded, "GET", "/v1/info", **offering(TOKEN)).status_code == 401


def test_the_token_is_in_neither_the_log_nor_the_command_line(guarded):
    for target in (f"/v1/info?access_token={TOKEN}", f"/{TOKEN}", f"/v1/run/terrain.glb?seed={TOKEN}", "/last"):
        guarded.get(target)
    eventually(lambda: "GET /last" in guarded.log)
    assert "s3cret" not in guarded.log + Path(f"/proc/{guarded.process.pid}/cmdline").read_text()


def test_cors_lets_in_only_the_origins_named(guarded):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    granted = anonymously(guarded, "OPTIONS", "/v1/jobs", Origin=FRIEND, **asking)
    assert (granted.status_code, granted.headers["Access-Control-Allow-Origin"]) == (204, FRIEND)
    assert "Authorization" in granted.headers["Access-Control-Allow-Headers"]
    refused = anonymously(guarded, "GET", "/v1/jobs", Origin=FRIEND, **asking)
    assert (refused.status_code, refused.headers["Access-Control-Allow-Origin"]) == (401, FRIEND)
    for origin in (STRANGER, FRIEND[:-1], FRIEND + "0", "null"):
        for reply in (
            anonymously(guarded, "OPTIONS", "/v1/jobs", Origin=origin, **asking),
            guarded.get("/v1/info", headers={"Origin": origin}),
        ):
            assert "Access-Control-Allow-Origin" not in reply.headers and reply.headers["Vary"] == "Origin"


@pytest.mark.parametrize(
    ("name", "value"),
    [("Host", host) for host in ("stranger.example", "localhost.stranger.example", "127.0.0.1.stranger.example:80")]
    + [("Host", "localhost:80@stranger.example"), ("Host", "0.0.0.0"), ("Host", "[::1].stranger.example")]
    + [("Origin", origin) for origin in (STRANGER, "null", "http://127.0.0.1:1")]
    + [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Site", "same-site")]
    + [("Forwarded", "for=192.0.2.1"), ("X-Forwarded-For", "192.0.2.1"), ("Via", "1.1 proxy")],
)
def test_without_a_token_signs_of_a_stranger_are_refused(daemon, name, value):
    assert problem(daemon.get("/v1/jobs", headers={name: value}))["status"] == 403
    assert handshake(daemon, **{name: value}) == 403


def test_without_a_token_local_callers_get_in(daemon, start_daemon):
    for host in ("localhost:9000", "LOCALHOST", "[::1]:8080", "127.0.0.2"):
        assert daemon.get("/v1/info", headers={"Host": host, "Origin": f"http://{host}"}).ok
    assert daemon.get("/", headers={"Sec-Fetch-Site": "cross-site"}).ok  # A link to the inspector.
    welcoming = start_daemon("--allow-origin", FRIEND)
    assert welcoming.get("/v1/info", headers={"Origin": FRIEND, "Sec-Fetch-Site": "cross-site"}).ok


def test_a_public_daemon_makes_a_token_prints_it_once_and_keeps_it(start_daemon):
    daemon = start_daemon("--public-url", "https://forge.example/iso/")
    token = re.fullmatch(rb"token: (\w{64})\n", daemon.process.stdout.readline())[1].decode()
    assert (daemon.data / "token").stat().st_mode & 0o077 == 0 and daemon.get("/v1/info").status_code == 401
    daemon.stop()
    daemon.token = token
    daemon.start()
    reply = daemon.post("/v1/jobs", json={"kind": "terrain", "params": scrolling(1)}, headers={"Via": "1.1 proxy"})
    assert reply.headers["Location"] == f"https://forge.example/iso/v1/jobs/{reply.json()['id']}"
    daemon.process.terminate()
    assert daemon.process.stdout.read() == b"" and token not in daemon.log


def test_a_token_file_may_be_saved_by_any_editor(start_daemon, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom-a-file\r\n")
    daemon = start_daemon("--token-file", tmp_path / "token", token="from-the-environment")
    assert daemon.get("/v1/info").status_code == 401
    assert daemon.get("/v1/info", headers={"Authorization": "Bearer from-a-file"}).ok


def test_path_tricks_get_nowhere(daemon):
    (daemon.folder / "secret").write_text("classified")
    job = daemon.job("terrain", ["ply"], **scrolling(1))
    for root in ("/", "/static/", "/v1/assets/", "/v1/jobs/", f"/v1/jobs/{job['id']}/files/"):
        for depth in range(1, 6):
            for step in ("../", "..%2f", "%2e%2e/", "..%5c", "..%252f"):
                assert ask(daemon, "GET", root + step * depth + "secret")[0] == 404
        assert ask(daemon, "GET", root + str(daemon.folder / "secret"))[0] == 404
    daemon.upload((INPUTS / "obj/plain.obj").read_bytes() + b"\n# planted\n", "../../planted.obj")
    assert not [name for _, _, names in os.walk(daemon.folder.parent) for name in names if "planted" in name]
