"""Several daemons on one PostgreSQL database and one S3 bucket, and what happens when any of them fails."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

from daemon import BIN, INPUTS, PATIENCE, Daemon, problem
from old_store import RELEASES, assert_opens_whole
from servers import S3, Postgres
from stored_worlds import GROUND, WINDOW, World, Writers, plain_mesh, sphere
from stream_client import CLOSE, Stream
from workloads import ENDLESS, await_progress, cancel, eventually, fetch, scrolling, volume_file

FORMATS = ["ply", "apng"]
ANIMATION = scrolling(48, size=64, octaves=8, width=96, height=64)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def s3():
    with S3() as server:
        yield server


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A single daemon on SQLite, to compare with."""
    with Daemon(tmp_path_factory.mktemp("alone")) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def expected(alone):
    job = alone.job("terrain", FORMATS, **ANIMATION)
    return job, alone.files(job)


class Cluster(ExitStack):
    def __init__(self, postgres, s3, folder):
        super().__init__()
        self.postgres, self.s3, self.folder = postgres, s3, folder
        self.database, self.files = postgres.new_database(), s3.new_prefix()
        self.nodes = []

    def node(self, role, lease=3, **env):
        store = ["--database", self.database, "--files", self.files, "--lease-seconds", lease]
        env = {**self.s3.env, **env}
        node = Daemon(self.folder / str(len(self.nodes)), *store, "--role", role, "--threads", 1, env=env)
        self.nodes.append(self.enter_context(node))
        return node

    def command(self, *arguments, **env):
        """Runs isoforged to its end, on this store unless the arguments say otherwise."""
        store = ["--data", self.folder / "own", "--database", self.database, "--files", self.files]
        command = [BIN / "isoforged", "--listen", "127.0.0.1:0", *store, *arguments]
        return subprocess.run(command, env={**self.s3.env, **env}, capture_output=True, text=True, timeout=PATIENCE)

    def query(self, statement):
        return self.postgres.query(self.database, statement)

    def assert_whole(self, api, job, expected):
        """The job is the single daemon's, and each frame was counted once."""
        job, (reference, files) = api.wait(job), expected
        assert job["status"] == "succeeded" and job["progress"] == 1, job
        assert [{**file, "url": ""} for file in job["files"]] == [{**file, "url": ""} for file in reference["files"]]
        assert (job["params"], job["stats"]["triangles"]) == (reference["params"], reference["stats"]["triangles"])
        assert api.files(job) == files
        assert self.query("SELECT SUM(bytes) FROM blobs WHERE owner IS NOT NULL") == [str(sum(map(len, files)))]

    def assert_no_secret_in(self, text):
        assert not [secret for secret in (self.postgres.password, self.s3.secret, self.s3.key_id) if secret in text]

    def freeze_in_mid_job(self, api, worker):
        """Submits the animation, and stops the only worker while it holds a lease and has stored nothing."""
        with self.postgres.holding(self.database, "LOCK TABLE blobs IN EXCLUSIVE MODE"):
            job = api.submit("terrain", FORMATS, **ANIMATION)
            eventually(lambda: fetch(api, job)["status"] == "running")
            worker.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, worker.process.pid, os.WSTOPPED)
        return job


@pytest.fixture
def cluster(postgres, s3, tmp_path):
    with Cluster(postgres, s3, tmp_path) as cluster:
        yield cluster
    cluster.assert_no_secret_in("".join(node.log for node in cluster.nodes))


def test_workers_share_an_animation_and_any_api_node_answers(cluster, expected):
    first, second = cluster.node("api"), cluster.node("api")
    job = first.submit("terrain", FORMATS, **ANIMATION)
    assert fetch(second, job)["status"] == "queued" and cluster.query("SELECT COUNT(*) FROM parts") == ["6"]
    for _ in range(2):
        cluster.node("worker", lease=PATIENCE)  # A part that was taken over would be stored twice for a while.
    cluster.assert_whole(second, job, expected)
    assert len(cluster.s3.objects(cluster.files)) == 12
    assert first.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert cluster.s3.objects(cluster.files) == [] and second.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_assets_and_cancels_reach_every_node(cluster, alone):
    first, second, _ = cluster.node("api"), cluster.node("api"), cluster.node("worker")
    asset = first.upload(INPUTS / "volumes/mirrored.nrrd")
    assert second.get(f"/v1/assets/{asset['id']}").json() == asset
    alone.upload(INPUTS / "volumes/mirrored.nrrd")
    mesh = alone.run("volume.glb", volume=asset["id"])
    assert second.files(second.job("volume", ["glb"], volume=asset["id"])) == [mesh]
    assert second.run("volume.glb", volume=asset["id"]) == mesh
    assert first.delete(f"/v1/assets/{asset['id']}").status_code == 204
    eventually(lambda: second.refusal("volume.glb", volume=asset["id"]).get("param") == "volume")
    eventually(lambda: "\nisoforge_asset_cache_bytes 0\n" in second.get("/metrics").text)

    job = first.submit("terrain", ["glb"], **ENDLESS)
    await_progress(second, job)
    assert cancel(second, job)["status"] == first.wait(job)["status"] == "canceled"
    eventually(lambda: len(cluster.s3.objects(cluster.files)) == 1)


