"""The form in which exported code takes each column, and the spellings that it knows."""

import math
import re
from collections import defaultdict

import numpy as np

from nearwood.table.categories import MISSING, Level
from nearwood.table.notation import written_numbers
from nearwood.table.schema import Column, Schema
from nearwood.tree.tree_model import TreeModel

_TRUTHS = (("true", "1", "1.0", "yes", "t", "y"), ("false", "0", "0.0", "no", "f", "n"))
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")
# A duration this many times the longest in training is in another unit than days.
_LONGEST = 20


def expected_form(column: Column, is_grouped: bool = False) -> str:
    """In words, the form that exported code needs of a column that training converted. Empty for other columns."""
    if column.kind == "date":
        return "a date, or ISO text such as 2024-02-13 12:30:00"
    if column.time_form:
        return "a duration, or a number of days" if column.is_duration else "a fraction of a day, such as 0.5 for 12:00"
    if column.unit == "%":
        return "a fraction, such as 0.12 for 12%"
    if is_grouped:
        return "a whole number such as 1234, without thousands marks"
    is_converted = column.unit or column.notation == "," or column.lenient
    return f"a plain number such as 1234.5{f', without {column.unit}' * bool(column.unit)}" if is_converted else ""


def largest_number(column: Column) -> float | None:
    """For times and percentages, the size beyond which a bare number must be in the wrong unit."""
    if column.time_form:
        return _LONGEST * column.largest + 1 if column.is_duration else max(1.0, 2 * column.largest)
    return max(1.0, 2 * column.largest) if column.unit == "%" and column.largest else None


def grouped_columns(model: TreeModel) -> set[str]:
    """The whole-number columns in which a point may group thousands. Loaded as it stands, 1.234 would be a fraction."""
    if (sketch := model.sketch()) is None:
        return set()
    columns = zip(model.schema.numeric, sketch.quantiles, strict=True)
    return {c.name for c, own in columns if c.notation == "," and c.largest >= 1000 and not (own % 1 > 0).any()}


def gap_texts(column: Column, schema: Schema) -> list[str]:
    """How training's file wrote a gap among numbers or dates, in lower case."""
    return sorted({str(text).strip().lower() for text in ("", *column.spellings, *schema.reading.missing)})


def gap_numbers(schema: Schema) -> list[float]:
    if not (missing := schema.reading.missing):
        return []
    return sorted(set(filter(math.isfinite, written_numbers(missing, np.ones(len(missing))).values().tolist())))


def category_texts(column: Column, schema: Schema) -> tuple[dict[int, list[str]], bool]:
    """For each code, MISSING included, the trimmed texts that stand for it, and whether they are in lower case.

    They are training's spellings, and what a loader makes of them: true or 1 of Yes, and 7 or 7.0 of 007.
    """
    spelled: list[Level] = [*column.levels, *column.spellings, "", "nan", *schema.reading.missing]
    is_lower = len({str(level).lower() for level in column.levels}) == len(column.levels)
    texts: dict[str, int] = {}
    coded = list(zip(map(str, spelled), column.index.codes(spelled, schema.reading.missing).tolist(), strict=True))
    for text, code in coded:
        for form in _cased(text.strip(" "), is_lower):
            texts.setdefault(form, code)
    is_boolean = len(column.levels) <= 2
    for text, code in coded:
        for form in _loaded(text.strip().lower(), is_boolean):
            texts.setdefault(form, code)
    by_code = defaultdict(list)
    for text, code in texts.items():
        by_code[max(code, MISSING)].append(text)
    return by_code, is_lower


def _cased(text: str, is_lower: bool) -> list[str]:
    """The text as SQL's LOWER may give it: some engines lower only ASCII."""
    return [text.lower(), re.sub("[A-Z]+", lambda found: found[0].lower(), text)] if is_lower else [text]


def _loaded(text: str, is_boolean: bool) -> list[str]:
    """The texts that this one may become once a loader has made it a boolean or a number."""
    if truth := next((own for own in _TRUTHS if text in own and text.isalpha() and is_boolean), None):
        return list(truth[:3])
    if not _PLAIN_NUMBER.fullmatch(text):
        return []
    return [repr(number), str(int(number))] if (number := float(text)).is_integer() else [repr(number)]
