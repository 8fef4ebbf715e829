"""Volumes and images as they come: detached headers, declared spaces, segments, and their faults."""

import bz2
import gzip
import io
import json
import zipfile
import zlib

import numpy as np
import pytest

from daemon import INPUTS, problem
from meshes import read_glb, read_nrrd, write_nrrd

REPORTED = INPUTS / "reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text())
VALUES = np.random.default_rng(1).integers(-999, 999, (4, 3, 5)).astype("<i2")
RAW = VALUES.tobytes()
NHDR = "NRRD0005\ntype: short\ndimension: 3\nsizes: 5 3 4\nendian: little\n"
MHD = "ObjectType = Image\nNDims = 3\nDimSize = 5 3 4\nElementType = MET_SHORT\n"
LPS = {"up": [0, 0, 1], "front": [0, -1, 0], "metres_per_unit": 0.001}
RAS = {**LPS, "front": [0, 1, 0]}


def zipped(files):
    with io.BytesIO() as archive:
        with zipfile.ZipFile(archive, "w") as writer:
            for name, content in files.items():
                writer.writestr(name, content)
        return archive.getvalue()


def refusal(daemon, content, name):
    found = problem(daemon.post("/v1/assets", params={"name": name}, data=content))
    assert found["status"] in (413, 422)
    return found["detail"]


@pytest.mark.parametrize("name", ["bzip2.nrrd", "pair.nhdr", "blob.nii", "blob.nii.gz", "blob.mha"])
def test_a_reported_volume_gives_its_mesh(daemon, name):
    file = REPORTED / name
    if name == "pair.nhdr":
        file = zipped({path.name: path.read_bytes() for path in REPORTED.glob("pair.*")})
    asset, expected = daemon.upload(file), EXPECTED[name]["mesh"]
    assert (asset["type"], asset["dimensions"]) == ("volume", EXPECTED[name]["dimensions"])
    mesh = read_glb(daemon.run("volume.glb", volume=asset["id"], surface_level=expected["surface_level"]))
    fields, _ = read_nrrd(daemon.run("volume.nrrd", volume=asset["id"]))
    assert fields["space origin"] == "(10,20,30)"
    lines = daemon.run("volume.obj", volume=asset["id"], surface_level=expected["surface_level"]).splitlines()
    positions = np.array([line.split()[1:4] for line in lines if line.startswith(b"v ")], float)
    assert len(mesh.triangles) == expected["triangles"]
    assert np.allclose([positions.min(0), positions.max(0)], expected["bounds"], atol=0.01)


def test_faulty_directions_are_refused_with_their_line(daemon):
    name = "bad_directions.nrrd"
    assert EXPECTED[name]["refused"] in refusal(daemon, (REPORTED / name).read_bytes(), name)


SLICES = {f"data/s{2 * z + 1:02}.raw": VALUES[z].tobytes() for z in range(4)}
DETACHED = {
    "skips": (NHDR + "encoding: raw\nline skip: 2\nbyte skip: 3\ndata file: a b.raw", {"a b.raw": b"1\n2\nxyz" + RAW}),
    "end": (NHDR + "encoding: raw\ndatafile: ./a.raw\nbyte skip: -1\n", {"a.raw": b"any header" + RAW}),
    "gzip": (NHDR + "encoding: gz\nbyte skip: 2\ndata file: a.raw.gz\n", {"a.raw.gz": gzip.compress(b"xx" + RAW)}),
    "pattern": (NHDR + "encoding: raw\ndata file: data/s%02d.raw 1 7 2\n", SLICES),
    "list": (NHDR + "encoding: raw\ndata file: LIST 2\n" + "\r\n".join(SLICES), SLICES),
    "bzip2 list": (
        NHDR + "encoding: bz2\ndata file: LIST 3\nb\na\n",
        {"b": bz2.compress(RAW[:60]), "a": bz2.compress(RAW[60:])},
    ),
    "text list": (
        NHDR + "encoding: text\ndata file: %d.txt 0 3 1\n",
        {f"{z}.txt": " ".join(map(str, VALUES[z].ravel())) for z in range(4)},
    ),
    "mhd": (MHD + "HeaderSize = 4\nElementDataFile = a.raw\n", {"a.raw": b"head" + RAW}),
    "mhd big": (MHD + "ElementByteOrderMSB = True\nElementDataFile = a.raw", {"a.raw": VALUES.byteswap().tobytes()}),
    "mhd zlib": (MHD + "CompressedData = True\nElementDataFile = a.zraw\n", {"a.zraw": zlib.compress(RAW)}),
    "mhd pattern": (MHD + "ElementDataFile = data/s%02d.raw 1 7 2\n", SLICES),
    "mhd list": (MHD + "ElementDataFile = LIST 2D\n" + "\n".join(SLICES), SLICES),
}


