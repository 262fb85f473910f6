"""Spellings of a gap, and spellings of one category."""

import re
import unicodedata
from collections.abc import Collection

from nearwood.data.schema import Level, folded

# These are gaps in any column.
_GAPS = frozenset({"", "?", "nan", "-nan", "null", "\\n", "<na>", "nat", "<null>", "(null)", "(blank)", "#n/a n/a"})
_SPREADSHEET_ERROR = re.compile(r"#(n/a|na|nv|n/d|#+|[^\W\d]+(/0)?[!?]|getting_data)|err:\d+|-?1\.#(ind|qnan)")
# These are gaps among numbers. Among words they may be values: North America, no garage, a minus strand.
NOT_AVAILABLE = frozenset({"na", "n/a", "n.a.", "n.a", "n/d", "n.d."})
_GAP_WORDS = NOT_AVAILABLE | {"none", "nil", "missing", "unknown", "not available", "undefined", "k.a."}
_GAP_MARKS = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "??", "*"})

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")


def cleaned(text: str) -> str:
    """Without stray spaces, and with accents in their composed form."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def is_always_gap(text: str, missing: Collection[str] = ()) -> bool:
    text = cleaned(text)
    lower = text.lower()
    is_name = text in ("Nan", "Nat")
    return (lower in _GAPS and not is_name) or text in missing or bool(_SPREADSHEET_ERROR.fullmatch(lower))


def may_be_gap(text: str, missing: Collection[str] = ()) -> bool:
    lower = cleaned(text).lower()
    return lower in _GAP_WORDS or lower in _GAP_MARKS or lower in _GAPS or is_always_gap(text, missing)


def category_key(value: Level) -> str:
    """What the spellings of one category share: `Red `, `red.` and `RED`, or `1` and `1.0`."""
    key = folded(unicodedata.normalize("NFKC", cleaned(value)) if isinstance(value, str) else value)
    if whole := _WHOLE_WITH_POINT.fullmatch(key):
        return whole[1]
    return key.rstrip(".") or key


def name_key(name: str) -> str:
    """What the spellings of one column's name share: `Bill Length`, `bill_length` and `bill.length`."""
    return re.sub(r"[\s_]+|(?<=[^\W\d])[.-]", "", category_key(name))
