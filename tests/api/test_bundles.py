"""Gzipped uploads, zips, and the side files that clients gather."""

import gzip
import hashlib
import io
import json
import os
import shutil
import stat
import struct
import subprocess
import tarfile
import warnings
import zipfile

import pytest

from daemon import BIN, INPUTS, problem

REPORTED = INPUTS / "reported"
TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def reported(name):
    return (REPORTED / name).read_bytes()


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in entries.items() if isinstance(entries, dict) else entries:
            archive.writestr(name, content)
    return out.getvalue()


def reading(asset):
    return {key: value for key, value in asset.items() if key not in ("id", "name", "bytes", "created")}


def refusal(daemon, content, name="a.zip"):
    return problem(daemon.post("/v1/assets", params={"name": name}, data=content))


def balls(count):
    return b"x,y,z\n" + b"".join(b"%d,0,0\n" % i for i in range(count))


@pytest.mark.parametrize("name", ["sdf.nrrd", "red.ply", "units.csv", "lips_open.glb"])
def test_a_gzipped_or_zipped_file_reads_as_the_file_does(daemon, name):
    content = reported(name)
    plain = reading(daemon.upload(content, name))
    in_members = gzip.compress(content[:-9]) + gzip.compress(content[-9:])
    for packed in gzip.compress(content), in_members, gzip.compress(content) + bytes(100):
        assert reading(daemon.upload(packed, f"{name}.gz")) == plain
    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
        assert reading(daemon.upload(zipped({name: content}, method), "a.zip")) == plain
    assert reading(daemon.upload(gzip.compress(zipped({f"{name}.gz": in_members})), "")) == plain


def test_the_name_inside_a_gzip_decides_the_format(daemon):
    assert "line 1" in refusal(daemon, gzip.compress(b"v 0 zero 0\n"), "a.OBJ.GZ")["detail"]


def test_a_zip_as_people_make_it(daemon):
    entries = {
        "größe/": b"",
        "größe/license_plate.obj": b"mtllib plate.mtl\n" + TRIANGLE,
        "größe/plate.mtl": b"newmtl a\nmap_Kd -s 1 1 1 maps\\paint job.png\n",
        "größe/maps/paint job.png": reported("height16.png"),
        "größe/preview.png": reported("height16.png"),
        "größe/README.txt": b"1 2 3\n",
        "größe/.DS_Store": bytes(9),
        "__MACOSX/größe/._license_plate.obj": b"\0\5\26\7",
    }
    assert daemon.upload(zipped(entries), "a.zip")["triangles"] == 1


def test_frames_go_in_natural_order(daemon):
    entries = {"run/t_10.csv": balls(4), "run/t_0.3.csv.gz": gzip.compress(balls(3)), "run/t_0.05.csv": balls(2)}
    asset = daemon.upload(zipped({**entries, "run/notes.txt": b"a dam break", "run.pvd": b"<VTKFile"}), "run.zip")
    assert (asset["type"], asset["frames"], asset["particles"]) == ("particles", 3, 2)


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


def with_stated_size(content, size):
    """For its last entry."""
    changed = bytearray(content)
    for at in content.rindex(b"PK\3\4") + 22, content.rindex(b"PK\1\2") + 24:
        struct.pack_into("<I", changed, at, size)
    return bytes(changed)


def encrypted(content):
    at = content.index(b"PK\1\2") + 8
    return content[:6] + b"\1" + content[7:at] + b"\1" + content[at + 1 :]


