"""A daemon with 1 GB refuses what cannot fit, names the limit, and goes on."""

import pytest

from daemon import problem
from stream_client import Refused, Stream
from workloads import oversized


def test_oversized_requests_are_refused_in_little_memory(start_daemon):
    daemon = start_daemon("--max-memory", "1G")
    before = daemon.memory("VmHWM")
    for name, path, body, words in oversized():
        assert words in problem(daemon.post(path, data=body))["detail"], name
    assert daemon.memory("VmHWM") - before < 200 << 20
    assert daemon.run("terrain.glb", size=32).startswith(b"glTF")


def test_a_stream_message_whose_tree_would_not_fit_is_refused_unparsed(start_daemon):
    with Stream(start_daemon("--max-memory", "1G")) as stream:
        with pytest.raises(Refused, match="memory"):
            stream.subscribe("terrain", {"edits": [0] * 5_000_000})
        assert stream.subscribe("terrain", {"size": 32})
