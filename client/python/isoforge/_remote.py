"""Scenes that run on a daemon."""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import json
import os
import re
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
from numpy.typing import NDArray

from . import _errors, _native
from ._files import FileWriter
from ._inputs import Input, Query, Request, to_json
from ._results import Hits, Mesh
from ._scene import Engine
from ._transfer import as_file, read_pfm, read_ply, read_png

CONNECT_SECONDS = 10
ROWS_PER_REQUEST = 100_000  # Even as rays, they fit in the daemon's limit on JSON.
MISS = {"position": [np.nan] * 3, "normal": [np.nan] * 3, "material": ""}
LONGEST_QUERY = 4000  # Proxies refuse request lines of twice this.

# By the last part of a problem's `type`.
EXCEPTIONS = {
    "invalid": _errors.InvalidError,
    "unreadable": _errors.UnreadableError,
    "too-large": _errors.TooLargeError,
    "no-memory": _errors.OutOfMemoryError,
    "unavailable": _errors.UnavailableError,
    "busy": _errors.UnavailableError,
}


def exception_for(problem: Mapping[str, Any]) -> _errors.Error:
    return EXCEPTIONS.get(problem["type"].rpartition(":")[2], _errors.Error)(problem["detail"], problem.get("param"))


class Daemon(NamedTuple):
    """Each request has a connection of its own, so threads and forked children share nothing."""

    url: str
    token: str | None

    def exchange(
        self, method: str, path: str, body: Sequence[bytes | memoryview], headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        address = urlsplit(self.url)
        connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        # Closing it, as a KeyboardInterrupt does, cancels the daemon's work.
        with contextlib.closing(connect(address.netloc, timeout=CONNECT_SECONDS)) as connection:
            connection.connect()
            connection.sock.settimeout(None)
            # The daemon may refuse a body before all of it is sent, and its reply says why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, address.path + path, body, headers)
            response = connection.getresponse()
            return response, response.read()

    def send(self, method: str, path: str, body: Sequence[bytes | memoryview] = (), **headers: str) -> bytes:
        headers["Content-Length"] = str(sum(map(len, body)))
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            response, content = self.exchange(method, path, body, headers)
        except (OSError, http.client.HTTPException) as error:
            raise _errors.UnavailableError(f"no answer from {self.url}: {error}") from error
        if response.getheader("Content-Type", "").startswith("application/problem+json"):
            raise exception_for(json.loads(content))
        if response.status >= 300:
            raise _errors.UnavailableError(f"{self.url} answered {response.status} {response.reason}")
        _errors.warn_of(json.loads(f"[{response.getheader('Isoforge-Notes', '')}]".encode("latin-1")))
        return content


def release_uploads(daemon: Daemon, uploads: list[tuple[str, int]]) -> None:
    """An asset stays if a job needs it or others have uploaded it, as a parent process has before it forked."""
    while uploads:
        asset, process = uploads.pop()
        with contextlib.suppress(_errors.Error):
            if process == os.getpid():
                daemon.send("DELETE", f"/v1/assets/{asset}?temporary=true")


def read_with_side_files(path: str) -> bytes:
    """A daemon can be used where the library cannot. It then names any side file that it lacks."""
    with contextlib.suppress(_errors.UnavailableError):
        if packed := _native.bundle(path):
            return packed
    return Path(path).read_bytes()


def load(given: Input) -> tuple[str, Sequence[bytes | memoryview]]:
    if given.path is None:
        return as_file(given)
    try:
        return os.fsencode(os.path.basename(given.path)).decode(errors="replace"), [read_with_side_files(given.path)]
    except _errors.Error as error:
        raise blame(given, error) from None
    except OSError as error:
        kind = _errors.NotFoundError if isinstance(error, FileNotFoundError) else _errors.UnreadableError
        raise kind(f"{given.path}: {error.strerror}", given.param) from None


def blame(given: Input, error: _errors.Error) -> _errors.Error:
    return type(error)(f"{given.path or given.param}: {error}", given.param)


def spell(value: Any) -> str:
    """A JSON value as a query has it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


class Connection(Engine):
    """A lone input travels with its request. Others are uploaded once, and deleted again by close() or at exit."""

    def __init__(self, url: str, token: str | None) -> None:
        url = url.rstrip("/") if "://" in url else f"http://{url}"
        if urlsplit(url).scheme not in ("http", "https"):
            raise _errors.InvalidError(f"{url!r} is no daemon's address, such as http://127.0.0.1:8080")
        self._daemon = Daemon(url, token or os.environ.get("ISOFORGE_TOKEN"))
        try:
            described = json.loads(self._daemon.send("GET", "/v1/kinds"))
            self._kinds = {kind["name"]: kind for kind in described["kinds"]}
        except (ValueError, KeyError, TypeError):
            raise _errors.UnavailableError(f"the server at {url} is not isoforge") from None
        self._uploads: list[tuple[str, int]] = []  # Each temporary upload, and the process that made it.
        weakref.finalize(self, release_uploads, self._daemon, self._uploads)

    @property
    def kinds(self) -> Mapping[str, Any]:
        return self._kinds

    def close(self) -> None:
        release_uploads(self._daemon, self._uploads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, self._daemon

    def _upload(self, given: Input) -> str:
        name, pieces = load(given)
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        asset = digest.hexdigest()
        with contextlib.suppress(_errors.Error):
            described = json.loads(self._daemon.send("GET", f"/v1/assets/{asset}"))
            # Another client's temporary asset may go at any moment.
            if not described.get("temporary") or asset in dict(self._uploads):
                return asset
        try:
            self._daemon.send("POST", f"/v1/assets?temporary=true&{urlencode({'name': name})}", pieces)
        except _errors.Error as error:
            raise blame(given, error) from None
        self._uploads.append((asset, os.getpid()))
        return asset

    def _stored_params(self, request: Request) -> str:
        lists: dict[str, list[str]] = {}
        for given in request.inputs:
            *steps, member = re.findall(r"[^.[\]]+", given.param)
            if not steps:
                lists.setdefault(member, []).append(given.builtin or self._upload(given))
                continue
            node: Any = request.params  # The request has its own copy of a field.
            for step in steps:
                node = node[int(step) if isinstance(node, list) else step]
            node[member] = self._upload(given)
        return to_json({**request.params, **lists})

    def _file(self, request: Request, format: str) -> bytes:
        route = f"/v1/run/{request.kind}.{format}"
        if len(request.inputs) == 1 and not request.inputs[0].builtin and "." not in request.inputs[0].param:
            [given] = request.inputs
            query = urlencode({name: spell(value) for name, value in json.loads(to_json(request.params)).items()})
            if len(query) <= LONGEST_QUERY:
                name, pieces = load(given)
                query = "&".join(filter(None, [urlencode({given.param: "body", "name": name}), query]))
                try:
                    return self._daemon.send("POST", f"{route}?{query}", pieces)
                except _errors.UnreadableError as error:
                    raise blame(given, error) from None
        return self._daemon.send("POST", route, [self._stored_params(request).encode()])

    def _mesh(self, request: Request) -> Mesh:
        return read_ply(self._file(request, "ply"))

    def _pixels(self, request: Request) -> NDArray[np.uint8]:
        return read_png(self._file(request, "png"))

    def _depth(self, request: Request) -> NDArray[np.float32]:
        return read_pfm(self._file(request, "pfm"))

    def _hits(self, request: Request, query: Query) -> Hits:
        params, hits = json.loads(self._stored_params(request)), []
        for first in range(0, max(len(query.rows), 1), ROWS_PER_REQUEST):
            rows = query.rows[first : first + ROWS_PER_REQUEST]
            body = to_json({"params": params, "max_distance": query.max_distance, query.name: rows})
            reply = json.loads(self._daemon.send("POST", "/v1/query/terrain", [body.encode()]))
            hits += [hit or MISS for hit in reply["hits"]]
            params["revision"] = reply.get("revision")  # A world may change between the requests.
        return Hits(
            np.array([hit["position"] for hit in hits], np.float64).reshape(-1, 3),
            np.array([hit["normal"] for hit in hits], np.float32).reshape(-1, 3),
            np.array([hit["material"] for hit in hits], str),
        )

    def _files(self, request: Request, format: str, writer: FileWriter) -> None:
        body = f'{{"kind":"{request.kind}","formats":["{format}"],"params":{self._stored_params(request)}}}'
        job = json.loads(self._daemon.send("POST", "/v1/jobs", [body.encode()]))
        route = f"/v1/jobs/{job['id']}"
        try:
            while job["status"] in ("queued", "running"):
                job = json.loads(self._daemon.send("GET", route, Prefer="wait=30"))
            if job["status"] != "succeeded":
                raise exception_for(job["error"]) if job["error"] else _errors.Error("the job was canceled")
            _errors.warn_of(job.get("notes", ()))
            for file in job["files"]:
                writer.write(file["name"], False, self._daemon.send("GET", f"{route}/files/{file['name']}"))
        finally:
            with contextlib.suppress(_errors.Error):
                self._daemon.send("DELETE", route)
