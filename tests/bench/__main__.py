"""Runs the benchmarks named on the command line, or all of them."""

import importlib
import os
import re
import sys
from pathlib import Path

from harness import PEERS_MALLOC, Bench

if not PEERS_MALLOC.items() <= os.environ.items():
    os.execve(sys.executable, sys.orig_argv, {**os.environ, **PEERS_MALLOC})

names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
bench = Bench()
print(f"{processor[1] if processor else 'Unnamed processor'}, {bench.threads} threads")
for name in names:
    importlib.import_module(f"bench_{name}").run(bench)
print(f"\nTargets missed: {'; '.join(bench.missed) or 'none'}")
