"""What the command line adds to the same request made with curl. Both are timed as whole processes."""

import json
import subprocess

from daemon import BIN
from harness import medians, timed
from programs import client_env

TERRAIN = {"seed": 7}


def command(*words):
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, env=client_env()).stdout


def measure(bench, daemon, out):
    flags = [word for name, value in TERRAIN.items() for word in (f"--{name}", value)]
    isoforge = [BIN / "isoforge", "terrain", *flags, "-o", out]
    curl = ["curl", "-sS", "--fail", "--noproxy", "*"]
    body = json.dumps({"kind": "terrain", "params": TERRAIN, "formats": [out.suffix[1:]]})

    def job_with_curl():
        job = json.loads(command(*curl, "-H", "Prefer: wait=60", "--json", body, f"{daemon.url}/v1/jobs"))
        delete = ["--next", *curl[1:], "-X", "DELETE", f"{daemon.url}/v1/jobs/{job['id']}"]
        command(*curl, "-o", out, daemon.url + job["files"][0]["url"], *delete)

    run, curl_run, job, curl_job, private = medians(
        timed(lambda: command(*isoforge, "--url", daemon.url)),
        timed(lambda: command(*curl, "--json", json.dumps(TERRAIN), "-o", out, f"{daemon.url}/v1/run/{out.name}")),
        timed(lambda: command(*isoforge, "--url", daemon.url, "--json")),
        timed(job_with_curl),
        timed(lambda: command(*isoforge)),
    )
    for work, ours, theirs in (out.name, run, curl_run), (f"{out.name} as a stored job", job, curl_job):
        bench.within(work, ours, "curl", theirs)
        bench.figure(f"{work}, added to curl", ours - theirs, "ms", at_most=20)
    bench.figure(f"{out.name} with a private daemon", private, "ms")


def run(bench):
    bench.section("Command line")
    with bench.daemon() as daemon, bench.folder() as folder:
        for name in "terrain.glb", "terrain.png":
            measure(bench, daemon, folder / name)
