"""The distance between two rows: what is learned from the training rows, and the definition in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from nearwood.registry import METRICS, SCALES
from nearwood.runtime.errors import InputError, require_choice
from nearwood.runtime.threads import run_all, spans
from nearwood.table.holdout import Examples
from nearwood.table.moments import column_deviations, column_extremes, column_means
from nearwood.table.table import Table

_CELLS_PER_TASK = 1 << 18


class Points(NamedTuple):
    """Rows ready to be measured: C-ordered arrays, with each gap in a number at its column's mean.

    Numbers are float64, except that a searcher keeps a large table that came as float32 in that type.
    """

    numbers: np.ndarray
    codes: np.ndarray

    def take(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.numbers[rows], self.codes[rows])


class Space(Protocol):
    """How far apart a user's rows are: the `distance` between them once they are `encoded`."""

    @property
    def distance(self) -> "Distance": ...

    def encoded(self, table: Table, threads: int = 1) -> Table: ...

    def column_terms(self, a: Table, b: Table) -> np.ndarray:
        """Pairs by the user's columns: what each adds to the sum behind the distance. Either table may be one row."""


@dataclass(frozen=True, eq=False)
class Distance:
    """It is also the plain `Space`, in which rows stay as they are."""

    metric: str
    means: np.ndarray  # per numeric column
    scales: np.ndarray  # per numeric column; positive, and infinite where the column contributes nothing
    mismatches: np.ndarray  # per categorical column, the term for two different levels

    @classmethod
    def measure(cls, examples: Examples, metric: str, scale: str | None, threads: int) -> Self:
        """The distance that these training rows define."""
        require_choice("metric", metric, METRICS)
        require_choice("scale", scale, SCALES)
        schema, over_parts = examples.schema, examples.require_rows().over_parts(threads)
        extremes = column_extremes(over_parts)
        means = column_means(over_parts, extremes)
        scales = np.ones(len(means))
        if scale is not None:
            with np.errstate(over="ignore"):
                scales = extremes.high - extremes.low
            if np.isinf(scales).any():
                name = schema.numeric[np.argmax(scales)].name
                raise InputError(f"the range of column {name!r} is too wide for a float64; divide it by 10")
            if scale == "standard":
                scales = np.maximum(column_deviations(over_parts, extremes, means), np.nextafter(0, 1))
            scales[extremes.low == extremes.high] = np.inf
        return cls(metric, means, scales, np.ones(len(schema.categorical)))

    @property
    def distance(self) -> Self:
        return self

    def encoded(self, table: Table, threads: int = 1) -> Table:
        return table

    def column_terms(self, a: Table, b: Table) -> np.ndarray:
        schema, terms = a.schema, self.terms(self.points(a), self.points(b))
        by_name = dict(zip((column.name for column in schema.numeric + schema.categorical), terms, strict=True))
        return np.column_stack([by_name[name] for name in schema.names])

    def points(self, table: Table) -> Points:
        """A float64 copy of a batch of rows, with the gaps filled."""
        numbers = np.array(table.stored, np.float64, order="C")
        np.copyto(numbers, self.means, where=np.isnan(numbers))
        return Points(numbers, np.array(table.codes, order="C"))

    def points_and_gaps(self, table: Table, threads: int, narrow: bool = True) -> tuple[Points, np.ndarray | None]:
        """Of a whole table, with a packed bit for each gap, if there is any. `narrow` rows may stay float32."""
        stored = table.stored
        numbers = np.empty(stored.shape, stored.dtype if narrow else np.float64)
        bits = np.zeros((len(numbers), (len(self.means) + 7) // 8), np.uint8)

        def copy(part: slice) -> bool:
            rows = numbers[part]
            rows[:] = stored[part]
            if has_gaps := stored.dtype == np.float64 and (gaps := np.isnan(rows)).any():
                np.copyto(rows, self.means, where=gaps)
                bits[part] = np.packbits(gaps, axis=1)
            return bool(has_gaps)

        has_gaps = run_all(copy, spans(len(table), _CELLS_PER_TASK // max(1, len(self.means))), threads)
        return Points(numbers, np.array(table.codes, order="C")), bits if any(has_gaps) else None

    def terms(self, a: Points, b: Points) -> Iterator[np.ndarray]:
        """What each column adds, numeric columns first. Columns lie along the last axis; the others broadcast."""
        for at, scale in enumerate(self.scales):
            term = np.subtract(a.numbers[..., at], b.numbers[..., at], dtype=np.float64)
            term /= scale
            yield np.multiply(term, term, out=term) if self.metric == "euclidean" else np.abs(term, out=term)
        for at, cost in enumerate(self.mismatch_costs):
            yield (a.codes[..., at] != b.codes[..., at]) * cost

    def between(self, a: Points, b: Points) -> np.ndarray:
        """The definition of the distance: the terms added in order, and for Euclidean their root."""
        with np.errstate(over="ignore", invalid="ignore"):
            terms = self.terms(a, b)
            total = next(terms)
            for term in terms:
                total += term
        return np.sqrt(total, out=total) if self.metric == "euclidean" else total

    @property
    def mismatch_costs(self) -> np.ndarray:
        """What a mismatch adds to the sum."""
        return self.mismatches**2 if self.metric == "euclidean" else self.mismatches
