"""Real PostgreSQL and S3 servers on loopback, each a context manager with its data in a temporary folder."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import xml.etree.ElementTree as ElementTree
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATIENCE = 120


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    """A subclass sets `command`, and has is_ready()."""

    user = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="isoforge-cluster-"))

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, user=self.user, cwd=self.folder)
        deadline = time.monotonic() + PATIENCE
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise AssertionError(f"the server did not start:\n{(self.folder / 'log').read_text()[-3000:]}")
            time.sleep(0.2)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(PATIENCE)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # No checkpoint: the next start recovers as from a crash.

    def __init__(self):
        super().__init__()
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        (self.port,) = free_ports(1)
        self.password = secrets.token_hex(12)
        (self.folder / "password").write_text(self.password)
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        initdb = [
            programs / "initdb",
            "data",
            "-U",
            "isoforge",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(initdb, user=self.user, cwd=self.folder, check=True, capture_output=True)
        self.command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, name):
        return f"postgresql://isoforge:{self.password}@127.0.0.1:{self.port}/{name}"

    def is_ready(self):
        return subprocess.run(["pg_isready", "-q", "-d", self.url("postgres")]).returncode == 0

    def query(self, url, statement):
        return subprocess.run(
            ["psql", "-XAtc", statement, url], check=True, capture_output=True, text=True
        ).stdout.split()

    @contextmanager
    def holding(self, url, statement):
        """Keeps the locks that a statement takes."""
        command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-o", os.devnull, url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
            print(f"BEGIN; {statement};\n\\echo held", file=session.stdin, flush=True)
            assert session.stdout.readline() == "held\n"
            yield

    def standby(self):
        """A server, not yet started, that streams from this one."""
        other = Postgres()
        shutil.rmtree(other.folder / "data")
        copy = ["pg_basebackup", "-D", "data", "-R", "-c", "fast", "--no-sync", "-d", self.url("postgres")]
        subprocess.run(copy, user=self.user, cwd=other.folder, check=True, capture_output=True)
        other.password = self.password
        return other

    def new_database(self):
        name = f"store_{secrets.token_hex(6)}"
        self.query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


class S3(Server):
    """SeaweedFS, checking signatures. ISOFORGE_WEED names its program, if that is not on the PATH."""

    stop_signal = signal.SIGKILL
    bucket = "isoforge"

    def __init__(self):
        super().__init__()
        self.key_id, self.secret = secrets.token_hex(10), secrets.token_hex(20)
        self.write_keys()
        flags = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = free_ports(len(flags))
        self.endpoint = f"http://127.0.0.1:{ports[0]}"
        self.command = [
            os.environ.get("ISOFORGE_WEED", "weed"),
            *["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"],
            *[
                "-s3",
                "-s3.config=s3.json",
                "-s3.port.iceberg=0",
                "-s3.localSocket=s3.sock",
                "-filer.localSocket=filer.sock",
            ],
            *["-master.volumeSizeLimitMB=1024", "-volume.max=64", "-master.raftHashicorp"],
            *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
        ]
        self.env = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }

    def write_keys(self):
        keys = [{"accessKey": self.key_id, "secretKey": self.secret}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def rotate_secret(self):
        self.stop()
        self.secret = self.env["AWS_SECRET_ACCESS_KEY"] = secrets.token_hex(20)
        self.write_keys()
        self.start()

    def curl(self, path, *options):
        signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{self.key_id}:{self.secret}"]
        unsigned_body = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        command = ["curl", "-sf", "-m", "20", "--noproxy", "*", *signing, *unsigned_body, *options]
        return subprocess.run([*command, f"{self.endpoint}/{self.bucket}{path}"], capture_output=True)

    def is_ready(self):
        self.curl("", "-X", "PUT")
        return self.curl("/ready", "-X", "PUT", "-d", "ready").returncode == 0

    def new_prefix(self):
        return f"s3://{self.bucket}/{secrets.token_hex(6)}"

    def objects(self, url):
        """The names under a prefix, but for the store's marker."""
        listing = ElementTree.fromstring(self.curl(f"?list-type=2&prefix={url.split('/')[-1]}").stdout)
        names = [key.text.split("/")[-1] for key in listing.iterfind(".//{*}Key")]
        return sorted(name for name in names if not name.startswith("store-"))
