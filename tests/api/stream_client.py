"""A small synchronous client of the stream. It keeps what is shown, and checks the protocol's rules as it goes.

with Stream(daemon) as stream:
    stream.subscribe("terrain", {"seed": 7}, view_distance=128)
    stream.request("set", params={"seed": 8})
    mesh = stream.mesh()
"""

import json
import socket
import struct
from dataclasses import dataclass

import numpy as np

from daemon import PATIENCE
from meshes import Mesh, join

PLAIN, LATTICE, VERTICES, JPEG = range(4)
TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
HEADER = struct.Struct("<4s4B2Id3q2I")


class Refused(Exception):
    """The daemon answered with an error message."""

    def __init__(self, message):
        super().__init__(message)
        self.id, self.problem = message["id"], message["problem"]


@dataclass
class Binary:
    payload: int
    key: tuple  # (level, x, y, z)
    sequence: int
    time: float
    vertex_count: int
    triangle_count: int
    has_colors: bool
    channel_count: int
    data: bytes  # The whole message.

    @classmethod
    def read(cls, data):
        magic, version, payload, level, flags, sequence, mask, time, *origin, vertices, faces = HEADER.unpack_from(data)
        assert (magic, version) == (b"ISOF", 1)
        assert payload == JPEG or faces > 0
        return cls(payload, (level, *origin), sequence, time, vertices, faces, bool(flags & 1), mask.bit_count(), data)

    @property
    def body(self):
        return self.data[HEADER.size :]

    @property
    def arrays_end(self):
        """Of a plain payload: where any textures start."""
        return (
            HEADER.size
            + (24 + 4 * (self.has_colors + self.channel_count)) * self.vertex_count
            + 12 * self.triangle_count
        )

    def textures(self):
        """(texels, layers), or None."""
        if not HEADER.unpack_from(self.data)[4] & 2:
            return None
        texels = np.frombuffer(self.data, "<f4", 3 * self.vertex_count, self.arrays_end).reshape(-1, 3)
        side, count = np.frombuffer(self.data, "<u4", 2, self.arrays_end + texels.nbytes)
        return texels, np.frombuffer(self.data, "u1", offset=self.arrays_end + texels.nbytes + 8).reshape(
            count, side, side, 4
        )

    def channel(self, bit):
        """Of a plain payload: four bytes for each vertex, or None."""
        mask = HEADER.unpack_from(self.data)[6]
        start = self.arrays_end - 4 * self.vertex_count * (mask >> bit).bit_count()
        return np.frombuffer(self.data, "u1", 4 * self.vertex_count, start).reshape(-1, 4) if mask >> bit & 1 else None

    def mesh(self, held=None):
        """Relative to the origin. A vertices payload needs the mesh that it updates."""
        vertex_bytes, index_bytes = 24 * self.vertex_count, 12 * self.triangle_count
        body = memoryview(self.data)[HEADER.size : self.arrays_end if self.textures() else None]
        positions, normals = np.frombuffer(body[:vertex_bytes], "<f4").reshape(2, -1, 3)
        if self.payload == VERTICES:
            assert len(body) == vertex_bytes and len(held.positions) == self.vertex_count
            return Mesh(positions, held.triangles, normals, held.colors)
        rest = np.frombuffer(body[vertex_bytes + index_bytes :], "u1").reshape(-1, self.vertex_count, 4)
        assert self.payload == PLAIN and len(rest) == self.has_colors + self.channel_count
        triangles = np.frombuffer(body[vertex_bytes : vertex_bytes + index_bytes], "<u4").reshape(-1, 3)
        return Mesh(positions, triangles, normals, rest[0] if self.has_colors else None)


def frame(opcode, data, final=True):
    """A client's websocket frame. Its mask is zero, which leaves the data as it is."""
    first, size = 0x80 * final | opcode, len(data)
    if size < 126:
        return struct.pack("!BBI", first, 0x80 | size, 0) + data
    if size < 65536:
        return struct.pack("!BBHI", first, 0xFE, size, 0) + data
    return struct.pack("!BBQI", first, 0xFF, size, 0) + data


