import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
import threadpoolctl

from nearwood import KNNClassifier
from nearwood.runtime import threads
from nearwood.runtime.threads import run_all, thread_count


@pytest.fixture
def model_and_rows():
    X = np.random.default_rng(0).normal(size=(20_000, 6))
    return KNNClassifier(n_jobs=2).fit(X, X[:, 0] > X[:, 1]), X[:3000] + 0.1


def test_an_error_cancels_the_tasks_under_way():
    stopped = threading.Event()

    def work(task):
        if task == 0:
            raise KeyError
        stopped.wait(60)

    with pytest.raises(KeyError):
        run_all(work, range(100), 2, stopped.set)
    assert stopped.is_set()


@pytest.mark.parametrize("count", [2, 5])
def test_results_and_the_first_error_come_in_task_order(count):
    def work(task):
        if task in (30, 31):
            raise IndexError(task)
        return -task

    assert run_all(work, range(30), count) == [-task for task in range(30)]
    with pytest.raises(IndexError, match="30"):
        run_all(work, range(90), count)


def test_threads_may_share_a_model_while_its_index_is_built(model_and_rows):
    model, rows = model_and_rows
    with ThreadPoolExecutor(6) as pool:
        parts = list(pool.map(model.predict_proba, np.split(rows, 100)))
    np.testing.assert_array_equal(np.concatenate(parts), model.predict_proba(rows))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_search(model_and_rows):
    model, rows = model_and_rows
    expected = model.predict(rows)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int((model.predict(rows) != expected).any()))
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_predicting_grows_only_by_its_output(dtype):
    rows = np.random.default_rng(0).normal(size=(600_000, 20)).astype(dtype)
    model, peaks = KNNClassifier().fit(rows[:100], np.arange(100) % 2), []
    model.predict(rows[:200])
    for count in (300_000, 600_000):
        tracemalloc.start()
        model.predict(rows[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 300_000 * 16


def test_a_long_search_shows_progress_and_stops_at_ctrl_c():
    program = """
import numpy as np, nearwood
X = np.random.default_rng(0).normal(size=(400_000, 40))
try:
    nearwood.KNNClassifier().fit(X, X[:, 0] > 0).predict(X)
except KeyboardInterrupt:
    print("interrupted")
"""
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=terminal, env=environment
    )
    os.close(terminal)
    shown = b""
    while b"Finding neighbours" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[0] == b"interrupted\n"
    os.close(screen)


def test_the_default_follows_joblib(monkeypatch):
    with joblib.parallel_config(n_jobs=3):
        assert (thread_count(None), thread_count(5)) == (3, 5)
    for backend in ("threading", "loky"):
        workers = 2 * joblib.cpu_count()
        assert joblib.Parallel(workers, backend=backend)(joblib.delayed(thread_count)(None) for _ in range(2)) == [1, 1]


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_the_default_follows_a_containers_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "_container_cores", partial(threads._container_cores, tmp_path))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert thread_count(None) == (cores or 64)


def test_blas_stays_limited_until_the_last_thread_leaves_and_is_then_restored():
    script = """
import threading, numpy, threadpoolctl
from nearwood.runtime.threads import single_threaded_blas

def note():
    print(threadpoolctl.threadpool_info()[0]["num_threads"], end=" ")

def overlap():
    with single_threaded_blas():
        turns.wait()
        turns.wait()
        note()

def alone():
    with single_threaded_blas():
        note()

(setter := threading.Thread(target=threadpoolctl.threadpool_limits, args=[2])).start()
setter.join()
turns = threading.Barrier(2)
with single_threaded_blas():
    (other := threading.Thread(target=overlap)).start()
    turns.wait()
turns.wait()
other.join()
note()
(other := threading.Thread(target=alone)).start()
other.join()
note()
"""
    if not threadpoolctl.ThreadpoolController().select(internal_api="openblas").info():
        pytest.skip("NumPy uses another BLAS")
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60).split() == list("1212")


@pytest.mark.skipif(
    (3, 12) <= sys.version_info < (3, 12, 3), reason="these start no thread once the main one has ended"
)
def test_blas_can_be_limited_on_a_thread_that_outlives_the_main_one():
    script = """
import threading
from nearwood.runtime.threads import single_threaded_blas

def late():
    threading.main_thread().join()
    with single_threaded_blas():
        print("limited")

with single_threaded_blas():
    threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "limited\n"
