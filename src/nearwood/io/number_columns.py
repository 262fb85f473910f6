"""Which columns of a large text file Polars may parse as numbers. This affects speed only, never the result.

Only bare numbers qualify. Any other column stays text, whose meaning `table/` works out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearwood.io.column_names import Expected
from nearwood.io.sheet import Sheet
from nearwood.runtime.threads import spans
from nearwood.table.categories import may_be_gap
from nearwood.table.options import DECIMAL_MARKS, ReadOptions
from nearwood.table.source import Source, matched_names

# In a smaller file, typed parsing would save less than it costs.
SMALLEST_FILE = 1 << 18
_SAMPLED_CELLS = 200
_FEWEST_AMOUNTS = 50  # a target with fewer distinct values may be classes, which keep their spelling
_WHOLE = r"(?:0|-?[1-9][0-9]{0,14})"
_FORMS = {
    "whole": re.compile(rf"(?:{_WHOLE}\n)*+"),
    ".": re.compile(rf"(?:(?:-0|{_WHOLE})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)*+"),
    ",": re.compile(rf"(?:(?:-0|{_WHOLE})(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)*+"),
}
# A number whose mark cannot be a thousands separator.
_SHOWS_ITS_MARK = re.compile(r"(?m)^-?(0[.,]|[0-9]{4,}[.,]|[0-9]+[.,]([0-9]{1,2}|[0-9]{4,})(?![0-9]))")


class NumberColumns:
    def __init__(
        self,
        names: Sequence[str],
        sample: Sequence[Sequence[str]],
        separator: str,
        options: ReadOptions,
        expected: Expected,
        size: int,
    ) -> None:
        """`sample` holds the first rows, and `size` is a lower bound on the file's bytes."""
        self._names, self._missing = names, options.missing
        self._forms: dict[str, str] = {}  # the columns that have been numbers so far
        self._gap_words: dict[str, set[str]] = {name: set() for name in names}
        self._shown: dict[str, str] = {}  # the decimal mark that each column has shown
        self._texts = set(names) if size < SMALLEST_FILE else expected.text_columns(names, options)
        self._target = expected.target and matched_names([expected.target], names).get(expected.target)
        rows = [row for row in sample[len(sample) // 20 :] if len(row) >= len(names)]  # below any more header rows
        columns = dict(zip(names, zip(*rows, strict=False), strict=False))
        has_commas = any(re.search(r"[0-9],[0-9]", "\n".join(cells)) for cells in columns.values())
        trained = {column.notation for column in (expected.schema.columns if expected.schema else ())}
        is_doubtful = has_commas or separator == ";" or "," in trained
        self._mark = options.decimal or ("" if is_doubtful else ".")  # of 1.234
        for name, cells in columns.items():
            if name not in self._texts:
                self._decide(name, cells)

    def schemas(self) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
        """The `schema` and `null_values` for Polars to try in turn: typed numbers first, then all text."""
        parsed = {name: form for name, form in self._forms.items() if form != ","}
        if parsed:
            types = {
                name: pl.String if name not in parsed else pl.Int64 if parsed[name] == "whole" else pl.Float64
                for name in self._names
            }
            yield types, {name: min(words) for name in parsed if (words := self._gap_words[name] - {""})}
        yield dict.fromkeys(self._names, pl.String), {}

    def lost_zeros(self, block: bytes, frame: pl.DataFrame, separator: str) -> bool:
        """Whether Polars read a code such as 007 as 7: the block has more leading zeros than its text columns kept."""
        if pl.Int64 not in frame.dtypes:
            return False
        letters, written = np.frombuffer(block, np.uint8), int(bool(re.match(rb"0\d\d", block)))
        for span in spans(len(letters), 1 << 17):
            part = letters[span.start : span.stop + 3]
            before, is_digit = part[:-3], part - np.uint8(ord("0")) < 10
            starts = (before <= ord(",")) | (before == ord(separator)) if separator > "," else before <= ord(",")
            written += int(np.count_nonzero(starts & (part[1:-2] == ord("0")) & is_digit[2:-1] & is_digit[3:]))
        pattern = rf"(^|[\x00-,\x{ord(separator):02x}])0[0-9][0-9]"
        texts = (column for column in frame if column.dtype == pl.String)
        return bool(written) and written > sum(column.str.count_matches(pattern).sum() for column in texts)

    def typed(self, sheet: Sheet) -> Sheet:
        """Cast to numbers the text columns that have held only numbers so far."""
        texts = (column for column in sheet.frame if column.dtype == pl.String and column.name not in self._texts)
        numbers = [found for column in texts if (found := self._numbers(column)) is not None]
        return replace(sheet, frame=sheet.frame.with_columns(numbers)) if numbers else sheet

    def unify_types(self, sheets: list[Sheet]) -> Iterator[Sheet]:
        """A column that turned out to be text is text in every block."""
        for sheet in sheets:
            late = [c.cast(pl.String) for c in sheet.frame if c.dtype != pl.String and c.name in self._texts]
            late = [c.str.replace(".", ",", literal=True) if self._shown.get(c.name) == "," else c for c in late]
            yield replace(sheet, frame=sheet.frame.with_columns(late)) if late else sheet

    def source(self, sheet: Sheet) -> Source:
        return sheet.source(
            marks=dict(self._shown), gap_words={name: frozenset(w) for name, w in self._gap_words.items()}
        )

    def _decide(self, name: str, cells: Iterable[str]) -> None:
        distinct = {cell.strip() for cell in cells}
        gaps = {cell for cell in distinct if not cell[-1:].isdigit() and may_be_gap(cell, self._missing)}
        text = "".join(cell + "\n" for cell in distinct - gaps)
        form = next((form for form, pattern in _FORMS.items() if pattern.fullmatch(text)), None)
        earlier = self._forms.get(name, "whole")
        if form in DECIMAL_MARKS:
            if ((form == self._mark and form in text) or _SHOWS_ITS_MARK.search(text)) and earlier in ("whole", form):
                self._shown[name] = form
            may_be_words = (
                len(distinct) < _FEWEST_AMOUNTS and (name == self._target or form == ",") and earlier == "whole"
            )
            if may_be_words or form != self._shown.get(name) or earlier not in ("whole", form):
                form = None
        if form is None:
            self._keep_as_text(name)
        else:
            self._forms[name] = earlier if form == "whole" else form
            self._gap_words[name] |= gaps

    def _keep_as_text(self, name: str) -> None:
        self._forms.pop(name, None)
        self._texts.add(name)

    def _numbers(self, cells: pl.Series) -> pl.Series | None:
        """The column as numbers, or None. A sample decides the form, and cells that do not fit it are sampled again."""
        name, text = cells.name, cells.str.strip_chars()
        codes = text.filter(text.str.starts_with("0") & (text.str.len_bytes() > 2) & ~text.str.contains("[.,]"))
        odd = codes if len(codes) else text.gather_every(max(1, len(text) // _SAMPLED_CELLS))
        for _ in range(3):
            self._decide(name, odd.drop_nulls().unique().head(_SAMPLED_CELLS).to_list())
            if (form := self._forms.get(name)) is None:
                return None
            bare = text.str.replace_many({".": "?", ",": "."}) if form == "," else text
            numbers = bare.cast(pl.Int64 if form == "whole" else pl.Float64, strict=False)
            if not len(odd := text.filter(numbers.is_null() & ~text.is_in(self._gap_words[name])).drop_nulls()):
                return numbers
        self._keep_as_text(name)
        return None
