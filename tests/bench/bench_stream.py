"""The stream, timed at a client that reads and acknowledges but draws nothing."""

import json
import selectors
import statistics
import time
from contextlib import ExitStack

from harness import BENCHMARK_TERRAIN, curl
from stream_client import BINARY, HEADER, PING, PONG, TEXT, Websocket

EYE = [0, 140, 0]
NEAR = {"view_distance": 256}
HORIZON = {"view_distance": 4096, "lod": True, "encoding": "lattice"}
PRESETS = ["hills", "mountains", "canyons", "caves", "islands", "highlands", "coast"]
ROUNDS = 7


class Viewer(Websocket):
    """Counts what it is sent."""

    def __init__(self, daemon, seed, options, **params):
        super().__init__(daemon)
        self.shown, self.staged = {}, {}  # Triangles by key.
        self.last_id = self.answers = self.bytes = self.triangles = 0
        self.unread = b""
        self.lags = []  # Seconds that what was shown had fallen behind the clock, just before each commit.
        self.shown_time = self.clock_start = self.first_commit = None
        params = {**BENCHMARK_TERRAIN, "seed": seed, "eye": EYE, **params}
        self.start = time.perf_counter()
        self.send("subscribe", kind="terrain", params=params, **options)

    def send(self, type, **members):
        self.last_id += 1
        self.settled = False
        self.send_frame(TEXT, json.dumps({"type": type, "id": self.last_id, **members}).encode())

    def pump(self):
        """Waits for some bytes, and handles the whole frames among them."""
        data, at, sequence = self.unread + self.socket.recv(1 << 18), 0, None
        assert len(data) > len(self.unread), "the daemon hung up"
        while at + 2 <= len(data):
            extra = {126: 2, 127: 8}.get(data[at + 1], 0)
            start = at + 2 + extra
            end = start + (int.from_bytes(data[at + 2 : start], "big") if extra else data[at + 1])
            if end > len(data):
                break
            opcode, at = data[at] & 15, end
            if opcode == BINARY:
                _, _, _, level, _, sequence, _, _, *origin, _, triangles = HEADER.unpack_from(data, start)
                self.staged[(level, *origin)] = triangles
                self.bytes += end - start
                self.triangles += triangles
            elif opcode == TEXT:
                self.read(json.loads(data[start:end]))
            elif opcode == PING:
                self.send_frame(PONG, data[start:end])
        self.unread = data[at:]
        if sequence:
            self.send_frame(TEXT, b'{"type":"ack","sequence":%d}' % sequence)

    def read(self, message):
        assert message["type"] != "error", message
        now = time.perf_counter()
        if message["type"] == "subscribed":
            self.clock_start = now
        if message["type"] == "commit":
            for key in message["drop"]:
                del self.shown[tuple(key)]
            self.shown.update(self.staged)
            self.staged = {}
            self.first_commit = self.first_commit or (now if self.shown else None)
            if message["settled"]:
                self.lags.append(self.lag())
                self.shown_time, self.answers = message["time"], message["answers"]
                self.settled = self.answers == self.last_id

    def lag(self):
        return time.perf_counter() - self.clock_start - (self.shown_time or 0)

    def settle(self):
        while not self.settled:
            self.pump()
        return time.perf_counter()

    def time_request(self, type, **members):
        start = time.perf_counter()
        self.send(type, **members)
        return 1000 * (self.settle() - start)


def watch(viewers, seconds, each_round=None):
    with selectors.DefaultSelector() as selector:
        for viewer in viewers:
            selector.register(viewer.socket, selectors.EVENT_READ, viewer)
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for key, _ in selector.select(0.005):
                key.data.pump()
            if each_round:
                each_round()


def load_times(daemon, options, **params):
    """Milliseconds to the first commit, and until settled. Each round has a seed of its own, so nothing is cached."""
    firsts, settles = [], []
    for seed in range(ROUNDS):
        with Viewer(daemon, 100 + seed, options, **params) as viewer:
            settles.append(1000 * (viewer.settle() - viewer.start))
            firsts.append(1000 * (viewer.first_commit - viewer.start))
    return statistics.median(firsts), statistics.median(settles)


def loading(bench, daemon, name, options, first_limit, settled_limit):
    first, settled = load_times(daemon, options)
    bench.figure(f"{name}: first commit", first, "ms", first_limit)
    bench.figure(f"{name}: settled", settled, "ms", settled_limit)


def presets(bench, daemon):
    """With the presets' own parameters, from the eye that each opens with."""
    defaults = dict.fromkeys([*BENCHMARK_TERRAIN, "eye"])
    for preset in PRESETS:
        _, settled = load_times(daemon, HORIZON, **defaults, preset=preset)
        bench.figure(f"`lod` to 4,096, `{preset}`: settled", settled, "ms", 120)


def sizes(bench, daemon):
    near = {**NEAR, "encoding": "lattice"}
    for name, options, lighting, limit in [
        ("plain, `view_distance` 256", NEAR, "full", None),
        ("lattice, `view_distance` 256, without light", near, "plain", 1.25),
        ("lattice, `view_distance` 256, with light", near, "full", 1.75),
        ("lattice, `lod` to 4,096, without light", HORIZON, "plain", 1.25),
        ("lattice, `lod` to 4,096, with light", HORIZON, "full", 1.75),
    ]:
        with Viewer(daemon, 0, options, lighting=lighting) as viewer:
            viewer.settle()
        bench.figure(f"Size of a triangle, {name}", viewer.bytes / viewer.triangles, "bytes", limit)
    bench.figure("Shown with `lod` to 4,096", sum(viewer.shown.values()), "triangles", 2_000_000)


