"""What the command line adds to the same request made with curl. Both are timed as whole processes."""

import json
import subprocess

from daemon import BIN
from harness import medians, timed
from programs import client_env

TERRAIN = {"seed": 7}


def command(*words):
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, env=client_env()).stdout


def run(bench):
    bench.section("Command line")
    with bench.daemon() as daemon, bench.folder() as folder:
        for extension in "glb", "png":
            out = folder / f"terrain.{extension}"
            flags = [word for name, value in TERRAIN.items() for word in (f"--{name}", value)]
            isoforge = [BIN / "isoforge", "terrain", *flags, "-o", out]
            curl = ["curl", "-sS", "--fail", "--noproxy", "*"]
            body = json.dumps({"kind": "terrain", "params": TERRAIN, "formats": [extension]})

            def job_with_curl(curl=curl, body=body, out=out):
                job = json.loads(command(*curl, "-H", "Prefer: wait=60", "--json", body, f"{daemon.url}/v1/jobs"))
                url = f"{daemon.url}/v1/jobs/{job['id']}"
                command(*curl, "-o", out, daemon.url + job["files"][0]["url"], "--next", *curl[1:], "-X", "DELETE", url)

            run_with_curl = [*curl, "--json", json.dumps(TERRAIN), "-o", out, f"{daemon.url}/v1/run/{out.name}"]
            ours, as_job, as_run, private = medians(
                timed(lambda words=isoforge: command(*words, "--url", daemon.url)),
                timed(job_with_curl),
                timed(lambda words=run_with_curl: command(*words)),
                timed(lambda words=isoforge: command(*words)),
            )
            bench.within(f"Default terrain, {extension}", ours, "the same job with curl", as_job)
            bench.within(f"Default terrain, {extension}", ours, "one curl to /v1/run", as_run)
            bench.figure(f"Added to the quicker curl, {extension}", ours - min(as_job, as_run), "ms", at_most=20)
            bench.figure(f"With a private daemon, {extension}", private, "ms")
