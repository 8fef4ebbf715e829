"""The routes, as HTTP. Every reply here is also checked against the OpenAPI document."""

import hashlib
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from contract import hold_to_contract
from daemon import INPUTS, PATIENCE, Daemon, problem, query
from raw_http import ask, connect, head, metric, read_reply, send
from workloads import ENDLESS, cancel, eventually, scrolling

MIB = 1 << 20
SMALL_JOB = {"kind": "terrain", "params": scrolling(1), "formats": ["ply"]}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as own:
        hold_to_contract(own)
        yield own


@pytest.fixture(scope="module")
def result(daemon):
    """The URL and the bytes of a file that is not the first of its job."""
    job = daemon.job("terrain", ["ply"], **scrolling(3))
    return job["files"][1]["url"], daemon.files(job)[1]


def test_a_query_and_a_body_give_the_same_file(daemon):
    params = {"seed": 7, "size": [16, 24, 16], "closed": True, "noise_scale": 0.05}
    reply = daemon.get("/v1/run/terrain.stl", params=query(params))
    assert reply.content == daemon.run("terrain.stl", **params) != daemon.run("terrain.stl", **{**params, "seed": 8})
    mixed = daemon.post("/v1/run/terrain.stl?seed=7&&closed", json={"size": [16, 24, 16], "noise_scale": 0.05})
    assert mixed.content == reply.content
    assert re.findall(r"(\w+);dur=[\d.]+", reply.headers["Server-Timing"]) == [
        "prepare",
        "mesh",
        "render",
        "encode",
        "total",
    ]
    assert f"triangles={(len(reply.content) - 84) // 50}" in reply.headers["Isoforge-Stats"]


