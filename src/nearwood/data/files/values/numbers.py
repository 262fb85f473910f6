"""Numbers as people write them: 1,234.5 and 1.234,5, $5, (5), 5%, 5 kg and 12:30."""

import re

import numpy as np
import polars as pl

from nearwood.data.files.values.readings import Readings

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)"
# Without a space only well-known units count, or seat 12A and a 4G network would be numbers.
_UNIT = r"%|°[CF]?|[mckµμ]?[mgl]|lbs?|oz|ft|m?s|min|h|[KMGT]B| [A-Za-zµμ°][A-Za-z/.]{0,11}[23]?"
_AMOUNT = (
    rf"^(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '][0-9]{3})*)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?: ?(?P<after>{_CURRENCY})| ??(?P<unit>{_UNIT}))?(?P<close>[-)])?$"
)
_WITH_POINT = r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[, '][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?$"
_WITH_COMMA = r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)(?:,[0-9]+)?$"
_CLOCK = r"^([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?(?: ?([AaPp])[Mm])?$"
_TYPOGRAPHY = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'", "\0": ""}

_NUMBER = re.compile(f"{_AMOUNT}|{_CLOCK}")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def looks_like_number(text: str) -> bool:
    return bool(_NUMBER.match(" ".join(text.split()).replace("\N{MINUS SIGN}", "-")))


def plain_numbers(cells: pl.Series) -> Readings | None:
    """The quick way, for bare numbers in one notation. What it leaves NaN the caller must look at."""
    sample = [text for text in cells.head(32).to_list() if text and text[-1].isdigit()]
    marked = [text for text in sample if "." in text or "," in text]
    if not marked:
        whole = _floats(cells.cast(pl.Int64, strict=False))
        if not (unread := np.isnan(whole)).any():
            return Readings(whole, whole)
        sample = cells.gather(np.flatnonzero(unread)).drop_nulls().head(256).to_list()
        if not (marked := [text for text in sample if ("." in text or "," in text) and text[-1].isdigit()]):
            return Readings(whole, whole)
    telling = next((text for text in marked if not _MAY_BE_THOUSANDS.fullmatch(text)), None)
    if telling is None or not looks_like_number(telling) or telling.count(".") + telling.count(",") > 1:
        return None
    neither = np.full(len(cells), np.nan)
    if "." in telling:
        return Readings(_floats(cells), neither)
    if cells.str.contains(".", literal=True).any():
        return None
    return Readings(neither, _floats(cells.str.replace(",", ".", literal=True)))


def _floats(cells: pl.Series) -> np.ndarray:
    return cells.cast(pl.Float64, strict=False).to_numpy()


def written_numbers(distinct: pl.Series, counts: np.ndarray) -> Readings:
    """Each distinct text as a number. Those in another unit than the column's are left unread."""
    text = distinct.str.normalize("NFKC").str.replace_many(_TYPOGRAPHY).str.strip_chars()
    parts = text.str.extract_groups(_AMOUNT).struct.unnest()
    opened = pl.col("open").is_not_null() | pl.col("inner").eq_missing("(")
    negative = opened | pl.any_horizontal(pl.col("sign", "inner", "close").eq_missing("-"))
    digits = pl.when(opened == pl.col("close").eq_missing(")")).then("digits")
    # Shifting the exponent makes 12.3% the same float as 0.123.
    power = pl.col("exponent").str.slice(1).cast(pl.Float64).fill_null(0) - 2 * pl.col("unit").eq_missing("%")

    def read(pattern: str, grouping: str) -> pl.Expr:
        bare = digits.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
        size = pl.concat_str(bare, pl.lit("e"), power.clip(-9999, 9999).cast(pl.Int32)).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(pattern)).then(pl.when(negative).then(-size).otherwise(size))

    found = parts.select(
        point=read(_WITH_POINT, "[, ']"),
        comma=read(_WITH_COMMA, "[. ']"),
        unit=pl.coalesce("unit", "before", "after", pl.lit("")).str.strip_chars(),
    )
    point, comma = found["point"].to_numpy(), found["comma"].to_numpy()
    size = np.abs(np.fmin(point, comma))
    clock = _clock_times(text)
    if counts[~np.isnan(clock)].sum() > counts[~np.isnan(size)].sum():
        return Readings(clock, clock)
    unit, fits = _common_unit(found["unit"], size, counts)
    infinite = np.isinf(_floats(text))
    point, comma = (np.where(infinite, np.inf, np.where(fits, values, np.nan)) for values in (point, comma))
    return Readings(point, comma, unit)


def _common_unit(units: pl.Series, size: np.ndarray, counts: np.ndarray) -> tuple[str, np.ndarray]:
    """The unit of most cells, and which values are in it. A currency sign may be left off; so may any unit of zero."""
    weights = pl.DataFrame({"unit": units, "count": np.where(size > 0, counts, 0)}).group_by("unit").sum()
    ranked = weights.sort("count", "unit", descending=[True, False])["unit"].head(2).to_list()
    unit = next((unit for unit in ranked if unit), "") if ranked[0] == "" else ranked[0]
    if re.fullmatch(_CURRENCY, unit):
        return unit, units.is_in([unit, ""]).to_numpy()
    return ranked[0], (units == ranked[0]).to_numpy() | (size == 0)


def _clock_times(text: pl.Series) -> np.ndarray:
    """Times of day and durations, in days, as a spreadsheet counts them."""
    if not text.str.contains(":", literal=True).any():
        return np.full(len(text), np.nan)
    return clock_seconds(*text.str.extract_groups(_CLOCK).struct.unnest().get_columns()) / 86_400


def clock_seconds(hour: pl.Series, minute: pl.Series, second: pl.Series, half: pl.Series) -> np.ndarray:
    """`half` is the first letter of AM or PM, or null."""
    afternoon = half.str.to_lowercase().eq_missing("p").to_numpy()
    hours = np.where(half.is_null().to_numpy(), _floats(hour), _floats(hour) % 12 + 12 * afternoon)
    return hours * 3600 + _floats(minute) * 60 + np.nan_to_num(_floats(second))
