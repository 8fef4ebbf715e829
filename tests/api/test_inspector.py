"""Runs the tests in tests/web, which drive the page in headless Chromium."""

import json
import os
import shutil
import subprocess

import pytest

from daemon import BIN, PATIENCE, ROOT
from workloads import ENDLESS

CHROMIUM = os.environ.get("ISOFORGE_CHROMIUM") or shutil.which("chromium")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium, and ISOFORGE_CHROMIUM is not set")


def run_in_browser(script, daemon):
    env = {
        **daemon.env,
        "ISOFORGE_CLI": str(BIN / "isoforge"),
        "ISOFORGE_URL": daemon.url,
        "ISOFORGE_CHROMIUM": CHROMIUM,
        "ENDLESS_PARAMS": json.dumps(ENDLESS),
        "PATIENCE": str(PATIENCE),
    }
    command = ["node", ROOT / "tests/web" / script]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=10 * PATIENCE)
    assert result.returncode == 0, result.stdout[-16000:] + result.stderr


def test_the_inspector_in_a_browser(start_daemon):
    run_in_browser("inspector_test.js", start_daemon(token="a/token=for(the)page"))


def test_dropped_files_and_folders_give_the_assets_that_the_command_line_does(start_daemon):
    run_in_browser("side_files_test.js", start_daemon())


def test_exports_url_and_screen_agree_after_random_actions(start_daemon):
    run_in_browser("random_test.js", start_daemon())
