"""Two one-thread Dask workers, each with less memory than the table needs, against the local engine on two threads."""

import logging
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import dask
import polars as pl
import psutil
from distributed import Client, LocalCluster

from benchmarks.tables import clusters
from nearwood.cluster.sharding import indexed_bytes
from nearwood.table.schema import Column, Schema

COLUMNS, K, PARTS, WORKERS = 20, 10, 80, 2
TARGET = 1.3
FEW_QUERIES = 200
# The estimate: a billion rows on workers of this size, filled this far.
BILLION, LARGE_THREADS, LARGE_BYTES, FILL, MANY_QUERIES = 10**9, 8, 32e9, 0.65, 100_000


class Run(NamedTuple):
    seconds: float
    client_bytes: int
    worker_bytes: int
    moved_bytes: int
    predictions: bytes


def markdown(rows: int = 20_000_000, queries: int = 10_000, limits: Sequence[float] = (3e9, 2e9)) -> str:
    with TemporaryDirectory(prefix="nearwood-bench-") as name:
        folder = Path(name)
        _write_tables(folder, rows, queries)
        _classify(folder, "test.parquet", "few.parquet")  # compiles the kernels, if need be
        local, runs = _classify(folder, "train", "test.parquet"), []
        for limit in limits:
            with _workers(folder, limit) as client:
                runs.append(_classify(folder, "train", "test.parquet", client))
                if limit == limits[0]:
                    few = _classify(folder, "train", "few.parquet", client)
    if any(run.predictions != local.predictions for run in runs):
        raise AssertionError("the cluster's predictions differ from the single machine's")
    return "\n".join([*_comparison(rows, queries, local, limits, runs), "", *_costs(rows, queries, runs[0], few)])


def _comparison(rows: int, queries: int, local: Run, limits: Sequence[float], runs: Sequence[Run]) -> Iterator[str]:
    yield (
        f"`nearwood classify -k {K}` on {rows:,} by {COLUMNS} rows ({_gb(8 * rows * COLUMNS)}) in {PARTS} Parquet "
        f"parts, with {queries:,} queries. Times are of the whole command, one run each, "
        f"with the workers already started. The predictions were identical. The target ratio is at most {TARGET}.\n"
    )
    yield "| where | time | ratio | peak memory, client | peak memory, largest worker |"
    yield "| --- | ---: | ---: | ---: | ---: |"
    yield f"| one process, {WORKERS} threads | {local.seconds:.1f} s | 1 | {_gb(local.client_bytes)} | |"
    for limit, run in zip(limits, runs, strict=True):
        yield (
            f"| {WORKERS} one-thread workers, each limited to {_gb(limit)} | {run.seconds:.1f} s "
            f"| {run.seconds / local.seconds:.2f} | {_gb(run.client_bytes)} | {_gb(run.worker_bytes)} |"
        )


def _costs(rows: int, queries: int, full: Run, few: Run) -> Iterator[str]:
    """Two runs that differ only in the number of queries tell the cost of a row from that of a query."""
    more = queries - FEW_QUERIES
    per_pair = WORKERS * (full.seconds - few.seconds) / more / rows
    per_row = WORKERS * few.seconds / rows - FEW_QUERIES * per_pair
    moved = (full.moved_bytes - few.moved_bytes) / more
    held = indexed_bytes(Schema(tuple(Column(f"x{at}") for at in range(COLUMNS))))
    workers = math.ceil(BILLION * held / (FILL * LARGE_BYTES))
    threads = workers * LARGE_THREADS
    yield f"| cost | measured on {WORKERS} workers | **estimate** for a billion rows on {workers} workers |"
    yield "| --- | ---: | ---: |"
    yield (f"| reading and indexing | {per_row * 1e6:.2f} thread-µs a row | {per_row * BILLION / threads:,.0f} s |")
    yield (
        f"| searching | {per_pair * 1e9:.3f} thread-ns a row and query "
        f"| {per_pair * BILLION * MANY_QUERIES / threads:,.0f} s for {MANY_QUERIES:,} queries |"
    )
    yield f"| bytes moved for a query | {moved:,.0f} | {moved * (workers - 1) / (WORKERS - 1):,.0f} |"
    yield (
        f"\nThe estimate has not been run. It assumes workers of {LARGE_THREADS} threads "
        f"and {LARGE_BYTES / 1e9:.0f} GB, enough of them to hold {held} bytes a row in {FILL:.0%} of their memory, "
        "cores like the measured ones, storage that keeps up, and costs in proportion to rows and to workers."
    )


def _write_tables(folder: Path, rows: int, queries: int) -> None:
    numbers, labels = clusters(rows + queries, COLUMNS)
    files = {f"train/part-{at}.parquet": slice(rows * at // PARTS, rows * (at + 1) // PARTS) for at in range(PARTS)}
    files |= {"test.parquet": slice(rows, None), "few.parquet": slice(rows, rows + FEW_QUERIES)}
    (folder / "train").mkdir()
    for name, span in files.items():
        frame = pl.DataFrame(numbers[span], orient="row").with_columns(label=labels[span])
        frame.write_parquet(folder / name, compression="snappy")
    os.sync()


@contextmanager
def _workers(folder: Path, limit: float) -> Iterator[Client]:
    """Dask's own defaults apply. It also puts them into this process's environment, which is restored."""
    with (
        patch.dict(os.environ),
        dask.config.set({"temporary-directory": str(folder)}),
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=int(limit),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        _classify(folder, "test.parquet", "few.parquet", client)  # a standing cluster has loaded its libraries
        yield client


def _classify(folder: Path, train: str, test: str, client: Client | None = None) -> Run:
    command = [sys.executable, "-m", "nearwood", "classify", train, test, "--target", "label", "-k", str(K)]
    command += ["--cluster", client.scheduler.address] if client else ["--threads", str(WORKERS)]
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()] if client else []
    moved, started = _bytes_sent(client), time.perf_counter()
    process = psutil.Popen([*command, "-o", "out.csv"], cwd=folder, stderr=subprocess.PIPE)
    peaks = dict.fromkeys([process, *workers], 0)
    while process.poll() is None:
        for each, peak in peaks.items():
            with suppress(psutil.NoSuchProcess):
                peaks[each] = max(peak, each.memory_info().rss)
        time.sleep(0.05)
    seconds, message = time.perf_counter() - started, process.communicate()[1].decode()
    if process.returncode or not all(worker.is_running() for worker in workers):
        raise RuntimeError(f"the command failed, or a worker died: {message}")
    client_peak = peaks.pop(process)
    predictions = (folder / "out.csv").read_bytes()
    return Run(seconds, client_peak, max(peaks.values(), default=0), _bytes_sent(client) - moved, predictions)


def _bytes_sent(client: Client | None) -> int:
    """By the workers so far, to each other and to clients."""
    if client is None:
        return 0
    return sum(client.run(lambda dask_worker: sum(t["compressed"] for t in dask_worker.transfer_outgoing_log)).values())


def _gb(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


if __name__ == "__main__":
    print(markdown())
