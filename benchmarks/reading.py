"""Reading files, beside Polars' own read, which leaves text and dates as they are written."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.commands import python
from benchmarks.tables import flights_file
from benchmarks.timing import Result, Wanted, race
from nearwood import read_table

WITH_PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1]).describe()"


def numbers() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame({f"x{at}": rng.normal(size=2_000_000) for at in range(20)}).with_columns(y=pl.col("x0") > 0)


def results(wanted: Wanted) -> Iterator[Result]:
    tables = {"2,000,000 by 20": numbers, "NYC flights": lambda: pl.from_pandas(flights_file())}
    with TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "table.csv"), Path(folder, "table.parquet")
        for name, make in tables.items():
            (table := make()).write_csv(csv)
            table.write_parquet(parquet)
            for form, path, read in (("CSV", csv, pl.read_csv), ("Parquet", parquet, pl.read_parquet)):
                if wanted(job := f"read_table, {form}, {name}"):
                    yield race(job, 0.67, partial(read_table, path), {"Polars": partial(read, path)})
            if wanted(job := f"describe from CSV, whole process, {name}"):
                ours = python("-m", "nearwood", "describe", csv)
                yield race(job, 1, ours, {"pandas": python("-c", WITH_PANDAS, csv)}, budget=10)
