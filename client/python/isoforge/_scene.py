"""Scenes, and what runs them."""

from __future__ import annotations

import difflib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidError
from ._files import NUMBER_PLACE, FileWriter
from ._inputs import Query, Request, make_query, make_request
from ._results import Hits, Mesh, Picture
from ._signatures import docstring, main_input, signature

NOTEBOOK_SIZE = {"width": 800, "height": 450}


class Engine(ABC):
    """Runs scenes, in this process or on a daemon. It has a method for each kind, and is a context manager."""

    @property
    @abstractmethod
    def kinds(self) -> Mapping[str, Any]:
        """Each kind's description, formats and JSON Schema, by its name."""

    @abstractmethod
    def close(self) -> None:
        """Lets go of all that it holds. It can still be used afterwards."""

    @abstractmethod
    def _mesh(self, request: Request) -> Mesh: ...

    @abstractmethod
    def _pixels(self, request: Request) -> NDArray[np.uint8]: ...

    @abstractmethod
    def _depth(self, request: Request) -> NDArray[np.float32]: ...

    @abstractmethod
    def _file(self, request: Request, format: str) -> bytes | memoryview: ...

    @abstractmethod
    def _files(self, request: Request, format: str, writer: FileWriter) -> None: ...

    @abstractmethod
    def _hits(self, request: Request, query: Query) -> Hits: ...

    def __getattr__(self, name: str) -> Callable[..., Scene]:
        if name.startswith("_") or name == "kinds" or name not in self.kinds:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        function = self.__dict__[name] = kind_function(self, name)
        return function

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self.kinds]

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Scene:
    """A kind with its parameters. Making one computes nothing, and copies no array.

    Each method takes further parameters, which override the scene's, and reads the arrays and files as they are then.
    None stands for a parameter's default.
    """

    def __init__(self, engine: Engine, kind: str, params: Mapping[str, Any]) -> None:
        self.engine, self.kind, self.params = engine, kind, dict(params)
        self._properties: Mapping[str, Any] = engine.kinds[kind]["schema"]["properties"]
        self._check_names(params)

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._properties:
                advice = [f"; did you mean {near}?" for near in difflib.get_close_matches(name, self._properties, 1)]
                raise InvalidError(f"{self.kind} has no parameter {name!r}{''.join(advice)}", name)

    def _request(self, params: Mapping[str, Any], **fixed: Any) -> Request:
        self._check_names(params)
        return make_request(self.kind, self._properties, {**self.params, **params, **fixed})

    def mesh(self, **params: Any) -> Mesh:
        """The surface at `time`. For a volume's array, coordinate i runs along the array's axis i."""
        for_pictures = {name: None for name in self.params if "x-pictures-only" in self._properties[name]}
        return self.engine._mesh(self._request({**for_pictures, **params}, frames=None))

    def picture(self, **params: Any) -> Picture:
        """The scene at `time`, as a (height, width, 4) uint8 array."""
        return self.engine._pixels(self._request(params, frames=None)).view(Picture)

    def depth(self, **params: Any) -> NDArray[np.float32]:
        """For each of the picture's pixels, the distance along the view axis; 0 where nothing is hit."""
        return self.engine._depth(self._request(params, frames=None))

    def heights(self, places: ArrayLike, **params: Any) -> Hits:
        """Terrain's highest ground at each row of x and z, in world cells. The heights are `positions[:, 1]`."""
        return self.engine._hits(self._request(params), make_query(self.kind, "heights", places, None))

    def rays(self, rays: ArrayLike, max_distance: float | None = None, **params: Any) -> Hits:
        """Where each row of x, y, z, dx, dy and dz first meets terrain, within `max_distance` cells, or else 4096."""
        return self.engine._hits(self._request(params), make_query(self.kind, "rays", rays, max_distance))

    def encode(self, format: str, **params: Any) -> bytes:
        """The contents of one file in this format, such as "glb" or "png"."""
        return bytes(self.engine._file(self._request(params), checked_format(format)))

    def save(self, path: str | os.PathLike[str], format: str | None = None, **params: Any) -> list[Path]:
        """Writes a file in the format that its extension names, and returns the paths written.

        A name such as "frames/%04d.png" gets a file for each frame of the animation. With `frames` above 1, so does a
        plain name whose format holds one frame, as "name_0000.png" and so on. A tileset is a folder of this name.
        An OBJ's MTL and textures go beside it.
        """
        pattern, request = os.fspath(path), self._request(params)
        format = checked_format(format or Path(pattern).suffix[1:])
        if NUMBER_PLACE.search(pattern):
            request.params.setdefault("time", 0)  # Without it, a field morph's GLB is one file.
        with FileWriter(pattern, folder=format.lower() == "tiles") as writer:
            if writer.folder or NUMBER_PLACE.search(pattern) or request.params.get("frames", 1) != 1:
                self.engine._files(request, format, writer)
            elif self.kind == "morph" and format.lower() == "obj":
                self.engine._files(self._request({**params, "frames": 1}), format, writer)
            else:
                writer.write("", False, self.engine._file(request, format))
        return writer.written

    def _repr_png_(self) -> bytes:
        sized = any(self.params.get(name) for name in NOTEBOOK_SIZE)
        return self.encode("png", frames=None, **({} if sized else NOTEBOOK_SIZE))

    def __repr__(self) -> str:
        return f"<isoforge.Scene: {self.kind}({', '.join(self.params)})>"


def checked_format(format: str) -> str:
    if not (format.isascii() and format.isalnum()):
        raise InvalidError(f"{format!r} is no format; name one such as glb or png, or end the file's name with it")
    return format


def kind_function(engine: Engine, name: str) -> Callable[..., Scene]:
    kind = engine.kinds[name]
    first = main_input(kind)

    def function(*values: Any, **params: Any) -> Scene:
        if values:
            if first is None or first in params or len(values) > 1:
                raise TypeError(
                    f"{name}() takes {f'{first} once, and the other' if first else 'its'} parameters by name"
                )
            params[first] = values[0]
        return Scene(engine, name, params)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "isoforge"
    function.__doc__ = docstring(kind)
    function.__dict__["__signature__"] = signature(kind)
    return function
