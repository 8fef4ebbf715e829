"""The compose file is checked, and the proxy's settings are run, without a Docker engine."""

import json
import signal
import socket
import subprocess

from daemon import BIN, ROOT, Daemon
from servers import Server, free_ports
from stream_client import Stream


def services(*options):
    command = ["docker-compose", "-f", ROOT / "docker/compose.yaml", *options, "config", "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["services"]


def test_the_compose_file_is_valid_and_sets_only_real_flags():
    assert set(services()) == {"isoforge"}
    cluster = services("--profile", "cluster")
    assert set(cluster) == {"isoforge", "proxy", "api", "worker", "postgres", "s3"}
    usage = subprocess.run([BIN / "isoforged", "--help"], check=True, capture_output=True, text=True).stdout
    variables = {name for role in ("api", "worker") for name in cluster[role]["environment"] if "ISOFORGE_" in name}
    for name in variables - {"ISOFORGE_TOKEN"}:
        assert f"--{name.removeprefix('ISOFORGE_').lower().replace('_', '-')} " in usage


def test_every_daemon_gets_the_gpus_but_only_on_request():
    def devices(service):
        return service.get("deploy", {}).get("resources", {}).get("reservations", {}).get("devices")

    assert not any(map(devices, services("--profile", "cluster").values()))
    cluster = services("-f", ROOT / "docker/compose.gpu.yaml", "--profile", "cluster")
    assert {name for name, service in cluster.items() if devices(service)} == {"isoforge", "api", "worker"}
    assert {"gpu", "compute", "graphics"} <= set(devices(cluster["worker"])[0]["capabilities"])
    assert cluster["worker"]["deploy"]["replicas"] == 2


class Proxy(Server):
    """nginx with docker/nginx.conf, moved onto loopback."""

    stop_signal = signal.SIGTERM

    def __init__(self, port, upstream):
        super().__init__()
        self.port = port
        site = (ROOT / "docker/nginx.conf").read_text().replace("listen 80;", f"listen 127.0.0.1:{port};")
        site = site.replace("api:8080", upstream).replace("resolver 127.0.0.11 valid=5s;", "")
        folders = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        head = "daemon off; master_process off; pid pid; events {}"
        (self.folder / "nginx.conf").write_text(f"{head} http {{ access_log off; {folders}\n{site}}}")
        self.command = ["nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def test_jobs_large_uploads_and_streams_pass_through_the_proxy(tmp_path):
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    with Daemon(tmp_path, "--public-url", f"http://{address}", token="secret") as daemon, Proxy(port, daemon.address):
        daemon.url, daemon.address = f"http://{address}", address
        (field,) = daemon.files(daemon.job("terrain", ["nrrd"], size=80))
        assert daemon.upload(field, "field.nrrd")["bytes"] == len(field) > 2_000_000
        assert daemon.get("/v1/jobs", headers={"Authorization": None}).status_code == 401
        with Stream(daemon) as stream:
            stream.subscribe("terrain", {"size": 32, "closed": True})
            assert len(stream.mesh().triangles) > 0
