"""A pytest plugin that puts the API tests' daemons on PostgreSQL and S3:

PYTHONPATH=tests/cluster python3 -m pytest -p backend tests/api
"""

import atexit
import os
from contextlib import ExitStack
from functools import cache

from servers import S3, Postgres


@cache
def servers():
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Postgres()), stack.enter_context(S3())


# Daemons copy the environment, which has to hold the keys by then.
os.environ.update(servers()[1].env, ISOFORGE_TEST_BACKEND=__name__)


@cache
def extra_arguments(data_folder):
    """One store for each data folder, as with SQLite."""
    postgres, s3 = servers()
    return ["--database", postgres.new_database(), "--files", s3.new_prefix(), "--lease-seconds", "3"]
