"""Uploads that are gzipped, or zipped with side files."""

import gzip
import io
import zipfile
from functools import partial

import trimesh

from bench_formats import model_files, torus
from harness import medians, timed


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def upload(daemon, name, content):
    """The deletion, which makes the next upload new, is not timed."""
    assets = []
    milliseconds = timed(lambda: assets.append(daemon.upload(content, name)))()
    daemon.delete(f"/v1/assets/{assets[0]['id']}")
    return milliseconds


def run(bench):
    bench.section("Uploading, reading and storing a packed PLY of a million triangles")
    ply = model_files(*torus())["ply"]
    as_gzip, as_zip = gzip.compress(ply, 1), zipped({"torus/torus.ply": ply})
    rows = {
        "a.ply.gz": (as_gzip, lambda: trimesh.load(io.BytesIO(gzip.decompress(as_gzip)), "ply")),
        "a.zip": (as_zip, lambda: trimesh.load(io.BytesIO(as_zip), "zip")),
    }
    with bench.daemon() as daemon:
        for name, (content, peer) in rows.items():
            ours, theirs = medians(partial(upload, daemon, name, content), timed(peer), rounds=3)
            bench.faster(name, ours, "trimesh", theirs, at_least=1)
