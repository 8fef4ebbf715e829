"""What a reply says of a result that succeeded."""

import json

import pytest


def notes_of(daemon, name, **params):
    reply = daemon.post(f"/v1/run/{name}", json=params)
    assert reply.status_code == 200, reply.text
    return json.loads(f"[{reply.headers.get('Isoforge-Notes', '')}]")


SMALL = {"width": 32, "height": 32}


@pytest.mark.parametrize(
    "name, params, words",
    [
        ("metaballs.png", {"color": "#ff000080", "mode": "points", **SMALL}, "alpha in color"),
        ("metaballs.png", {"material": "glass", "count": 5, "smooth": 1, **SMALL}, "material has no effect"),
        ("metaballs.glb", {"count": 5, "color": "red"}, "color has no effect on glb"),
        ("metaballs.glb", {"count": 5, "mode": "points"}, "mode has no effect on glb"),
        ("metaballs.png", {"quality": 10, **SMALL}, "only on jpg"),
        ("metaballs.glb", {"count": 5, "ground": True}, "ground has no effect on glb"),
        ("terrain.glb", {"size": 48, "sun": [0, 30]}, "sun has no effect on glb"),
        ("terrain.glb", {"size": 48, "view_distance": 512}, "view_distance has no effect on glb"),
        ("terrain.png", {"view_distance": 128, "smooth": 3, **SMALL}, "finishing has no effect"),
        ("terrain.png", {"view_distance": 128, "closed": True, **SMALL}, "closed has no effect"),
        ("terrain.png", {"view_distance": 128, "orbit": 10, **SMALL}, "view_distance does not reach"),
        ("terrain.glb", {"size": 16, "origin": [0, 9000, 0]}, "the mesh is empty"),
        ("metaballs.stl", {"balls": []}, "the mesh is empty"),
    ],
)
def test_a_surprise_gets_one_note(daemon, name, params, words):
    (note,) = notes_of(daemon, name, **params)
    assert words in note


def test_picture_parameters_do_not_crowd_out_why_a_mesh_is_empty(daemon):
    look = {"fov": 30, "orbit": 5, "samples": 1, "color": "red", "background": "blue", "lighting": "plain", **SMALL}
    unused, empty = notes_of(daemon, "metaballs.stl", balls=[], **look)
    assert all(name in unused for name in look) and "the mesh is empty" in empty


def test_the_emitters_parameters_do_not_crowd_it_out_either(daemon):
    emitter = {"count": 3, "seed": 4, "lifetime": 9, "position": [1, 2, 3], "velocity": [3, 2, 1], "spread": 0.1}
    emitter |= {"gravity": 1, "jets": 2, "floor": -4, "bounce": 0.9}
    unused, empty = notes_of(daemon, "metaballs.stl", balls=[], **emitter)
    assert all(name in unused for name in emitter) and "the mesh is empty" in empty


@pytest.mark.parametrize("format", ["glb", "ply", "obj", "stl", "png"])
def test_a_format_that_leaves_particle_arrays_out_says_so(daemon, format):
    particles = daemon.upload(b"x,y,z,heat\n0,0,0,7\n1,0,0,9\n")["id"]
    notes = notes_of(daemon, f"metaballs.{format}", particles=particles, radius=1, attributes=["heat"])
    lost = [f"attributes has no effect on {format}, but only on glb, ply"]
    assert notes == ([] if format in ("glb", "ply") else lost)


@pytest.mark.parametrize("format", ["glb", "jpg"])
@pytest.mark.parametrize(
    "kind, params",
    [
        ("terrain", {"size": 48}),
        ("terrain", {"size": 48, "preset": "hills"}),
        ("metaballs", {"count": 20}),
        ("metaballs", {"balls": [[0, 0, 0, 1]]}),
        ("morph", {"resolution": 16, "frames": 1}),
        ("morph", {"meshes": ["builtin:cube"] * 2, "frames": 1}),
    ],
)
def test_a_jobs_own_params_resubmit_cleanly(daemon, kind, params, format):
    job = daemon.job(kind, [format], **params, **(SMALL if format == "jpg" else {}))
    again = daemon.job(kind, [format], **job["params"])
    assert job["notes"] == again["notes"] == []
    assert daemon.files(again) == daemon.files(job)


def test_a_stream_carries_notes(stream):
    stream.subscribe("metaballs", {"color": "#ff000080", "mode": "points", **SMALL})
    assert "alpha in color" in stream.scene["notes"][0]


def test_quality_trades_size(daemon):
    low, usual, high = (len(daemon.run("metaballs.jpg", quality=q, width=160, height=90)) for q in (20, None, 100))
    assert low < usual < high