ONE = zipped({"a.obj": TRIANGLE}, zipfile.ZIP_STORED)
REFUSED = {
    "is a link": zipped([("a.obj", TRIANGLE), (link("b.mtl"), "a.obj")]),
    '"a.obj" is repeated': zipped([("a.obj", TRIANGLE), ("b.mtl", b""), ("./a.obj", TRIANGLE)]),
    'another zip, "b.dat"': zipped({"a.obj": TRIANGLE, "b.dat": ONE}),
    "b.zip.gz: it is another zip": zipped({"b.zip.gz": gzip.compress(ONE)}),
    '"../a.obj" lies outside': zipped({"../a.obj": TRIANGLE}),
    '"b/../a.obj" lies outside': zipped({"b\\..\\a.obj": TRIANGLE}),
    '"/a.obj" lies outside': zipped({"/a.obj": TRIANGLE}),
    '"C:/a.obj" lies outside': zipped({"C:/a.obj": TRIANGLE}),
    'both "a.obj" and "b.csv"': zipped({"a.obj": TRIANGLE, "b.csv": balls(2)}),
    "b.obj: it is a particles file": zipped({"a.obj": TRIANGLE, "b.obj": b"v 0 0 0\n"}),
    "b.csv: line 4": zipped({"a.csv": balls(2), "b.csv": balls(2) + b"1,nan,2\n"}),
    "holds no model": zipped({"README": b"Hello."}),
    "encrypted": encrypted(ONE),
    "cut short": ONE[:-30],
    "is damaged: ZIP bad CRC": ONE.replace(b"v 1 0 0", b"v 2 0 0"),
    '"a.obj" is damaged': with_stated_size(zipped({"a.obj": TRIANGLE * 100}), 10),
    "gzipped twice": gzip.compress(gzip.compress(TRIANGLE)),
    "gzip data: it ends early": gzip.compress(TRIANGLE)[:-12],
    "gzip data: it is damaged": gzip.compress(TRIANGLE)[:-8] + struct.pack("<II", 0, len(TRIANGLE)),
    "file is empty": gzip.compress(b""),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_archive_is_refused_with_its_cause(daemon, cause):
    answer = refusal(daemon, REFUSED[cause])
    assert answer["status"] == 422 and cause in answer["detail"], answer


def test_entries_and_unpacked_size_have_limits(daemon, start_daemon):
    many = zipped({f"{i}": b"" for i in range(32769)}, zipfile.ZIP_STORED)
    assert "limit of 32768 entries" in refusal(daemon, many)["detail"]
    huge = with_stated_size(zipped({"a.csv": balls(2), "b.csv": balls(2)}), 2**32 - 2)
    assert "limit of 4 GiB" in refusal(daemon, huge)["detail"]
    small = start_daemon("--max-memory", "256M")
    assert refusal(small, gzip.compress(bytes(1 << 24)) * 300, "a.csv.gz")["status"] == 413


def tarred():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.add(REPORTED / "red.ply", "red.ply")
    return out.getvalue()


@pytest.mark.parametrize(
    "content, words",
    [
        (reported("slice.dcm"), ["DICOM", "dcm2niix"]),
        (zipped({"IM1": reported("slice.dcm"), "IM2": reported("slice.dcm")}), ["DICOM", "dcm2niix"]),
        (b" BDV\0\0\0\0" + bytes(60), ["OpenVDB", "copyToArray"]),
        (reported("density.cube"), ["cube", "ParaView"]),
        (gzip.compress(reported("atoms.pdb")), ["PDB", "obabel"]),
        (tarred(), ["tar", "zip"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
@pytest.mark.parametrize("name", ["", "a.txt"])
def test_a_known_format_that_is_not_read_is_named_with_a_way_to_convert_it(daemon, content, words, name):
    answer = refusal(daemon, content, name)
    assert answer["status"] == 422 and all(word in answer["detail"] for word in words), answer


def test_a_table_with_two_titles_is_no_cube_file(daemon):
    rows = b"".join(b"%d 0.5 1.5 2.5\n" % i for i in range(9))
    assert daemon.upload(b"Drops\nid x y z\n" + rows, "a.txt")["particles"] == 9


def add(daemon, path):
    """The asset that the command line makes of a path, or its error."""
    done = subprocess.run(
        [BIN / "isoforge", "assets", "add", path, "--json", "--url", daemon.url],
        capture_output=True,
        text=True,
    )
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def sent_names(daemon, asset):
    with zipfile.ZipFile(io.BytesIO(daemon.get(f"/v1/assets/{asset['id']}/file").content)) as archive:
        assert archive.testzip() is None
        return archive.namelist()


def test_side_files_come_only_from_the_models_folder_and_below(daemon, tmp_path):
    maps = ["-bm 2 maps\\a b.png", "D:\\art\\c.png", "inner.png", "missing.png", "../beside.png", "outer.png"]
    maps += [f"{tmp_path}/beside.png", "out/beside.png", "../model2/d.png", ".hidden.png", "pipe.png", "maps"]
    library = "".join(f"map_Kd {path}\n" for path in maps).encode()
    model = tmp_path / "model"
    write(tmp_path, {"beside.png": b"not ours", "model2/d.png": b"not ours"})
    write(model, {"a.obj": b"mtllib one.mtl lost.mtl\n" + TRIANGLE, "one.mtl": library, "maps/a b.png": b"a"})
    write(model, {"c.png": b"c", "unused.png": b"u", ".hidden.png": b"h"})
    (model / "inner.png").symlink_to(model / "c.png")
    (model / "outer.png").symlink_to("../beside.png")
    (model / "out").symlink_to(tmp_path)
    os.mkfifo(model / "pipe.png")
    asset = add(daemon, model / "a.obj")
    assert sent_names(daemon, asset) == ["a.obj", "c.png", "inner.png", "maps/a b.png", "one.mtl"]
    assert (asset["name"], asset["triangles"]) == ("a.obj", 1)

    moved = shutil.move(model, tmp_path / "moved")
    (moved / "inner.png").unlink()
    write(moved, {"inner.png": b"c"})
    os.utime(moved / "a.obj", (1e9, 1e9))
    assert add(daemon, moved / "a.obj")["id"] == asset["id"]


def test_a_file_with_no_side_files_is_sent_as_it_is(daemon, tmp_path):
    content = b"mtllib lost.mtl\n" + TRIANGLE
    write(tmp_path, {"a.obj": content})
    assert add(daemon, tmp_path / "a.obj")["id"] == hashlib.sha256(content).hexdigest()


def test_an_upload_comes_back_as_a_download_that_no_browser_runs(daemon):
    content = b"# <script>alert(1)</script>\n" + TRIANGLE
    asset = daemon.upload(content, 'a "größe";.html')
    reply = daemon.get(f"/v1/assets/{asset['id']}/file")
    assert reply.content == content
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%20%22gr%C3%B6%C3%9Fe%22%3B.html"
    assert daemon.get(f"/v1/assets/{'0' * 64}/file").status_code == 404
