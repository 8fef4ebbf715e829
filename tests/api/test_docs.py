"""Runs the ```sh blocks of the README and of each page of the docs, in order, in an empty folder."""

import os
import re
import signal
import subprocess

import pytest

from daemon import BIN, PATIENCE, ROOT

SHOWN_ADDRESS = "127.0.0.1:8080"

# Without --fail, curl would save a refusal as if it were the result, and succeed.
PRELUDE = """set -euxo pipefail
curl() { [[ "$*" == *--fail-with-body* ]] || set -- --fail "$@"; command curl --noproxy '*' "$@"; }
"""


def script_of(page):
    """The page's commands. Those that build the project have run already, or this test would not."""
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return "".join(line for line in "".join(blocks).splitlines(keepends=True) if not re.match(r"make\b", line))


PAGES = [page for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]) if script_of(page).strip()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_shown_work(daemon, page, tmp_path):
    (tmp_path / "build").symlink_to(BIN.parent)
    script = PRELUDE + script_of(page).replace(SHOWN_ADDRESS, daemon.address)
    env = {**os.environ, "PATH": f"{BIN}:/usr/bin:{os.environ['PATH']}", "ISOFORGE_URL": daemon.url}
    with subprocess.Popen(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=5 * PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0, output.decode(errors="replace")[-3000:]
    assert [path.name for path in tmp_path.iterdir() if path.is_file() and not path.stat().st_size] == []


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
