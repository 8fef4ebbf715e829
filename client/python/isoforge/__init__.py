"""Meshes, pictures and files of terrain, volumes, metaballs and morphs.

    mesh = isoforge.volume(array, surface_level=300, spacing=(2, 0.5, 0.5)).mesh()
    isoforge.terrain(preset="canyons").save("world.glb")
    isoforge.connect("http://host:8080").terrain(seed=7).picture(width=640)

Each kind is a function that returns a Scene, and help(isoforge.terrain) lists its parameters.
"""

from __future__ import annotations

from typing import Callable

from ._errors import (
    Error,
    InvalidError,
    Note,
    NotFoundError,
    OutOfMemoryError,
    TooLargeError,
    UnavailableError,
    UnreadableError,
)
from ._local import Context
from ._results import Hits, Mesh, Picture
from ._scene import Engine, Scene

__all__ = [
    "Context",
    "Engine",
    "Error",
    "Hits",
    "InvalidError",
    "Mesh",
    "NotFoundError",
    "Note",
    "OutOfMemoryError",
    "Picture",
    "Scene",
    "TooLargeError",
    "UnavailableError",
    "UnreadableError",
    "connect",
]

_default = Context()


def connect(url: str, token: str | None = None) -> Engine:
    """The same calls on the daemon at `url`. Left out, `token` is the variable ISOFORGE_TOKEN, if that is set."""
    from ._remote import Connection  # Importing http.client takes longer than most meshes do.

    return Connection(url, token)


def __getattr__(name: str) -> Callable[..., Scene]:
    """The kinds come from the library's tables, which are read when the first one is wanted."""
    if name.startswith("_") or name not in _default.kinds:
        raise AttributeError(f"module 'isoforge' has no attribute {name!r}")
    function = globals()[name] = _default.__getattr__(name)
    return function


def __dir__() -> list[str]:
    return [*__all__, *_default.kinds]
