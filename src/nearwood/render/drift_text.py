"""The note on columns that have moved since training."""

from collections.abc import Sequence

from nearwood.analysis.drift import Drift

_MOST_NAMED = 8


def drift_text(moved: Sequence[Drift]) -> str:
    if not moved:
        return ""
    named = "; ".join(f"{drift.column!r} ({drift.how})" for drift in moved[:_MOST_NAMED])
    more = f"; and {len(moved) - _MOST_NAMED:,} more" * (len(moved) > _MOST_NAMED)
    return f"These columns have moved far since training, so predictions may be poor: {named}{more}."
