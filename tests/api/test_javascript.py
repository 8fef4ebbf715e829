"""The JavaScript client: its decoder against the C one, its stream in Node, and its package in Chromium."""

import ctypes
import hashlib
import random
import subprocess
import tarfile

import pytest

from daemon import BIN, ROOT
from javascript import CHROMIUM, decode_in_node, run_script
from stream_client import HEADER

LIBRARY = BIN.parent / "lib/libisoforge.so"
PAINT = [
    {"op": "paint", "material": name, "center": [9 * i, 64, 9], "radius": 30} for i, name in enumerate(["soil", "snow"])
]
SCENES = [
    ({"preset": "caves", "seed": 3, "eye": [5, 70, 5], "edits": PAINT}, {"view_distance": 300, "lod": True}),
    ({"size": [33, 70, 19], "closed": True, "noise_scale": 0.3, "height_penalty": 0}, {}),
    ({"size": 32, "closed": True, "origin": [-32, 32, 2**32], "ground_height": 50}, {}),
    ({"size": 1, "closed": True, "origin": [0, -500, 0]}, {}),
]

needs_library = pytest.mark.skipif(not LIBRARY.exists(), reason="a build with a sanitizer has no library")


class Message(ctypes.Structure):
    """isoforge_message, as far as its mesh's indices, and room for the rest."""

    _fields_ = [
        ("header", ctypes.c_uint64 * 3),
        ("vertices", ctypes.c_size_t),
        ("triangles", ctypes.c_size_t),
        ("positions", ctypes.c_void_p),
        ("normals", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("rest", ctypes.c_uint64 * 32),
    ]


def hashes(*arrays):
    return [hashlib.sha256(array).hexdigest() for array in arrays]


def decode_in_c(data):
    library, message = ctypes.CDLL(str(LIBRARY)), Message()
    library.isoforge_decode.restype = ctypes.c_bool
    if not library.isoforge_decode(data, ctypes.c_size_t(len(data)), ctypes.byref(message), (ctypes.c_int * 512)()):
        return None
    arrays = [
        (message.positions, message.vertices),
        (message.indices, message.triangles),
        (message.normals, message.vertices),
    ]
    result = hashes(*(ctypes.string_at(address, 12 * count) for address, count in arrays))
    library.isoforge_mesh_free(ctypes.byref(message, Message.vertices.offset))
    return result


def record(stream, encoding):
    """The messages of all the scenes, once each is settled."""
    messages = []
    for params, options in SCENES:
        latest = {
            binary.key: binary.data for binary in stream.subscribe("terrain", params, encoding=encoding, **options)
        }
        messages += [latest[key] for key in sorted(stream.shown)]
    return messages


def test_a_lattice_decodes_to_the_plain_positions_triangles_and_channels(stream, tmp_path):
    plain, lattices = record(stream, "plain"), record(stream, "lattice")
    expected, decoded = (decode_in_node(tmp_path, stream.scene["cases"], each) for each in (plain, lattices))
    assert [each[:2] + each[3:] for each in decoded] == [each[:2] + each[3:] for each in expected]
    assert {len(each) for each in decoded} == {3, 4, 6}
    assert sum(map(len, plain)) > 14 * sum(map(len, lattices))


@needs_library
def test_the_decoders_give_the_same_bytes(stream, tmp_path):
    messages = record(stream, "lattice")
    decoded = decode_in_node(tmp_path, stream.scene["cases"], messages)
    assert [each[:3] for each in decoded] == [decode_in_c(each) for each in messages]


@needs_library
def test_the_decoders_refuse_the_same_damage(stream, tmp_path):
    chooser, damaged = random.Random(1), []
    for message in chooser.choices([each for each in record(stream, "lattice") if len(each) < 5000], k=600):
        at = chooser.randrange(HEADER.size, chooser.choice([HEADER.size + 16, len(message), len(message)]))
        flipped = message[:at] + bytes([message[at] ^ 1 << chooser.randrange(8)]) + message[at + 1 :]
        damaged.append(chooser.choice([flipped, flipped, flipped, message[:at], message + b"\0"]))
    decoded = [each and each[:2] for each in decode_in_node(tmp_path, stream.scene["cases"], damaged)]
    assert decoded == [each and each[:2] for each in map(decode_in_c, damaged)]
    assert 50 < decoded.count(None) < 550


def test_the_stream_in_node(start_daemon):
    run_script("client_test.js", start_daemon(token="a/token=for(the)client"))


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")
def test_the_example_runs_from_the_packed_package(start_daemon, tmp_path):
    subprocess.run([ROOT / "server/package/make_npm.sh", tmp_path], check=True, capture_output=True)
    modules = tmp_path / "node_modules"
    with tarfile.open(next(tmp_path.glob("isoforge-*.tgz"))) as packed:
        for member in packed:
            path = modules / member.name.replace("package", "isoforge", 1)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(packed.extractfile(member).read())
    for name in ("three", "@types"):
        (modules / name).symlink_to(ROOT / "tests/web/node_modules" / name)
    assert len((modules / "isoforge/example.html").read_text().splitlines()) < 40

    (tmp_path / "game.mts").write_text("""
        import { Stream, type Mesh } from "isoforge";
        import { StreamGroup } from "isoforge/three";
        const stream = new Stream("http://127.0.0.1:8080", { token: async () => "ticket" });
        const revision: number = await stream.edit({ op: "dig", center: [0, 0, 0], radius: 2 });
        stream.on("commit", ({ added }) => added satisfies Mesh[]);
        (await StreamGroup.create(stream)).position.setY(revision);
        // @ts-expect-error
        stream.on("comit", () => {});
    """)
    tsc = [ROOT / "tests/web/node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"]
    checked = subprocess.run([*tsc, "game.mts"], cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout

    run_script("example_test.js", start_daemon(token="a-token-for-the-example"), SITE=str(tmp_path))
