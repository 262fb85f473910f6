"""A date column's threshold, which is a float64 of days, as exact moments."""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta

from nearwood.data.schema import EPOCH
from nearwood.models.tree.questions import Condition
from nearwood.runtime.errors import InputError

_TICK = timedelta(microseconds=1)
_TICKS = range((datetime.min - EPOCH) // _TICK, (datetime.max - EPOCH) // _TICK + 1)


def moments_at(condition: Condition) -> tuple[datetime, datetime]:
    """The first microsecond that the model finds at or above the threshold, and the last at or below it."""
    first = bisect_left(_TICKS, condition.threshold, key=_days)
    last = bisect_right(_TICKS, condition.threshold, key=_days) - 1
    if last < 0 or first == len(_TICKS):
        raise InputError(f"cannot export column {condition.column.name!r}: it splits outside the years 1 to 9999")
    return EPOCH + _TICKS[first] * _TICK, EPOCH + _TICKS[last] * _TICK


def _days(ticks: int) -> float:
    return float(ticks) / 86_400e6
