import pytest
from clusters import WORKER_BYTES, running_cluster
from distributed import Client

from nearwood.cluster import placement as sharded
from nearwood.cluster import sharding as plan


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as (address, _):
        yield address


@pytest.fixture
def client(address):
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture
def cramped(monkeypatch):
    """Makes a row so large that a worker has room for 50, so that shards take turns and Dask spills them."""
    monkeypatch.setattr(plan, "PROCESS_BYTES", WORKER_BYTES)
    for measure in ("row_bytes", "indexed_bytes"):
        monkeypatch.setattr(sharded, measure, lambda schema: WORKER_BYTES // 16 // 50)
