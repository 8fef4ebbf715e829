"""Every pair of features works, or is refused with the reason.

A feature is a parameter's value, an output or a route. Each request packs in many pairs that have not yet worked. With
ISOFORGE_SOAK set, the pairs are covered with other seeds, with films, and with fewer features to hide each other.
"""

import io
import itertools
import json
import os
import random

import numpy as np
import pytest
from PIL import Image

from bent_bars import bar, bent
from daemon import problem
from films import probe
from liquid import as_records, block, shaken
from meshes import Glb, Mesh, read_glb, read_nrrd, read_pfm, write_nrrd
from model_files import READERS
from pose_files import REPORTED, as_ply
from stored_worlds import World, sphere
from stream_client import Refused, Stream
from test_compress import unpacked
from test_particle_files import npy
from tilesets import files_of, read_tileset

SOAK = bool(os.environ.get("ISOFORGE_SOAK"))
ROUNDS = [(0, 60), (1, 30), (2, 20), (3, 12), (4, 8)] if SOAK else [(0, 60)]  # A seed, and the features in a request.
SLOW_FORMATS = ("mp4", "webm", "gif")  # Each starts FFmpeg, with the frames that apng gets.
STREAMS = ("mesh", "image")
BRUSHES = [
    sphere(12, 4),
    {"op": "flatten", "shape": "capsule", "from": [2, 10, 2], "to": [20, 14, 9], "radius": 3},
    {"op": "paint", "material": "snow", "center": [8, 12, 8], "radius": 7},
]


def common_samples(middle, reach):
    """For a subject that lies within `reach` of `middle`."""
    eye, other_eye = ((np.multiply(way, reach) + middle).tolist() for way in ([1, 2, 3], [-3, 1, 1]))
    return {
        "max_pieces": [1],
        "min_piece": [0.3],
        "smooth": [3],
        "max_triangles": [150],
        "max_error": [reach / 50],
        "time": [0.7],
        "frames": [1, 2],
        "fps": [3],
        "width": [33],
        "height": [17],
        "eye": [eye],
        "target": [middle],
        "up": [[0, 0, 1]],
        "fov": [70],
        "orbit": [-240],
        "camera_path": [[{"time": 0, "eye": eye, "target": middle}, {"time": 1, "eye": other_eye, "fov": 30}]],
        "samples": [1],
        "background": ["transparent", "#203040"],
        "color": ["red", "#00ff0080"],
        "sun": [[100, 20]],
        "quality": [30],
        "tile_size": [16],
    }


def terrain_samples(daemon, upload):
    field = {
        "op": "smooth_max",
        "of": [
            {"op": "heightmap", "image": upload("height16.png"), "size": [24, 16, 24], "position": [0, 4, 0]},
            {"op": "path", "points": [[0, 14, 0], [12, 18, 6], [24, 12, 24]], "radius": 2},
            {"op": "mesh", "mesh": upload("box.off"), "position": [16, 16, 8], "scale": 3, "rotation": [0, 30, 0]},
        ],
    }
    world = World.create(daemon, ground_height=12, water_level=11)
    for brush in BRUSHES:
        world.edit(brush)
    return {"size": 24}, {
        **common_samples([12, 12, 12], 12),
        "seed": [7],
        "size": [[37, 20, 9]],
        "origin": [[-5, 2, 2**33]],
        "noise_scale": [0.06],
        "octaves": [2],
        "persistence": [0.7],
        "lacunarity": [3],
        "surface_level": [0.48],
        "height_penalty": [0.03],
        "ground_height": [10],
        "scroll_speed": [-7],
        "scroll_direction": [[1, 0, 1]],
        "view_distance": [90],
        "water_level": [13],
        "field": [field, {"op": "add", "of": [{"op": "plane"}, {"op": "eroded", "amplitude": 9, "frequency": 3}]}],
        "edits": [BRUSHES],
        "world": [world.name],
        "revision": [1],
    }


def volume_samples(daemon, upload):
    distance = np.linalg.norm(np.moveaxis(np.indices((12, 12, 12)), 0, -1) - 4, axis=-1)
    series = [upload("a.nrrd", write_nrrd(radius - distance)) for radius in (3, 5)]
    files = [upload(name) for name in ("labels.seg.nrrd", "layers.seg.nrrd", "upright_ras.nrrd", "blob.nii")]
    return {"volume": upload("sdf.nrrd")}, {
        **common_samples([8, 8, 8], 8),
        "volume": [*files, series],
        "surface_level": [0.5],
        "padding": [0],
        "labels": [[1]],
        "spacing": [[1, 0.5, 2]],
    }


