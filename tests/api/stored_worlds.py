"""Stored worlds for tests: their routes, random brushes, and writers that go on through failures."""

import itertools
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from daemon import PATIENCE

GROUND = {"seed": 3, "ground_height": 16}
WINDOW = {"size": 32}


class World:
    def __init__(self, daemon, name):
        self.daemon, self.name, self.path = daemon, name, f"/v1/worlds/{name}"

    @classmethod
    def create(cls, daemon, name=None, **params):
        world = cls(daemon, name or secrets.token_hex(6))
        reply = daemon.request("PUT", world.path, json={"params": params or GROUND})
        assert reply.status_code == 201, reply.text
        return world

    def post(self, tail, key=None, **body):
        return self.daemon.post(f"{self.path}/{tail}", json=body, headers={"Idempotency-Key": key})

    def _succeed(self, tail, key=None, **body):
        reply = self.post(tail, key, **body)
        assert reply.ok, reply.text
        return reply.json()

    def edit(self, *edits, key=None):
        return self._succeed("edits", key, edits=edits)["revision"]

    def undo(self, revision=None, key=None):
        return self._succeed("undo", key, revision=revision)["revision"]

    def ticket(self, may="edit", **terms):
        return self._succeed("tickets", may=may, **terms)

    def revoke(self, ticket):
        assert self.daemon.delete(f"{self.path}/tickets/{ticket['id']}").status_code == 204

    def describe(self):
        return self.daemon.get(self.path).json()

    def changes(self, **query):
        page = self.daemon.get(f"{self.path}/edits", params=query).json()
        return page["changes"] + (self.changes(**{**query, "after": page["next"]}) if page["next"] is not None else [])

    def mesh(self, **params):
        return self.daemon.run("terrain.ply", world=self.name, **WINDOW, **params)


def plain_mesh(daemon, edits):
    return daemon.run("terrain.ply", edits=edits, **GROUND, **WINDOW)


def in_force(changes):
    undone = {change.get("undoes") for change in changes}
    return [edit for change in changes if change["revision"] not in undone for edit in change.get("edits", [])]


def sphere(x=16, radius=5, op="dig"):
    return {"op": op, "shape": "sphere", "center": [x, 16, 16], "radius": radius}


def random_brush(random):
    def point():
        return [random.uniform(0, 32), random.uniform(10, 22), random.uniform(0, 32)]

    shape = random.choice(
        [
            {"shape": "sphere", "center": point(), "radius": random.uniform(1, 4)},
            {"shape": "box", "center": point(), "size": [random.uniform(1, 6) for _ in range(3)]},
            {"shape": "capsule", "from": point(), "to": point(), "radius": random.uniform(1, 2)},
        ]
    )
    op = random.choice(["add", "dig", "flatten", "paint"])
    return {"op": op, **shape, **({"material": "sand"} if op == "paint" else {})}


class Writers:
    """Threads that edit and undo in one world. Each sends a change again, to its next URL, until it is acknowledged."""

    def __init__(self, urls, name, count=4):
        self.acknowledged = {}  # Revision to the body that made it.
        self.stopping = threading.Event()
        self.pool = ThreadPoolExecutor(count)
        paths = [f"{url}/v1/worlds/{name}" for url in urls]
        self.threads = [self.pool.submit(self._write, number, paths) for number in range(count)]

    def _write(self, number, paths):
        with requests.Session() as session:
            session.trust_env = False
            turns = itertools.islice(itertools.cycle(paths), number, None)
            revision = None
            for step in itertools.takewhile(lambda _: not self.stopping.is_set(), itertools.count()):
                brush = sphere(8 * number + step / 1024, 2 + step % 3, ["add", "dig"][step % 2])
                tail, body = ("undo", {"revision": revision}) if step % 5 == 4 else ("edits", {"edits": [brush]})
                revision = self._send(session, turns, tail, body, f"{number}-{step}")
                assert self.acknowledged.setdefault(revision, body) is body

    @staticmethod
    def _send(session, turns, tail, body, key):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                reply = session.post(
                    f"{next(turns)}/{tail}", json=body, headers={"Idempotency-Key": key}, timeout=PATIENCE
                )
                if reply.status_code != 503:
                    assert reply.status_code == 200, reply.text
                    return reply.json()["revision"]
            except requests.RequestException:
                pass
            time.sleep(0.02)
        raise AssertionError("the change was never acknowledged")

    def await_more(self, count):
        wanted = len(self.acknowledged) + count
        while len(self.acknowledged) < wanted:
            for thread in self.threads:
                assert not thread.done(), thread.exception()
            time.sleep(0.001)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.pool.shutdown()
        for thread in self.threads:
            thread.result()

    def assert_each_is_there_once(self, world):
        changes = world.changes()
        bodies = [{"edits": c["edits"]} if "edits" in c else {"revision": c["undoes"]} for c in changes]
        assert dict(enumerate(bodies, 1)) == self.acknowledged
        assert [change["revision"] for change in changes] == sorted(self.acknowledged)
        assert world.mesh() == plain_mesh(world.daemon, in_force(changes))
