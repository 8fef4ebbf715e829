"""What the columns and frames of particle files mean, and how `columns` and `radius` change that."""

import gzip
import io
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest

from daemon import ROOT

REPORTED = ROOT / "tests/inputs/reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text())
FIVE = [[0.5, 0, -1], [1.5, 1.25, 0], [2.5, 0.5, 3], [1, 1, 1], [2, 0.25, 2]]
THREE = np.array([[0, 0, 0], [1.5, 0.25, 0], [0.5, 2, 1]])
SMALL = {"width": 48, "height": 36}


def table(header, rows, separator=","):
    lines = [separator.join(map(str, row)) for row in rows]
    return "\n".join([header, *lines] if header else lines).encode()


def mesh(daemon, **params):
    return daemon.run("metaballs.ply", **params)


def mesh_of(daemon, content, **params):
    return mesh(daemon, particles=daemon.upload(content)["id"], **params)


def notes(daemon, content, **params):
    return " ".join(daemon.job("metaballs", ["ply"], particles=daemon.upload(content)["id"], **params)["notes"])


def balls(centres, radii):
    return np.column_stack([centres, np.broadcast_to(radii, len(centres))]).tolist()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("name", [n for n, e in EXPECTED.items() if e.get("type") == "particles" and ".vt" not in n])
def test_reported_files_have_their_counts_and_bounds(daemon, name):
    asset, expected = daemon.upload(REPORTED / name), EXPECTED[name]
    assert (asset["particles"], asset.get("frames")) == (expected["particles"], expected.get("frames"))
    assert asset["bounds"] == expected.get("bounds", asset["bounds"])
    if "radii" in expected:
        assert bool({"radius", "diameter"} & set(asset["columns"])) == bool(expected["radii"])


@pytest.mark.parametrize(
    ("name", "same"),
    [
        ("units.csv", balls([[0, 0, 0], [1, 0, 0]], EXPECTED["units.csv"]["radii"])),
        ("ext_radius.xyz", balls(FIVE, EXPECTED["ext_radius.xyz"]["radii"])),
        ("strength.csv", EXPECTED["strength.csv"]["same_mesh_as_balls"]),
        ("intensity.xyz", FIVE),
        ("spherical.csv", [[3, 0, 4], [0, 6, 8], [0, 0, 7]]),
        ("rgba.xyz", [{"position": p, "color": c} for p, c in zip(FIVE, EXPECTED["rgba.xyz"]["colours"], strict=True)]),
    ],
)
def test_reported_files_give_the_mesh_of_their_balls(daemon, name, same):
    assert mesh_of(daemon, REPORTED / name) == mesh(daemon, balls=same)


@pytest.mark.parametrize(
    ("header", "separator"),
    [
        ("x [m],y [cm],z [m],radius [mm]", ","),
        ("x \uff08m\uff09,y \uff08cm\uff09,z \uff08m\uff09,radius \uff08mm\uff09", ","),
        ("x_m,y_cm,z_m,radius_mm", ","),
        ("Pos.x/m;Pos.y/cm;Pos.z/m;Radius/mm", ";"),
        ("x (m) y (cm) z (m) radius (mm)", " "),
        ("x,y,z,radius\nm,cm,m,mm", ","),
        ("x\ty\tz\tradius\n[m]\t[cm]\t[m]\t[mm]", "\t"),
    ],
)
def test_lengths_take_the_unit_of_x(daemon, header, separator):
    content = table(header, balls(THREE * [1, 100, 1], 500), separator)
    assert mesh_of(daemon, content) == mesh(daemon, balls=balls(THREE, 0.5))


def test_a_unit_that_cannot_be_applied_is_noted(daemon):
    assert "cannot be converted" in notes(daemon, table("x,y,z,radius (mm)", balls(THREE, 0.5)))


def test_a_strength_that_is_no_number_is_noted(daemon):
    assert "no plain numbers" in notes(daemon, b"x,y,z,radius,strength\n0,0,0,1,1\n1,0,0,0.6,(1)\n")


def test_the_description_lists_arrays_and_roles(daemon):
    asset = daemon.upload(b'name,x,y,z,mass,diameter,blank\nA,0,0,0,NA,1,\nB,1,0,0,"2.5",1,\n')
    assert asset["attributes"] == {"mass": 1, "diameter": 1}
    assert asset["columns"] == {"x": "x", "y": "y", "z": "z", "diameter": "diameter"}
    assert "notes" not in asset
    assert mesh(daemon, particles=asset["id"], columns=asset["columns"]) == mesh(daemon, particles=asset["id"])


