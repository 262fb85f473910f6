"""Each row's strongest reasons as columns of a result, with the cells as the user's file has them."""

from typing import Any

import numpy as np
import polars as pl

from nearwood.analysis.reasons import strongest
from nearwood.io.write_frames import plain_column
from nearwood.table.conversion import source_names
from nearwood.table.dataset import Dataset


def reason_columns(batch: Dataset, chosen: np.ndarray, effects: np.ndarray, count: int) -> dict[str, Any]:
    """As in `reason_1` "plan = yes" and `effect_1` 0.42. `effects` are those of the `chosen` rows."""
    schema, columns = batch.table.schema, strongest(effects, count)
    names, sizes = source_names(batch.parts[0], schema, True), np.take_along_axis(effects, columns, 1)
    texts, places, found = [pl.Series([None], dtype=pl.String)], np.zeros(columns.shape, np.int64), {}
    for at in np.unique(columns[sizes != 0]).tolist():
        rows, ranks = np.nonzero((columns == at) & (sizes != 0))
        name = names[schema.names[at]]
        cells = plain_column(batch.as_written(name).gather(chosen[rows]))
        written = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells
        places[rows, ranks] = sum(map(len, texts)) + np.arange(len(rows))
        written = written.cast(pl.String).str.strip_chars().replace("", None)
        texts.append((f"{name} = " + written).fill_null(f"{name} is missing"))
    whole = pl.concat(texts)
    for rank in range(columns.shape[1]):
        found[f"reason_{rank + 1}"] = whole.gather(places[:, rank])
        found[f"effect_{rank + 1}"] = pl.Series(sizes[:, rank]).replace(0, None).round_sig_figs(4)
    return found
