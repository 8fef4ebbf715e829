"""Edits and undos on the stream: of its own terrain, of a world that others watch too, and with tickets."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import Daemon
from raw_http import metric
from stored_worlds import World, in_force
from stream_client import CLOSE, TEXT, Refused, Stream, Websocket
from test_stream_terrain import GROUND, SMALL, assert_shows_job, assert_welds

HOLE = {"op": "dig", "center": [31, 32, 31], "radius": 9}
HEAP = {"op": "add", "shape": "capsule", "from": [50, 30, 10], "to": [60, 50, 20], "radius": 5}


@pytest.fixture
def world(daemon):
    return World.create(daemon, **GROUND)


def change(stream, type, **members):
    """Waits until the change is shown, and returns the revision that it made."""
    stream.request(type, **members)
    assert stream.revision >= stream.edited[stream.last_id]
    return stream.edited[stream.last_id]


def refusal(stream, type, **members):
    with pytest.raises(Refused) as caught:
        stream.request(type, **members)
    assert caught.value.id == stream.last_id
    return caught.value.problem["status"]


def follow_to(stream, revision):
    while stream.revision < revision:
        stream.next_commit()


def contents(stream):
    return {
        key: (mesh.positions.tobytes(), mesh.normals.tobytes(), mesh.triangles.tobytes())
        for key, mesh in stream.shown.items()
    }


def test_a_streams_own_terrain_takes_edits_and_keeps_them_through_a_set(daemon, stream):
    stream.subscribe("terrain", {**SMALL, "edits": [HEAP]})
    assert stream.revision == 0
    before = contents(stream)
    assert refusal(stream, "undo") == 404
    assert change(stream, "edit", edits=[HOLE]) == 1
    assert_shows_job(daemon, stream, {**SMALL, "edits": [HEAP, HOLE]})
    stream.request("set", params={"seed": 4})
    assert_shows_job(daemon, stream, {**SMALL, "seed": 4, "edits": [HEAP, HOLE]})
    stream.request("set", params={"seed": SMALL["seed"]})
    assert change(stream, "undo") == 2
    assert contents(stream) == before

    change(stream, "edit", edits=[HOLE])
    stream.request("set", params={"edits": None})
    assert stream.revision == 0
    assert_shows_job(daemon, stream, SMALL)


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_key_applies_a_change_once(stream, world, is_stored):
    stream.subscribe("terrain", {"size": 32, "world": world.name if is_stored else None})
    assert [change(stream, "edit", edits=[HEAP], key=key) for key in "aba"] == [1, 2, 1]
    assert refusal(stream, "edit", edits=[HOLE], key="a") == 409
    assert [change(stream, "undo", key=key) for key in "ccd"] == [3, 3, 4]
    assert refusal(stream, "undo") == 404
    assert refusal(stream, "undo", revision=1) == 409
    assert stream.revision == 4


def test_bad_changes_are_refused_and_the_stream_goes_on(stream, world):
    assert refusal(stream, "edit", edits=[HOLE]) == 400
    stream.subscribe("metaballs")
    assert refusal(stream, "edit", edits=[HOLE]) == 400
    assert stream.revision is None
    assert refusal(stream, "subscribe", kind="terrain", params={"world": "nowhere"}) == 404
    for params in {}, {"world": world.name}:
        stream.subscribe("terrain", {"size": 32, **params})
        for members in {}, {"edits": []}, {"edits": HOLE}, {"edits": [HOLE, {}]}, {"edits": [HOLE], "key": 1}:
            assert refusal(stream, "edit", **members) == 400
        assert refusal(stream, "undo", revision=1) == 404
        assert change(stream, "edit", edits=[HOLE]) == 1


def test_pictures_follow_edits(stream):
    stream.subscribe("terrain", {**SMALL, "width": 64, "height": 48}, as_="image")
    before = stream.picture
    assert change(stream, "edit", edits=[HEAP]) == 1
    assert stream.picture != before
    change(stream, "undo")
    assert stream.picture == before


@pytest.mark.parametrize(("lighting", "most"), [("shadows", 2), ("full", 32)])
def test_viewers_share_the_few_chunks_that_a_stroke_reaches_and_undo_their_own(daemon, world, lighting, most):
    params = {"world": world.name, "size": [128, 64, 128], "lighting": lighting}
    with Stream(daemon) as first, Stream(daemon) as second:
        for stream in first, second:
            stream.subscribe("terrain", params)
        built = metric(daemon, "chunks_built_total")
        first.request("edit", edits=[{"op": "add", "center": [80, 32.25, 48], "radius": 9}])
        follow_to(second, 1)
        assert {binary.key for binary in second.committed} >= {(0, 64, 0, 32), (0, 64, 32, 32)}
        assert len(second.committed) <= metric(daemon, "chunks_built_total") - built <= most

        change(second, "edit", edits=[HEAP])
        world.edit(HOLE)
        follow_to(second, change(first, "undo"))
        assert_shows_job(daemon, second, {**GROUND, "size": params["size"], "edits": [HEAP, HOLE]})


def test_a_stroke_shows_whole_and_at_once_while_the_rest_is_still_loading(stream):
    stream.send("subscribe", kind="terrain", params={**GROUND, "eye": [0, 32, 0]}, view_distance=400, window=1)
    while not stream.shown:
        stream.next_commit()
    stream.send("edit", edits=[{"op": "add", "center": [192, 160, 192], "radius": 9}])
    while (commit := stream.next_commit())["revision"] == 0:
        pass
    assert not commit["settled"]
    assert len([binary for binary in stream.committed if binary.key[2] >= 128]) == 8


def test_a_fixed_revision_stays_until_it_is_let_go(daemon, stream, world):
    stream.subscribe("terrain", {"world": world.name, "size": SMALL["size"], "revision": 0})
    world.edit(HOLE)
    assert refusal(stream, "edit", edits=[HEAP]) == 409
    stream.request("clock")
    assert stream.revision == stream.scene["params"]["revision"] == 0
    stream.request("set", params={"revision": None})
    assert (stream.revision, stream.scene["params"]["revision"]) == (1, None)
    assert_shows_job(daemon, stream, {**SMALL, "edits": [HOLE]})


def test_a_deleted_world_is_reported_and_its_namesake_is_left_alone(daemon, stream, world):
    stream.subscribe("terrain", {"world": world.name, "size": 32})
    daemon.delete(world.path)
    with pytest.raises(Refused, match="404"):
        stream.next_commit()
    World.create(daemon, world.name)
    assert refusal(stream, "edit", edits=[HOLE]) == 404
    assert world.changes() == []


def random_brush(rng):
    place = [rng.choice([32 * rng.randint(-5, 5), 0]) + rng.uniform(-12, 12) for _ in range(3)]
    place[1] = rng.choice([32, 32, 64, 100]) + rng.uniform(-12, 12)
    brush = {"op": rng.choice(["add", "dig", "dig", "flatten"]), "radius": rng.uniform(2, 14)}
    if rng.random() < 0.3:
        return {**brush, "shape": "capsule", "from": place, "to": [x + rng.uniform(-30, 30) for x in place]}
    return {**brush, "center": place}


def assert_borders_match(stream):
    """A ball arrives piece by piece, so only the sides that two shown chunks share are compared."""

    def side(mesh, axis, at):
        return {tuple(point) for point in mesh.positions[mesh.positions[:, axis] == at][:, [axis - 1, axis - 2]]}

    for binary in stream.committed:
        for axis, step in itertools.product(range(3), (-32, 32)):
            key = list(binary.key)
            key[1 + axis] += step
            if other := stream.shown.get(tuple(key)):
                ours, theirs = side(stream.shown[binary.key], axis, max(step, 0)), side(other, axis, max(-step, 0))
                assert ours == theirs, "a crack"


@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_undos_and_flights_show_no_crack_and_end_as_a_fresh_viewer_does(daemon, world, seed):
    window = {"origin": [-70, 0, -70], "size": [140, 120, 140]}
    end = [5000, 40, 0], [10, 40, -20]  # A jump forgets the levels of detail that the flight has kept.
    ways = [
        ({}, {"view_distance": 300, "lod": True}, lambda stream: assert_welds(stream, 0, [0, 40, 0], 170)),
        ({}, {"view_distance": 110, "window": 2}, assert_borders_match),
        ({**window, "closed": True}, {}, lambda stream: stream.mesh().welded().assert_closed()),
    ]
    streams = [Stream(daemon) for _ in ways]

    def subscribe(stream, params, options, eye):
        params = {"world": world.name, "eye": eye, **params}
        return stream.send("subscribe", kind="terrain", params=params, **options)

    def play(stream, params, options, check, rng):
        subscribe(stream, params, options, [0, 40, 0])
        undoable, revision = 0, 0
        for _ in range(8):
            for _ in range(rng.randint(1, 3)):
                if undoable and rng.random() < 0.3:
                    stream.send("undo")
                    undoable -= 1
                else:
                    stream.send("edit", edits=[random_brush(rng) for _ in range(rng.randint(1, 3))])
                    undoable += 1
            stream.send("view", eye=[rng.uniform(-70, 70), rng.uniform(20, 90), rng.uniform(-70, 70)])
            commit = stream.next_commit()
            assert commit["revision"] >= revision
            revision = commit["revision"]
            if commit["settled"] or options:
                check(stream)
        for _ in stream.commits(stream.send("clock")):  # The last view may have been settled already.
            check(stream)

    try:
        with ThreadPoolExecutor(len(ways)) as pool:
            rngs = [random.Random(10 * seed + i) for i in range(len(ways))]
            list(pool.map(play, streams, *zip(*ways, strict=True), rngs))
        changes = world.changes()
        assert sorted(r for stream in streams for r in stream.edited.values()) == [c["revision"] for c in changes]
        plain = {**GROUND, "edits": in_force(changes)}
        for stream, (params, options, _) in zip(streams, ways, strict=True):
            follow_to(stream, len(changes))
            stream.request("clock")
            held = contents(stream)
            for eye in end:
                stream.request("view", eye=eye)
            with Stream(daemon) as fresh:
                fresh.subscribe("terrain", {**plain, **params, "eye": end[-1]}, **options)
                assert contents(stream) == contents(fresh)
                if not options.get("lod"):
                    assert all(held.get(key, mesh) == mesh for key, mesh in contents(fresh).items())
    finally:
        for stream in streams:
            stream.close()


def test_edits_in_a_still_view_with_levels_of_detail_give_what_a_fresh_viewer_gets(daemon, stream, world):
    rng, view, options = random.Random(5), {"eye": [3, 40, 5]}, {"view_distance": 300, "lod": True}
    stream.subscribe("terrain", {"world": world.name, **view}, **options)
    for step in range(60):
        stream.send("undo") if step % 4 == 3 else stream.send("edit", edits=[random_brush(rng)])
        if step % 15 == 14:
            for _ in stream.commits(stream.last_id):
                assert_welds(stream, 0, view["eye"], 300)
    with Stream(daemon) as fresh:
        fresh.subscribe("terrain", {**GROUND, **view, "edits": in_force(world.changes())}, **options)
        assert contents(stream) == contents(fresh)


def test_every_acknowledged_change_is_there_once_after_kills(start_daemon):
    own, rng = start_daemon(), random.Random(7)
    world = World.create(own, **GROUND)
    params = {"world": world.name, "size": 32}
    brushes = [[{"op": "dig", "shape": "sphere", "center": [i, 30, 8], "radius": 3}] for i in range(90)]
    revisions = {}
    for kills_left in reversed(range(4)):
        with Stream(own) as stream:
            stream.subscribe("terrain", params)
            unanswered = [i for i in range(len(brushes)) if i not in revisions]
            sent = {stream.send("edit", edits=brushes[i], key=f"stroke-{i}"): i for i in unanswered}
            wanted = min(rng.randint(1, 12), len(sent)) if kills_left else len(sent)
            while len(stream.edited) < wanted:
                stream.receive()
            revisions |= {sent[id]: revision for id, revision in stream.edited.items()}
            if kills_left:
                own.kill()
                own.start()
    changes = world.changes()
    assert [change["edits"] for change in changes] == brushes
    assert revisions == {i: i + 1 for i in range(len(brushes))}


def bearer(ticket):
    return {"Authorization": f"Bearer {ticket['token']}"}


def close_status(socket):
    while (message := socket.receive_message())[0] != CLOSE:
        pass
    return int.from_bytes(message[1][:2], "big")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), token="the-token-of-the-daemon") as own:
        yield own


def test_a_ticket_opens_only_the_meshes_of_its_world(guarded):
    world, other = World.create(guarded, **GROUND), World.create(guarded, **GROUND)
    ticket = world.ticket(view_distance=100)
    as_a_browser = {"Authorization": "", "Sec-WebSocket-Protocol": f"isoforge.v1, bearer.{ticket['token']}"}
    with Stream(guarded, headers=as_a_browser) as stream:
        stream.subscribe("terrain", {"size": SMALL["size"]})
        assert change(stream, "edit", edits=[HOLE]) == 1
        assert_shows_job(guarded, stream, {**SMALL, "edits": [HOLE]})

        forbidden = [{"world": other.name}, {"world": "nowhere"}, {"world": None}, {"field": 1}, {"edits": [HOLE]}]
        for params in [*forbidden, {"seed": 1}, {"size": 101}, {"size": None}]:
            assert refusal(stream, "set", params=params) == 403, params
            assert refusal(stream, "subscribe", kind="terrain", params={"size": 32, **params}) == 403, params
        for members in {"kind": "metaballs"}, {"kind": "volume"}, {"as": "image"}, {"view_distance": 101}:
            assert refusal(stream, "subscribe", **{"kind": "terrain", "params": {"size": 32}, **members}) == 403
        stream.send_frame(TEXT, b" " * (2**20 + 1))
        with pytest.raises(Refused, match="413"):
            stream.next_commit()
        stream.subscribe("terrain", view_distance=100)
        stream.request("view", eye=[100, 40, 0])
        assert stream.shown
    assert other.changes() == []


def test_a_view_only_ticket_follows_but_changes_nothing(guarded):
    world = World.create(guarded, **GROUND)
    with Stream(guarded, headers=bearer(world.ticket("view"))) as stream:
        stream.subscribe("terrain", {"size": 32})
        world.edit(HOLE)
        follow_to(stream, 1)
        assert refusal(stream, "edit", edits=[HEAP]) == 403
        assert refusal(stream, "undo") == refusal(stream, "undo", revision=1) == 403
    assert len(world.changes()) == 1


def test_a_ticket_undoes_only_its_own_changes_and_keeps_to_its_limits(guarded):
    world = World.create(guarded, **GROUND)
    ours, theirs = world.ticket(brush_radius=10), world.ticket(rate=2)
    with Stream(guarded, headers=bearer(ours)) as first, Stream(guarded, headers=bearer(theirs)) as second:
        for revision, stream in enumerate([first, second], 1):
            stream.subscribe("terrain", {"size": 32})
            assert change(stream, "edit", edits=[HOLE], key="the same") == revision
        assert refusal(first, "undo", revision=2) == 403
        assert refusal(first, "edit", edits=[{**HOLE, "radius": 11}]) in (403, 413)
        for _ in range(200):
            second.send("edit", edits=[HOLE])
        with pytest.raises(Refused, match="429"):
            list(second.commits(second.last_id))
    with Stream(guarded, headers=bearer(ours)) as again:
        again.subscribe("terrain", {"size": 32})
        revision = change(again, "undo")
    assert world.changes()[revision - 1]["undoes"] == 1


@pytest.mark.parametrize("end", ["expired", "revoked", "world deleted"])
def test_a_tickets_sockets_close_when_it_ends(guarded, end):
    world = World.create(guarded, **GROUND)
    ticket = world.ticket(seconds=2 if end == "expired" else 3600)
    with Websocket(guarded, bearer(ticket)) as silent, Websocket(guarded, bearer(ticket)) as watching:
        if watching.status == 101:  # On a slow machine it may have expired already.
            watching.send_frame(TEXT, b'{"type": "subscribe", "kind": "terrain", "params": {"size": 32}}')
        if end != "expired":
            assert watching.status == silent.status == 101
            watching.receive_message()
            guarded.delete(world.path + (f"/tickets/{ticket['id']}" if end == "revoked" else ""))
        for socket in silent, watching:
            assert (end == "expired" and socket.status == 401) or close_status(socket) == 1008
    if end == "world deleted":
        World.create(guarded, world.name)
    with Websocket(guarded, bearer(ticket)) as late:
        assert late.status == 401


def test_an_altered_ticket_opens_no_socket(guarded):
    token = World.create(guarded).ticket()["token"]
    for altered in token[:-1] + "01"[token[-1] == "0"], token[:-1], token + "0":
        with Websocket(guarded, bearer({"token": altered})) as socket:
            assert socket.status == 401
