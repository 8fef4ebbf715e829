"""Stored worlds over HTTP: their logs, what they hold on to, and what a crash leaves of them."""

import io
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest
import requests
from PIL import Image

from daemon import Daemon, problem
from stored_worlds import GROUND, WINDOW, World, Writers, in_force, plain_mesh, random_brush, sphere
from workloads import BARREN, ENDLESS, cancel, eventually, fetch, volume_file

on_sqlite = pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it concerns the data folder")


def status(reply):
    return problem(reply)["status"]


def test_create_list_describe_and_delete(start_daemon):
    daemon = start_daemon()
    first, second = World.create(daemon, "a.b-c_1"), World.create(daemon, "caves", preset="caves")
    assert {key: first.describe()[key] for key in ("name", "revision", "edits")} == {
        "name": "a.b-c_1",
        "revision": 0,
        "edits": 0,
    }
    page = daemon.get("/v1/worlds", params={"limit": 1}).json()
    assert page["worlds"] == [second.describe()]
    assert daemon.get("/v1/worlds", params={"cursor": page["next"]}).json()["worlds"] == [first.describe()]

    first.edit(sphere())
    again = daemon.request("PUT", first.path, json={"params": GROUND})
    assert (again.status_code, again.json()["revision"]) == (200, 1)
    for other in ({"seed": 4}, {"edits": [sphere()]}):
        assert status(daemon.request("PUT", first.path, json={"params": {**GROUND, **other}})) == 409

    assert daemon.delete(first.path).status_code == 204
    replies = [daemon.get(first.path), daemon.delete(first.path), daemon.get(f"{first.path}/edits")]
    replies += [first.post("edits", edits=[sphere()]), first.post("undo"), first.post("tickets")]
    assert [status(reply) for reply in replies] == [404] * 6
    assert daemon.refusal("terrain.ply", world=first.name)["param"] == "world"
    assert World.create(daemon, first.name).mesh() == plain_mesh(daemon, [])


@pytest.mark.parametrize(
    ("name", "body", "param"),
    [
        ("x" * 65, {}, "name"),
        (".hidden", {}, "name"),
        ("größe", {}, "name"),
        ("a%20b", {}, "name"),
        ("fine", {"seed": 7}, "seed"),
        ("fine?seed=7", {}, "seed"),
        ("fine", {"params": [1]}, "params"),
        ("fine", {"params": {"octaves": 0}}, "octaves"),
        ("fine", {"params": {"revision": 1}}, "revision"),
    ],
)
def test_a_bad_creation_names_its_cause(daemon, name, body, param):
    refusal = problem(daemon.request("PUT", f"/v1/worlds/{name}", json=body))
    assert (refusal["status"], refusal["param"]) == (400, param)
    assert daemon.get("/v1/worlds/fine").status_code == 404


def test_a_bad_change_leaves_nothing(daemon):
    world = World.create(daemon)
    for body in ({}, {"edits": []}, {"edits": 3}, {"edits": [sphere(), {"op": "add"}]}):
        assert problem(world.post("edits", **body))["param"].startswith("edits")
    assert status(world.post("edits", edits=[sphere()] * 10001)) == 413
    assert problem(world.post("edits", "k" * 256, edits=[sphere()]))["param"] == "Idempotency-Key"
    assert [status(world.post("undo", revision=revision)) for revision in (None, 0, 1)] == [409, 400, 404]
    assert world.describe()["revision"] == 0 and world.changes() == []


@pytest.mark.parametrize("preset", [None, "canyons"])
def test_the_ground_is_fixed_when_it_is_created(daemon, preset):
    made = {"preset": preset, "seed": 5, "size": [32, 96, 32]}
    world = World.create(daemon, **made)
    assert daemon.run("terrain.glb", world=world.name, size=made["size"]) == daemon.run("terrain.glb", **made)
    params, taller = world.describe()["params"], [32, 160, 32]
    assert "preset" not in params and ("field" in params) == bool(preset)
    expected = daemon.run("terrain.ply", **{**made, "size": taller}, ground_height=48)
    assert daemon.run("terrain.ply", world=world.name, size=taller) == expected
    assert daemon.run("terrain.ply", **params, size=taller) == expected


def test_each_revision_has_the_bytes_of_plain_terrain_even_after_a_restart(start_daemon):
    daemon, random = start_daemon(), Random(1)
    first = [random_brush(random) for _ in range(3)]
    world = World.create(daemon, **GROUND, edits=first)
    live, states = {}, [first]
    for revision in range(1, 41):
        if live and random.random() < 0.3:
            target = random.choice([None, *live])
            assert world.undo(target) == revision
            del live[target or max(live)]
        else:
            live[revision] = [random_brush(random) for _ in range(random.randint(1, 3))]
            assert world.edit(*live[revision]) == revision
        states.append(sum(live.values(), first))
    assert world.mesh() == plain_mesh(daemon, states[-1])
    daemon.stop()
    daemon.start()
    changes = world.changes(limit=7)
    for revision, edits in enumerate(states):
        assert in_force(changes[: revision + 1]) == edits
        assert world.mesh(revision=revision, vertex_colors=True) == daemon.run(
            "terrain.ply", edits=edits, vertex_colors=True, **GROUND, **WINDOW
        )
    assert world.changes(after=38) == changes[39:] and world.changes(after=40) == []
    assert daemon.refusal("terrain.ply", world=world.name, revision=41)["param"] == "revision"


