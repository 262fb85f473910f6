import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from clusters import running_cluster, tied_frame, wait_until
from distributed import Client, LocalCluster
from sklearn.base import clone

from nearwood import InputError, KNNClassifier, __version__
from nearwood.api.cluster_estimators import ClusterClassifier
from nearwood.cluster import connection, workers
from nearwood.cluster import scatter as search
from nearwood.cluster.scatter import Queries

TRAIN, TEST = tied_frame(400), tied_frame(90, seed=1)
X, Y = TRAIN.drop(columns="label"), TRAIN["label"]


def test_killing_a_worker_mid_job_changes_nothing(client, monkeypatch):
    monkeypatch.setattr(search, "BATCH_ROWS", 10)
    spread = ClusterClassifier(client=client).fit(X, Y)
    model, training = spread.model_, spread._examples
    single, shares = KNNClassifier().fit(X, Y), []
    pids = client.run(os.getpid)
    queries = Queries.sent(training.sharded.workers, single._queries(TEST))
    for number, batch in enumerate(training.predictions(model, queries, True)):
        if number == 2:
            psutil.Process(pids[training.sharded.shards[0].home]).kill()
        shares.append(training.sharded.workers.result(batch)[1])
    assert np.array_equal(np.concatenate(shares), single.predict_proba(TEST))
    assert set(pids) - set(client.nthreads())


def test_a_tasks_own_error_is_not_taken_for_a_lost_connection(client, tmp_path):
    cluster = workers.Workers(client)
    with pytest.raises(FileNotFoundError):
        cluster.result(cluster.submit(os.stat, str(tmp_path / "absent")))


def test_a_closed_port_is_reported(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with (
            pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"),
            connection.connected(address),
        ):
            pass


def test_a_failed_connection_ends_with_one_line(project_root):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        options = ["-t", "species", "--cluster", f"tls://127.0.0.1:{unused.getsockname()[1]}"]
        command = [sys.executable, "-m", "nearwood", "tune", project_root / "samples/penguins.csv", *options]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


@pytest.mark.parametrize("address", ["", "locl", "tcp://127.0.0.1"])
def test_what_is_not_an_address_is_refused(address):
    with pytest.raises(InputError, match="'local' or a scheduler's address"), connection.connected(address):
        pass


def test_a_scheduler_without_workers_and_then_one_that_dies(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "FIRST_WORKER_SECONDS", 0)
    with running_cluster(tmp_path, workers=0) as (address, scheduler):
        with pytest.raises(InputError, match="no workers"), connection.connected(address):
            pass
        monkeypatch.setattr(connection, "CONNECT_SECONDS", 1)
        with monkeypatch.context() as patch:
            patch.setattr(workers.Workers, "present", lambda *_: [])
            with connection.connected(address) as cluster:
                patch.undo()
                waiting = cluster.submit(len, "never run")
                scheduler.kill()
                with pytest.raises(InputError, match="lost the connection"):
                    cluster.result(waiting)


def test_a_worker_with_another_version_is_named(tmp_path):
    (tmp_path / "old/nearwood").mkdir(parents=True)
    (tmp_path / "old/nearwood/__init__.py").write_text('__version__ = "0.0.1"')
    with (
        running_cluster(tmp_path, workers=1, PYTHONPATH=str(tmp_path / "old")) as (address, _),
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1, timeout=120)
        with pytest.raises(InputError, match=f"the worker at .* has nearwood 0.0.1, but the client has {__version__}"):
            ClusterClassifier(client=client).fit(X, Y)


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['distributed'] = None; import nearwood.cluster"
    assert (
        'pip install ".[cluster]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_a_local_cluster_listens_on_loopback_alone_and_leaves_nothing():
    me = psutil.Process()
    before = set(me.children(recursive=True))
    with connection.connected("local", 2) as cluster:
        started = [psutil.Process(pid) for pid in cluster.client.run(os.getpid).values()]
        scratch = {Path(info["local_directory"]) for info in cluster.client.scheduler_info()["workers"].values()}
        sockets = [each for process in [me, *started] for each in process.net_connections() if each.status == "LISTEN"]
        assert len(started) == 2
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    wait_until(lambda: not any(process.is_running() for process in started), 5)
    assert not any(folder.parent.parent.exists() for folder in scratch)
    assert all("resource_tracker" in " ".join(each.cmdline()) for each in set(me.children(recursive=True)) - before)


def test_an_adaptive_cluster_scales_up_from_nothing_and_an_estimator_clones():
    settings = {"processes": False, "host": "tcp://127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=0, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        model = clone(ClusterClassifier(KNNClassifier(1), client))
        assert model.client is client
        assert model.fit([[0], [9]], ["a", "b"]).predict([[8]]).tolist() == ["b"]
