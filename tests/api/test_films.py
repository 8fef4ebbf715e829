"""mp4, webm and gif: what FFmpeg's tools read from them, and how the child that writes them is kept."""

import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from films import decode, probe
from pictures import pixels
from programs import run_client
from workloads import await_progress, cancel, eventually

BALLS = {"balls": [[0, 0, 0, 1], [1.4, 0.4, 0, 0.7]], "color": "#e04010", "lighting": "plain", "samples": 1}
SMALL = {**BALLS, "orbit": 90, "width": 96, "height": 64}
LONG = {**SMALL, "width": 640, "height": 360, "frames": 10000}
TAGS = {"color_range": "tv", "color_space": "bt709", "color_primaries": "bt709", "color_transfer": "iec61966-2-1"}


def children(daemon):
    """The daemon's FFmpegs."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, parent = re.match(r"\d+ \((.*)\) \S (\d+)", path.read_text(errors="replace")).groups()
        except (OSError, AttributeError):
            continue
        if name == "ffmpeg" and int(parent) == daemon.process.pid:
            found.append(path.parent)
    return found


def write_ffmpeg(folder, script):
    (folder / "ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ffmpeg").chmod(0o755)


def test_films_hold_the_frames_that_pngs_do_at_an_odd_size(daemon):
    params = {**SMALL, "width": 117, "height": 67, "fps": 29.97, "frames": 8, "orbit": 400, "background": "#1e90c8"}
    job = daemon.job("metaballs", ["png", "mp4", "webm", "gif"], **params)
    expected = np.array([pixels(png) for png in daemon.files(job, "png")])
    assert np.abs(expected[0] - expected[-1]).mean() > 1
    for name, codec, size in [("mp4", "h264", [118, 68]), ("webm", "vp9", [117, 67]), ("gif", "gif", [117, 67])]:
        (film,) = daemon.files(job, name)
        stream = probe(film)
        assert [stream[key] for key in ("codec_name", "frames", "width", "height")] == [codec, 8, *size]
        assert stream["duration"] == pytest.approx(8 / 29.97, abs=0.005)
        assert name == "gif" or stream.items() >= TAGS.items()
        frames = decode(film, stream)
        errors = np.abs(frames[:, None, :67, :117] - expected).mean(axis=(2, 3, 4))
        assert list(errors.argmin(axis=1)) == list(range(8)) and errors.diagonal().max() < 3
        assert np.abs(frames[:, [0, -1], [0, -1]] - expected[0, 0, 0]).max() <= 3
    assert daemon.files(job, "mp4") == [daemon.run("metaballs.mp4", **params)]


def test_an_mp4_can_play_before_it_has_all_arrived_and_quality_sets_its_size(daemon):
    low, usual = (daemon.run("metaballs.mp4", **SMALL, frames=4, **more) for more in ({"quality": 30}, {}))
    assert usual.index(b"moov") < usual.index(b"mdat")
    assert len(low) < len(usual)


def test_a_transparent_background(daemon):
    job = daemon.job("metaballs", ["png", "mp4", "webm", "gif"], **SMALL, frames=3, fps=1, background="transparent")
    alpha = np.array([pixels(png)[..., 3] for png in daemon.files(job, "png")])
    films = {name: daemon.files(job, name)[0] for name in ("mp4", "webm", "gif")}
    frames = {name: decode(film, probe(film)) for name, film in films.items()}
    assert np.array_equal(frames["gif"][..., 3], alpha)
    assert np.abs(frames["webm"][..., 3] - alpha).mean() < 2
    assert frames["mp4"][:, :4, :4].min() >= 253


def test_a_gif_takes_new_colours_as_they_come_and_has_no_bands(daemon):
    """The camera turns from the sky to the ground."""
    path = [{"time": 0, "eye": [24, 70, 60], "target": [24, 140, 0]}, {"time": 1, "target": [24, 0, 20]}]
    job = daemon.job("terrain", ["png", "gif"], size=48, camera_path=path, fps=2, width=160, height=96, samples=1)
    (film,) = daemon.files(job, "gif")
    errors = decode(film, probe(film)) - [pixels(png) for png in daemon.files(job, "png")]
    assert np.abs(errors).mean(axis=(1, 2, 3)).max() < 2.5
    assert np.abs(errors.reshape(3, 12, 8, 20, 8, 4).mean(axis=(2, 4))).mean() < 0.4


def test_a_gif_too_fast_for_browsers_is_refused(daemon):
    assert "at most 50" in daemon.refusal("metaballs.gif", **SMALL, fps=60)["detail"]


def test_the_command_line_writes_one_orbit_that_loops(daemon, tmp_path):
    arguments = ["terrain", "--size", 16, "--orbit", -120, "--fps", 2, "--width", 32, "--height", 32, "-o", "a.mp4"]
    assert run_client("isoforge", *arguments, cwd=tmp_path, ISOFORGE_URL=daemon.url).returncode == 0
    assert probe((tmp_path / "a.mp4").read_bytes())["frames"] == 6


def test_the_child_is_given_nothing_and_ends_with_a_cancel(start_daemon):
    daemon = start_daemon(token="a-token-that-the-child-lacks")
    job = daemon.submit("metaballs", ["mp4"], **LONG)
    await_progress(daemon, job, 0.001)  # More than the pipe holds, so the child has started to read.
    (child,) = children(daemon)
    assert (child / "environ").read_bytes() == b""
    opened = {os.readlink(path) for path in (child / "fd").iterdir()}
    assert [name for name in opened if not name.startswith(("pipe:", "/memfd:ffmpeg-"))] == []
    assert len(opened) == 4
    assert int(re.search(r"Max data size +(\d+)", (child / "limits").read_text())[1]) < 2**30
    os.kill(int(child.name), signal.SIGSTOP)  # A cancel must not need its help.
    cancel(daemon, job)
    assert daemon.wait(job)["status"] == "canceled"
    eventually(lambda: not child.exists())


def test_a_child_that_dies_fails_its_job_alone(daemon):
    job = daemon.submit("metaballs", ["webm"], **LONG)
    (child,) = eventually(lambda: children(daemon))
    os.kill(int(child.name), signal.SIGKILL)
    assert "FFmpeg ended early: Killed" in daemon.wait(job)["error"]["detail"]


def test_a_film_survives_a_restart(start_daemon, tmp_path):
    """The first child waits at a gate until the daemon is dead."""
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    write_ffmpeg(tmp_path, f"exec /bin/cat {gate}")
    daemon = start_daemon(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    job = daemon.submit("metaballs", ["mp4"], **SMALL, frames=300)
    with gate.open("w"):
        daemon.kill()
    (tmp_path / "ffmpeg").unlink()
    daemon.start()
    assert probe(daemon.files(daemon.wait(job))[0])["frames"] == 300


def test_without_a_working_ffmpeg_the_error_says_why(start_daemon, tmp_path):
    daemon = start_daemon(env={"PATH": str(tmp_path)})
    refusal = daemon.refusal("metaballs.gif", **SMALL)
    assert (refusal["status"], "apt install ffmpeg" in refusal["detail"]) == (503, True)
    assert daemon.wait(daemon.submit("metaballs", ["gif"], **SMALL))["error"]["detail"] == refusal["detail"]

    write_ffmpeg(tmp_path, """echo "Unknown encoder 'libx264'" >&2; exit 1""")
    for frames in (1, 300):
        detail = daemon.refusal("metaballs.mp4", **SMALL, frames=frames)["detail"]
        assert detail == "FFmpeg failed: Unknown encoder 'libx264'"


def test_the_encoder_counts_against_the_memory_limit(start_daemon):
    daemon = start_daemon("--max-memory", "512M")
    large = {**BALLS, "width": 2400, "height": 1600, "frames": 1}
    assert "memory limit" in daemon.refusal("metaballs.mp4", **large)["detail"]
    assert daemon.run("metaballs.jpg", **large)
