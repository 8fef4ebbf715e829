"""Exceptions and warnings."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable


class Error(Exception):
    """Any failure of isoforge. `param` names the parameter at fault, or a path inside it, or is None."""

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.param = param


class InvalidError(Error, ValueError):
    """A parameter or an array is wrong."""


class NotFoundError(Error, FileNotFoundError):
    """An input file does not exist."""


class UnreadableError(Error, ValueError):
    """An input file is malformed, or cannot be opened."""


class TooLargeError(Error, ValueError):
    """The request passes a limit, or cannot fit in memory."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out on the way."""


class UnavailableError(Error):
    """Something that the request needs is missing or busy: the library, EGL, or a daemon."""


class Note(UserWarning):
    """What to know of a result that succeeded, such as a parameter that had no effect."""


def warn_of(notes: Iterable[str]) -> None:
    """Each warning points at the nearest caller outside this package."""
    for note in notes:
        level, frame = 1, inspect.currentframe()
        while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
            level, frame = level + 1, frame.f_back
        warnings.warn(note, Note, stacklevel=level)
