"""One column of a file, and the ways to read it. Each is worked out once, when it is first asked for."""

import unicodedata
from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from nearwood.data.files.values.dates import MICROSECONDS_A_DAY, looks_like_date, written_dates
from nearwood.data.files.values.numbers import looks_like_number, plain_numbers, written_numbers
from nearwood.data.files.values.readings import Readings
from nearwood.data.files.values.words import may_be_gap

_SAMPLED_VALUES = 200
_LONGEST_GAP = 16


class FileColumn:
    def __init__(self, cells: pl.Series, missing: tuple[str, ...] = ()) -> None:
        dtype = cells.dtype
        self.is_nested = dtype.is_nested() or dtype in (pl.Binary, pl.Object)
        self.is_date = dtype in (pl.Date, pl.Datetime)
        self.is_number = dtype.is_numeric() or dtype in (pl.Duration, pl.Time)
        if self.is_nested:
            cells = cells.is_not_null().cast(pl.String).replace_strict({"true": "[...]"}, default=None)
        elif dtype.is_float():
            cells = cells.fill_nan(None)
        elif not (self.is_date or self.is_number or dtype == pl.Boolean):
            cells = cells.cast(pl.String)
        self.cells = cells
        self.is_text = cells.dtype == pl.String
        self.missing = missing
        self.gap_words: set[str] = set()  # how the gaps among its numbers are spelled, once it has been `read`

    @cached_property
    def _factorized(self) -> tuple[pl.Series, np.ndarray]:
        cells = self.cells
        if cells.dtype in (pl.Duration, pl.Time):
            cells = pl.Series(self._stored_numbers(), nan_to_null=True)
        text = cells.cast(pl.String)
        distinct = text.unique(maintain_order=True).drop_nulls()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64)
        return distinct, (codes.fill_null(len(distinct)) if codes.has_nulls() else codes).to_numpy()

    @property
    def distinct(self) -> pl.Series:
        """Each value as text, in order of first appearance."""
        return self._factorized[0]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self._factorized[1], minlength=len(self.distinct) + 1)[:-1]

    def spread(self, of_distinct: np.ndarray, of_empty: float) -> np.ndarray:
        """For each row, what `of_distinct` holds for its value."""
        return np.append(of_distinct, np.array(of_empty, of_distinct.dtype)).take(self._factorized[1])

    def read(self, kind: str) -> tuple[Readings, np.ndarray]:
        """The cells as numbers or dates, and the rows of the strays: cells that are neither those nor gaps."""
        return self._dates if kind == "date" else self._numbers

    @cached_property
    def _numbers(self) -> tuple[Readings, np.ndarray]:
        if self.is_number or self.cells.dtype == pl.Boolean:
            values = self._without_missing(self._stored_numbers())
            return Readings(values, values), np.empty(0, np.intp)
        if self.is_text and self._starts_with_numbers() and (plain := plain_numbers(self.cells)):
            unread = np.flatnonzero(np.isnan(plain.values()))
            words = (
                self.cells.gather(unread).drop_nulls().unique().head(_SAMPLED_VALUES).to_list() if len(unread) else []
            )
            if all(may_be_gap(word, self.missing) for word in words):
                self.gap_words = {word.strip() for word in words}
                if self.missing:
                    plain = Readings(self._without_missing(plain.first), self._without_missing(plain.second))
                return plain, np.empty(0, np.intp)
        return self._by_distinct(looks_like_number, lambda: written_numbers(self.distinct, self.counts))

    @cached_property
    def _dates(self) -> tuple[Readings, np.ndarray]:
        if self.is_date:
            days = self.cells.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
            return Readings(days, days), np.empty(0, np.intp)
        return self._by_distinct(looks_like_date, lambda: written_dates(self.distinct))

    def _starts_with_numbers(self) -> bool:
        sample = self.cells.head(32).to_list()
        return not any(sample) or any(text and text[-1].isdigit() and not text[0].isalpha() for text in sample)

    def _stored_numbers(self) -> np.ndarray:
        cells = self.cells
        if cells.dtype == pl.Time:
            return cells.to_physical().to_numpy() / (1000 * MICROSECONDS_A_DAY)
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds().to_numpy() / MICROSECONDS_A_DAY
        return cells.cast(pl.Float64).to_numpy()

    def _without_missing(self, values: np.ndarray) -> np.ndarray:
        """Numbers that the user says stand for a gap, such as -999."""
        if not self.missing:
            return values
        return np.where(np.isin(values, pl.Series(self.missing).cast(pl.Float64, strict=False)), np.nan, values)

    def _by_distinct(self, looks: Callable[[str], bool], parse: Callable[[], Readings]) -> tuple[Readings, np.ndarray]:
        if any(looks(unicodedata.normalize("NFKC", text)) for text in self.distinct.head(_SAMPLED_VALUES).to_list()):
            found = parse()
            first, second = self._without_missing(found.first), self._without_missing(found.second)
            if self.missing:
                chosen = self.distinct.str.strip_chars().is_in(self.missing).to_numpy()
                first, second = np.where(chosen, np.nan, first), np.where(chosen, np.nan, second)
            stray = np.isnan(found.values()) & ~self._gaps
            readings = Readings(self.spread(first, np.nan), self.spread(second, np.nan), found.unit)
        else:
            return self._unread
        return readings, np.flatnonzero(self.spread(stray, False))

    @cached_property
    def _unread(self) -> tuple[Readings, np.ndarray]:
        nothing = np.full(len(self.cells), np.nan)
        return Readings(nothing, nothing), np.flatnonzero(self.spread(~self._gaps, False))

    @cached_property
    def _gaps(self) -> np.ndarray:
        """Which of the distinct values would be gaps among numbers."""
        text, gaps = self.distinct, np.zeros(len(self.distinct), bool)
        suspects = np.arange(len(text))
        if len(text) > _SAMPLED_VALUES:
            text = text.str.strip_chars()
            short = (text.str.len_bytes() <= _LONGEST_GAP) & ~text.str.contains("^[^#:]*[0-9][^#:]*$")
            suspects = np.flatnonzero((short | text.is_in(self.missing)).to_numpy())
        gaps[suspects] = [may_be_gap(word, self.missing) for word in text.gather(suspects).to_list()]
        self.gap_words = {word.strip() for word in text.filter(gaps).to_list()}
        return gaps
