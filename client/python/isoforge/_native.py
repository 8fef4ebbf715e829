"""isoforge.h for ctypes. It needs no numpy."""

from __future__ import annotations

import ctypes as c
import functools
import json
import os
import types
from pathlib import Path
from typing import Any

from . import _errors

SONAME = "libisoforge.so.0"
MESH, PIXELS, DEPTH = 1, 2, 4

# By isoforge_status.
EXCEPTIONS = {
    1: _errors.InvalidError,
    2: _errors.NotFoundError,
    3: _errors.UnreadableError,
    4: _errors.TooLargeError,
    5: _errors.OutOfMemoryError,
    7: _errors.UnavailableError,
}


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("param", c.c_char * 512), ("message", c.c_char * 512)]

    def exception(self) -> _errors.Error:
        message, param = (text.decode(errors="replace") for text in (self.message, self.param))
        return EXCEPTIONS.get(self.status, _errors.Error)(message, param or None)


class Array(c.Structure):
    _fields_ = [("data", c.c_void_p), ("type", c.c_int), ("size", c.c_size_t * 3)]


class Input(c.Structure):
    _fields_ = [
        ("param", c.c_char_p),
        ("path", c.c_char_p),
        ("builtin", c.c_char_p),
        ("array", Array),
        ("faces", Array),
        ("axes", c.c_double * 9),
        ("origin", c.c_double * 3),
    ]


class Piece(c.Structure):
    _fields_ = [("name", c.c_char_p), ("continues", c.c_bool), ("data", c.c_void_p), ("size", c.c_size_t)]


Write = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.POINTER(Piece))


class Query(c.Structure):
    _fields_ = [("heights", c.c_void_p), ("rays", c.c_void_p), ("count", c.c_size_t), ("max_distance", c.c_double)]


class Request(c.Structure):
    _fields_ = [
        ("kind", c.c_char_p),
        ("params", c.c_char_p),
        ("inputs", c.POINTER(Input)),
        ("input_count", c.c_size_t),
        ("parts", c.c_uint),
        ("welded", c.c_bool),
        ("format", c.c_char_p),
        ("write", Write),
        ("user", c.c_void_p),
        ("query", Query),
    ]


class Result(c.Structure):
    """With the members of its mesh and its image in line. It frees the arrays that are still in it."""

    _fields_ = [
        ("vertex_count", c.c_size_t),
        ("triangle_count", c.c_size_t),
        *((name, c.c_void_p) for name in ("positions", "normals", "indices", "colors", "uvs")),
        ("origin", c.c_double * 3),
        ("width", c.c_int),
        ("height", c.c_int),
        ("pixels", c.c_void_p),
        ("depth", c.c_void_p),
        ("file", c.c_void_p),
        ("file_size", c.c_size_t),
        ("hits", c.c_void_p),
        ("notes", c.c_char_p),
    ]


class Context(c.c_void_p):
    pass


class Call(c.c_void_p):
    """ctypes makes one as isoforge_start() returns, so that not even a KeyboardInterrupt right then loses the call."""

    def release(self) -> int | None:
        address, self.value = self.value, None
        return address


class Block:
    """Owns an array that the library returned, for as long as numpy arrays view it."""

    _as_parameter_ = 0

    def __init__(self, address: int, typestr: str, shape: tuple[int, ...]) -> None:
        self._as_parameter_ = address
        self.__array_interface__ = {"version": 3, "data": (address, False), "typestr": typestr, "shape": shape}


DESTRUCTORS = {Result: "result_free", Context: "context_destroy", Call: "abandon", Block: "free"}
FUNCTIONS: dict[str, list[Any]] = {  # The result, then the arguments.
    "describe": [c.c_void_p, c.POINTER(Error)],
    "context_create": [Context, c.c_int, c.POINTER(Error)],
    "context_destroy": [None, c.c_void_p],
    "start": [Call, c.c_void_p, c.POINTER(Request), c.POINTER(Error)],
    "wait": [c.c_bool, c.c_void_p, c.c_double],
    "finish": [c.c_bool, c.c_void_p, c.POINTER(Result), c.POINTER(Error)],
    "abandon": [None, c.c_void_p],
    "bundle": [c.c_bool, c.c_char_p, c.POINTER(c.c_void_p), c.POINTER(c.c_size_t), c.POINTER(Error)],
    "result_free": [None, c.POINTER(Result)],
    "free": [None, c.c_void_p],
}


@functools.cache
def library() -> c.CDLL:
    """A wheel has it inside the package, and a checkout in its build folder."""
    package = Path(__file__).resolve().parent
    path = package / "lib" / SONAME if (package / "lib").is_dir() else package.parents[2] / "build" / "lib" / SONAME
    try:
        loaded = c.CDLL(str(path))
    except OSError as error:
        advice = "install the system's package that has it" if path.exists() else "run make first"
        raise _errors.UnavailableError(f"cannot load the library: {error}; {advice}") from None
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(loaded, f"isoforge_{name}")
        function.restype, function.argtypes = result, arguments
    # Each __del__ is the library's function. One in Python would swallow a KeyboardInterrupt that fell in it.
    for owner, name in DESTRUCTORS.items():
        method = functools.partial(types.MethodType, getattr(loaded, f"isoforge_{name}"))
        setattr(owner, "__del__", property(method))  # noqa: B010
    return loaded


@functools.cache
def kinds() -> dict[str, Any]:
    error = Error()
    text = library().isoforge_describe(error)
    if not text:
        raise error.exception()
    described = json.loads(c.string_at(text))
    library().isoforge_free(text)
    return {kind["name"]: kind for kind in described["kinds"]}


def bundle(path: str) -> bytes | None:
    """The file and its side files as a zip, or None if it has none."""
    address, size, error = c.c_void_p(), c.c_size_t(), Error()
    if not library().isoforge_bundle(os.fsencode(path), address, size, error):
        raise error.exception()
    try:
        return c.string_at(address, size.value) if address else None
    finally:
        library().isoforge_free(address)
