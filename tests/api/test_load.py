"""Websockets, idle and trickling connections and a mix of jobs, all at once, on loopback.

By default it is short and times nothing. With ISOFORGE_SOAK set it runs for 10 minutes at full size.
"""

import os
import resource
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from raw_http import ask, connect, head, is_closed, metric
from stream_client import Stream
from workloads import eventually, scrolling, volume_file

SOAK = bool(os.environ.get("ISOFORGE_SOAK"))
WEBSOCKETS, LOITERERS, SECONDS = (2000, 1000, 600) if SOAK else (20, 150, 2)
MIB = 1 << 20


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def watch(daemon, over):
    """Keeps the streams open, and changes each one's world in turn."""
    with ExitStack() as stack:
        streams = [stack.enter_context(Stream(daemon)) for _ in range(WEBSOCKETS)]
        for stream in streams:
            stream.subscribe("terrain", {"size": 32, "closed": True})
        turn = 0
        while turn < WEBSOCKETS or not over.wait(5 / WEBSOCKETS):
            streams[turn % WEBSOCKETS].request("set", params={"seed": turn % 7})
            turn += 1


def loiter(daemon, over):
    """A third are silent, a third trickle headers and a third trickle a body. Those that are dropped come back."""
    openings = [b"", b"GET /healthz HTTP/1.1\r\nX-Slow: ", head(daemon, "POST", "/v1/jobs", Content_Length=MIB)]
    connections = [None] * LOITERERS
    while not connections[0] or not over.wait(0.5):
        for index, connection in enumerate(connections):
            with suppress(ConnectionError):
                if connection is None or is_closed(connection):
                    connections[index] = connect(daemon)
                    connections[index].sendall(openings[index % 3])
                    if connection:
                        connection.close()
                elif index % 3:
                    connection.sendall(b" ")
    for connection in connections:
        connection.close()


def work(daemon, over):
    turn = 0
    while not turn or not over.is_set():
        asset = daemon.upload(volume_file(turn))
        jobs = [
            daemon.job("terrain", ["glb", "png"], width=160, height=90, seed=turn, **scrolling(2, size=48)),
            daemon.job("volume", ["obj"], volume=asset["id"], surface_level=0.5),
            daemon.job("morph", ["ply"], resolution=32, frames=3),
        ]
        daemon.run("metaballs.png", count=200, seed=turn, width=160, height=90)
        for job in jobs:
            assert daemon.get(f"/v1/jobs/{job['id']}/files.zip").ok and daemon.delete(f"/v1/jobs/{job['id']}").ok
        assert daemon.delete(f"/v1/assets/{asset['id']}").ok
        turn += 1


def probe(daemon, crowd):
    """Samples of (seconds to answer /healthz on a new connection, resident bytes, descriptors)."""
    samples, deadline = [], time.monotonic() + SECONDS
    while time.monotonic() < deadline and not any(each.done() for each in crowd):
        start = time.monotonic()
        assert ask(daemon, "GET", "/healthz")[0] == 200
        samples.append((time.monotonic() - start, daemon.memory(), descriptors(daemon)))
        time.sleep(0.05)
    return samples


def judge(samples):
    delays, memory, files = zip(*samples, strict=True)
    fifth = len(samples) // 5  # The first is for warming up.
    worst = statistics.quantiles(delays, n=100)[98]
    early, late = ([statistics.median(each[at * fifth :][:fifth]) for each in (memory, files)] for at in (1, 4))
    print(f"\n/healthz: {1e3 * worst:.1f} ms at the 99th percentile of {len(delays)}")
    print(f"memory: {early[0] / MIB:.0f} then {late[0] / MIB:.0f} MiB; descriptors: {early[1]:.0f} then {late[1]:.0f}")
    assert worst < 0.05 and late[0] < 1.1 * early[0] + 16 * MIB and late[1] < early[1] + 20


@pytest.mark.skipif(not SOAK, reason="it is timed, so it needs ISOFORGE_SOAK")
def test_a_reply_made_on_another_thread_is_sent_at_once(daemon):
    """And not at the HTTP thread's next patrol, 20 ms later."""
    times = [daemon.get("/v1/run/terrain.stl?size=48").elapsed.total_seconds() for _ in range(100)]
    assert statistics.median(times) < 0.012


def test_a_crowd_is_served_and_leaves_nothing_behind(start_daemon):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    daemon = start_daemon("--max-streams", WEBSOCKETS, "--max-memory", "2G")  # Its caches fill while it warms up.
    over = threading.Event()
    over.set()
    work(daemon, over)  # Opens what stays open, such as the GL driver's files.
    before = descriptors(daemon)

    over.clear()
    with ThreadPoolExecutor() as threads:
        crowd = [threads.submit(part, daemon, over) for part in (watch, loiter, work)]
        try:
            samples = probe(daemon, crowd)
        finally:
            over.set()
        for each in crowd:
            each.result()

    eventually(
        lambda: [metric(daemon, name) for name in ("connections", "streams", "memory_reserved_bytes")] == [1, 0, 0]
    )
    eventually(lambda: descriptors(daemon) <= before + 16)  # A pool of database connections may have grown.
    if SOAK:
        judge(samples)
