import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("nearwood", deadline=None, derandomize=True, database=None)
settings.load_profile("nearwood")


@pytest.fixture(scope="session")
def course_data():
    folder = os.environ.get("NEARWOOD_COURSE_DATA")
    if not folder:
        pytest.skip("set NEARWOOD_COURSE_DATA to the folder of the course's files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def project_root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres", "mysql"])
def database(request):
    from databases import running

    with running(request.param) as started:
        yield started