@pytest.mark.parametrize(
    ("target", "status", "param", "words"),
    [
        ("/v1/run/terrain.glb?sead=1", 400, "sead", "seed"),
        ("/v1/run/terrain.glb?octaves=99", 400, "octaves", "12"),
        ("/v1/run/terrain.glb?seed=1&seed=2", 400, "seed", "twice"),
        ("/v1/run/terrain.glb?seed=1%002", 400, "seed", "NUL"),
        ("/v1/run/terrain.glb?%ff%0a=1", 400, "??", ""),
        ("/v1/run/clouds.glb", 400, "kind", "terrain"),
        ("/v1/run/terrain", 404, None, "terrain.png"),
        ("/v1/jobs?limit=0", 400, "limit", "1000"),
        ("/v1/jobs?limt=5", 400, "limt", "limit"),
        ("/v1/assets?cursor=x'", 400, "cursor", ""),
        ("/v1/jobs/" + "f" * 24, 404, None, "job"),
        ("/v1/jobs/" + "f" * 4000, 404, None, "route"),
        ("/v1/stream", 400, None, "Upgrade"),
        ("/v2/jobs", 404, None, "/openapi.json"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(daemon, target, status, param, words):
    body = problem(daemon.get(target))
    assert (body["status"], body.get("param")) == (status, param) and words in body["detail"]


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/run/terrain.glb"])
@pytest.mark.parametrize("body", [b'{"kind": ', b"[1]", b"{} {}", b'{"a": "\xff"}', b"[" * 10000])
def test_malformed_json_is_refused(daemon, path, body):
    assert problem(daemon.post(path, data=body))["status"] in (400, 413)


def test_mixing_up_jobs_and_runs_is_explained(daemon):
    assert '"params"' in problem(daemon.post("/v1/jobs?seed=3", json=SMALL_JOB))["detail"]
    assert "Prefer" in problem(daemon.get("/v1/jobs/any?wait=5"))["detail"]
    assert "/v1/jobs" in problem(daemon.post("/v1/run/terrain.ply", json=SMALL_JOB))["detail"]


def test_a_wrong_method_is_told_the_right_ones(daemon):
    reply = daemon.request("PUT", "/v1/jobs", data=b"{}")
    assert problem(reply)["status"] == 405 and set(reply.headers["Allow"].split(", ")) == {"GET", "HEAD", "POST"}


def test_head_has_the_headers_of_get(daemon, result):
    for path in ("/v1/kinds", result[0]):
        reply = daemon.request("HEAD", path, headers={"Range": "bytes=0-0"})  # Only GET has ranges.
        assert (reply.status_code, reply.headers["Content-Length"]) == (200, str(len(daemon.get(path).content)))


def test_head_of_the_zip_has_no_body(daemon, result):
    path = result[0].rsplit("/", 1)[0] + ".zip"
    with send(daemon, "HEAD", path, Connection="close") as connection, connection.makefile("rb") as reader:
        fields, _, body = reader.read().partition(b"\r\n\r\n")
    assert b"application/zip" in fields and body == b""


def test_a_target_may_be_a_whole_url(daemon):
    assert ask(daemon, "GET", f"{daemon.url}/v1/jobs?limit=1")[0] == 200


def test_a_refusal_keeps_the_connection(daemon):
    with connect(daemon) as connection:
        for target, status in (("/nowhere", 404), ("/v1/run/terrain.glb?x=1", 400), ("/healthz", 200)):
            connection.sendall(head(daemon, "GET", target))
            assert read_reply(connection)[0] == status


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([], b"Host"),
        (["Host: localhost", "host: example.com"], b"Host"),
        (["Host: localhost", "Content-Length : 2"], b"space"),
        (["Host: localhost", "Content-Length: 2", "Content-Length: 3"], b"Content-Length"),
        (["Host: localhost", "Content-Length: 2", "Transfer-Encoding: chunked"], b"Content-Length"),
        # libmicrohttpd 1.0 refuses this one itself, with a page that cannot be replaced.
        (["Host: localhost", "Transfer-Encoding: gzip"], b"Transfer-Encoding"),
    ],
)
def test_an_ambiguous_head_is_refused_and_ends_the_connection(daemon, lines, words):
    with connect(daemon) as connection:
        connection.sendall("\r\n".join(["POST /v1/run/terrain.glb HTTP/1.1", *lines, "", "{}"]).encode())
        status, body = read_reply(connection)
        assert status == 400 and words in body
        assert connection.recv(1) == b""


def test_http_1_0_needs_no_host_and_is_told_that_it_cannot_stream(daemon):
    upgrade = ["Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Version: 13"]
    for path, status, words in (("/healthz", 200, b""), ("/v1/stream", 400, b"HTTP/1.1")):
        with connect(daemon) as connection:
            lines = [f"GET {path} HTTP/1.0", *upgrade, f"Sec-WebSocket-Key: {'A' * 22}==", "", ""]
            connection.sendall("\r\n".join(lines).encode())
            reply = read_reply(connection)
            assert reply[0] == status and words in reply[1]


@pytest.mark.parametrize(
    ("path", "size", "limit"), [("/v1/jobs", 16 * MIB, b"16 MiB"), ("/v1/assets", 1 << 30, b"1 GiB")]
)
def test_an_oversized_body_is_refused_before_it_is_sent(daemon, path, size, limit):
    status, body = ask(daemon, "POST", path, Content_Length=size + 1)
    assert status == 413 and limit in body


def test_a_client_that_sends_on_regardless_still_gets_the_refusal(daemon):
    assert ask(daemon, "POST", "/v1/jobs", b" " * (40 * MIB))[0] == 413
    assert "16 MiB" in problem(daemon.post("/v1/jobs", data=(b" " * MIB for _ in range(17))))["detail"]


def test_a_body_at_the_limit_is_taken(daemon):
    assert daemon.post("/v1/run/terrain.ply", data=b'{"size": 8}'.ljust(16 * MIB)).ok


def test_an_upload_arrives_whole_however_it_is_cut_up(daemon):
    content = (INPUTS / "obj/plain.obj").read_bytes() + b"".join(b"\n# %d" % line for line in range(400000))
    pieces = (content[start : start + 3001] for start in range(0, len(content), 3001))
    for data in (content, pieces):
        reply = daemon.post("/v1/assets?name=long.obj", data=data)
        assert (reply.status_code, reply.json()["id"]) == (201, hashlib.sha256(content).hexdigest())
    assert daemon.get(reply.headers["Location"]).json() == reply.json()
    assert daemon.delete(reply.headers["Location"]).status_code == 204
    assert problem(daemon.get(reply.headers["Location"]))["status"] == 404


def test_an_upload_is_spooled_and_not_held_in_memory(daemon):
    before = metric(daemon, "memory_bytes")
    with send(daemon, "POST", "/v1/assets", Content_Length=500 * MIB) as connection:
        connection.sendall(bytes(48 * MIB))
        assert metric(daemon, "memory_bytes") - before < 8 * MIB


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"data": b""}, 400, "empty"),
        ({"files": {"file": b"v 0 0 0"}}, 400, "--data-binary"),
        ({"data": (INPUTS / "obj/bad_index.obj").read_bytes()}, 422, "line"),
    ],
)
def test_a_bad_upload_says_why(daemon, options, status, words):
    body = problem(daemon.post("/v1/assets?name=a.obj", **options))
    assert body["status"] == status and words in body["detail"]


