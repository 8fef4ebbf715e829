import json
import os
import subprocess
from pathlib import Path

import pytest

from daemon import ROOT, Daemon
from stream_client import Stream


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One daemon, shared by the tests that need no settings of their own."""
    # It can go unused for minutes, and must not drop the session's connection just as a request is sent on it.
    with Daemon(tmp_path_factory.mktemp("daemon"), "--idle-seconds", 86400) as shared:
        yield shared


@pytest.fixture
def stream(daemon):
    with Stream(daemon) as opened:
        yield opened


@pytest.fixture
def start_daemon(tmp_path_factory):
    """Starts daemons of the test's own, with Daemon's arguments, and stops them afterwards."""
    started = []

    def start(*arguments, **options):
        started.append(Daemon(tmp_path_factory.mktemp("daemon"), *arguments, **options))
        return started[-1]

    yield start
    for own in started:
        own.stop()


@pytest.fixture(scope="session")
def samples():
    """The folder of real meshes, particles and volumes."""
    if not os.environ.get("ISOFORGE_SAMPLES"):
        pytest.skip("ISOFORGE_SAMPLES is not set")
    return Path(os.environ["ISOFORGE_SAMPLES"])


@pytest.fixture(scope="session")
def validate_glb():
    """Passes a GLB through the Khronos validator, demands no error or warning, and returns the report's `info`."""

    def validate(glb):
        result = subprocess.run(["node", ROOT / "tests/web/validate_glb.js"], input=glb, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        report = json.loads(result.stdout)
        assert report["issues"]["numErrors"] + report["issues"]["numWarnings"] == 0, report["issues"]["messages"][:5]
        return report["info"]

    return validate
