"""Runs tests/web/inspector_test.js, which drives the page in headless Chromium."""

import json
import os
import shutil
import subprocess

import pytest

from daemon import PATIENCE, ROOT
from workloads import ENDLESS

CHROMIUM = os.environ.get("ISOFORGE_CHROMIUM") or shutil.which("chromium")


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")
def test_the_inspector_in_a_browser(start_daemon):
    daemon = start_daemon(token="a/token=for(the)page")
    env = {
        **daemon.env,
        "ISOFORGE_URL": daemon.url,
        "ISOFORGE_CHROMIUM": CHROMIUM,
        "ENDLESS_PARAMS": json.dumps(ENDLESS),
    }
    command = ["node", ROOT / "tests/web/inspector_test.js"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=5 * PATIENCE)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr
