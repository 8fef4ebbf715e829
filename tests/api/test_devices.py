"""Choosing an OpenGL device, and `isoforged check`."""

import os
import re
import subprocess

import pytest

from daemon import BIN


def check(*flags, **env):
    command = [BIN / "isoforged", "check", *flags]
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True, check=False)


def test_check_lists_the_devices_and_they_agree():
    result = check()
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.match(r"device 0: \S", result.stdout)
    for name in ("shadows", "water", "a mesh"):
        assert re.search(rf"{name} +[\d.]+ ms +[\d.]+ ms +0\.\d+%", result.stdout)


def test_check_without_compute_shaders_still_holds_meshes():
    result = check(MESA_GL_VERSION_OVERRIDE="3.3")
    assert result.returncode == 0 and "lack of compute shaders" in result.stdout
    assert re.search(r"a mesh +[\d.]+ ms", result.stdout)


def test_a_device_that_is_not_there_is_refused(start_daemon):
    result = check("--gpu", "31")
    assert result.returncode == 1 and "no device 31" in result.stdout
    with pytest.raises(AssertionError, match="no device 31"):
        start_daemon("--gpu", "31")


def test_info_says_why_pictures_are_drawn_where_they_are(start_daemon):
    info = start_daemon(env={"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent.json"}).get("/v1/info").json()
    assert (info["renderer"], info["renderer_reason"]) == ("cpu", "there is no usable GPU")
    assert "EGL is not available" in info["device"]


def test_without_compute_shaders_rays_are_native(start_daemon):
    daemon = start_daemon("--renderer", "egl", env={"MESA_GL_VERSION_OVERRIDE": "3.3"})
    assert daemon.job("metaballs", ["png"], width=32, height=32)["stats"]["renderer"] == "cpu"
