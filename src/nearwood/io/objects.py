"""A column of Python values, from a workbook or JSON, as a Polars series."""

import json
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import polars as pl

_NOTHING = type(None)


def as_series(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers or booleans where all the values are such, else text."""
    kinds = set(map(type, values)) - {_NOTHING}
    try:
        if kinds == {bool} or kinds == {int}:
            return pl.Series(name, values, pl.Boolean if bool in kinds else pl.Int64)
        if kinds and kinds <= {int, float}:
            return pl.Series(name, values, pl.Float64)
    except (OverflowError, TypeError):
        pass  # too many digits for a number, so perhaps an identifier
    return as_text(name, values)


def as_text(name: str, values: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {_NOTHING}
    if kinds == {float}:
        text = pl.Series(name, values, pl.Float64).cast(pl.String)
        return text.str.strip_suffix(".0")
    return pl.Series(name, values if kinds <= {str} else [_text(value) for value in values], pl.String)


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        return repr(value / timedelta(days=1))
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else str(value)
