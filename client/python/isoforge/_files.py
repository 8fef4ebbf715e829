"""Writes a scene's files under the name that the user gave, as the command line does."""

from __future__ import annotations

import re
from pathlib import Path

NUMBER_PLACE = re.compile(r"%(\d{0,2})d")
SIDE_FILE = re.compile(r"surface-[\w-]+\.\w+")  # An OBJ's MTL and textures, which it knows by their names.


class FileWriter:
    """A context manager. A file gets its name only once it is whole, so a failure leaves no half of one."""

    def __init__(self, pattern: str, folder: bool = False) -> None:
        self.pattern, self.folder = pattern, folder
        self.written: list[Path] = []
        self.current: Path | None = None

    def path_for(self, name: str) -> Path:
        """`name` is the engine's, which has a number where each frame is a file."""
        if self.folder:
            return Path(self.pattern, Path(name).name)
        if SIDE_FILE.fullmatch(name):
            return self.path_for("").with_name(name)
        number = re.search(r"_(\d+)\.", name)
        frame = number[1] if number else "0"
        if NUMBER_PLACE.search(self.pattern):
            return Path(NUMBER_PLACE.sub(lambda place: str(int(frame)).zfill(int(place[1] or 0)), self.pattern, 1))
        path = Path(self.pattern)
        return path.with_name(f"{path.stem}_{frame}{path.suffix}") if number else path

    def write(self, name: str, continues: bool, data: bytes | memoryview) -> None:
        if not continues or not self.current:
            self.finish()
            path = self.path_for(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            self.current = path
        with open(partial(self.current), "ab" if continues else "wb") as file:
            file.write(data)

    def finish(self) -> None:
        if self.current:
            partial(self.current).replace(self.current.resolve())
            self.written.append(self.current)
            self.current = None

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.finish()
        finally:
            if self.current and partial(self.current) != self.current.resolve():
                partial(self.current).unlink(missing_ok=True)


def partial(path: Path) -> Path:
    """Where a file is written. A link is written through, and a device or a pipe cannot be replaced by renaming."""
    target = path.resolve()
    return target if target.exists() and not target.is_file() else target.with_name(target.name + ".part")
