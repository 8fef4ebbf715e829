"""What `make install`, `make deb` and pip produce works with the checkout gone. It builds the last commit anew."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from meshes import read_glb

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ["isoforged", "isoforge", "isoforge-view"]
FBX = "/usr/share/assimp/models/FBX/box.fbx"
OFFLINE = ["--no-build-isolation", "--no-index", "--no-cache-dir"]
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "SANITIZE"))}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    clone = folder / "clone"
    env = CLEAN_ENV
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run("make", "install", f"PREFIX={folder}/my prefix", cwd=clone, env=env)
    run("make", "install", "PREFIX=/opt/isoforge", f"DESTDIR={folder}/staged", cwd=clone, env=env)
    run("make", "install", f"PREFIX={folder}/removed", cwd=clone, env=env)
    run("make", "uninstall", f"PREFIX={folder}/removed", cwd=clone, env=env)
    run("make", "deb", cwd=clone, env=env)
    [deb] = clone.glob("build/*.deb")
    shutil.move(deb, folder / "isoforge.deb")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "-w", folder, "client/python", cwd=clone, env=env)
    assert run("git", "status", "--porcelain", cwd=clone) == ""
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


def test_the_c_pages_examples_build_with_pkg_config(prefix, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "isoforge", env=env))
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    sources = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    printed = ""
    for source in sources:
        run("gcc", *strict, "-x", "c", "-", *flags, "-o", tmp_path / "example", input=source)
        printed += run(tmp_path / "example", FBX, cwd=tmp_path, env=env)
    assert len(sources[0].splitlines()) <= 20
    assert len(read_glb((tmp_path / "world.glb").read_bytes()).triangles) > 1000
    assert printed.splitlines()[0] == "12 triangles"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_package_that_does_the_main_job(built, source, tmp_path):
    [wheel] = built.glob("isoforge-*-py3-none-linux_*.whl")
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "env")
    wanted = wheel if source == "wheel" else f"git+{ROOT.as_uri()}#subdirectory=client/python"
    run(python, "-m", "pip", "install", *OFFLINE, wanted, env={**CLEAN_ENV, "CFLAGS": "-O0"})  # Quicker to compile.
    (tmp_path / "job.py").write_text(
        "import isoforge\n"
        "isoforge.terrain(size=32, preset='canyons').save('world.glb')\n"
        f"print(len(isoforge.morph([{FBX!r}] * 2).mesh().faces))\n"
    )
    assert run(python, "job.py", cwd=tmp_path, env={}) == "12\n"
    assert len(read_glb((tmp_path / "world.glb").read_bytes()).triangles) > 1000

    if source == "wheel":
        (tmp_path / "wrong.py").write_text("import isoforge\nisoforge.terrain(seed='seven')\n")
        command = ["mypy", "--python-executable", python, "job.py", "wrong.py"]
        report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        assert report.startswith('wrong.py:2: error: Argument "seed"') and "Found 1 error" in report, report


def test_uninstall_leaves_no_file(built):
    assert [path for path in (built / "removed").rglob("*") if not path.is_dir()] == []
