"""What a ticket opens over HTTP. The stream's own messages are tried with its other tests."""

import re
import time

import pytest

from contract import Contract
from daemon import Daemon, problem
from stored_worlds import WINDOW, World, sphere
from stream_client import Refused, Stream, Websocket
from workloads import eventually

QUERY = "/v1/query/terrain"
GAME = {"Origin": "https://game.example", "Sec-Fetch-Site": "cross-site"}


@pytest.fixture(scope="module", params=["a-token", None], ids=["with a token", "without"])
def host(request, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("host"), "--idle-seconds", 86400, token=request.param) as daemon:
        yield daemon


def bearer(ticket):
    return {"Authorization": f"Bearer {ticket['token']}"}


def ask(world, ticket, /, headers=None, count=1, **params):
    body = {"params": {"world": world.name, **params}, "heights": [[16, 16]] * count}
    return world.daemon.post(QUERY, json=body, headers={**bearer(ticket), **(headers or {})})


def handshakes(daemon, ticket):
    """The statuses of a websocket's two ways to send a token."""
    in_protocol = {"Authorization": "", "Sec-WebSocket-Protocol": f"isoforge.v1, bearer.{ticket['token']}", **GAME}
    with Websocket(daemon, bearer(ticket)) as first, Websocket(daemon, in_protocol) as second:
        return {first.status, second.status}


def bad_tickets(world):
    """Those that open nothing."""
    expired, good, revoked = world.ticket(seconds=0.001), world.ticket(), world.ticket()
    assert ask(world, revoked).ok
    world.revoke(revoked)
    time.sleep(0.002)
    token = good["token"]
    altered = [token[:-1] + ("1" if token[-1] == "0" else "0"), token[:-1], token + "0", "isoticket_" + good["id"]]
    return [expired, revoked, *({"token": text} for text in altered)]


def test_every_route_with_every_sort_of_ticket(host):
    world, other = World.create(host), World.create(host)
    world.edit(sphere())
    bad, viewer, editor, foreign = bad_tickets(world), world.ticket("view"), world.ticket(), other.ticket()
    before, tried = world.describe(), set()
    for method, template, operation in Contract(host).operations():
        if operation.get("security") == [] or {"ticket": []} in operation.get("security", []):
            continue
        slots = {"{name}": world.name, "{id}": editor["id"], "{format}": "ply"}
        path = re.sub(r"\{\w+\}", lambda slot, slots=slots: slots[slot[0]], template)
        for ticket in (*bad, viewer, editor, foreign):
            reply = host.request(method, path, json={"edits": [sphere()]}, headers=bearer(ticket))
            assert problem(reply)["status"] == 403, (method, path)
        tried.add(operation["operationId"])
    assert tried >= {"editWorld", "undoChange", "issueTicket", "deleteWorld", "runTerrain", "submitJob", "getMetrics"}
    assert world.describe() == before

    for ticket in bad:
        assert problem(ask(world, ticket))["status"] == 401 and handshakes(host, ticket) == {401}
    expected = host.post(QUERY, json={"params": {"world": world.name}, "heights": [[16, 16]]}).json()
    for ticket in (viewer, editor):
        assert ask(world, ticket).json() == expected and handshakes(host, ticket) == {101}
    assert problem(ask(world, foreign))["status"] == 403
    with Stream(host, headers=bearer(foreign)) as stream, pytest.raises(Refused, match="403"):
        stream.subscribe("terrain", {"world": world.name, **WINDOW})


@pytest.mark.parametrize(
    "params",
    [{"field": {"op": "y"}}, {"edits": [sphere()]}, {"seed": 3}, {"preset": "hills"}, {"smooth": 2}, {"world": None}]
    + [{"size": 101}, {"size": [32, 32, 101]}],
    ids=str,
)
def test_a_ticket_chooses_only_a_view(host, params):
    world = World.create(host)
    ticket = world.ticket("view", view_distance=100)
    assert ask(world, ticket, size=100, origin=[5, 0, 5], style="desert", revision=0).ok
    refusal = problem(ask(world, ticket, **params))
    assert (refusal["status"], refusal["param"]) == (403, *params)


def test_a_ticket_is_bound_to_its_world_and_not_to_the_name(host):
    world, other = World.create(host), World.create(host)
    ticket = world.ticket()
    assert problem(host.delete(f"{other.path}/tickets/{ticket['id']}"))["status"] == 404 and ask(world, ticket).ok
    assert host.delete(world.path).ok
    again = World.create(host, world.name)
    assert problem(ask(again, ticket))["status"] == 401 and handshakes(host, ticket) == {401}


def test_the_rate_and_the_body_are_limited(host):
    world = World.create(host)
    slow = world.ticket(rate=0.25)
    refusal = eventually(lambda: [reply for reply in (ask(world, slow) for _ in range(8)) if not reply.ok])[0]
    assert problem(refusal)["status"] == 429 and refusal.headers["Retry-After"]
    assert problem(ask(world, slow, count=10000))["status"] == 413
    padded = {"Content-Length": str(2 << 20), **bearer(world.ticket())}
    with Websocket(host, padded) as socket:
        assert socket.status == 413


def test_a_page_anywhere_may_use_a_ticket_and_nothing_else(host):
    world = World.create(host)
    asking = {**GAME, "Access-Control-Request-Method": "POST", "Authorization": None}
    preflight = host.request("OPTIONS", QUERY, headers=asking)
    assert preflight.status_code == 204 and "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for reply in (preflight, ask(world, world.ticket(), GAME), ask(world, {"token": "isoticket_0"}, GAME)):
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
    for reply in (
        host.request("OPTIONS", f"{world.path}/edits", headers=asking),
        host.post(QUERY, json={"heights": [[0, 0]]}, headers={**GAME, "Authorization": None}),
    ):
        assert reply.status_code in (401, 403) and "Access-Control-Allow-Origin" not in reply.headers


def test_a_ticket_outlasts_a_restart_and_its_token_is_kept_nowhere(start_daemon):
    daemon = start_daemon(token="a-token")
    world = World.create(daemon)
    for bad in ({"may": "own"}, {"seconds": 0}, {"rate": -1}, {"world": "other"}):
        assert problem(world.post("tickets", **bad))["param"] == next(iter(bad))
    ticket = world.ticket("view", seconds=1000)
    assert daemon.delete(f"{world.path}/tickets/{ticket['token']}").status_code == 404
    daemon.kill()
    daemon.start()
    assert ask(world, ticket).ok
    daemon.stop()
    secret = ticket["token"].removeprefix("isoticket_").encode()
    assert not [path for path in daemon.folder.rglob("*") if path.is_file() and secret in path.read_bytes()]
