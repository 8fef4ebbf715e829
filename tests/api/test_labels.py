"""Label maps: how they are recognised, and the bodies that they give."""

import numpy as np
import pytest

from meshes import Glb, Mesh, join
from test_volume import typed_nrrd
from test_volume_defaults import EXPECTED, REPORTED, distance


def read_bodies(data):
    """{name: mesh} of a GLB's nodes, in the file's own coordinates."""
    glb, found = Glb(data), {}
    for node in glb.json["nodes"][1:]:
        [primitive] = glb.json["meshes"][node["mesh"]]["primitives"]
        positions, normals = (glb.accessor(primitive["attributes"][name]) for name in ("POSITION", "NORMAL"))
        color = glb.json["materials"][primitive["material"]]["pbrMetallicRoughness"]["baseColorFactor"]
        found[node["name"]] = Mesh(positions, glb.accessor(primitive["indices"]).reshape(-1, 3), normals, color)
    return found


def bodies(daemon, file, **params):
    return read_bodies(daemon.run("volume.glb", volume=daemon.upload(file, "labels.nrrd")["id"], **params))


def grains(count, size, seed):
    """A Voronoi diagram, numbered from 1."""
    places = np.indices((size,) * 3).reshape(3, -1).T
    centres = np.random.default_rng(seed).uniform(0, size, (count, 3))
    return (np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1) + 1).reshape((size,) * 3)


def assert_as_expected(body, expected):
    body.assert_closed()
    assert body.volume() == pytest.approx(expected["volume"], rel=expected["volume_tolerance"])
    bounds = [body.positions.min(axis=0), body.positions.max(axis=0)]
    assert np.allclose(bounds, expected["bounds"], atol=expected["bounds_tolerance"])


def test_each_segment_is_a_node_with_its_name_and_colour(daemon, validate_glb):
    data = daemon.run("volume.glb", volume=daemon.upload(REPORTED / "labels.seg.nrrd")["id"])
    validate_glb(data)
    found = read_bodies(data)
    assert list(found) == ["left", "middle", "right"]
    assert [body.colors for body in found.values()] == [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]
    for body, expected in zip(found.values(), EXPECTED["labels.seg.nrrd"]["labels"].values(), strict=True):
        assert_as_expected(body, expected)
        outward = body.positions - body.positions.mean(axis=0)
        assert (np.einsum("ij,ij->i", body.normals, outward) > 0.95 * np.linalg.norm(outward, axis=1)).all()


def test_segments_in_layers_overlap(daemon):
    found = bodies(daemon, REPORTED / "layers.seg.nrrd")
    for body, expected in zip(found.values(), EXPECTED["layers.seg.nrrd"]["layers"], strict=True):
        assert_as_expected(body, expected)


def test_a_mask_in_thick_slices_shows_no_staircase(daemon):
    expected = EXPECTED["mask_thick_slices.nrrd"]
    [ball] = bodies(daemon, REPORTED / "mask_thick_slices.nrrd").values()
    ball.assert_closed()
    assert (ball.area(), ball.volume()) == pytest.approx((expected["area"], expected["volume"]), expected["tolerance"])


def test_neighbours_meet_with_no_gap_or_overlap_and_keep_their_volumes(daemon):
    values = grains(30, 32, 1).astype("u1")
    found = bodies(daemon, typed_nrrd(values))
    assert len(found) == 30
    for name, body in found.items():
        body.assert_closed()
        voxels = (values == int(name.split()[1])).sum()
        assert voxels < 400 or body.volume() == pytest.approx(voxels, rel=0.03)
    # Each triangle inside the volume belongs to two bodies.
    whole = join(list(found.values())).welded()
    triangles, counts = np.unique(np.sort(whole.triangles), axis=0, return_counts=True)
    centres = whole.positions[triangles].mean(axis=1)
    assert (counts == np.where(((centres > 0) & (centres < 31)).all(axis=1), 2, counts)).all() and counts.max() == 2


