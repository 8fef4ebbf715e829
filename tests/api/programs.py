"""Runs the command line and the viewer as a user would."""

import os
import subprocess

from daemon import BIN, PATIENCE


def client_env(**settings):
    """An environment in which a client reaches no daemon but the test's: nothing can listen on port 0."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ISOFORGE_", "WAYLAND_"))}
    return {**kept, "ISOFORGE_LISTEN": "127.0.0.1:0", **{name: str(value) for name, value in settings.items()}}


def run_client(program, *arguments, cwd=None, text=True, input=None, **settings):
    command = [BIN / program, *map(str, arguments)]
    env = client_env(**settings)
    return subprocess.run(command, cwd=cwd, env=env, input=input, capture_output=True, text=text, timeout=PATIENCE)
