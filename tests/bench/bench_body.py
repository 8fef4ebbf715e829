"""One curl from a raw volume to a GLB, against the least that it could take."""

import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

from harness import curl, medians

# A server that does nothing but take a body and give so many bytes back.
BARE_SERVER = """
import re, socket, sys
reply, sink = bytes(int(sys.argv[1])), memoryview(bytearray(1 << 20))
with socket.create_server(("127.0.0.1", 0)) as server:
    print(server.getsockname()[1], flush=True)
    while True:
        with server.accept()[0] as connection:
            head, _, body = connection.recv(65536).partition(b"\\r\\n\\r\\n")
            if b"100-continue" in head:
                connection.sendall(b"HTTP/1.1 100 Continue\\r\\n\\r\\n")
            left = int(re.search(rb"Content-Length: (\\d+)", head)[1]) - len(body)
            while left > 0:
                left -= connection.recv_into(sink)
            connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n" % len(reply))
            connection.sendall(reply)
"""


@contextmanager
def bare_server(reply_bytes):
    command = [sys.executable, "-c", BARE_SERVER, str(reply_bytes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/"
        finally:
            server.kill()


def write_volume(path, dtype, name):
    z, y, x = np.ogrid[:256, :256, :256]
    hills = 128 + 30 * np.sin(x / 19) * np.cos(z / 23) + 9 * np.sin(x / 5 + z / 7) - y
    header = f"NRRD0004\ntype: {name}\ndimension: 3\nsizes: 256 256 256\nendian: little\nencoding: raw\n\n"
    path.write_bytes(header.encode() + np.clip(100 + 4 * hills, 0, 255).astype(dtype).tobytes())


def compare(bench, daemon, file, name):
    path = "/v1/run/volume.glb?volume=body&surface_level=100.5"
    content = file.read_bytes()

    def meshing():
        return float(re.search(r"mesh;dur=([\d.]+)", daemon.post(path, data=content).headers["Server-Timing"])[1])

    with bare_server(len(daemon.post(path, data=content).content)) as bare:
        ours, transfer, mesh = medians(
            lambda: curl(daemon.url + path, "--data-binary", f"@{file}"),
            lambda: curl(bare, "--data-binary", f"@{file}"),
            meshing,
            rounds=15,
        )
    floor = f"a bare transfer ({transfer:.1f} ms) and the meshing"
    bench.within(f"A raw 256³ `{name}` volume to a GLB", ours, floor, transfer + mesh, at_most=1.5)


def run(bench):
    bench.section("A file as the body of /v1/run")
    with bench.daemon() as daemon, bench.folder() as folder:
        for dtype, name in ("u1", "uint8"), ("<i2", "int16"), ("<f4", "float"):
            write_volume(folder / "hills.nrrd", dtype, name)
            compare(bench, daemon, folder / "hills.nrrd", name)
