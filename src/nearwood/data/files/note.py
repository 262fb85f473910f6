"""The one short note that says how a file was read."""

from collections.abc import Iterable, Mapping, Sequence

from nearwood.data.files.notation import notation_and_unit
from nearwood.data.schema import Schema

_MOST_NAMED = 6
_MOST_REMARKS = 6
_NOTATIONS = {",": "decimal comma", "dmy": "day first", "mdy": "month first"}


def training_note(source: str, rows: int, schema: Schema, set_aside: Mapping[str, str], details: list[str]) -> str:
    kinds = []
    for kind, adjective in (("number", "numeric"), ("date", "date"), ("category", "categorical")):
        if columns := [column for column in schema.columns if column.kind == kind]:
            kinds.append(f"{len(columns):,} {adjective} ({_some(_described(c.name, c.notation) for c in columns)})")
    if set_aside:
        details = [f"set aside: {_some((f'{name} ({why})' for name, why in set_aside.items()), 12)}", *details]
    return "\n  ".join([f"{source}: {_counted(rows, 'row')}; columns: {', '.join(kinds)}", *details])


def query_note(source: str, rows: int, details: list[str]) -> str:
    return "\n  ".join([f"{source}: {_counted(rows, 'row')}", *details]) if details else ""


def details_of(
    gaps: Mapping[str, int], unseen: Mapping[str, int], unlabelled: int, remarks: Sequence[str]
) -> list[str]:
    lines = [
        f"{_counted(sum(counts.values()), *noun)}: {_some(f'{name} {count:,}' for name, count in counts.items())}"
        for counts, noun in ((gaps, ("gap",)), (unseen, ("unseen category", "unseen categories")))
        if counts
    ]
    if unlabelled:
        lines.append(f"left out {_counted(unlabelled, 'unlabelled row')}")
    if remarks:
        lines.append(_some(dict.fromkeys(remarks), _MOST_REMARKS, "; "))
    return lines


def _described(name: str, stored: str) -> str:
    notation, unit = notation_and_unit(stored)
    how = ", ".join(filter(None, [_NOTATIONS.get(notation), unit]))
    return f"{name} [{how}]" if how else name


def _counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def _some(items: Iterable[str], most: int = _MOST_NAMED, between: str = ", ") -> str:
    shown = list(items)
    return between.join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
