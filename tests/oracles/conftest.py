import pytest

from daemon import Daemon


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--idle-seconds", 86400) as shared:
        yield shared
