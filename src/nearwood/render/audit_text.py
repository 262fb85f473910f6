"""An audit as text, and as the sheets of a workbook."""

from collections.abc import Iterator
from typing import Any

from nearwood.analysis.auditing import Audit
from nearwood.analysis.doubts import NEIGHBORS_CHECKED
from nearwood.render.terminal import and_more, paragraphs, percent, screen_width, shortened, table
from nearwood.runtime.errors import counted, figure
from nearwood.tree.questions import value_text

MOST_SHOWN = 10


def audit_sheets(audit: Audit) -> dict[str, dict[str, list[Any]]]:
    """For each list, its columns. Every line has its reason in words."""

    def sheet(rows: list[int], **columns: list[Any]) -> dict[str, list[Any]]:
        names = {} if audit.names is None else {f"name ({audit.named_by})": [audit.names[row] for row in rows]}
        return {"row": rows, **names, **columns}

    members = [(number, row, each) for number, each in enumerate(audit.duplicates, 1) for row in each.rows]
    sheets = {
        _doubts_title(audit): sheet(
            [each.row for each in audit.labels],
            given=[each.label for each in audit.labels],
            likelier=[each.likelier for each in audit.labels],
            score=[each.score for each in audit.labels],
            reason=[_why_doubted(each.neighbors) for each in audit.labels],
        ),
        "Near-duplicates": sheet(
            [row for _, row, _ in members],
            group=[number for number, _, _ in members],
            reason=[_how_alike(each.differing) for _, _, each in members],
        ),
        "Odd rows": sheet(
            [each.row for each in audit.odd],
            column=[each.column for each in audit.odd],
            value=[_cell(each.value) for each in audit.odd],
            oddness=[each.oddness for each in audit.odd],
            reason=[f"rows like it have {_cell(each.usual)}" for each in audit.odd],
        ),
    }
    if audit.label_scores is None:
        del sheets[_doubts_title(audit)]
    return sheets


def audit_text(audit: Audit, most: int = MOST_SHOWN) -> str:
    def cited(row: int) -> str:
        return str(row) if audit.names is None else f"{shortened(audit.names[row], 30)} ({row})"

    def written(value: Any) -> str:
        return _cell(value) if audit.has_classes else figure(value, 5)

    def part(title: str, noun: str, header: list[str], rows: list[list[str]], count: int) -> Iterator[str]:
        shown = f"; these are the first {len(rows)}" * (count > len(rows))
        yield f"{title}: {counted(count, noun) if count else 'none'}{shown}."
        if rows:
            yield table(header, rows, screen_width())

    row = "row" if audit.named_by is None else f"{audit.named_by} (row)"
    doubts = [
        [cited(each.row), written(each.label)]
        + [percent(each.score)] * audit.has_classes
        + [written(each.likelier), _why_doubted(each.neighbors)]
        for each in audit.labels[:most]
    ]
    groups = [
        [_some([cited(one) for one in each.rows]), _how_alike(each.differing)] for each in audit.duplicates[:most]
    ]
    odd = [[cited(each.row), each.column, _cell(each.value), _cell(each.usual)] for each in audit.odd[:most]]
    title, header = _doubts_title(audit), [row, "given"]
    header += ["its probability"] * audit.has_classes + ["likelier", "why"]
    return paragraphs(
        [
            *(part(title, "row", header, doubts, len(audit.labels)) if audit.label_scores is not None else ()),
            *part("Near-duplicates", "group", [row, "why"], groups, len(audit.duplicates)),
            *part("Odd rows", "row", [row, "column", "value", "rows like it have"], odd, len(audit.odd)),
        ]
    )


def _doubts_title(audit: Audit) -> str:
    return "Doubtful labels" if audit.has_classes else "Doubtful numbers"


def _why_doubted(neighbors: list[int]) -> str:
    if not neighbors:
        return "the trend of its columns says so"
    rows = f"row{'s' * (len(neighbors) > 1)} {_some(list(map(str, neighbors)), 3)}"
    return f"{len(neighbors)} of its {NEIGHBORS_CHECKED} nearest rows say so: {rows}"


def _how_alike(differing: list[str]) -> str:
    return f"nearly equal; they differ in {_some(differing)}" if differing else "equal in every column in use"


def _some(words: list[str], most: int = 4) -> str:
    return and_more(words[:most], len(words))


def _cell(value: Any) -> str:
    return "a gap" if value is None else value_text(value, digits=7)
