"""What `make install` and `make deb` produce works with the checkout gone. It builds the last commit from nothing."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ["isoforged", "isoforge", "isoforge-view"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    clone = folder / "clone"
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "SANITIZE"))}
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run("make", "install", f"PREFIX={folder}/my prefix", cwd=clone, env=env)
    run("make", "install", "PREFIX=/opt/isoforge", f"DESTDIR={folder}/staged", cwd=clone, env=env)
    run("make", "install", f"PREFIX={folder}/removed", cwd=clone, env=env)
    run("make", "uninstall", f"PREFIX={folder}/removed", cwd=clone, env=env)
    run("make", "deb", cwd=clone, env=env)
    [deb] = clone.glob("build/*.deb")
    shutil.move(deb, folder / "isoforge.deb")
    shutil.rmtree(clone)
    run("dpkg-deb", "--extract", folder / "isoforge.deb", folder / "deb")
    return folder


@pytest.fixture(params=["my prefix", "staged/opt/isoforge", "deb/usr"])
def prefix(built, request):
    return built / request.param


def test_the_main_job_runs(prefix, tmp_path):
    env = {"PATH": f"{prefix}/bin", "ISOFORGE_LISTEN": "127.0.0.1:0", "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    run("isoforge", "terrain", "--size", "64", "-o", "world.glb", "-o", "world.png", cwd=tmp_path, env=env)
    assert (tmp_path / "world.glb").read_bytes().startswith(b"glTF")
    assert len(set(Image.open(tmp_path / "world.png").getdata())) > 1000

    # Reading a GLB takes the importer, which the daemon must find under libexec.
    run("isoforge", "morph", "--meshes", "world.glb,world.glb", "-o", "again.stl", cwd=tmp_path, env=env)
    assert (tmp_path / "again.stl").stat().st_size > 100_000


@pytest.mark.parametrize("command", COMMANDS)
def test_each_program_has_a_version_and_a_manual(prefix, command):
    assert re.fullmatch(rf"{command} \d+\.\d+\.\d+\n", run(prefix / "bin" / command, "--version"))
    [manual] = (prefix / "share/man/man1").glob(f"{command}.1*")
    assert (r"\-\-listen" if command == "isoforged" else r"\-\-url") in run("zcat", "--force", manual)


def test_the_unit_names_the_installed_daemon(built):
    for root, prefix in ("staged", "/opt/isoforge"), ("deb", "/usr"):
        unit = Path(f"{built / root}{prefix}/lib/systemd/system/isoforged.service").read_text()
        assert f"ExecStart={prefix}/bin/isoforged\n" in unit


def test_the_package_depends_on_what_it_loads(built):
    depends = run("dpkg-deb", "--field", built / "isoforge.deb", "Depends")
    for package in "libmicrohttpd", "libglfw3", "libassimp", "libegl-mesa0", "libgl1-mesa-dri":
        assert package in depends


def test_uninstall_leaves_no_file(built):
    assert [path for path in (built / "removed").rglob("*") if path.is_file()] == []
