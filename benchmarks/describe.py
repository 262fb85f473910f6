"""Summary statistics, beside pandas computing the same ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.tables import clusters, flights
from benchmarks.timing import Result, Wanted, race
from nearwood import describe

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def numbers(rows: int, columns: int, gaps: float = 0) -> pd.DataFrame:
    values = clusters(rows, columns)[0].round(3)
    values[np.random.default_rng(1).random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values).add_prefix("x")


TABLES = {
    "52 by 10": partial(numbers, 52, 10),
    "1,000,000 by 20": partial(numbers, 1_000_000, 20),
    "1,000,000 by 20 with gaps": partial(numbers, 1_000_000, 20, 0.05),
    "10,000 by 500": partial(numbers, 10_000, 500),
    "NYC flights": flights,
}


def with_pandas(frame: pd.DataFrame) -> list[object]:
    """All but the density mode, which pandas lacks. One count of the values gives the mode and the distinct ones."""
    numeric = frame.select_dtypes("number")
    columns = [numeric[name] for name in numeric] + [pd.Series(numeric.to_numpy().ravel())]
    counts = [column.value_counts(sort=False) for column in columns]
    return [
        [(c.count(), c.min(), c.max(), c.mean(), c.var(ddof=0), c.quantile(QUANTILES)) for c in columns],
        [(len(count), count.idxmax(), count.max()) for count in counts],
        [frame[name].value_counts(dropna=False) for name in frame if name not in numeric],
        numeric.corr(),
    ]


def results(wanted: Wanted) -> Iterator[Result]:
    for name, make in TABLES.items():
        if wanted(job := f"describe, {name}"):
            frame = make()
            yield race(job, 2, partial(describe, frame), {"pandas": partial(with_pandas, frame)})
