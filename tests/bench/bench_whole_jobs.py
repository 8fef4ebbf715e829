"""Whole jobs through each interface, beside a chain of peers. Every daemon and context is new, so nothing is cached."""

import json
import subprocess
from pathlib import Path

import isoforge
from daemon import BIN, ROOT, query
from harness import amount, finished_job, medians, timed
from programs import client_env
from whole_jobs import JOBS

STREAMED_AS = {"png": "image", "mp4": None}


def with_files(value, convert):
    """Parameters in which each path is converted."""
    if isinstance(value, dict):
        return {name: with_files(each, convert) for name, each in value.items()}
    if isinstance(value, list):
        return [with_files(each, convert) for each in value]
    return convert(value) if isinstance(value, Path) else value


def command_line(bench, job, out):
    """With a private daemon, whose start is included."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in query(with_files(job.params, str)).items()]
    command = [BIN / "isoforge", job.kind, *flags, "-o", out]
    env = {**client_env(), "ISOFORGE_THREADS": str(bench.threads)}
    return timed(lambda: subprocess.run(command, check=True, capture_output=True, env=env))


def python(bench, job, out):
    def save():
        with isoforge.Context(bench.threads) as context:
            getattr(context, job.kind)(**job.params).save(out)

    return timed(save)


def on_a_daemon(bench, job, work):
    """The daemon has started before the clock does. `work` is given the parameters once the inputs are uploaded."""

    def measure():
        with bench.daemon() as daemon:
            return timed(lambda: work(daemon, with_files(job.params, lambda path: daemon.upload(path)["id"])))()

    return measure


def interfaces(bench, job, out):
    def run(daemon, params):
        out.write_bytes(daemon.post(f"/v1/run/{job.kind}.{job.format}", json=params).content)

    def stored(daemon, params):
        out.write_bytes(daemon.files(finished_job(daemon, job.kind, [job.format], params))[0])

    def streamed(daemon, params):
        subscription = {"kind": job.kind, "as": STREAMED_AS.get(job.format, "mesh"), "params": params}
        subprocess.run(["node", ROOT / "tests/web/settle_stream.js", daemon.url, json.dumps(subscription)], check=True)

    remote = [run, stored, streamed] if STREAMED_AS.get(job.format, "mesh") else [run, stored]
    return [command_line(bench, job, out), python(bench, job, out), *(on_a_daemon(bench, job, each) for each in remote)]


def run(bench):
    print("\n### Whole jobs, from file to file, in ms\n")
    print("| Job | Command line | Python | `/v1/run` | Stored job | Stream, in Node | Peers | Ratio |")
    print("|---|--:|--:|--:|--:|--:|---|--:|")
    for make, (name, sizes) in JOBS.items():
        for size in sizes:
            with bench.folder() as folder:
                job = make(folder, size)
                chain = [timed(job.chain)] if job.chain else []
                ours = interfaces(bench, job, folder / f"out.{job.format}")
                # While the peers run, a virtual machine's host may take back its free pages. One more run fetches them.
                _, *times = medians(ours[0], *ours, *chain, rounds=3)
            theirs = times.pop() if chain else None
            cells = [amount(ms, "").strip() for ms in times] + [""] * (5 - len(times))
            cells += [f"{job.peers}: {amount(theirs, '').strip()}", f"{theirs / times[1]:.1f}×"] if chain else ["", ""]
            print(f"| {name.format(size)} | {' | '.join(cells)} |", flush=True)
