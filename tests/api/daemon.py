"""Starts the real daemon and talks to it as a user would."""

import importlib
import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / os.environ.get("ISOFORGE_BUILD", "build") / "bin"
INPUTS = ROOT / "tests" / "inputs"
PATIENCE = 120  # Seconds. Far more than anything takes, so that a slow machine fails no test.


def query(params):
    """Parameters as they are spelled in a query."""

    def spell(value):
        if isinstance(value, (list, tuple)) and value and all(isinstance(v, (int, float, str)) for v in value):
            return ",".join(str(v) for v in value)
        return value if isinstance(value, str) else json.dumps(value)

    return {name: spell(value) for name, value in params.items()}


class Daemon:
    """A daemon on a free loopback port, with its data and its log under `folder`. A context manager."""

    def __init__(self, folder, *arguments, env=None, token=None, listen="127.0.0.1:0", prefix=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.token = token
        self.env = {**os.environ, **(env or {}), **({"ISOFORGE_TOKEN": token} if token else {})}
        self.prefix = list(prefix)
        self.arguments = [str(argument) for argument in arguments]
        if backend := os.environ.get("ISOFORGE_TEST_BACKEND"):
            self.arguments = importlib.import_module(backend).extra_arguments(self.data) + self.arguments
        self.start(listen)

    def start(self, listen=None):
        """Starts it, by default on the address that it had."""
        command = [BIN / "isoforged", "--listen", listen or self.address, "--data", self.data, *self.arguments]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.prefix + command, stdout=subprocess.PIPE, stderr=log, env=self.env)
        line = self.process.stdout.readline().decode()
        assert line.startswith("listening on http://"), f"the daemon did not start:\n{line}{self.log}"
        self.url = line.split()[-1]
        self.address = self.url.removeprefix("http://")
        self.session = requests.Session()
        self.session.trust_env = False
        if self.token:
            self.session.headers["Authorization"] = f"Bearer {self.token}"

    def _end(self, number):
        self.session.close()
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def stop(self):
        """Stops it in good order. A crash, or a sanitizer's report, fails the test."""
        if self.process.returncode is None:
            status = self._end(signal.SIGTERM)
            assert status == 0, f"the daemon ended with status {status}:\n{self.log[-6000:]}"

    def kill(self):
        self._end(signal.SIGKILL)

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def memory(self, field="VmRSS"):
        """Bytes, from /proc; VmHWM is the peak."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field + ":"))

    def processor_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def request(self, method, path, **options):
        return self.session.request(method, self.url + path, **{"timeout": PATIENCE, **options})

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def run(self, name, /, **params):
        """The bytes of /v1/run/KIND.FORMAT."""
        reply = self.post(f"/v1/run/{name}", json=params)
        assert reply.status_code == 200, reply.text
        return reply.content

    def refusal(self, name, /, **params):
        """The problem that /v1/run/KIND.FORMAT answers with."""
        return problem(self.post(f"/v1/run/{name}", json=params))

    def upload(self, content, name=None):
        """Uploads a path or bytes, and returns the asset."""
        if isinstance(content, Path):
            content, name = content.read_bytes(), name or content.name
        reply = self.post("/v1/assets", params={"name": name}, data=content)
        assert reply.status_code in (200, 201), reply.text
        return reply.json()

    def submit(self, kind, formats, /, **params):
        reply = self.post("/v1/jobs", json={"kind": kind, "params": params, "formats": formats})
        assert reply.status_code == 202, reply.text
        return reply.json()

    def wait(self, job):
        """The job once it has ended, however that was."""
        for _ in range(PATIENCE // 10):
            job = self.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=10"}).json()
            if job["status"] not in ("queued", "running"):
                return job
        raise AssertionError(f"the job never ended: {job}")

    def job(self, kind, formats, /, **params):
        """Runs a job that must succeed."""
        job = self.wait(self.submit(kind, formats, **params))
        assert job["status"] == "succeeded", job
        return job

    def files(self, job, format=None):
        """The bytes of a job's files, in order."""
        replies = [self.get(file["url"]) for file in job["files"] if format in (None, file["format"])]
        assert all(reply.status_code == 200 for reply in replies)
        return [reply.content for reply in replies]


def unused_params(job):
    """The names that a job's notes say have no effect. Any other note is given whole."""
    return [name for note in job["notes"] for name in re.split(" ha(?:s|ve) no effect", note)[0].split(", ")]


def problem(reply):
    """Checks that a reply is a problem object, and returns it."""
    assert reply.headers["Content-Type"].startswith("application/problem+json"), reply.status_code
    body = reply.json()
    assert body["status"] == reply.status_code >= 400
    return body
