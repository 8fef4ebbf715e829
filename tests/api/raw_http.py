"""HTTP over a bare socket, for requests that a well-behaved library would not make."""

import http.client
import re
import socket
from contextlib import suppress

from daemon import PATIENCE


def connect(daemon):
    host, _, port = daemon.address.rpartition(":")
    return socket.create_connection((host.strip("[]"), int(port)), PATIENCE)


def head(daemon, method, target, **headers):
    """A request's head. Underscores in header names stand for dashes."""
    fields = {"Host": daemon.address, **{name.replace("_", "-"): value for name, value in headers.items()}}
    return "\r\n".join([f"{method} {target} HTTP/1.1", *(f"{n}: {v}" for n, v in fields.items()), "", ""]).encode()


def send(daemon, method, target, body=b"", **headers):
    """Sends a request with its target exactly as given, and returns the socket."""
    connection = connect(daemon)
    connection.sendall(
        head(daemon, method, target, **({"Content_Length": len(body)} if body else {}), **headers) + body
    )
    return connection


def read_reply(connection):
    """The status and the body."""
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read()


def ask(daemon, method, target, body=b"", **headers):
    with send(daemon, method, target, body, **headers) as connection:
        return read_reply(connection)


def is_closed(connection):
    """Whether the daemon has hung up. It does not wait."""
    connection.setblocking(False)
    try:
        with suppress(BlockingIOError):
            return connection.recv(1, socket.MSG_PEEK) == b""
        return False
    except ConnectionError:
        return True
    finally:
        connection.settimeout(PATIENCE)


def metric(daemon, name):
    """One sample of /metrics, named with its labels and without the prefix; a labelled one is 0 until first counted."""
    found = re.search(rf"^isoforge_{re.escape(name)} (\S+)$", daemon.get("/metrics").text, re.MULTILINE)
    assert found or "{" in name, f"there is no metric {name}"
    return float(found[1]) if found else 0