def test_a_job_is_accepted_at_once_or_waited_for(daemon):
    accepted = daemon.post("/v1/jobs", json=SMALL_JOB)
    assert (accepted.status_code, accepted.headers["Location"]) == (202, f"/v1/jobs/{accepted.json()['id']}")
    waited = daemon.post("/v1/jobs", json=SMALL_JOB, headers={"Prefer": f"respond-async, wait={PATIENCE}"})
    assert (waited.status_code, waited.json()["status"]) == (200, "succeeded")


def test_waits_end_at_their_deadline_or_with_the_job(daemon):
    job = daemon.submit("terrain", ["ply"], **ENDLESS)
    path = f"/v1/jobs/{job['id']}"
    waiting = [send(daemon, "GET", path, Prefer="wait=3000") for _ in range(100)]  # More than there are threads.
    late = daemon.get(path, headers={"Prefer": "wait=0.2"})
    assert late.status_code == 202 and late.elapsed.total_seconds() >= 0.2
    assert daemon.get(path, headers={"Prefer": "wait=soon"}).status_code == 200
    assert problem(daemon.get(f"{path}/files.zip"))["status"] == 409
    cancel(daemon, job)
    for connection in waiting:
        with connection:
            status, body = read_reply(connection)
            assert (status, json.loads(body)["status"]) == (200, "canceled")


def test_an_idempotency_key_makes_retries_one_job(daemon):
    def submit(job):
        return requests.post(f"{daemon.url}/v1/jobs", json=job, headers={"Idempotency-Key": "k-1"}, timeout=PATIENCE)

    with ThreadPoolExecutor(6) as threads:
        assert len({reply.json()["id"] for reply in threads.map(submit, [SMALL_JOB] * 6)}) == 1
    assert problem(submit({**SMALL_JOB, "formats": ["stl"]}))["status"] == 409


def test_pages_list_each_job_once_and_newest_first(daemon):
    made = [daemon.post("/v1/jobs", json=SMALL_JOB).json()["id"] for _ in range(5)]
    listed, page = [], {"next": None}
    while not listed or page["next"]:
        page = daemon.get("/v1/jobs", params={"limit": 2, "cursor": page["next"]}).json()
        assert len(page["jobs"]) <= 2
        listed += [job["id"] for job in page["jobs"]]
    assert listed[:5] == made[::-1] and len(set(listed)) == len(listed)


@pytest.mark.parametrize(
    ("spelling", "part"),
    [("0-0", slice(1)), ("10-19", slice(10, 20)), ("100-", slice(100, None)), ("-7", slice(-7, None))]
    + [("5-" + "9" * 30, slice(5, None)), ("-" + "9" * 30, slice(None))],
)
def test_a_range_gives_those_bytes(daemon, result, spelling, part):
    url, content = result
    reply = daemon.get(url, headers={"Range": f"bytes={spelling}"})
    places = range(len(content))[part]
    assert (reply.status_code, reply.content) == (206, content[part])
    assert reply.headers["Content-Range"] == f"bytes {places[0]}-{places[-1]}/{len(content)}"