@pytest.mark.parametrize("header", ["", "x,y,z,r"])
def test_a_guessed_radius_is_noted_and_gives_way(daemon, header):
    content = table(header, balls(THREE, 0.5))
    assert mesh_of(daemon, content) == mesh(daemon, balls=balls(THREE, 0.5))
    assert "was read as the radius" in notes(daemon, content)
    assert mesh_of(daemon, content, radius=1) == mesh(daemon, balls=balls(THREE, 1))
    assert notes(daemon, content, radius=1) == ""


def test_a_named_radius_gives_way_only_to_columns(daemon):
    content = table("x,y,z,radius", balls(THREE, 0.5))
    assert '{"radius": null}' in notes(daemon, content, radius=1)
    assert mesh_of(daemon, content, radius=1, columns={"radius": None}) == mesh(daemon, balls=balls(THREE, 1))


def test_a_rejected_radius_is_noted_and_can_be_asked_for(daemon):
    assert "intensity" in notes(daemon, REPORTED / "intensity.xyz")
    assert "distance from the origin" in notes(daemon, REPORTED / "spherical.csv")
    wanted = mesh(daemon, balls=balls(FIVE, [120, 129, 138, 147, 156]))
    assert mesh_of(daemon, REPORTED / "intensity.xyz", columns={"radius": 3}) == wanted


def test_a_jobs_own_params_give_the_same_mesh(daemon):
    guessed, plain = (daemon.upload(table("", rows))["id"] for rows in (balls(THREE, 0.5), FIVE))
    for particles in (guessed, [guessed, plain]):
        job = daemon.job("metaballs", ["ply"], particles=particles, frames=1)
        assert mesh(daemon, **job["params"]) == mesh(daemon, particles=particles)


SURVEY = THREE + [500000.125, 4000000.0625, 100]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (
            table("well,kind,E,N,H (m),d", [["a", "b", *p, 1] for p in SURVEY]),
            {"x": "E", "y": "n", "z": "H", "diameter": 5},
        ),
        (table("", [[10**6 * i, *p, 0.5] for i, p in enumerate(SURVEY)]), {"x": 1, "y": 2, "z": 3, "radius": 4}),
        (table("x,y,z,h,radius", [[*p[:2], 10**6 * i, p[2], 0.5] for i, p in enumerate(SURVEY)]), {"z": "h"}),
        (table("x,z,y,radius", balls(SURVEY, 0.5)), {"y": "z", "z": "y"}),
    ],
    ids=["unknown names", "no header", "one axis", "swapped axes"],
)
def test_columns_place_survey_points_exactly(daemon, content, columns):
    assert mesh_of(daemon, content, columns=columns) == mesh_of(daemon, table("x,y,z,radius", balls(SURVEY, 0.5)))


def test_a_table_with_no_known_position_needs_columns(daemon):
    asset = daemon.upload(b"lon,lat,height\n1,2,3\n")
    assert (asset["bounds"], asset["columns"], list(asset["attributes"])) == (None, {}, ["lon", "lat", "height"])
    refusal = daemon.refusal("metaballs.png", particles=asset["id"])
    assert (refusal["param"], "x, y and z" in refusal["detail"]) == ("columns", True)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ([1], "must be an object"),
        ({"size": 1}, 'no role "size"'),
        ({"x": -1}, "its number from 0"),
        ({"x": 9}, "no numbers in column 9"),
        ({"radius": "d"}, 'named "d"'),
        ({"radius": "q"}, "particle 1: a radius is negative"),
        ({"red": "q"}, "all of red, green and blue"),
        ({"time": "q"}, "can only be null"),
    ],
)
def test_faulty_columns_are_refused(daemon, columns, words):
    refusal = daemon.refusal("metaballs.ply", particles=daemon.upload(b"x,y,z,q\n0,0,0,-1\n")["id"], columns=columns)
    assert (refusal["param"], words in refusal["detail"]) == ("columns", True)


FRAMES = [THREE[:2], np.array(FIVE) + 20, THREE + 1]


def dump(frames):
    head = "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS\n{}\nITEM: BOX BOUNDS pp pp pp\n" + "0 {size}\n" * 3
    head += "ITEM: ATOMS xs ys zs"
    return b"".join(table(head.format(i, len(f), size=2**i), f / 2**i, " ") + b"\n" for i, f in enumerate(frames))


