"""The levels that a column's spellings make, and the level that each spelling finds."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from nearwood.data.files.values.words import NOT_AVAILABLE, category_key, cleaned, is_always_gap, may_be_gap
from nearwood.data.schema import MISSING, UNSEEN, Level

# A doubtful label such as NA is a class once it has this share of the rows, whatever the other columns say.
_SHARE_OF_A_CLASS = 0.1
_PADDED = re.compile(r"\s*0\d")
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def without_gaps(
    counts: Mapping[str, int], file_gaps: Collection[str], missing: Collection[str], are_labels: bool
) -> dict[str, int]:
    """The spellings that are values. `file_gaps` is how the file spells a gap among its numbers."""
    present = {text: count for text, count in counts.items() if not is_always_gap(text, missing)}
    sure = {text: count for text, count in present.items() if not may_be_gap(text)}
    among_numbers = len(sure) > 1 and all(_value(text) is not None and not _PADDED.match(text) for text in sure)
    among_codes = all(text.isalpha() and text.isupper() and 2 <= len(text) <= 5 for text in map(cleaned, sure))

    def is_gap(text: str) -> bool:
        says_not_available = text.strip().lower() in NOT_AVAILABLE and text.strip() != "Na"
        if are_labels:
            is_rare = present[text] < _SHARE_OF_A_CLASS * total
            return (among_numbers and (says_not_available or is_rare)) or (is_rare and text.strip() in file_gaps)
        return text.strip() in file_gaps or (says_not_available and not (among_codes and text.strip() == "NA"))

    total = sum(present.values())
    return {text: count for text, count in present.items() if text in sure or not is_gap(text)}


def chosen_spellings(counts: Mapping[str, int]) -> tuple[list[str], list[tuple[str, str]]]:
    """One spelling for each category, its commonest, and the pairs (other spelling, chosen one)."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in counts.items():
        groups[category_key(text)][cleaned(text)] += count
    chosen, joined = [], []
    for key, spellings in groups.items():
        commonest, *others = sorted(spellings, key=lambda text: (-spellings[text], text))
        chosen.append(commonest)
        for other in others:
            # The letters a and A, or the genotypes aa and Aa, differ on purpose; a rare spelling is a slip.
            if len(key) <= 2 and other.isalpha() and 4 * spellings[other] >= spellings[commonest]:
                chosen.append(other)
            else:
                joined.append((other, commonest))
    return chosen, sorted(joined)


def in_natural_order(spellings: Sequence[str]) -> list[str]:
    """Sorted as numbers if they all are, so that class 2 comes before class 10."""
    values = [_value(text) for text in spellings]
    return sorted(spellings) if None in values else [text for _, text in sorted(zip(values, spellings, strict=True))]


def level_codes(spellings: Sequence[str], levels: Sequence[Level], missing: Collection[str] = ()) -> np.ndarray:
    """Each spelling's position among `levels`, or MISSING or UNSEEN."""
    exact = {str(level): code for code, level in enumerate(levels)}
    codes = np.array([exact.get(text, UNSEEN) for text in spellings], np.int32)
    if not len(strangers := np.flatnonzero(codes == UNSEEN)):
        return codes
    keys = [category_key(level) for level in levels]
    by_key = {key: code for code, key in reversed(list(enumerate(keys)))}
    # A spreadsheet turns 007 into 7 and true into 1. The value decides where only one level has it.
    values = [_value(_TRUTH.get(key, key)) for key in keys]
    holders = Counter(values)
    by_value = {value: code for code, value in enumerate(values) if holders[value] == 1}
    by_value.pop(None, None)
    for at in strangers.tolist():
        text, key = cleaned(spellings[at]), category_key(spellings[at])
        if text in exact:
            codes[at] = exact[text]
        elif is_always_gap(text, missing):
            codes[at] = MISSING
        elif key in by_key:
            codes[at] = by_key[key]
        else:
            codes[at] = MISSING if may_be_gap(text) else by_value.get(_value(_TRUTH.get(key, key)), UNSEEN)
    return codes


def _value(text: str) -> float | None:
    """A short plain number. Longer ones could differ beyond a float's digits."""
    digits = text.strip().removeprefix("-").replace(".", "", 1)
    return float(text) if digits.isascii() and digits.isdigit() and len(digits) <= 15 else None
