"""Files on an S3 that fails, and keys that expire."""

import json
import os
import subprocess

import pytest

from daemon import BIN, PATIENCE, problem
from mock_s3 import MockS3, keys
from workloads import eventually, fetch, volume_file

pytestmark = pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it brings an S3 of its own")
FILES = ["--files", "s3://bucket/prefix"]


@pytest.fixture
def s3(tmp_path):
    with MockS3() as mock:
        mock.env = {
            "AWS_ENDPOINT_URL_S3": mock.endpoint,
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
            "AWS_CONFIG_FILE": str(tmp_path / "config"),
            "AWS_PROFILE": "farm",
            "AWS_ACCESS_KEY_ID": "",
            "AWS_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }
        yield mock


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def in_credentials_file(folder, session):
    profile = "aws_access_key_id={}\r\naws_secret_access_key = {}\n; a comment\naws_session_token = {}\n".format
    replace(folder / "credentials", f"[default]\n{profile(*keys('x'))}[farm]\n{profile(*keys(session))}[other]\n")


def from_process(folder, session):
    members = dict(zip(("AccessKeyId", "SecretAccessKey", "SessionToken"), keys(session), strict=True))
    replace(folder / "the keys", json.dumps({"Version": 1, **members}))
    replace(
        folder / "config",
        f'[farm]\ncredential_process = false\n[profile farm]\ncredential_process = cat "{folder}/the keys"',
    )


def files_are_up(daemon):
    return "\nisoforge_files_up 1\n" in daemon.get("/metrics").text


@pytest.mark.parametrize("provide", [in_credentials_file, from_process])
def test_expired_keys_fail_no_job_and_fresh_ones_need_no_restart(start_daemon, s3, tmp_path, provide):
    provide(tmp_path, "first")
    daemon = start_daemon(*FILES, env=s3.env)
    provide(tmp_path, "second")
    s3.expired.add("first")
    earlier = daemon.job("terrain", ["stl"], size=8)
    assert "cannot be used" not in daemon.log

    s3.expired.add("second")
    jobs = [daemon.submit("terrain", ["stl"], size=8)]
    eventually(lambda: "goes back in the queue" in daemon.log and fetch(daemon, jobs[0])["status"] == "queued")
    jobs += [daemon.submit("terrain", ["stl"], size=8) for _ in range(5)]
    assert "keys" in problem(daemon.get("/healthz"))["detail"] and not files_are_up(daemon)
    for reply in daemon.get(earlier["files"][0]["url"]), daemon.post("/v1/assets", data=volume_file(0)):
        assert problem(reply)["status"] == 503 and "ExpiredToken" in reply.text
    assert {fetch(daemon, job)["status"] for job in jobs} == {"queued"}

    provide(tmp_path, "third")
    assert [daemon.files(daemon.wait(job)) for job in jobs] == [daemon.files(earlier)] * 6
    assert daemon.get("/healthz").ok and files_are_up(daemon) and daemon.log.count("goes back in the queue") == 1
    assert "token+" not in daemon.log and "secret/" not in daemon.log


@pytest.fixture
def on_s3(start_daemon, s3, tmp_path):
    in_credentials_file(tmp_path, "only")
    return start_daemon(*FILES, env=s3.env)


def test_failed_requests_are_retried_and_a_download_resumes(on_s3, s3):
    s3.faults["PUT"] += [500, "hang up", 503]
    volume = on_s3.upload(volume_file(0), "a.nrrd")["id"]
    s3.faults["DELETE"] += [500]
    assert on_s3.delete(f"/v1/assets/{volume}").ok and len(s3.objects) == 1

    params = {"size": 165, "octaves": 1}  # Over the 16 MiB that are fetched at once.
    job = on_s3.job("terrain", ["nrrd"], **params)
    s3.requests.clear()
    s3.faults["GET"] += [500, None, 503, *["cut"] * 10]
    assert on_s3.files(job) == [on_s3.run("terrain.nrrd", **params)]
    ranges = [text for _, text in s3.requests]
    assert len(ranges) == 14 and len(set(ranges)) == 12 and files_are_up(on_s3)


def test_an_upload_repairs_an_object_that_is_lost_or_short(on_s3, s3):
    for damage in s3.objects.pop, lambda name: s3.objects.update({name: s3.objects[name][:9]}):
        on_s3.upload(volume_file(0), "a.nrrd")
        damage(*(name for name in s3.objects if name.endswith(".asset")))
        on_s3.upload(volume_file(0), "a.nrrd")
        assert [content for name, content in s3.objects.items() if name.endswith(".asset")] == [volume_file(0)]
    assert on_s3.get("/healthz").ok


@pytest.mark.parametrize(
    ("process", "words"),
    [
        (None, "set AWS_REGION=eu-west-2"),
        ("exit 3", "failed with status 3"),
        ("echo secret/", '"Version": 1'),
        ("""echo '{"Version": 1, "AccessKeyId": "secret/"}'""", "both"),
        ("""printf %s '{"Version": 1, "AccessKeyId": "a\\nb: c", "SecretAccessKey": "secret/"}'""", "control"),
        ("yes secret/", "far more"),
    ],
)
def test_a_wrong_region_or_bad_keys_are_named_at_the_start(s3, tmp_path, process, words):
    s3.region = "eu-west-2"
    if process:
        (tmp_path / "credentials").write_text(f"[farm]\ncredential_process = {process}\n")
    else:
        in_credentials_file(tmp_path, "only")
    command = [BIN / "isoforged", "--listen", "127.0.0.1:0", "--data", tmp_path / "data", *FILES]
    result = subprocess.run(command, env=s3.env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and words in result.stderr and "secret/" not in result.stderr
