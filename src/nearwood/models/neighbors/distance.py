"""The distance between two rows: what is learned from the training rows, and the definition in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearwood.data.moments import OverParts, column_deviations, column_extremes, column_means
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import run_all, spans

METRICS = ("manhattan", "euclidean")
SCALES = ("standard", "range", None)

_CELLS_PER_TASK = 1 << 19


class Points(NamedTuple):
    """Rows ready to be measured: C-ordered arrays, with each gap in a number at its column's mean."""

    numbers: np.ndarray
    codes: np.ndarray

    def take(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True, eq=False)
class Distance:
    metric: str
    means: np.ndarray  # per numeric column
    scales: np.ndarray  # per numeric column; positive, and infinite where the column contributes nothing
    mismatches: np.ndarray  # per categorical column, the term for two different levels

    @classmethod
    def measure(cls, schema: Schema, over_parts: OverParts, metric: str, scale: str | None) -> Self:
        """The distance that these training rows define."""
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

    def points(self, table: Table, threads: int = 1) -> Points:
        """A copy of the table's rows, with the gaps filled."""
        return self.points_and_gaps(table, threads)[0]

    def points_and_gaps(self, table: Table, threads: int) -> tuple[Points, np.ndarray | None]:
        """Also where the gaps were, if anywhere, as a packed bit for each number."""
        numbers = np.empty(table.numbers.shape)
        bits = np.zeros((len(numbers), (len(self.means) + 7) // 8), np.uint8)

        def copy(part: slice) -> bool:
            rows = numbers[part]
            rows[:] = table.numbers[part]
            if has_gaps := (gaps := np.isnan(rows)).any():
                np.copyto(rows, self.means, where=gaps)
                bits[part] = np.packbits(gaps, axis=1)
            return bool(has_gaps)

        has_gaps = run_all(copy, spans(len(table), _CELLS_PER_TASK // max(1, len(self.means))), threads)
        return Points(numbers, np.array(table.codes, order="C")), bits if any(has_gaps) else None

    def terms(self, a: Points, b: Points) -> Iterator[np.ndarray]:
        """What each column adds, numeric columns first. Columns lie along the last axis; the others broadcast."""
        for at, scale in enumerate(self.scales):
            term = a.numbers[..., at] - b.numbers[..., at]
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
