"""What viewers share is made once and counted once."""

from contextlib import ExitStack

import numpy as np
import pytest

from meshes import write_nrrd
from raw_http import metric
from stream_client import Stream

MIB = 1 << 20


@pytest.mark.parametrize("kind", ["volume", "terrain"])
def test_orbiting_a_still_surface_meshes_it_once(start_daemon, kind):
    own = start_daemon()
    ball = write_nrrd(-np.linalg.norm(np.indices((24,) * 3) - 12.0, axis=0))
    params = {"volume": own.upload(ball)["id"], "surface_level": -8} if kind == "volume" else {"size": 48}
    params |= {"width": 64, "height": 48}
    with Stream(own) as stream, Stream(own) as other:
        stream.subscribe(kind, params, as_="image")
        built = metric(own, "cache_builds_total")
        other.subscribe(kind, {**params, "color": "red"}, as_="image")
        for eye in ([90, 70, 10], [10, 70, 90], [-60, 70, 10]):
            stream.request("view", eye=eye)
            assert stream.picture == own.run(f"{kind}.jpg", **params, eye=eye, target=stream.scene["camera"]["target"])
        assert metric(own, "cache_builds_total") == built

        stream.request("set", params={"closed": True})
        assert metric(own, "cache_builds_total") == built + 1


def test_idle_viewers_reserve_what_they_use(start_daemon):
    own = start_daemon("--max-memory", "1G")
    with ExitStack() as streams:
        for _ in range(8):
            streams.enter_context(Stream(own)).subscribe("morph", {"time": 2})
        assert metric(own, "memory_reserved_bytes") < metric(own, "memory_bytes") + 8 * MIB < 100 * MIB
        own.job("terrain", ["glb"], size=[1024, 128, 1024], frames=1)


def test_an_empty_frame_says_why(stream):
    stream.send("subscribe", kind="metaballs", params={"balls": []}, **{"as": "mesh"})
    assert "the mesh is empty" in stream.next_commit()["notes"][0]
