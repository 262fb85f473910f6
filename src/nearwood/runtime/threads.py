"""Running GIL-free work on ordinary threads.

Threads live for one call, so nothing is shared between callers and nothing is left to break after a fork.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from numbers import Integral
from operator import call
from pathlib import Path
from typing import Any, TypeVar

from nearwood.runtime.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on.

    None also follows an enclosing `joblib.parallel_config`, and takes only its share within a worker of joblib's.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"the number of threads must be a whole number other than 0, not {n_jobs!r}")
    n_jobs = n_jobs or _joblib_jobs() or -1
    if n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT")]
    cores = min(cores, _container_cores() or cores, *(int(limit) for limit in limits if limit.isdecimal()))
    return max(1, cores + 1 + n_jobs)


def _joblib_jobs() -> int | None:
    """Its worker processes are told their share in OMP_NUM_THREADS. Its worker threads are not, so each takes one."""
    if (joblib := sys.modules.get("joblib.parallel")) is None:
        return None
    backend, n_jobs = joblib.get_active_backend()
    if backend.nesting_level:
        return None if threading.current_thread() is threading.main_thread() else 1
    return n_jobs


@cache
def _container_cores(root: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The CPU quota, if there is one. joblib reads it too, but the course commands must run on NumPy alone."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in files for word in (root / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    if 0 < length <= size:
        return [slice(0, length)]
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int, cancel: Callable[[], None] | None = None
) -> list[Result]:
    """Results in task order.

    An error or Ctrl-C drops the tasks that have not begun and waits for the others. So keep tasks short, or pass
    a `cancel` that ends them; this thread then stays free to call it.
    """
    if not tasks or (cancel is None and (threads == 1 or len(tasks) == 1)):
        return [work(task) for task in tasks]
    waiting, results, errors = deque(enumerate(tasks)), dict[int, Result](), dict[int, BaseException]()

    def take_turns() -> None:
        with suppress(IndexError):  # no task is left
            while True:
                at, task = waiting.popleft()
                try:
                    results[at] = work(task)
                except BaseException as error:
                    errors[at] = error
                    give_up()

    def give_up() -> None:
        waiting.clear()
        if cancel is not None:
            cancel()

    # Where it may, this thread takes turns too, which spares a short job the wait for one more thread.
    others = [threading.Thread(target=take_turns) for _ in range(min(threads, len(tasks)) - (cancel is None))]
    try:
        for thread in others:
            thread.start()
        if cancel is None:
            take_turns()
        for thread in others:
            thread.join()
    except BaseException:
        give_up()
        for thread in filter(threading.Thread.is_alive, others):
            thread.join()
        raise
    if errors:
        raise errors[min(errors)]
    return [results[at] for at in range(len(tasks))]


def ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The same items, none of which is None. Each is made on another thread while the one before is in use."""
    from concurrent.futures import ThreadPoolExecutor  # on use: it loads logging, which slows every start

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Matrix products round differently on different numbers of threads.

    Some libraries limit the calling thread. Others limit the whole process, so that limit holds until the last of the
    callers that overlap has left. threadpoolctl lets only one living thread set it, so a short-lived one does.
    """
    limit = partial(_thread_pools().limit, limits=1, user_api="blas")
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _on_brief_thread(limit))
    try:
        with limit():
            yield
    finally:
        with _blas_lock:
            first = _blas_limits.pop()
            if not _blas_limits:
                _on_brief_thread(first.restore_original_limits)


def _on_brief_thread(work: Callable[[], Result]) -> Result:
    return run_all(call, [work], 1, cancel=lambda: None)[0]


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
