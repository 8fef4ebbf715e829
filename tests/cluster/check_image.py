"""Builds the image with buildah and runs it, with no Docker engine and no registry. It takes minutes and needs root,
so it runs only when named: python3 -m pytest tests/cluster/check_image.py
"""

import io
import json
import os
import platform
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from PIL import Image

from daemon import PATIENCE, ROOT
from stream_client import Stream

TOKEN = "image-test"


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def bootstrap(folder):
    """A minimal Debian from this machine's own mirror, with its apt settings."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}", "Component: main")
    output("debootstrap", "--variant=minbase", release, folder, mirror.split()[0])
    settings = output("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http")
    (folder / "etc/apt/apt.conf.d/99host").write_text(settings + "\n")


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The buildah command, on a store that holds the image `isoforge`."""
    folder = tmp_path_factory.mktemp("image")
    command = ["buildah", "--storage-driver", "vfs", "--root", folder / "store", "--runroot", folder / "run"]
    bootstrap(folder / "base")
    container = output(*command, "from", "scratch")
    output(*command, "add", container, folder / "base", "/")
    output(*command, "commit", "--rm", container, "base")
    # Only the docker format keeps a health check.
    options = [
        "--isolation",
        "chroot",
        "--pull-never",
        "--format",
        "docker",
        "--build-arg",
        "BASE=localhost/base",
        "-t",
        "isoforge",
    ]
    subprocess.run([*command, "bud", *options, "-f", ROOT / "docker/Dockerfile", ROOT], check=True)
    yield command
    subprocess.run(["rm", "-rf", folder], check=True)


def descendant_named(pid, name):
    if Path(f"/proc/{pid}/comm").read_text().strip() == name:
        return pid
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return next(filter(None, (descendant_named(int(child), name) for child in children)), None)


def test_the_image_serves_a_picture_and_a_stream_without_root(buildah):
    config = json.loads(output(*buildah, "inspect", "--type", "image", "isoforge"))["Docker"]["config"]
    container = output(*buildah, "from", "--pull-never", "isoforge")

    def run(listen, *command):
        variables = ["--env", f"ISOFORGE_LISTEN={listen}", "--env", f"ISOFORGE_TOKEN={TOKEN}"]
        return [*buildah, "run", "--isolation", "chroot", *variables, container, "--", *command]

    with subprocess.Popen(run("127.0.0.1:0", *config["Entrypoint"]), stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().split()[-1]
        pid, address = descendant_named(process.pid, "isoforged"), url.removeprefix("http://")
        health_check = run(address, "sh", "-c", config["Healthcheck"]["Test"][1])
        try:
            assert Path(f"/proc/{pid}").stat().st_uid == 10001 and "/data" in config["Volumes"]
            assert subprocess.run(health_check).returncode == 0
            session = requests.Session()
            session.trust_env = False
            session.headers.update({"Authorization": f"Bearer {TOKEN}", "Prefer": f"wait={PATIENCE}"})
            job = session.post(f"{url}/v1/jobs", json={"kind": "terrain", "formats": ["png"]}).json()
            assert job["status"] == "succeeded", job
            picture = Image.open(io.BytesIO(session.get(url + job["files"][0]["url"]).content))
            assert picture.size == (1280, 720) and len(set(picture.getdata())) > 1000
            with Stream(SimpleNamespace(url=url, address=address, token=TOKEN)) as stream:
                stream.subscribe("terrain", {}, view_distance=128)
                assert len(stream.mesh().triangles) > 1000
        finally:
            os.kill(pid, signal.SIGTERM)
    assert process.returncode == 0
    assert subprocess.run(health_check).returncode != 0
