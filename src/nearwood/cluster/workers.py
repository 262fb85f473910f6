"""A Dask client whose every failure, a stall included, ends in one clear message."""

import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import uuid4

from distributed import Client, Future, KilledWorker, default_client
from distributed.client import FutureCancelledError

from nearwood.kernels.budget import plain_budget
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.version import __version__

FIRST_WORKER_SECONDS = 8.0
# Long enough for Dask to restart a worker, or for one that paused to free its memory.
STALL_SECONDS = 30.0
_POLL_SECONDS = 0.5


class Worker(NamedTuple):
    address: str
    threads: int
    memory_limit: int  # bytes; 0 for none
    stuck: bool  # paused for lack of memory, with no task whose end would free some


class Workers:
    def __init__(self, client: Client | None = None) -> None:
        """Without a client, Dask's current one."""
        try:
            self.client = client or default_client()
        except ValueError:
            raise InputError("there is no Dask client; create a dask.distributed.Client first") from None
        self.present(FIRST_WORKER_SECONDS)
        with self._disconnection_reported():
            self._require_same_versions()

    def present(self, patience: float | None = None) -> list[Worker]:
        """The current workers. Waits up to `patience` seconds until at least one is taking tasks."""
        deadline, demand = time.monotonic() + (STALL_SECONDS if patience is None else patience), None
        while True:
            with self._disconnection_reported():
                found = self.client.sync(self._identity)["workers"]
            workers = [
                Worker(address, info["nthreads"], info["memory_limit"] or 0, _is_stuck(info))
                for address, info in sorted(found.items())
            ]
            if not all(worker.stuck for worker in workers):
                return workers
            if not workers:  # an adaptive cluster starts some only while a task waits
                with self._disconnection_reported():
                    demand = demand or self.client.submit(int, pure=False)
            # A job queue may take minutes to start the workers that were asked of it.
            if time.monotonic() > deadline and (workers or not getattr(self.client.cluster, "plan", None)):
                if workers:
                    raise InputError("every worker has paused for lack of memory; raise their --memory-limit")
                raise InputError("the scheduler has no workers; start some with `dask worker ADDRESS`")
            time.sleep(_POLL_SECONDS)

    def submit(self, task: Callable[..., Any], *arguments: Any, home: str | None = None, priority: int = 0) -> Future:
        """Run `task` on a worker: the one at `home` if it can. Futures among the arguments arrive as their values."""
        with self._disconnection_reported():
            return self.client.submit(
                _run,
                __version__,
                task,
                *arguments,
                pure=False,
                workers=home,
                allow_other_workers=home is not None,
                priority=priority,
                key=_fresh_key(task),
            )

    def send(self, value: Any) -> Future:
        """Put a value on the cluster. It is sent as a task, which unlike scattered data survives a worker's loss."""
        return self.submit(unchanged, value)

    def finish(self, future: Future) -> Future:
        """Wait for a task and raise its error, if any. Its value stays on the cluster."""
        with self._disconnection_reported():
            while not future.done():
                try:
                    future.exception(timeout=_POLL_SECONDS)
                except TimeoutError:
                    self.present()
            if future.status not in ("finished", "error"):
                future.result()
            error = future.exception() if future.status == "error" else None
        if isinstance(error, KilledWorker):
            raise InputError(
                "workers kept dying on the same task, most likely for lack of memory; "
                "raise their --memory-limit, or divide the table into smaller parts"
            )
        if error is not None:
            raise error.with_traceback(future.traceback())
        return future

    def result(self, future: Future) -> Any:
        self.finish(future)
        with self._disconnection_reported():
            return future.result()

    def results(self, description: str, futures: Sequence[Future]) -> list[Any]:
        """Gather the results. They are awaited in order, so the first failing task is the one reported."""
        with Progress(description, len(futures)) as progress:
            for future in futures:
                self.finish(future)
                progress.advance()
        with self._disconnection_reported():
            return self.client.gather(list(futures))

    async def _identity(self) -> dict[str, Any]:
        """Like `scheduler_info`, but raises instead of returning stale data when the scheduler has gone."""
        if self.client.status != "running":
            raise ConnectionError
        return await self.client.scheduler.identity()

    def _require_same_versions(self) -> None:
        # A function of the standard library, since any of ours would not unpickle where nearwood is missing.
        question = (pkgutil.resolve_name, "nearwood:__version__")
        try:
            versions = {"the scheduler": self.client.run_on_scheduler(*question)}
        except (ImportError, AttributeError):
            versions = {"the scheduler": None}
        answers = self.client.run(*question, on_error="return")
        versions |= {f"the worker at {at}": answer for at, answer in answers.items() if not isinstance(answer, OSError)}
        for node, version in versions.items():
            _require_version(node, version, __version__)

    @contextmanager
    def _disconnection_reported(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, FutureCancelledError | OSError):
                raise
            raise InputError("lost the connection to the Dask scheduler; check that it is still running") from None


def unchanged(value: Any) -> Any:
    return value


def _is_stuck(info: dict[str, Any]) -> bool:
    return info["status"] == "paused" and not info["metrics"].get("task_counts", {}).get("executing")


def _fresh_key(task: Callable[..., Any]) -> str:
    """A unique key that starts with the task's name, since Dask estimates durations by key prefix."""
    return f"nearwood_{task.__name__.strip('_').lower()}-{uuid4().hex}"


def _run(client_version: str, task: Callable[..., Any], *arguments: Any) -> Any:
    _require_version("a worker that joined later", __version__, client_version)
    plain_budget.waive()  # a worker lives long enough to repay loading Numba
    return task(*arguments)


def _require_version(node: str, version: object, wanted: str) -> None:
    if version != wanted:
        has = f"nearwood {version}" if isinstance(version, str) else "no nearwood"
        raise InputError(f"{node} has {has}, but the client has {wanted}; install the same version on every machine")