def test_thin_parts_keep_their_girth(daemon):
    values = np.zeros((9, 9, 60), "u1")
    values[2, 2, 5:55], values[5:7, 5:7, 5:55], values[7, 1, 1] = 1, 2, 3
    volumes = [body.volume() for body in bodies(daemon, typed_nrrd(values)).values()]
    assert volumes == pytest.approx([50, 200, 1], rel=0.2)


def test_labels_picks_by_value_or_name(daemon):
    file = REPORTED / "labels.seg.nrrd"
    assert list(bodies(daemon, file, labels=[9, "left"])) == ["left", "right"]
    assert list(bodies(daemon, file, labels=2)) == ["middle"]
    volume = daemon.upload(file)["id"]
    assert list(read_bodies(daemon.get(f"/v1/run/volume.glb?volume={volume}&labels=9,left").content)) == [
        "left",
        "right",
    ]
    for labels, words in [(3, "it has 1, 2, 9"), ("liver", 'named "liver"'), (0, "above 0"), ([], "above 0")]:
        problem = daemon.refusal("volume.glb", volume=volume, labels=labels)
        assert problem["param"] == "labels" and words in problem["detail"]
    job = daemon.job("volume", ["glb"], volume=volume, labels=[2], surface_level=5)
    assert "labels has no effect" in job["notes"][0] and len(Glb(daemon.files(job)[0]).json["nodes"]) == 1


def test_obj_has_an_object_for_each_label_and_ply_and_the_stream_their_colours(daemon, stream):
    named = (REPORTED / "labels.seg.nrrd").read_bytes().replace(b":=left", b':=left "#1"')
    volume = daemon.upload(named, "named.seg.nrrd")["id"]
    assert 'left "#1"' in read_bodies(daemon.run("volume.glb", volume=volume))
    lines = daemon.run("volume.obj", volume=volume).decode().splitlines()
    assert [line for line in lines if line[0] == "o"] == ['o left_"_1"', "o middle", "o right"]
    assert b"property uchar red" in daemon.run("volume.ply", volume=volume)
    stream.subscribe("volume", {"volume": volume})
    [shown] = stream.shown.values()
    assert np.unique(shown.colors, axis=0).tolist() == [[0, 0, 255, 255], [0, 255, 0, 255], [255, 0, 0, 255]]


def test_the_description_lists_the_labels_that_are_recognised(daemon):
    def listed(values):
        return [label["value"] for label in daemon.upload(typed_nrrd(values), "a.nrrd").get("labels", [])]

    ball = distance(9) < 0
    assert listed(ball.astype("u1") * 255) == [255]
    assert listed(ball.astype("f4") + (distance(5) < 0)) == [1, 2]
    assert listed((ball * grains(9, 25, 2) * 100_000).astype("i4"))[-1] >= 500_000
    for density in [
        (-distance(11)).clip(0).round().astype("u1"),
        (-distance(36, reach=40) / 4).clip(0).round().astype("u1"),
        (255 * (0.5 - distance(9) / 2).clip(0, 1)).astype("u1"),
        np.where(ball, 40, -1000).astype("i2"),
        ball.astype("f4") / 2,
        np.random.default_rng(1).integers(0, 5, (20, 20, 20), "u1"),
    ]:
        assert listed(density) == []
    assert "labels" not in daemon.upload(REPORTED / "ct_padded.nrrd")


def test_a_label_keeps_its_colour_from_frame_to_frame(daemon):
    frames = [3 * (distance(4) < 0), 3 * (distance(4) < 0) + 2 * (distance(3, (8, 0, 0)) < 0)]
    volumes = [daemon.upload(typed_nrrd(frame.astype("u1")), "a.nrrd")["id"] for frame in frames]
    first, second = map(read_bodies, daemon.files(daemon.job("volume", ["glb"], volume=volumes)))
    assert (list(first), list(second)) == (["label 3"], ["label 2", "label 3"])
    assert first["label 3"].colors == second["label 3"].colors != second["label 2"].colors


def test_real_scans_are_told_apart(daemon, samples):
    assert "labels" not in daemon.upload(samples / "volumes/stent.nrrd")
    found = bodies(daemon, samples / "volumes/Segmentation.seg.nrrd")
    assert len(found) == 7 and "right lung" in found
    for body in found.values():
        body.assert_closed()
        assert body.volume() > 0
