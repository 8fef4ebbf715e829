"""Jobs and files for the tests of the queue and the store."""

import gzip
import time

from daemon import PATIENCE

# Takes minutes, in little memory, and writes nothing: there is no surface. The noise is too fine for the mesher to
# rule that out without sampling it. If it ever could, the tests that need a running job would become races.
BARREN = {"noise_scale": 0.4, "octaves": 12, "height_penalty": 0, "surface_level": 0.93}
ENDLESS = {**BARREN, "size": 96, "frames": 10000, "scroll": True}


def oversized():
    """Requests that no daemon with 1 GB can serve: (name, path, body, words of the refusal)."""
    ply = b"ply\nformat binary_little_endian 1.0\nelement vertex 4000000000\n"
    ply += b"property float x\nproperty float y\nproperty float z\nend_header\n"
    nrrd = b"NRRD0004\ntype: uchar\ndimension: 3\nencoding: gzip\nsizes: %s\n\n"
    bomb = gzip.compress(bytes(1 << 24)) * 200
    noise = b'{"size": 2048, "height_penalty": 0, "noise_scale": 0.4}'
    return [
        ("a header that claims 4 billion vertices", "/v1/assets?name=a.ply", ply, "limit of"),
        ("a gzip bomb that owns up to its size", "/v1/assets?name=a.nrrd", nrrd % b"2048 2048 800" + bomb, "limit"),
        ("a gzip bomb that hides its size", "/v1/assets?name=a.nrrd", nrrd % b"9 9 9" + bomb, "limit"),
        ("JSON nested 10,000 deep", "/v1/run/terrain.glb", b"[" * 10_000 + b"]" * 10_000, "nesting limit"),
        ("2048³ cells of pure noise", "/v1/run/terrain.glb", noise, "limit"),
        ("the same as a job", "/v1/jobs", b'{"kind": "terrain", "params": %s}' % noise, "limit"),
    ]


def scrolling(frames, size=16, **more):
    """A terrain whose frames all differ."""
    return {"size": size, "frames": frames, "scroll": True, "scroll_speed": 30, "closed": True, **more}


def volume_file(number):
    """A small NRRD, different for each number."""
    return f"NRRD0004\ntype: float\ndimension: 3\nsizes: 2 2 2\nencoding: text\n\n0 0 0 0 0 0 0 {number + 1}\n".encode()


def eventually(condition, what=lambda: "it never happened"):
    """Waits for a function to give something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(0.02)
    return result


def fetch(daemon, job):
    return daemon.get(f"/v1/jobs/{job['id']}").json()


def await_progress(daemon, job, least=0):
    """Waits until a job is running and past some fraction."""
    eventually(lambda: (now := fetch(daemon, job))["progress"] > least or now["finished"])
    assert fetch(daemon, job)["status"] == "running"


def cancel(daemon, job):
    return daemon.post(f"/v1/jobs/{job['id']}/cancel").json()
