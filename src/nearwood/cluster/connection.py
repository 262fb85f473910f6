"""Reaching a scheduler, or starting workers on this machine, with none of Dask's logs on standard error."""

import asyncio
import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, LocalCluster
from distributed.deploy.utils import nprocesses_nthreads
from distributed.system import MEMORY_LIMIT

from nearwood.cluster.workers import Workers
from nearwood.runtime.errors import InputError
from nearwood.runtime.exits import unwinding_when_terminated
from nearwood.runtime.threads import thread_count

CONNECT_SECONDS = 5
LOOPBACK = "127.0.0.1"

# A preload script that silences a local worker's stderr. Its errors still reach the client as exceptions.
_MUTE = "import os\ndef dask_setup(worker):\n    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)\n"


@contextmanager
def connected(address: str, n_jobs: int | None = None) -> Iterator[Workers]:
    """The workers of the scheduler at `address`, or for "local", new ones with `n_jobs` threads among them."""
    with ExitStack() as stack:
        stack.enter_context(_quiet())
        client = _start_local(stack, thread_count(n_jobs)) if address == "local" else _connect(stack, address)
        yield Workers(client)


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


class _SelfClosingClient(Client):
    """Closes itself if it fails to connect. A half-open client hangs and prints a traceback as Python exits."""

    def start(self, **settings: Any) -> None:
        try:
            super().start(**settings)
        except BaseException:
            self.close()
            raise


def _connect(stack: ExitStack, address: str) -> Client:
    if not address.rstrip("/").rpartition(":")[2].isdecimal():
        raise InputError(f"the cluster must be 'local' or a scheduler's address, like tcp://host:8786, not {address!r}")
    try:
        return stack.enter_context(_SelfClosingClient(address, timeout=CONNECT_SECONDS, set_as_default=False))
    except OSError:
        problem = "check the address, that `dask scheduler` is running, and Dask's TLS settings if it uses TLS"
    except (ValueError, TypeError, RuntimeError, OverflowError) as error:
        problem = str(error)
    raise InputError(f"cannot reach a Dask scheduler at {address}: {problem}")


def _start_local(stack: ExitStack, threads: int) -> Client:
    processes, threads_each = nprocesses_nthreads(threads)
    stack.enter_context(unwinding_when_terminated())
    with _sigint_blocked():
        scratch = stack.enter_context(
            TemporaryDirectory(prefix="nearwood-", dir=dask.config.get("temporary-directory"))
        )
        # Dask always opens its HTTP ports. These settings keep them on loopback, with nothing to serve.
        settings: dict[str, list[str]] = {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}
        stack.enter_context(dask.config.set({**settings, "temporary-directory": scratch}))
        cluster = LocalCluster(
            n_workers=processes,
            threads_per_worker=threads_each,
            memory_limit=MEMORY_LIMIT // processes,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            silence_logs=logging.CRITICAL + 1,
            preload=[_MUTE],
            env={"POLARS_MAX_THREADS": str(threads_each)},
        )
        stack.enter_context(cluster)
        stack.callback(cluster.sync, _stop_workers, cluster)
        return stack.enter_context(Client(cluster, set_as_default=False))


async def _stop_workers(cluster: LocalCluster) -> None:
    """Stop the workers with a short timeout. By default Dask waits some seconds for their running tasks."""
    await asyncio.gather(*(nanny.close(timeout=1) for nanny in cluster.workers.values()), return_exceptions=True)


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Block SIGINT. Processes started here inherit the mask, so Ctrl-C interrupts only the client."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