@pytest.mark.parametrize("case", DETACHED)
def test_a_detached_header_finds_its_samples(daemon, case):
    header, files = DETACHED[case]
    asset = daemon.upload(zipped({"scan.mhd" if "mhd" in case else "scan.nhdr": header, **files}))
    assert np.array_equal(read_nrrd(daemon.run("volume.nrrd", volume=asset["id"]))[1], VALUES)


def test_a_fault_in_a_data_file_names_it(daemon):
    header = NHDR + "encoding: raw\ndata file: a.raw\n"
    assert '"a.raw", which did not come' in refusal(daemon, header, "a.nhdr")
    assert '"a.raw": the file ends early' in refusal(daemon, zipped({"a.nhdr": header, "a.raw": RAW[1:]}), "a.zip")
    assert "runs past" in refusal(daemon, zipped({"a.nhdr": header, "a.raw": RAW * 2}), "a.zip")


@pytest.mark.parametrize(
    ("fields", "space"),
    [
        ([], None),
        (["space: left-posterior-superior"], LPS),
        (["space: LAS"], RAS),
        (["space: RAS", 'space units: "microns" "um" "µm"'], {**RAS, "metres_per_unit": 1e-6}),
        (["space: 3D-right-handed"], None),
        (['units: "cm" "cm" "cm"'], {"metres_per_unit": 0.01}),
        (['units: "cm" "cm" "s"'], None),
    ],
)
def test_a_nrrd_declares_its_space(daemon, fields, space):
    assert daemon.upload(write_nrrd(VALUES, *fields)).get("space") == space


def test_a_metaimage_lists_its_axes_in_turn_and_is_lps_if_it_has_an_orientation(daemon):
    fields = "TransformMatrix = 0 1 0 0 0 1 1 0 0\nOffset = 1 2 3\nElementSpacing = 1 10 100\n"
    for orientation, space in [("AIR", LPS), ("???", None)]:
        header = f"{MHD}{fields}AnatomicalOrientation = {orientation}\nElementDataFile = LOCAL\n"
        asset = daemon.upload(header.encode() + RAW)
        assert (asset["bounds"], asset.get("space")) == ([[1, 2, 3], [301, 6, 23]], space)


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("ElementSpacing = 1 2", 'line 5: "ElementSpacing"'),
        ("ElementNumberOfChannels = 3", "one value at each point"),
        ("ElementType = MET_STRING", "a type of number"),
        ("TransformMatrix = 1 0 0 1 0 0 0 0 1", "span space"),
        ("ElementType = MET_UCHAR", "runs past"),
    ],
)
def test_a_bad_metaimage_is_refused_with_its_cause(daemon, field, words):
    assert words in refusal(daemon, f"{MHD}{field}\nElementDataFile = LOCAL\n".encode() + RAW, "a.mha")


def test_real_scans_are_described(daemon, samples):
    segmentation = daemon.upload(samples / "volumes/Segmentation.seg.nrrd")
    assert (segmentation["dimensions"], segmentation["space"]) == ([128, 128, 34], LPS)
    ball = daemon.upload(samples / "volumes/BallBinary30x30x30.nii.gz")
    assert (ball["bounds"], ball["space"]) == ([[-29, -29, 0], [0, 0, 29]], RAS)


@pytest.mark.parametrize("name", ["height16.png", "height16.tif"])
def test_an_image_is_described_and_is_no_volume(daemon, name):
    asset = daemon.upload(REPORTED / name)
    assert [asset[key] for key in ("type", "size", "range")] == [
        "image",
        EXPECTED[name]["size"],
        EXPECTED[name]["range"],
    ]
    assert daemon.get(f"/v1/assets/{asset['id']}").json()["size"] == asset["size"]
    assert "image file" in daemon.refusal("volume.glb", volume=asset["id"])["detail"]
    content = (REPORTED / name).read_bytes()
    assert "cannot be read" in refusal(daemon, content[: len(content) // 2], name)


def test_raw_heights_must_be_square(daemon):
    assert "no square" in refusal(daemon, bytes(12), "a.r16")