def edit_delay(daemon, seed):
    """Milliseconds from each of a series of digs to its commit."""
    with Viewer(daemon, seed, HORIZON) as viewer:
        viewer.settle()
        edits, delays = [], []
        for i in range(41):
            edits.append({"op": "dig", "center": [2 * i - 40, 128, 17 * i % 80 - 40], "radius": 12})
            time.sleep(0.013)
            delays.append(viewer.time_request("set", params={"edits": edits}))
    return statistics.median(delays)


def flight_delay(daemon, seed, seconds):
    """For each `view` of a flight at 200 cells a second, the milliseconds until a settled commit covers it."""
    with Viewer(daemon, seed, HORIZON) as viewer:
        start = viewer.settle()
        sent, delays = {}, []

        def steer():
            now = time.perf_counter()
            delays.extend(1000 * (now - sent.pop(id)) for id in list(sent) if id <= viewer.answers)
            if now - start >= viewer.last_id / 60:
                flown = 200 * (now - start)
                viewer.send("view", eye=[0.8 * flown, EYE[1], 0.6 * flown])
                sent[viewer.last_id] = now

        watch([viewer], seconds, steer)
        return delays + [1000 * (time.perf_counter() - when) for when in sent.values()]


def reload_delay(daemon, seed):
    """Milliseconds for a change that rebuilds every chunk within 128 cells."""
    with Viewer(daemon, seed, {"view_distance": 128, "encoding": "lattice"}) as viewer:
        viewer.settle()
        delays = []
        for i in range(21):
            time.sleep(0.013)
            delays.append(viewer.time_request("set", params={"seed": 1000 * seed + i}))
    return statistics.median(delays)


def beside_a_job(bench, daemon):
    alone = edit_delay(daemon, 1), reload_delay(daemon, 1)
    job = daemon.submit("terrain", ["glb"], size=1024, octaves=10, height_penalty=1 / 300, scroll=True, frames=10_000)
    busy = edit_delay(daemon, 2), reload_delay(daemon, 2)
    assert daemon.get(f"/v1/jobs/{job['id']}").json()["status"] == "running"
    daemon.delete(f"/v1/jobs/{job['id']}")
    bench.figure("An edit, `lod` to 4,096", alone[0], "ms", 20)
    bench.within("An edit, beside a batch job", busy[0], "alone", alone[0], 2)
    bench.within("A new seed, `view_distance` 128, beside a batch job", busy[1], "alone", alone[1], 2)


def crowd(bench, daemon, encoding, limit):
    options = {**NEAR, "encoding": encoding}
    with ExitStack() as stack:
        seeds = [0] * 200 + list(range(1, 21))
        viewers = [stack.enter_context(Viewer(daemon, seed, options, scroll=True, scroll_speed=20)) for seed in seeds]
        # An overloaded machine never catches up with the scrolling; the lag below then says so.
        while any(viewer.shown_time is None for viewer in viewers) and viewers[0].start + 20 > time.perf_counter():
            watch(viewers, 0.01)
        loaded = time.perf_counter() - viewers[0].start
        watch(viewers, 2)
        for viewer in viewers:
            viewer.lags = []
        cpu, received = daemon.processor_seconds(), sum(viewer.bytes for viewer in viewers)
        watch(viewers, 8)
        cores = (daemon.processor_seconds() - cpu) / 8
        rate = (sum(viewer.bytes for viewer in viewers) - received) / 8 / len(viewers)
        worst = max(max([*viewer.lags, viewer.lag()]) for viewer in viewers)
    bench.figure(f"220 viewers of 21 worlds, {encoding}: all loaded", 1000 * loaded, "ms", limit)
    bench.figure(f"220 viewers of 21 worlds, {encoding}: most behind the clock", 1000 * worst, "ms", 1000)
    bench.figure(f"220 viewers of 21 worlds, {encoding}: the daemon's load", cores, "cores")
    bench.figure(f"220 viewers of 21 worlds, {encoding}: sent to each", rate / 1000, "kB/s")


def stalled(bench, daemon):
    """The first viewer fills the chunk cache, which is shared and has a budget of its own."""
    options = {"view_distance": 512, "window": 1024}
    with Viewer(daemon, 0, options) as reader:
        reader.settle()
    before = daemon.memory()
    with ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(Viewer(daemon, 0, options))
        time.sleep(1)
        bench.figure("Memory for a viewer that stops reading", (daemon.memory() - before) / 10e6, "MB", 16)
        loading(bench, daemon, "`view_distance` 256, beside 10 of those", NEAR, 30, 250)


def many_sockets(bench, daemon):
    options, health = {"view_distance": 96, "encoding": "lattice"}, []
    with ExitStack() as stack:
        viewers = [stack.enter_context(Viewer(daemon, i % 10, options, scroll=True)) for i in range(500)]
        for _ in range(100):
            watch(viewers, 0.03)
            health.append(curl(daemon.url + "/healthz"))
        bench.figure("`/healthz` beside 500 scrolling viewers, 99th percentile", sorted(health)[98], "ms", 50)
        bench.figure("Memory with 500 scrolling viewers", daemon.memory() / 1e6, "MB")


def run(bench):
    bench.section("The stream")
    with bench.daemon() as daemon:
        loading(bench, daemon, "`view_distance` 256", NEAR, 30, 250)
        loading(bench, daemon, "`lod` to 4,096", HORIZON, 50, 120)
        presets(bench, daemon)
        sizes(bench, daemon)
        bench.figure("Flying at 200 cells a second: most behind", max(flight_delay(daemon, 3, 10)), "ms", 1000)
        beside_a_job(bench, daemon)
    for encoding, limit in ("lattice", 1000), ("plain", None):
        with bench.daemon() as daemon:
            crowd(bench, daemon, encoding, limit)
    for measure in (stalled, many_sockets):
        with bench.daemon() as daemon:
            measure(bench, daemon)
