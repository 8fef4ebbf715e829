"""Jobs and files for the tests of the queue and the store."""

import time

from daemon import PATIENCE

# Takes far longer than any test, in little memory, and writes nothing: there is no surface.
ENDLESS = {"size": 160, "frames": 10000, "scroll": True, "octaves": 12, "height_penalty": 0, "surface_level": 0.93}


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