class Websocket:
    """Just enough of RFC 6455. `early` is sent along with the request."""

    def __init__(self, daemon, headers=None, early=b""):
        host, _, port = daemon.address.rpartition(":")
        self.socket = socket.create_connection((host.strip("[]"), int(port)), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")
        fields = {
            "Host": daemon.address,
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "aXNvZm9yZ2Ugc3RyZWFtcw==",
            **({"Authorization": f"Bearer {daemon.token}"} if daemon.token else {}),
            **(headers or {}),
        }
        lines = ["GET /v1/stream HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
        self.socket.sendall("\r\n".join(lines).encode() + early)
        self.status = int(self.reader.readline().split()[1])
        while self.reader.readline().strip():
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.reader.close()
        self.socket.close()

    def send_frame(self, opcode, data, final=True):
        self.socket.sendall(frame(opcode, data, final))

    def _read(self, size):
        data = self.reader.read(size)
        if len(data) < size:
            raise ConnectionError("the daemon hung up")
        return data

    def receive_message(self):
        """(opcode, data) of the next message that is not a ping."""
        opcode, parts = 0, []
        while True:
            first, size = self._read(2)
            size = size if size < 126 else int.from_bytes(self._read(2 if size == 126 else 8), "big")
            data = self._read(size)
            if first & 15 == PING:
                self.send_frame(PONG, data)
                continue
            opcode = opcode or first & 15
            parts.append(data)
            if first & 0x80:
                return opcode, b"".join(parts)


class Stream(Websocket):
    def __init__(self, daemon, **options):
        super().__init__(daemon, **options)
        assert self.status == 101
        self.shown = {}  # Key to Mesh; a lattice chunk stays a Binary.
        self.picture = None  # The JPEG that is shown.
        self.staged = []
        self.committed = []  # The Binaries of the last commit.
        self.scene = self.clock = None  # The last `subscribed` or `updated`, and the last `clock`.
        self.revision = None  # That is shown.
        self.edited = {}  # By id, the revision that each edit or undo has made.
        self.acknowledges = True
        self.last_id = self.sequence = 0

    def send(self, type, **members):
        """Sends a message with a fresh id, and returns the id."""
        self.last_id += 1
        self.send_frame(TEXT, json.dumps({"type": type, "id": self.last_id, **members}).encode())
        return self.last_id

    def acknowledge(self):
        self.send_frame(TEXT, b'{"type":"ack","sequence":%d}' % self.sequence)

    def receive(self):
        """The next message, a dict or a Binary, once it has had its effect. An error is raised as Refused."""
        opcode, data = self.receive_message()
        if opcode == BINARY:
            return self._stage(Binary.read(data))
        assert opcode == TEXT, (opcode, data)
        message = json.loads(data)
        if message["type"] == "error":
            raise Refused(message)
        if message["type"] == "subscribed":
            self.shown, self.staged, self.picture = {}, [], None
        if message["type"] in ("subscribed", "updated"):
            self.scene = message
        elif message["type"] == "clock":
            self.clock = message
        elif message["type"] == "edited":
            self.edited[message["id"]] = message["revision"]
        elif message["type"] == "commit":
            self._commit(message)
        return message

    def _stage(self, binary):
        assert binary.sequence == self.sequence + 1
        self.sequence += 1
        self.staged.append(binary)
        if self.acknowledges:
            self.acknowledge()
        return binary

    def _commit(self, commit):
        self.revision = commit.get("revision")
        for key in commit["drop"]:
            del self.shown[tuple(key)]
        for binary in self.staged:
            if binary.payload == JPEG:
                self.picture = binary.body
            else:
                self.shown[binary.key] = (
                    binary if binary.payload == LATTICE else binary.mesh(self.shown.get(binary.key))
                )
        self.committed, self.staged = self.staged, []

    def next_commit(self):
        while isinstance(message := self.receive(), Binary) or message["type"] != "commit":
            pass
        return message

    def commits(self, id):
        """Yields each commit, up to the one that settles request `id`."""
        while True:
            commit = self.next_commit()
            yield commit
            if commit["settled"] and (commit["answers"] or 0) >= id:
                return

    def request(self, type, **members):
        """Sends a message and waits until it is settled. Returns the Binaries that came meanwhile."""
        return [binary for _ in self.commits(self.send(type, **members)) for binary in self.committed]

    def subscribe(self, kind, params=None, **options):
        """`as` is a keyword in Python, so it is spelled `as_` here."""
        return self.request(
            "subscribe", kind=kind, params=params or {}, **{k.rstrip("_"): v for k, v in options.items()}
        )

    def mesh(self, origin=(0, 0, 0)):
        """All that is shown as one mesh, not welded, in doubles relative to `origin`."""
        return join(
            [
                Mesh(mesh.positions + np.subtract(key[1:], origin, dtype=np.float64), mesh.triangles, mesh.normals)
                for key, mesh in self.shown.items()
            ]
        )