def test_an_asset_is_repaired_and_in_time_expires_with_its_job(cluster):
    api, worker = cluster.node("api"), cluster.node("worker")
    volume = api.upload(volume_file(0), "a.nrrd")["id"]
    (key,) = cluster.s3.objects(cluster.files)
    cluster.s3.curl(f"/{cluster.files.split('/')[-1]}/{key}", "-X", "PUT", "--data-binary", volume_file(1))
    assert "upload it again" in api.wait(api.submit("volume", ["stl"], volume=volume))["error"]["detail"]
    api.upload(volume_file(0))
    assert api.files(api.job("volume", ["stl"], volume=volume)) == [api.run("volume.stl", volume=volume)]

    cluster.node("api", ISOFORGE_KEEP_DAYS="0.000001")
    eventually(lambda: cluster.s3.objects(cluster.files) == [])
    assert api.get("/v1/jobs").json()["jobs"] == api.get("/v1/assets").json()["assets"] == []
    eventually(lambda: "\nisoforge_asset_cache_bytes 0\n" in worker.get("/metrics").text)


def test_nodes_that_start_together_make_one_job_of_one_key(cluster):
    def submit(number):
        arguments = ["--database", cluster.database, "--files", cluster.files, "--role", "api"]
        with Daemon(cluster.folder / f"racer{number}", *arguments, env=cluster.s3.env) as node:
            reply = node.post("/v1/jobs", json={"kind": "terrain"}, headers={"Idempotency-Key": "once"})
            return reply.json()["id"]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(submit, range(4)))) == 1


def test_a_killed_worker_s_frames_are_made_by_another(cluster, expected):
    api, victim = cluster.node("api"), cluster.node("worker")
    job = cluster.freeze_in_mid_job(api, victim)
    victim.kill()
    heir = cluster.node("worker")
    cluster.assert_whole(api, job, expected)
    assert "lost its worker" in heir.log


def test_a_frozen_worker_s_result_is_refused(cluster, expected):
    api, sleeper = cluster.node("api"), cluster.node("worker")
    job = cluster.freeze_in_mid_job(api, sleeper)
    try:
        heir = cluster.node("worker")
        before = api.wait(job)
    finally:
        sleeper.process.send_signal(signal.SIGCONT)
    sleeper.stop()
    assert "lost its worker" in heir.log and fetch(api, job) == before
    cluster.assert_whole(api, job, expected)
    assert len(cluster.s3.objects(cluster.files)) == 12


def test_a_worker_that_the_database_keeps_waiting_keeps_its_own_work(cluster):
    node = cluster.node("all", lease=0.2)
    # Each renewal has lapsed by the time that it is committed, as on a slow disk.
    cluster.query(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NEW; END';"
        "CREATE TRIGGER slow BEFORE UPDATE OF expires ON parts FOR EACH ROW EXECUTE FUNCTION dawdle()"
    )
    job = node.submit("terrain", ["glb"], **{**ENDLESS, "size": 1024, "frames": 8})  # One long part.
    renewals = set()

    def is_renewed_twice():
        renewals.update(cluster.query("SELECT expires FROM parts WHERE lease IS NOT NULL"))
        return len(renewals) > 2 or "lost its worker" in node.log

    eventually(is_renewed_twice)
    assert cancel(node, job)["status"] == "canceled" and "lost its worker" not in node.log


def test_work_that_a_lost_worker_was_about_to_claim_is_not_forgotten(cluster):
    api = cluster.node("api")
    job = api.submit("terrain", ["stl"], size=8)
    with cluster.postgres.holding(cluster.database, "SELECT 1 FROM parts FOR UPDATE"):
        cluster.node("worker")
        api.job("terrain", ["stl"], size=8)
        assert fetch(api, job)["status"] == "queued"
    assert api.wait(job)["status"] == "succeeded"