def metaballs_samples(daemon, upload):
    points = shaken(block(4, 3, 4))
    fluid = [upload("a.npy", npy(as_records(points + rise, points[:, ::-1]))) for rise in (0, 0.5)]
    balls = [[2, 1, 2, 1], {"position": [3, 2, 2], "radius": 0.7, "color": "blue"}, [0, 1, 0, 0.1]]
    return {"count": 6, "cell_size": 0.25}, {
        **common_samples([2, 2, 2], 3),
        "balls": [balls],
        "particles": [fluid[0], fluid, upload("frames.lammpstrj")],
        "columns": [{"x": "z", "z": "x"}],
        "spacing": [0.9],
        "radius": [0.6],
        "reach": [3],
        "threshold": [0.3],
        "falloff": [2],
        "cell_size": [0.4, None],
        "attributes": [["velocity"]],
        "color_by": ["y", "velocity"],
        "color_range": [[3, 0]],
        "count": [11],
        "seed": [7],
        "lifetime": [1],
        "gravity": [20],
        "position": [[2, 1, 2]],
        "velocity": [[1, 5, 0]],
        "spread": [1],
        "jets": [3],
        "floor": [-1],
        "bounce": [0.6],
    }


def morph_samples(daemon, upload):
    straight = bar(8, 6)
    bars = [upload("a.ply", as_ply(pose.positions, pose.triangles, 0)) for pose in (straight, bent(straight, 150))]
    textured = [upload("textured_a.glb"), upload("textured_b.glb")]
    unlike = [upload("red.ply"), "builtin:cube", upload("z_up.fbx")]
    return {"meshes": textured, "resolution": 16, "duration": 1}, {
        **common_samples([0, 0, 0], 3),
        "meshes": [bars, unlike, [upload("shape_keys.glb")]],
        "shape_keys": [["key0"]],
        "duration": [0.4],
        "resolution": [19],
        "rotations": [[[0, 0, 0], [0, 90, 0]]],
        "key_meshes": [3],
    }


SAMPLES = {"terrain": terrain_samples, "volume": volume_samples, "metaballs": metaballs_samples, "morph": morph_samples}


def describe(daemon, kind):
    return next(each for each in daemon.get("/v1/kinds").json()["kinds"] if each["name"] == kind)


def features_of(daemon, kind):
    """(the parameters that keep a request small, the values of each feature)."""

    def upload(name, content=None):
        return daemon.upload(content or REPORTED / name, name)["id"]

    described = describe(daemon, kind)
    base, values = SAMPLES[kind](daemon, upload)
    for name, schema in described["schema"]["properties"].items():
        if name not in values:
            choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum")
            assert choices, f"{name} needs sample values"
            values[name] = [choice for choice in choices if choice != schema.get("default")]
    formats = [name for name in described["formats"] if SOAK or name not in SLOW_FORMATS]
    values |= {"format": [*formats, *STREAMS], "route": ["run", "job"]}
    return {"width": 40, "height": 30, "fps": 2, **base}, values


def plain_glb(data):
    return unpacked(data) if "EXT_meshopt_compression" in Glb(data).json.get("extensionsUsed", []) else data


def read_mesh(format, data):
    if format == "glb":
        return read_glb(plain_glb(data))
    positions, faces = READERS[format](data)
    return Mesh(positions, np.array(faces, int))


def check_mesh(mesh):
    assert np.isfinite(mesh.positions).all()
    assert ((mesh.triangles >= 0) & (mesh.triangles < len(mesh.positions))).all()
    assert mesh.normals is None or np.isfinite(mesh.normals).all()


def check_picture(data, size):
    picture = Image.open(io.BytesIO(data))
    for frame in range(getattr(picture, "n_frames", 1)):
        picture.seek(frame)
        picture.load()
        assert picture.size == size


def check_file(format, data, params, notes):
    size = params["width"], params["height"]
    if format in ("png", "jpg", "apng", "gif"):
        check_picture(data, size)
    elif format in ("mp4", "webm"):
        film = probe(data)
        assert (film["width"], film["height"]) == tuple(side + side % 2 * (format == "mp4") for side in size)
        assert film["frames"] == params.get("frames", film["frames"])
    elif format == "pfm":
        depths = read_pfm(data)
        assert depths.shape[::-1] == size and np.isfinite(depths).all()
    elif format == "nrrd":
        assert np.isfinite(read_nrrd(data)[1]).all()
    elif format == "r16":
        across, _, along = np.broadcast_to(params["size"], 3)
        assert len(data) == 2 * (across + 1) * (along + 1)
    elif format == "json":
        measured = json.loads(data)
        assert measured["pieces"] <= params.get("max_pieces", np.inf)
        assert measured["area"] > 0 or "empty" in notes
    else:
        mesh = read_mesh(format, data)
        check_mesh(mesh)
        assert len(mesh.triangles) > 0 or "empty" in notes


def try_run(daemon, kind, format, params):
    reply = daemon.post(f"/v1/run/{kind}.{format}", json=params)
    if not reply.ok:
        return problem(reply)
    check_file(format, reply.content, params, reply.headers.get("Isoforge-Notes", ""))
    return None


