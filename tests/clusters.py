"""Real Dask processes on loopback, and tables that are hard to divide."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pandas as pd
import psutil

WORKER_BYTES = 2_000_000_000


@contextmanager
def dask_process(folder, *arguments, **environment):
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *map(str, arguments), *quiet]
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(folder), **environment}
    process = psutil.Popen(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@contextmanager
def running_cluster(folder, workers, **worker_environment):
    """The address and the process of a new scheduler, with so many one-thread workers on their way."""
    with ExitStack() as stack:
        note = folder / "scheduler.json"
        scheduler = stack.enter_context(dask_process(folder, "scheduler", "--port", 0, "--scheduler-file", note))
        if workers:
            size = ["--nworkers", workers, "--nthreads", 1, "--memory-limit", WORKER_BYTES]
            stack.enter_context(dask_process(folder, "worker", "--scheduler-file", note, *size, **worker_environment))
        wait_until(lambda: note.exists() and note.read_text().rstrip().endswith("}"))
        yield json.loads(note.read_text())["address"], scheduler


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def tied_frame(rows, seed=0):
    """Few distinct values, gaps, copies, and a level and a class that only the last rows have."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "small": rng.integers(4, size=rows).astype(float),
            "large": 1.7e9 + rng.integers(6, size=rows) / 10,
            "wood": rng.choice(["oak", "elm", "ash"], rows).astype(object),
            "fine": np.where(rng.random(rows) < 0.5, rng.normal(size=rows).round(3), 0.0),
        }
    )
    frame["label"] = np.where(frame["small"] + rng.integers(3, size=rows) > 2, "high", "low").astype(object)
    frame.loc[rng.random(rows) < 0.1, "small"] = np.nan
    frame.loc[rng.random(rows) < 0.1, "wood"] = None
    frame.iloc[rows // 2 : rows // 2 + rows // 10] = frame.iloc[: rows // 10].to_numpy()
    frame.loc[rows - 3 :, ["wood", "label"]] = ["yew", "rare"]
    return frame


def cut(frame, edges):
    return [frame.iloc[start:stop] for start, stop in zip([0, *edges], [*edges, len(frame)], strict=True)]
