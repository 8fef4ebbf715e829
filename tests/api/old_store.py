"""The stores that releases wrote, which tests/cluster/write_store_fixture.py makes."""

import hashlib
import io
import json
import zipfile

from PIL import Image

from daemon import INPUTS

RELEASES = {folder.name: folder for folder in INPUTS.glob("stores/*")}
KEYED_REQUEST = {"kind": "terrain", "formats": ["ply"], "params": {"size": 2, "ground_height": 1, "closed": True}}


def assert_opens_whole(daemon, folder):
    """What had ended is as the release told it, and what had not ends as the same job would today."""
    answers = json.loads((folder / "answers.json").read_text())
    for old, asset in zip(answers["assets"], daemon.get("/v1/assets").json()["assets"], strict=True):
        assert old.items() <= asset.items() and not {"changed", "stale"} & asset.keys()
    assert {job["status"] for job in answers["jobs"]} == {"queued", "running", "succeeded", "failed", "canceled"}
    jobs = [daemon.wait(job) for job in daemon.get("/v1/jobs").json()["jobs"]]
    for old, job in zip(answers["jobs"], jobs, strict=True):
        if old["finished"]:
            assert job == {**old, "notes": []}
        else:
            assert job["status"] == "succeeded", job
            assert_made_today(daemon, old, job)
        if job["files"]:
            with zipfile.ZipFile(io.BytesIO(daemon.get(f"/v1/jobs/{job['id']}/files.zip").content)) as archive:
                assert [archive.read(name) for name in archive.namelist()] == daemon.files(job)
    for url, digest in answers["sha256"].items():
        content = daemon.get(url).content
        assert hashlib.sha256(content).hexdigest() == digest
        assert daemon.get(url, headers={"Range": "bytes=3-9"}).content == content[3:10]
    assert daemon.post("/v1/jobs", json=KEYED_REQUEST, headers={"Idempotency-Key": "old"}).json() == jobs[-1]
    for asset in answers["assets"]:
        assert daemon.delete(f"/v1/assets/{asset['id']}").status_code == 204


def assert_made_today(daemon, old, job):
    params = old["params"] if old["kind"] == "terrain" else {**old["params"], "lighting": "plain", "ground": False}
    (content,), (fresh,) = daemon.files(job), daemon.files(daemon.job(old["kind"], old["formats"], **params))
    if old["formats"] != ["apng"]:
        assert content == fresh
        return
    # Its first part is the release's. Seeking decodes every frame on the way.
    films = [Image.open(io.BytesIO(film)) for film in (content, fresh)]
    for film in films:
        assert film.n_frames == old["params"]["frames"]
        film.seek(film.n_frames - 1)
    assert films[0].tobytes() == films[1].tobytes()
