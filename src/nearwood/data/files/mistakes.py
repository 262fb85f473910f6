"""Columns that are probably not what the user meant: numbers with stray words, and targets that are no classes."""

import numpy as np

from nearwood.data.files.notation import Evidence
from nearwood.data.files.profiles import ColumnProfile
from nearwood.data.files.set_aside import is_code_name, is_identifier_name
from nearwood.data.files.values.numbers import looks_like_number
from nearwood.data.files.values.words import may_be_gap
from nearwood.runtime.errors import InputError

_MOST_GRADES = 12  # distinct numbers in a scale such as 0, 1, 2, 3+
_MOST_STRAY_WORDS = 20
_SAMPLED_VALUES = 5000


def are_codes(name: str, column: ColumnProfile, found: Evidence) -> bool:
    """Whether the words among a column's numbers are too many and varied to be slips, as among ticket numbers."""
    if is_code_name(name) or is_identifier_name(name):
        return True
    is_varied = _distinct_numbers_and_words(column)[1] > _MOST_STRAY_WORDS
    return found.kind == "number" and is_varied and 9 * found.strays > found.readable


def refuse_strays(name: str, column: ColumnProfile, found: Evidence) -> None:
    """Numbers with a few words among them are a mistake, unless together they look like grades."""
    numbers, words = _distinct_numbers_and_words(column)
    if found.kind == "number" and 0 < numbers <= _MOST_GRADES:
        is_common = 20 * found.strays >= found.readable and found.strays >= 2 * max(words, 1)
        are_numbered_answers = bool(found.units) and numbers <= 4 and not words  # "1 no" and "2 yes"
        if is_common or are_numbered_answers or found.strays == found.readable:
            return
    others = f" (nor are {found.strays - 1:,} more)" if found.strays > 1 else ""
    raise InputError(
        f"{found.stray} is not a {found.kind} like the rest of its column{others}; correct it, or give "
        f"--numeric {name!r} to read such cells as gaps, or --categorical {name!r}"
    )


def _distinct_numbers_and_words(column: ColumnProfile) -> tuple[int, int]:
    values = [] if column.counts is None else column.counts["value"].head(_SAMPLED_VALUES).to_list()
    are_numbers = [looks_like_number(text) for text in values if not may_be_gap(text)]
    return are_numbers.count(True), are_numbers.count(False)


def refuse_continuous(name: str, column: ColumnProfile) -> None:
    counts = np.array([count for text, count in column.value_counts().items() if not may_be_gap(text)])
    distinct, rows = len(counts), counts.sum()
    is_scattered = 2 * distinct > rows
    if column.numbers.readable > 9 * column.numbers.strays and not column.is_zero_padded:
        if column.whole or column.numbers.strays:
            has_rare_values = distinct > 30 and 10 * np.count_nonzero(counts <= 2) >= distinct
            is_continuous = has_rare_values or (is_scattered and distinct > 10)
        else:
            is_continuous = distinct > 20 or (is_scattered and distinct > 3)
        problem = "looks continuous" if is_continuous else ""
    else:
        problem = "looks like an identifier" if distinct > 20 and distinct > 0.9 * rows else ""
    if problem:
        raise InputError(
            f"the target {name!r} {problem}: it has {distinct:,} different values in {rows:,} rows, and this is a "
            f"classifier; choose a column of classes, or give --categorical {name!r} if these are classes"
        )