def xyz(frames):
    return b"".join(table(f"{len(f)}\nE = 1 2 3", [["C", *p] for p in f], " ") + b"\n" for f in frames)


def steps(frames):
    rows = [[*point, 10 * step] for step, frame in enumerate(frames) for point in frame]
    return table("x,y,z,step", sorted(rows, key=lambda row: -row[3]))


@pytest.mark.parametrize("write", [dump, xyz, steps])
def test_frames_of_one_file_play_as_a_list_does(daemon, write):
    files = [daemon.upload(table("x,y,z", frame))["id"] for frame in FRAMES]
    whole = daemon.upload(write(FRAMES))
    assert (whole["frames"], whole["particles"]) == (3, 2)
    for particles, same in (([whole["id"]], files), ([files[2], whole["id"], files[0]], [files[2], *files, files[0]])):
        ours, theirs = (daemon.run("metaballs.apng", particles=p, **SMALL) for p in (particles, same))
        assert ours == theirs
    assert mesh(daemon, particles=whole["id"], columns={"time": None}) == mesh(daemon, balls=np.vstack(FRAMES).tolist())


@pytest.mark.parametrize("write", [dump, xyz])
def test_a_frame_may_be_empty(daemon, write):
    asset = daemon.upload(write([THREE[:0], THREE, THREE[:0]]))
    assert (asset["frames"], asset["particles"]) == (3, 0)
    assert mesh(daemon, particles=asset["id"], time=1, fps=1) == mesh(daemon, balls=THREE.tolist())


@pytest.mark.parametrize(
    ("name", "times", "frames", "noted"),
    [
        ("time", [0, 1, 0, 1, 0, 1], 2, False),
        ("Time (s)", [0, 0, 1, 1, 1, 1], 2, True),
        ("t", [0, 0, 0, 1, 1, 1], 2, True),
        ("T", [0, 0, 0, 1, 1, 1], None, False),
        ("time", [0, 1, 2, 3, 4, 5], None, False),
        ("time", [1, 0, 1, 1, 0, 1], None, True),
    ],
)
def test_only_shared_times_are_steps(daemon, name, times, frames, noted):
    asset = daemon.upload(table(f"{name},x,y,z", [[time, i, 0, 0] for i, time in enumerate(times)]))
    assert (asset.get("frames"), "notes" in asset) == (frames, noted)


def test_bgeo_attributes_have_their_roles(daemon):
    def text(word):
        return struct.pack(">H", len(word)) + word

    content = b"BgeoV" + struct.pack(">9i", 5, 3, 0, 0, 0, 3, 0, 0, 0)
    content += text(b"name") + struct.pack(">Hii", 1, 4, 1) + text(b"drop")
    content += text(b"v") + struct.pack(">Hi3f", 3, 5, 0, 0, 0) + text(b"pscale") + struct.pack(">Hif", 1, 0, 0)
    content += b"".join(struct.pack(">4fi4f", *p, 1, 0, *(2 * p), 0.5) for p in THREE) + b"\0\xff"
    assert daemon.upload(gzip.compress(content))["attributes"] == {"v": 3, "pscale": 1}
    assert mesh_of(daemon, content) == mesh(daemon, balls=balls(THREE, 0.5))
    moved = mesh_of(daemon, content, columns={"x": "v:0", "y": "v:1", "z": "v:2"})
    assert moved == mesh(daemon, balls=balls(2 * THREE, 0.5))


def test_arrays_of_rows_are_particles(daemon):
    assert mesh_of(daemon, npy(np.array(balls(THREE, 0.5)))) == mesh(daemon, balls=balls(THREE, 0.5))


@pytest.mark.skipif("ISOFORGE_SAMPLES" not in os.environ, reason="ISOFORGE_SAMPLES is unset")
def test_real_files(daemon):
    folder = Path(os.environ["ISOFORGE_SAMPLES"]) / "particles"
    trajectory = daemon.upload(folder / "trajectory.xyz")
    assert (trajectory["particles"], trajectory["frames"]) == (9, 2)
    assert daemon.upload(folder / "dam_break_frame_9_6859_particles.bgeo")["particles"] == 6859


def test_a_table_with_no_column_of_numbers_is_refused(daemon):
    table = b'time,x,y4,z,r,strength\ns,m`,m,cm,mmTE.5","2,\n0,0,0,0,9,1\n1,1,0,0,9,-1\n'
    reply = daemon.post("/v1/assets?name=words.csv", data=table)
    assert reply.status_code == 422 and "no column of the table holds numbers" in reply.json()["detail"]
