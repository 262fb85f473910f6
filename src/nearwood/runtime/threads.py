"""Running GIL-free work on ordinary threads.

A pool lives for one call, so nothing is shared between callers and nothing is left to break after a fork.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from nearwood.runtime.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"the number of threads must be a whole number other than 0, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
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
    pool = ThreadPoolExecutor(min(threads, len(tasks)))
    try:
        return list(pool.map(work, tasks))
    except BaseException:
        if cancel is not None:
            cancel()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
