"""On a first run, a second process compiles the kernels that the command will need later.

Numba compiles on one thread at a time. The two processes share the results through the cache on disk.
"""

import atexit
import sys

from nearwood.registry import AUTO, KINDS, KNN, Kind


def compile_ahead(kinds: list[Kind], n_jobs: int | None) -> None:
    """If this process turns out to compile anything, have the other start on these kinds of model."""
    from nearwood.kernels.budget import on_first_compile
    from nearwood.runtime.threads import thread_count

    def start(folder: str) -> None:
        needed = [*kinds, KNN] if AUTO in kinds else kinds
        names = [kind.name for kind in needed if kind.kernels and folder not in kind.kernels]
        if names and thread_count(n_jobs) > 1:
            import subprocess

            quiet = subprocess.DEVNULL
            other = subprocess.Popen([sys.executable, "-Pm", __name__, *names], stdin=quiet, stdout=quiet, stderr=quiet)
            atexit.register(other.wait)
            atexit.register(other.terminate)

    on_first_compile[:] = [start]


def _use_each(names: list[str]) -> None:
    """Only kNN's table is large enough for the search's kernels, so the other kinds compile just their own."""
    import numpy as np

    from nearwood.kernels.budget import plain_budget
    from nearwood.table.frames import as_labels, as_table
    from nearwood.table.holdout import Examples

    for name in names:
        if name == KNN.name:
            plain_budget.waive()
        numbers = np.random.default_rng(0).integers(99, size=(3000 if name == KNN.name else 100, 3))
        examples = Examples(as_table(numbers, categorical=[2]), as_labels(numbers[:, 0] > numbers[:, 1]))
        KINDS[name].model.fit(examples, n_jobs=1).predict(examples.table, 1)


if __name__ == "__main__":
    _use_each(sys.argv[1:])