def test_ranges_that_cannot_be_served(daemon, result):
    url, content = result
    for spelling in ("bytes=9-3", "bytes=0-1,5-6", "bytes=-", "bytes=", "lines=1-2"):
        assert daemon.get(url, headers={"Range": spelling}).content == content
    for spelling in (f"bytes={len(content)}-", "bytes=-0"):
        reply = daemon.get(url, headers={"Range": spelling})
        assert (problem(reply)["status"], reply.headers["Content-Range"]) == (416, f"bytes */{len(content)}")


def test_an_etag_spares_a_download_and_guards_a_range(daemon, result):
    url, content = result
    etag = daemon.get(url).headers["ETag"]
    assert daemon.get(url, headers={"If-None-Match": f'"other", W/{etag}'}).status_code == 304
    assert daemon.get(url, headers={"If-None-Match": '"other"'}).content == content
    assert daemon.get(url, headers={"Range": "bytes=4-", "If-Range": etag}).content == content[4:]
    assert daemon.get(url, headers={"Range": "bytes=4-", "If-Range": '"other"'}).content == content


def test_if_match_compares_strongly(daemon, result):
    url, content = result
    etag = daemon.get(url).headers["ETag"]
    for tags in (etag, f'"other", {etag}', "*"):
        assert daemon.get(url, headers={"If-Match": tags}).content == content
    for tags in ('"other"', f"W/{etag}"):
        assert problem(daemon.get(url, headers={"If-Match": tags}))["status"] == 412


def test_a_list_may_come_on_several_lines(daemon, result):
    etag = daemon.get(result[0]).headers["ETag"]
    assert ask(daemon, "GET", result[0], If_None_Match='"other"', if_none_match=etag)[0] == 304
    job = json.dumps(SMALL_JOB).encode()
    assert ask(daemon, "POST", "/v1/jobs", job, Prefer="respond-async", prefer=f"wait={PATIENCE}")[0] == 200
    assert ask(daemon, "POST", "/v1/jobs", job, Prefer="wait=0", prefer=f"wait={PATIENCE}")[0] == 202


def test_a_wrong_websocket_version_is_told_the_right_one(daemon):
    headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Key": "A" * 22 + "=="}
    reply = daemon.get("/v1/stream", headers={**headers, "Sec-WebSocket-Version": "8"})
    assert (problem(reply)["status"], reply.headers["Sec-WebSocket-Version"]) == (400, "13")


def test_the_zip_holds_every_file_and_is_made_as_it_is_read(daemon):
    job = daemon.job("terrain", ["obj", "nrrd"], **scrolling(24, size=64))
    path = f"/v1/jobs/{job['id']}/files.zip"
    with zipfile.ZipFile(io.BytesIO(daemon.get(path).content)) as archive:
        assert archive.namelist() == [file["name"] for file in job["files"]]
        assert [archive.read(name) for name in archive.namelist()] == daemon.files(job)
    before = metric(daemon, "memory_bytes")
    with send(daemon, "GET", path) as stalled:
        stalled.recv(1)
        assert metric(daemon, "memory_bytes") - before < 8 * MIB < sum(file["bytes"] for file in job["files"]) / 3
    eventually(lambda: metric(daemon, "memory_bytes") - before < MIB)


def test_metrics_count_requests_and_the_log_has_a_line_for_each(daemon):
    sample = 'http_requests_total{route="getAsset",status="404"}'
    before = metric(daemon, sample)
    for _ in range(3):
        daemon.get("/v1/assets/one%0Aline")
    assert metric(daemon, sample) == before + 3
    assert len(re.findall(r"^\S+Z 127.0.0.1 GET /v1/assets/one\?line 404 \d+ B [\d.]+ ms$", daemon.log, re.M)) == 3

    text = daemon.get("/metrics").text
    families = set(re.findall(r"^# TYPE (\w+) (?:counter|gauge|histogram)$", text, re.M))
    for line in text.splitlines():
        name = re.fullmatch(r'# .*|(\w+?)(?:_bucket|_sum|_count)?(?:\{\w+="[^"]+"(?:,\w+="[^"]+")*\})? [\d.]+', line)[1]
        assert name is None or name in families
