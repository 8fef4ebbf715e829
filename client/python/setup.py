"""Builds the library and the importer with the checkout's Makefile, and puts them inside the package."""

import importlib
import re
import shutil
import subprocess
import sys
import sysconfig
import types
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BINARIES = ["lib/libisoforge.so.0", "bin/isoforge-import"]
STUB_IMPORTS = """from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike
"""


def module(name):
    """One of the package's modules, without running __init__.py, which needs numpy."""
    sys.modules.setdefault("isoforge", types.ModuleType("isoforge")).__path__ = [str(HERE / "isoforge")]
    return importlib.import_module(f"isoforge.{name}")


def stubs():
    """__init__.py with a typed function for each kind, in place of the __getattr__ that makes them."""
    source = (HERE / "isoforge/__init__.py").read_text()
    kinds = module("_native").kinds().values()
    parts = source[: source.index("def __getattr__")], STUB_IMPORTS, *map(module("_signatures").stub, kinds)
    return "\n".join(parts)


class BuildWithLibrary(build_py):
    def run(self):
        super().run()
        subprocess.run(["make", "-C", ROOT, *(f"build/{name}" for name in BINARIES)], check=True)
        package = Path(self.build_lib, "isoforge")
        for name in BINARIES:
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "build" / name, package / name)
        (package / "__init__.pyi").write_text(stubs())


SCRATCH = ROOT / "build/python"
SCRATCH.mkdir(parents=True, exist_ok=True)
setup(
    version=re.search(r'VERSION "(.*)"', (ROOT / "server/engine/base/version.h").read_text())[1],
    packages=["isoforge"],
    package_data={"isoforge": ["py.typed"]},
    cmdclass={"build_py": BuildWithLibrary},
    options={
        "bdist_wheel": {"plat_name": sysconfig.get_platform()},  # ctypes serves every Python, but one processor.
        "build": {"build_base": str(SCRATCH)},
        "egg_info": {"egg_base": str(SCRATCH)},
    },
)