def test_a_restart_of_postgresql_loses_nothing(cluster, expected):
    api, worker = cluster.node("api"), cluster.node("worker")
    job = cluster.freeze_in_mid_job(api, worker)
    cluster.postgres.stop()
    try:
        worker.process.send_signal(signal.SIGCONT)
        refusal = problem(api.get(f"/v1/jobs/{job['id']}"))
        eventually(lambda: "PostgreSQL" in worker.log)
    finally:
        cluster.postgres.start()
    assert refusal["status"] == 503
    cluster.assert_no_secret_in(str(refusal))
    cluster.assert_whole(api, job, expected)


def test_a_connection_that_cannot_write_is_replaced(cluster):
    """As after a failover, when a name has led to the server that became the standby."""
    name, other = cluster.database.rpartition("/")[2], cluster.postgres.url("postgres")
    api = cluster.node("api")
    cluster.postgres.query(other, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    cluster.postgres.query(
        other, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    assert problem(api.post("/v1/jobs", json={"kind": "terrain"}))["status"] == 503
    cluster.postgres.query(other, f"ALTER DATABASE {name} RESET default_transaction_read_only")
    eventually(lambda: api.post("/v1/jobs", json={"kind": "terrain"}).status_code == 202)


def test_nodes_follow_a_switchover_to_the_second_host(s3, tmp_path):
    with Postgres() as first, first.standby() as second, Cluster(first, s3, tmp_path) as cluster:
        cluster.database = cluster.database.replace(f":{first.port}/", f":{first.port},127.0.0.1:{second.port}/")
        api, worker = cluster.node("api"), cluster.node("worker")
        before = api.job("terrain", ["stl"], size=24)
        with api.paused(), worker.paused():
            first.process.send_signal(signal.SIGINT)  # Sends the standby all that is left of the log.
            first.process.wait(PATIENCE)
            assert second.query(second.url("postgres"), "SELECT pg_promote()") == ["t"]
            (first.folder / "data/standby.signal").touch()
            first.start()
            assert first.query(first.url("postgres"), "SELECT pg_is_in_recovery()") == ["t"]
        assert api.files(api.job("terrain", ["stl"], size=24)) == api.files(before)


def test_a_worker_whose_keys_are_refused_leaves_its_job_to_others(cluster):
    api, s3, credentials = cluster.node("api"), cluster.s3, cluster.folder / "credentials"
    profile = f"[default]\naws_access_key_id = {s3.key_id}\naws_secret_access_key = {{}}\n".format
    credentials.write_text(profile(s3.secret))
    env = {"AWS_ACCESS_KEY_ID": "", "AWS_PROFILE": "", "AWS_SHARED_CREDENTIALS_FILE": str(credentials)}
    worker = cluster.node("worker", **env)
    s3.rotate_secret()
    job = api.submit("terrain", ["stl"], size=24)
    eventually(lambda: "goes back in the queue" in worker.log)
    assert worker.get("/healthz").status_code == 503
    with cluster.node("all") as heir:
        assert len(heir.files(heir.wait(job))) == 1
    credentials.write_text(profile(s3.secret))
    api.job("terrain", ["stl"], size=24)
    assert worker.get("/healthz").ok


def test_a_restart_of_s3_loses_nothing(cluster, expected):
    api, worker = cluster.node("api"), cluster.node("worker")
    job = cluster.freeze_in_mid_job(api, worker)
    cluster.s3.stop()
    try:
        worker.process.send_signal(signal.SIGCONT)
        refusal = problem(api.post("/v1/assets?name=a.nrrd", data=volume_file(0)))
        eventually(lambda: "waits to store" in worker.log)
    finally:
        cluster.s3.start()
    assert refusal["status"] == 503
    cluster.assert_no_secret_in(str(refusal))
    cluster.assert_whole(api, job, expected)


def test_a_job_waits_for_an_asset_that_cannot_be_fetched(cluster):
    api, worker = cluster.node("api"), cluster.node("worker")
    volume = api.upload(volume_file(0), "a.nrrd")["id"]
    cluster.s3.stop()
    try:
        job = api.submit("volume", ["stl"], volume=volume, surface_level=0.5)
        eventually(lambda: "goes back in the queue" in worker.log)
    finally:
        cluster.s3.start()
    assert len(api.files(api.wait(job))[0]) == 84 + 50


def test_a_large_file_is_stored_in_pieces(cluster, alone):
    node, params = cluster.node("all"), scrolling(3, size=180, octaves=1)
    job = node.job("terrain", ["nrrd"], **params)
    assert len(cluster.s3.objects(cluster.files)) == 2
    assert node.files(job)[2] == alone.run("terrain.nrrd", **{**params, "frames": 1, "time": 2 / 30})
    node.delete(f"/v1/jobs/{job['id']}")
    assert cluster.s3.objects(cluster.files) == []


def test_only_the_bytes_asked_for_are_fetched(cluster):
    node = cluster.node("all")
    job = node.job("terrain", ["nrrd"], size=100, octaves=1)
    (content,), url = node.files(job), job["files"][0]["url"]

    def bytes_written():
        return int(Path(f"/proc/{node.process.pid}/io").read_text().split("wchar:")[1].split()[0])

    before = bytes_written()
    part = node.get(url, headers={"Range": "bytes=1000000-1000099"})
    assert part.content == content[1000000:1000100]
    assert node.get(url, headers={"If-None-Match": part.headers["ETag"]}).status_code == 304
    assert node.request("HEAD", url).headers["Content-Length"] == str(len(content))
    assert bytes_written() - before < len(content) / 10


def test_a_shared_folder_serves_in_place_of_s3(cluster, expected):
    with TemporaryDirectory(dir="/dev/shm") as cluster.files:  # On another disk than the data folders.
        api, _ = cluster.node("api"), cluster.node("worker")
        cluster.assert_whole(api, api.submit("terrain", FORMATS, **ANIMATION), expected)
        cluster.close()


def test_mistakes_in_the_settings_are_named_without_their_secrets(cluster):
    cluster.node("api")
    password = cluster.postgres.password
    for arguments, env, words in [
        (["--database", cluster.database.replace(password, password + "x")], {}, "authentication failed"),
        (["--database", cluster.database.replace(password, password + "%zz")], {}, "must be a URL"),
        (["--database", cluster.database.replace(password, "a@" + password)], {}, "%40"),
        (["--database", cluster.database.replace(password, password + "/a")], {}, "%2F"),
        (["--files", cluster.s3.new_prefix()], {}, "not the files of this database"),
        ([], {"AWS_SECRET_ACCESS_KEY": "wrong"}, "403 (SignatureDoesNotMatch)"),
        ([], {"AWS_ACCESS_KEY_ID": ""}, "need AWS_ACCESS_KEY_ID"),
    ]:
        result = cluster.command(*arguments, **env)
        assert result.returncode == 1 and words in result.stderr
        cluster.assert_no_secret_in(result.stderr)


def watch(world, **options):
    stream = Stream(world.daemon, **options)
    stream.subscribe("terrain", {"world": world.name, **WINDOW})
    return stream


def await_revision(stream, revision):
    while (commit := stream.next_commit())["revision"] < revision or not commit["settled"]:
        pass
    return {key: mesh.positions.tobytes() for key, mesh in stream.shown.items()}


def test_a_world_keeps_each_change_once_through_killed_nodes_and_restarts_of_the_database(cluster):
    nodes, steady, random = [cluster.node("api"), cluster.node("api")], cluster.node("api"), Random(3)
    world = World.create(steady)
    with watch(world) as viewer:
        with Writers([node.url for node in nodes], world.name) as writers:
            for victim in (nodes[0], cluster.postgres, nodes[1], nodes[0], cluster.postgres, nodes[1]):
                writers.await_more(random.randint(30, 90))
                victim.stop() if victim is cluster.postgres else victim.kill()
                victim.start()
            writers.await_more(20)
        shown = await_revision(viewer, len(writers.acknowledged))
    for node in (*nodes, steady):
        writers.assert_each_is_there_once(World(node, world.name))
    with watch(World(nodes[0], world.name)) as fresh:
        assert shown == {key: mesh.positions.tobytes() for key, mesh in fresh.shown.items()}


@pytest.mark.parametrize("hears", [True, False], ids=["notified", "cut off"])
def test_a_node_follows_edits_revocations_and_deletions_on_another(cluster, hears):
    near, far = cluster.node("api"), cluster.node("api")
    world, doomed = World.create(near), World.create(near)
    tickets = [world.ticket(), doomed.ticket()]
    players = [
        cluster.enter_context(
            watch(World(far, ticket["world"]), headers={"Authorization": f"Bearer {ticket['token']}"})
        )
        for ticket in tickets
    ]
    viewer = cluster.enter_context(watch(World(far, world.name)))
    with ExitStack() as stack:
        if not hears:
            stack.enter_context(far.paused())
            others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            cluster.query(f"SELECT pg_terminate_backend(pid, {PATIENCE}000) {others}")
        world.edit(sphere())
        world.revoke(tickets[0])
        assert near.delete(doomed.path).ok
    assert await_revision(viewer, 1)
    for player in players:
        while (message := player.receive_message())[0] != CLOSE:
            pass
        assert int.from_bytes(message[1][:2], "big") == 1008


def test_a_node_lets_go_of_changes_that_the_database_has_lost(cluster):
    world = World.create(cluster.node("api"))
    assert [world.edit(sphere(8)), world.edit(sphere(16))] == [1, 2]
    cluster.query("DELETE FROM changes WHERE revision = 2; UPDATE worlds SET revision = 1")
    assert world.mesh() == plain_mesh(world.daemon, [sphere(8)])
    assert world.edit(sphere(24)) == 2 and world.mesh() == plain_mesh(world.daemon, [sphere(8), sphere(24)])


def test_a_queued_job_keeps_its_world_and_revision(cluster):
    api = cluster.node("api")
    world = World.create(api)
    world.edit(sphere(8))
    job = api.submit("terrain", ["ply"], world=world.name, **WINDOW)
    world.undo(1)
    assert problem(api.delete(world.path))["status"] == 409
    cluster.node("worker")
    assert api.files(api.wait(job)) == [plain_mesh(api, [sphere(8)])]
    assert api.delete(world.path).ok and cluster.query("SELECT COUNT(*) FROM changes") == ["0"]


def test_migrate_copies_a_store_whole(cluster):
    with Daemon(cluster.folder / "old", "--drain-seconds", 0) as old:
        volume = old.upload(volume_file(0), "größe's.nrrd")["id"]
        jobs = [old.job("volume", ["obj"], volume=volume), old.job("terrain", ["ply"], **scrolling(70, size=4))]
        cancel(old, old.submit("terrain", ["glb"], **ENDLESS))
        world = World.create(old, **GROUND, edits=[sphere(0)])
        world.undo([world.edit(sphere(number % 32, 3), key=str(number)) for number in range(260)][-1])
        history, ticket = (world.changes(), world.mesh()), world.ticket()
        listings = [old.get(path).json() for path in ("/v1/jobs", "/v1/assets", "/v1/worlds")]
        files = [old.files(job) for job in jobs]
        unfinished = old.submit("terrain", ["glb"], **ENDLESS)
        assert "in use" in cluster.command("migrate", "--data", old.data).stderr

    result = cluster.command("migrate", "--data", old.data)
    assert result.returncode == 0, result.stderr
    assert "already holds" in cluster.command("migrate", "--data", old.data).stderr
    new = cluster.node("all")
    await_progress(new, unfinished)
    new.delete(f"/v1/jobs/{unfinished['id']}")
    assert [new.get(path).json() for path in ("/v1/jobs", "/v1/assets", "/v1/worlds")] == listings
    world = World(new, world.name)
    assert (world.changes(), world.mesh()) == history and world.edit(sphere(5, 3), key="5") == 6
    assert world.edit(sphere()) == 262
    world.revoke(ticket)
    assert [new.files(job) for job in jobs] == files
    assert new.run("volume.obj", volume=volume) == files[0][0]


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_store_outlasts_a_kill_in_its_upgrade_and_nodes_that_start_together(cluster, release):
    old = RELEASES[release] / "postgres"
    cluster.files = shutil.copytree(old / "files", cluster.folder / "files")
    cluster.query((old / "dump.sql").read_text())
    store = ["--database", cluster.database, "--files", cluster.files]

    def dump():
        text = subprocess.run(["pg_dump", cluster.database], check=True, capture_output=True, text=True).stdout
        return sorted(line for line in text.splitlines() if not line.startswith("\\"))

    before = dump()
    with cluster.postgres.holding(cluster.database, "LOCK TABLE store IN SHARE MODE"):  # Stops its last statement.
        victim = subprocess.Popen([BIN / "isoforged", "--listen", "127.0.0.1:0", "--data", cluster.folder, *store])
        try:
            eventually(lambda: cluster.query("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'UPDATE store%'"))
        finally:
            victim.kill()
            victim.wait()
    assert dump() == before

    def start(number):
        return cluster.enter_context(Daemon(cluster.folder / f"racer{number}", *store, "--role", "api"))

    with ThreadPoolExecutor(3) as pool:
        nodes = list(pool.map(start, range(3)))
    assert sum(node.log.count("upgraded the store") for node in nodes) == 1
    cluster.query("UPDATE parts SET expires = 0")  # The lease of the worker that was killed, whatever today's date.
    cluster.node("worker")
    assert_opens_whole(nodes[0], old)


def test_a_worker_makes_a_film_for_a_daemon_that_has_no_ffmpeg(cluster, alone):
    api = cluster.node("api", PATH="/nowhere")
    cluster.node("worker")
    params = {"size": 16, "orbit": 90, "fps": 5, "width": 64, "height": 48}
    assert api.files(api.job("terrain", ["mp4"], **params)) == [alone.run("terrain.mp4", **params)]