def try_job(daemon, kind, format, params):
    reply = daemon.post("/v1/jobs", json={"kind": kind, "params": params, "formats": [format]})
    if not reply.ok:
        return problem(reply)
    job = daemon.wait(reply.json())
    files, notes = files_of(daemon, job), " ".join(job["notes"])
    if format == "tiles" and not job["error"]:
        root = read_tileset({name: data if name == "tileset.json" else plain_glb(data) for name, data in files.items()})
        assert root.leaves() or "empty" in notes
        for mesh in root.leaves():
            check_mesh(mesh)
    for name, data in files.items():
        if name.endswith(f".{format}"):
            check_file(format, data, params, notes)
    assert files or job["error"]
    assert daemon.delete(f"/v1/jobs/{job['id']}").ok
    return job["error"]


def watch(daemon, kind, form, first, changes):
    """What a stream shows at one moment, after `changes` are set and each other message is sent."""
    with Stream(daemon) as stream:
        stream.subscribe(kind, first, as_=form, textures=True)
        stream.request("clock", rate=0)
        stream.request("set", params=changes)
        params = first | changes
        if kind == "terrain" and not {"world", "revision"} & params.keys():
            stream.request("edit", edits=BRUSHES[1:])
            stream.request("edit", edits=BRUSHES[:1])
            stream.request("undo")
        stream.request("view", **stream.scene["camera"], width=params["height"], height=params["width"])
        stream.request("clock", time=0.3)
        if form == "image":
            check_picture(stream.picture, (params["height"], params["width"]))
            return stream.picture
        for mesh in stream.shown.values():
            check_mesh(mesh)
        return {key: mesh.corners.tobytes() for key, mesh in stream.shown.items()}


def try_stream(daemon, kind, form, base, changes):
    # Each answer waits for the next frame's turn.
    base, changes = base | {"fps": 1000}, changes | {"fps": 900}
    try:
        subscribed = watch(daemon, kind, form, base | changes, {})
    except Refused as refused:
        return refused.problem
    assert watch(daemon, kind, form, base, changes) == subscribed
    return None


def attempt(daemon, kind, base, features):
    """Checks the result, and returns None; or checks the refusal, and returns it."""
    changes = dict(features)
    format = changes.pop("format", "json")
    route = changes.pop("route", "job" if format == "tiles" or "frames" in changes else "run")
    try:
        if format in STREAMS:
            refusal = try_stream(daemon, kind, format, base, changes)
        else:
            refusal = (try_run if route == "run" else try_job)(daemon, kind, format, base | changes)
        assert not refusal or (refusal["status"] == 400 and refusal["param"] and refusal["detail"]), refusal
    except Exception as error:
        raise AssertionError(f"{kind}.{format} by {route}: {json.dumps(base | changes)}") from error
    return refusal


def pairs_in(case):
    return set(itertools.combinations(sorted(case.items()), 2))


def grow(case, values, wanted, refused, most, chance):
    """Adds the features that bring the most wanted pairs. A case maps features to the indices of their values."""
    case = dict(case)
    others = sorted(values.keys() - case.keys() - {"format"})
    for name in ["format"] * ("format" not in case) + chance.sample(others, min(most, len(others))):
        gains = {}
        for index in chance.sample(range(len(values[name])), len(values[name])):
            pairs = {tuple(sorted([(name, index), other])) for other in case.items()}
            if refused.isdisjoint(pairs):
                gains[index] = len(pairs & wanted)
        if any(gains.values()):
            case[name] = max(gains, key=gains.get)
    return case


def cover(values, send, most, chance):
    """Sends cases until each pair has been in one that worked, or is refused by itself. Returns (pairs, refused)."""
    features = sorted((name, index) for name in values for index in range(len(values[name])))
    pairs = [pair for pair in itertools.combinations(features, 2) if pair[0][0] != pair[1][0]]
    chance.shuffle(pairs)
    wanted, refused = set(pairs), set()
    for pair in pairs:
        if pair not in wanted:
            continue
        case = grow(pair, values, wanted, refused, most, chance)
        while refusal := send({name: values[name][index] for name, index in case.items()}):
            if len(case) == 2:
                refused.add(pair)
                break
            if refusal["param"] in case.keys() - dict(pair).keys():
                del case[refusal["param"]]
            else:
                case = dict(pair)
        wanted -= pairs_in(case)
    return pairs, refused


@pytest.mark.parametrize(("seed", "most"), ROUNDS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_each_pair_works_or_is_refused_with_the_reason(daemon, kind, seed, most):
    base, values = features_of(daemon, kind)
    pairs, refused = cover(values, lambda case: attempt(daemon, kind, base, case), most, random.Random(seed))
    assert len(refused) < len(pairs) / 8


@pytest.mark.parametrize("kind", SAMPLES)
def test_clients_may_leave_picture_parameters_out_of_a_mesh(daemon, kind):
    base, values = features_of(daemon, kind)
    properties = describe(daemon, kind)["schema"]["properties"]
    for_pictures = {name: values[name][0] for name, schema in properties.items() if "x-pictures-only" in schema}
    assert daemon.run(f"{kind}.glb", **base | for_pictures) == daemon.run(f"{kind}.glb", **base)


def test_each_kind_has_samples(daemon):
    assert [kind["name"] for kind in daemon.get("/v1/kinds").json()["kinds"]] == list(SAMPLES)
