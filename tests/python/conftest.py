import pytest

import isoforge
from daemon import Daemon


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--idle-seconds", 86400, token="a-token-for-the-tests") as shared:
        yield shared


@pytest.fixture
def remote(daemon):
    with isoforge.connect(daemon.url, token=daemon.token) as connection:
        yield connection


@pytest.fixture(params=["local", "remote"])
def engine(request):
    """Each test that takes it runs both in this process and on a daemon."""
    return isoforge if request.param == "local" else request.getfixturevalue("remote")
