"""Runs the scripts in tests/web."""

import base64
import json
import os
import shutil
import subprocess

from daemon import BIN, PATIENCE, ROOT
from workloads import ENDLESS

CHROMIUM = os.environ.get("ISOFORGE_CHROMIUM") or shutil.which("chromium")


def run_script(script, daemon, **variables):
    env = {
        **daemon.env,
        "ISOFORGE_CLI": str(BIN / "isoforge"),
        "ISOFORGE_URL": daemon.url,
        "ISOFORGE_CHROMIUM": CHROMIUM or "",
        "ENDLESS_PARAMS": json.dumps(ENDLESS),
        "PATIENCE": str(PATIENCE),
        **variables,
    }
    command = ["node", ROOT / "tests/web" / script]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=10 * PATIENCE)
    assert result.returncode == 0, result.stdout[-16000:] + result.stderr


def decode_in_node(folder, cases, messages, *options):
    """What decode_messages.js prints."""
    path = folder / "recording.json"
    path.write_text(json.dumps({"cases": cases, "messages": [base64.b64encode(each).decode() for each in messages]}))
    return json.loads(subprocess.check_output(["node", ROOT / "tests/web/decode_messages.js", path, *options]))