def test_undo_cancels_a_change_once(daemon):
    world = World.create(daemon)
    assert [world.edit(sphere(8)), world.edit(sphere(24)), world.undo(1)] == [1, 2, 3]
    assert [status(world.post("undo", revision=revision)) for revision in (1, 3, 4)] == [409, 409, 404]
    assert [(change.get("undoes"), change.get("undone_by")) for change in world.changes()] == [
        (None, 3),
        (None, None),
        (1, None),
    ]
    assert world.mesh() == plain_mesh(daemon, [sphere(24)])


def test_a_key_makes_one_change_however_often_it_is_sent(daemon):
    world, other = World.create(daemon), World.create(daemon)

    def send(number):
        with requests.Session() as session:
            session.trust_env = False
            body, headers = {"edits": [sphere(number % 4)]}, {"Idempotency-Key": f"key {number % 4}"}
            return session.post(f"{daemon.url}{world.path}/edits", json=body, headers=headers).json()["revision"]

    with ThreadPoolExecutor(16) as pool:
        revisions = list(pool.map(send, range(48)))
    assert revisions == revisions[:4] * 12 and sorted(revisions[:4]) == [1, 2, 3, 4]
    assert status(world.post("edits", "key 0", edits=[sphere(9)])) == status(world.post("undo", "key 0")) == 409
    assert [world.undo(key="u"), world.undo(key="u"), world.undo(4, key="u")] == [5, 5, 5]
    assert status(world.post("undo", "u", revision=1)) == 409
    assert other.edit(sphere(9), key="key 0") == 1


def test_acknowledged_changes_outlast_kills_exactly_once(start_daemon):
    daemon, random = start_daemon(), Random(2)
    world = World.create(daemon)
    with Writers([daemon.url], world.name) as writers:
        for _ in range(10):
            writers.await_more(random.randint(30, 90))
            daemon.kill()
            daemon.start()
    writers.assert_each_is_there_once(world)


def test_a_log_of_large_and_small_changes_loads_and_comes_in_bounded_pages(start_daemon):
    daemon = start_daemon()
    world = World.create(daemon)
    far = [sphere(1000 + number) for number in range(10000)]
    for revision in range(1, 530):  # The second 256 changes are packed, and the first are too large to be.
        world.edit(*far) if revision in (5, 6, 7) else world.edit(sphere(revision % 32, 1 + revision / 200))
    page = daemon.get(f"{world.path}/edits").json()
    assert 0 < page["next"] == len(page["changes"]) < 8 and page["revision"] == 529
    before = world.mesh(), world.mesh(revision=300)
    daemon.kill()
    daemon.start()
    assert (world.mesh(), world.mesh(revision=300)) == before and before[0] != before[1]
    assert world.describe()["edits"] == 30526


def test_a_job_keeps_the_world_as_it_was_submitted(start_daemon):
    daemon = start_daemon("--threads", 1, "--drain-seconds", 0)
    world = World.create(daemon, **BARREN)
    world.edit(sphere(8))
    job = daemon.submit("terrain", ["glb"], world=world.name, **ENDLESS)
    world.edit(sphere(24))
    assert fetch(daemon, job)["params"]["revision"] == 1
    assert job["id"] in problem(daemon.delete(world.path))["detail"]
    cancel(daemon, job)
    assert daemon.delete(world.path).status_code == 204

    world = World.create(daemon)
    world.edit(sphere(8))
    job = daemon.job("terrain", ["ply"], world=world.name, **WINDOW)
    world.edit(sphere(24))
    assert daemon.files(job) == [plain_mesh(daemon, [sphere(8)])] == [daemon.run("terrain.ply", **job["params"])]


@on_sqlite
def test_a_backup_carries_worlds_and_deleting_leaves_no_rows(start_daemon, tmp_path):
    daemon = start_daemon()
    world = World.create(daemon)
    for number in range(260):
        world.edit(sphere(number % 32, 2))
    world.ticket()
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(daemon.data / "isoforge.db")) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / "data" / "isoforge.db")])
        (tmp_path / "data" / "files").symlink_to(daemon.data / "files")
        with Daemon(tmp_path) as restored:
            assert World(restored, world.name).mesh() == world.mesh()
        tables = ("worlds", "changes", "change_packs", "tickets", "deleted_worlds")

        def counts():
            return [database.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0] for table in tables]

        assert counts() == [1, 261, 1, 1, 0]
        assert daemon.delete(world.path).ok and counts() == [0] * 5


def test_a_world_holds_the_assets_of_its_field(start_daemon):
    daemon = start_daemon("--keep-days", 1 / 86400)
    picture = io.BytesIO()
    Image.linear_gradient("L").save(picture, "PNG")

    def create():  # On a slow machine, the asset may expire first.
        image = daemon.post("/v1/assets", params={"temporary": "true"}, data=picture.getvalue()).json()["id"]
        field = {"op": "heightmap", "image": image, "size": [32, 20, 32]}
        return daemon.request("PUT", "/v1/worlds/ramp", json={"params": {"field": field}}).ok and f"/v1/assets/{image}"

    path, world = eventually(create), World(daemon, "ramp")
    before = world.mesh()
    assert daemon.delete(path, params={"temporary": "true"}).ok
    assert "world ramp" in problem(daemon.delete(path))["detail"]

    def count_assets():
        return len(daemon.get("/v1/assets").json()["assets"])

    daemon.upload(volume_file(0))  # It is used later, so the other would go no later than it does.
    eventually(lambda: count_assets() == 1)
    daemon.stop()
    daemon.start()
    assert world.mesh() == before and len(before) > 10000
    assert daemon.delete(world.path).ok
    eventually(lambda: count_assets() == 0)
