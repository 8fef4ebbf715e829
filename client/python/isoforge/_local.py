"""Scenes that run in this process."""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InvalidError, warn_of
from ._files import FileWriter
from ._inputs import DTYPES, Input, Query, Request, to_json
from ._results import Hits, Mesh
from ._scene import Engine
from ._transfer import read_ply, write_npy

SIGNAL_SECONDS = 0.02  # How often a waiting thread lets Python run its signal handlers.
HIT = np.dtype([("position", "=f8", 3), ("normal", "=f4", 3), ("material", "=i4")])
TYPE_NUMBERS = {dtype: number for number, dtype in enumerate(DTYPES)}


def take(result: _native.Result, member: str, typestr: str, *shape: int) -> NDArray[Any]:
    address = getattr(result, member)
    setattr(result, member, None)
    return np.asarray(_native.Block(address, typestr, shape)) if address else np.empty(shape, typestr)


def lend(array: NDArray[Any], to: _native.Array) -> None:
    to.data, to.type, to.size = array.ctypes.data, TYPE_NUMBERS[array.dtype], array.shape[::-1]


def fill_input(given: Input, to: _native.Input) -> None:
    to.param = given.param.encode()
    if given.path is not None:
        to.path = os.fsencode(given.path)
    if given.builtin is not None:
        to.builtin = given.builtin.encode()
    if given.array is not None:
        lend(given.array, to.array)
    if given.faces is not None:
        lend(given.faces, to.faces)
    for axis, coordinate in enumerate(given.axes):
        to.axes[3 * axis + coordinate] = 1


def has_records(given: Input) -> bool:
    return given.array is not None and given.array.dtype.names is not None


def saved(given: Input, path: str) -> Input:
    """The library takes named arrays only in a file."""
    assert given.array is not None
    with open(path, "wb") as file:
        write_npy(file, given.array)
    return Input(given.param, path=path)


def threads_from_environment() -> int:
    text = os.environ.get("ISOFORGE_THREADS") or "0"
    if not text.isdecimal():
        raise InvalidError(f"ISOFORGE_THREADS must be a whole number, not {text!r}")
    return int(text)


class Context(Engine):
    """Runs scenes in this process, one at a time, with threads and caches of its own. Any thread may use it.

    Left out, `threads` is the variable ISOFORGE_THREADS, or else every processor that the process may use.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads
        self._handle: _native.Context | None = None

    @property
    def kinds(self) -> Mapping[str, Any]:
        return _native.kinds()

    def close(self) -> None:
        self._handle = None  # Calls that are under way hold it until they end.

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (self.threads,)

    def _open(self) -> _native.Context:
        error = _native.Error()
        threads = threads_from_environment() if self.threads is None else self.threads
        handle: _native.Context = _native.library().isoforge_context_create(threads, error)
        if not handle:
            raise error.exception()
        self._handle = handle
        return handle

    def _run(self, request: Request, **output: Any) -> _native.Result:
        if any(map(has_records, request.inputs)):
            with tempfile.TemporaryDirectory(prefix="isoforge-") as folder:
                files = [
                    saved(given, os.path.join(folder, f"{index}.npy")) if has_records(given) else given
                    for index, given in enumerate(request.inputs)
                ]
                return self._run(request._replace(inputs=files), **output)
        library, handle = _native.library(), self._handle or self._open()
        inputs = (_native.Input * len(request.inputs))()
        for index, given in enumerate(request.inputs):
            fill_input(given, inputs[index])
        native = _native.Request(request.kind.encode(), to_json(request.params).encode(), inputs, len(inputs), **output)
        result, error = _native.Result(), _native.Error()
        call = library.isoforge_start(handle, native, error)
        try:
            while call and not library.isoforge_wait(call, SIGNAL_SECONDS):
                pass
            if not call or not library.isoforge_finish(call.release(), result, error):
                raise error.exception()
        finally:
            del call  # A traceback would keep it running. This abandons it, unless it is finished.
        if result.notes:
            warn_of(result.notes.decode(errors="replace").splitlines())
        return result

    def _mesh(self, request: Request) -> Mesh:
        if "attributes" in request.params:  # An isoforge_mesh has no place for them.
            return read_ply(bytes(self._file(request, "ply")))
        result = self._run(request, parts=_native.MESH, welded=True)
        count, origin = result.vertex_count, result.origin[:]
        positions = take(result, "positions", "=f4", count, 3)
        return Mesh(
            positions + np.array(origin) if any(origin) else positions,
            take(result, "indices", "=i4", result.triangle_count, 3),
            take(result, "normals", "=f4", count, 3),
            take(result, "colors", "|u1", count, 4) if result.colors else None,
            take(result, "uvs", "=f4", count, 2) if result.uvs else None,
        )

    def _pixels(self, request: Request) -> NDArray[np.uint8]:
        result = self._run(request, parts=_native.PIXELS)
        return take(result, "pixels", "|u1", result.height, result.width, 4)

    def _depth(self, request: Request) -> NDArray[np.float32]:
        result = self._run(request, parts=_native.DEPTH)
        return take(result, "depth", "=f4", result.height, result.width)

    def _hits(self, request: Request, query: Query) -> Hits:
        count = len(query.rows)
        native = _native.Query(
            count=count, max_distance=query.max_distance or 0, **{query.name: query.rows.ctypes.data}
        )
        hits = take(self._run(request, query=native), "hits", "|u1", count * HIT.itemsize).view(HIT)
        names = np.array([*self.kinds[request.kind]["materials"], ""])
        return Hits(hits["position"], hits["normal"], names.take(hits["material"]))

    def _file(self, request: Request, format: str) -> memoryview:
        result = self._run(request, format=format.encode())
        return take(result, "file", "|u1", result.file_size).data

    def _files(self, request: Request, format: str, writer: FileWriter) -> None:
        failures: list[Exception] = []

        def write(_: int, pointer: Any) -> bool:
            """It runs on one of the library's threads, where an exception would be lost."""
            try:
                piece = pointer.contents
                data = (ctypes.c_char * piece.size).from_address(piece.data) if piece.size else b""
                writer.write(piece.name.decode(), piece.continues, memoryview(data))
            except Exception as error:
                failures.append(error)
            return not failures

        try:
            self._run(request, format=format.encode(), write=_native.Write(write))
        except Exception:
            if failures:
                raise failures[0] from None
            raise
