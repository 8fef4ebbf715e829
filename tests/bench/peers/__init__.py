"""Small C++ programs that time other libraries."""

import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
BUILT = FOLDER.parents[2] / "build" / "peers"


def build(name, *libraries):
    """Compiles NAME.cpp unless that is done already, and returns the program's path."""
    source, program = FOLDER / f"{name}.cpp", BUILT / name
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        BUILT.mkdir(parents=True, exist_ok=True)
        flags = ["-std=c++17", "-O3", "-march=native", "-DNDEBUG", *(f"-l{library}" for library in libraries)]
        subprocess.run(["nice", "g++", source, "-o", program, *flags], check=True)
    return program
