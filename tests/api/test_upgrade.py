"""SQLite stores that releases wrote. tests/cluster has the same for PostgreSQL."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from daemon import BIN, Daemon
from old_store import RELEASES, assert_opens_whole
from workloads import eventually

# The upgrade's last statement rewrites so much that it spills into the log, and then never ends.
STALL = """
CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
CREATE TRIGGER stall AFTER UPDATE ON store BEGIN
    UPDATE jobs SET error = zeroblob(1000000);
    SELECT MAX(i) FROM endless;
END"""


@pytest.mark.skipif("ISOFORGE_TEST_BACKEND" in os.environ, reason="it concerns the data folder")
@pytest.mark.parametrize("release", RELEASES)
def test_an_old_store_opens_whole_even_after_a_kill_in_its_upgrade(tmp_path, release):
    old, data = RELEASES[release] / "sqlite", tmp_path / "data"
    shutil.copytree(old / "files", data / "files")
    with closing(sqlite3.connect(data / "isoforge.db")) as database:
        database.executescript((old / "dump.sql").read_text() + STALL)
        before = list(database.iterdump())

    log = data / "isoforge.db-wal"
    with subprocess.Popen([BIN / "isoforged", "--listen", "127.0.0.1:0", "--data", data]) as victim:
        try:
            eventually(lambda: log.exists() and log.stat().st_size > 1 << 20)
        finally:
            victim.kill()
    with closing(sqlite3.connect(data / "isoforge.db")) as database:
        assert list(database.iterdump()) == before
        database.executescript("DROP TRIGGER stall; DROP VIEW endless")

    with Daemon(tmp_path) as daemon:
        assert_opens_whole(daemon, old)
        daemon.stop()
        daemon.start()
        assert daemon.log.count("upgraded the store") == 1
