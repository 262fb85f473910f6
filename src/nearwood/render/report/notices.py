"""The report's warnings about the data and the split, the most serious first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.drift import Drift
from nearwood.analysis.findings import GIVEAWAY_SAMPLE
from nearwood.analysis.summary import Summary
from nearwood.render.drift_text import drift_text
from nearwood.render.report.origin import Origin
from nearwood.render.report.wording import in_prose, quoted
from nearwood.render.terminal import percent
from nearwood.runtime.errors import counted
from nearwood.table.holdout import FOLDS

_POOR_COVERAGE = 0.75
_IMBALANCE = 3  # the largest class over the smallest


class Notice(NamedTuple):
    kind: str
    title: str
    text: str


def notices(comparison: Comparison, summary: Summary, origin: Origin, drift: Sequence[Drift]) -> list[Notice]:
    found = [*_columns(comparison, summary, origin), *_relations(origin), *_classes(comparison), *_rows(comparison)]
    if drift:
        found.append(Notice("drift", f"{counted(len(drift), 'column')} moved in the test rows", drift_text(drift)))
    return sorted(found, key=lambda notice: notice.kind not in ("giveaway", "drift", "related", "in_time"))


def _relations(origin: Origin) -> Iterator[Notice]:
    found, undo = origin.found, "--independent" if origin.in_shell else "independent=True"
    ending = f"Otherwise the scores would flatter. If new rows will be related to these in the same way, give {undo}."
    if "group" in found:
        title = f"Rows with the same {quoted(found['group'])} were held out together"
        yield Notice("related", title, f"That column repeats, so a model could know a row by its twin. {ending}")
    if "near_copies" in found:
        why = "Many rows lie far closer to another than the table's density explains, and share its target."
        yield Notice("related", "Near-copies were held out together", f"{why} {ending}")
    if "time" in found or "in_order" in found:
        order = quoted(found["time"]) if "time" in found else "the file's order"
        why = "Rows that are near in time resemble one another, so the past was used to predict the future."
        yield Notice("in_time", f"The latest rows by {order} were scored", f"{why} {ending}")


def _columns(comparison: Comparison, summary: Summary, origin: Origin) -> Iterator[Notice]:
    if giveaways := comparison.findings.giveaways:
        names, several = in_prose([quoted(giveaway.column) for giveaway in giveaways]), len(giveaways) > 1
        sample = f" in a sample of {GIVEAWAY_SAMPLE:,}" if summary.rows > GIVEAWAY_SAMPLE else ""
        share = percent(giveaways[0].accuracy)
        share = f"predicts {share} of" if comparison.has_classes else f"explains {share} of the variance in"
        yield Notice(
            "giveaway",
            f"{names} {'each give' if several else 'gives'} the target away",
            f"Alone, {quoted(giveaways[0].column)} {share} held-out rows{sample}. "
            "If it is only known once the answer is, the scores here are too good to be true: leave it out and run "
            "the report again.",
        )
    if origin.set_aside:
        reasons = in_prose([f"{quoted(name)} ({reason})" for name, reason in origin.set_aside.items()], 12)
        yield Notice("set_aside", f"{counted(len(origin.set_aside), 'column')} set aside", f"No model saw {reasons}.")
    if empty := [quoted(column.name) for column in summary.columns if column.gaps > column.count]:
        yield Notice(
            "gaps",
            f"{counted(len(empty), 'column')} mostly empty",
            f"More than half of the cells are gaps in {in_prose(empty)}.",
        )


def _classes(comparison: Comparison) -> Iterator[Notice]:
    counts, rows, evaluation = comparison.class_counts, len(comparison.examples), comparison.best.evaluation
    if evaluation is None:
        return
    (common, most), (rare, fewest) = counts[0], counts[-1]
    if most >= _IMBALANCE * fewest:
        yield Notice(
            "imbalance",
            "The classes are imbalanced",
            f"{quoted(common)} has {percent(most / rows)} of the rows and {quoted(rare)} {percent(fewest / rows)}, so "
            "accuracy can look good while a rare class is missed. To find more of the rare rows, rank them by "
            "probability, or let the costs of the two kinds of mistake choose a threshold.",
        )
    if tiny := [quoted(label) for label, count in counts if count < FOLDS]:
        yield Notice(
            "rare_classes",
            f"{counted(len(tiny), 'class')} with fewer than {FOLDS} rows",
            f"That is too few to learn from or to score: {in_prose(tiny)}. Look for misspellings, or merge them.",
        )
    known = {label for label, _ in counts}
    if new := [quoted(c.label) for c in evaluation.per_class if c.rows and c.label not in known]:
        yield Notice(
            "unseen_classes",
            f"{counted(len(new), 'class')} only in the test rows",
            f"No model could learn {in_prose(new)}, so those rows all count as mistakes.",
        )


def _rows(comparison: Comparison) -> Iterator[Notice]:
    findings, rows = comparison.findings, len(comparison.examples)
    if mates := comparison.group_mates or 0:
        yield Notice(
            "shared_groups",
            f"{counted(mates, 'training row')} in the test rows' groups",
            "They were left out of training, so that no model was scored on a group that it had seen.",
        )
    if comparison.has_test_rows and (shared := comparison.rows_used - mates - int(comparison.splits[0].kept.sum())):
        yield Notice(
            "overlap",
            f"{counted(shared, 'training row')} also among the test rows",
            "They were left out of training, so that no model was scored on a row that it had seen.",
        )
    if (
        not comparison.has_test_rows
        and 2 * (trained := int(comparison.splits[0].kept.sum())) < comparison.rows_used - 2
    ):
        yield Notice(
            "few_training_rows",
            f"Only {trained:,} of {comparison.rows_used:,} rows were left to train on",
            "The others are held out, or related to a row that is. The final model has them all, and may do better.",
        )
    if comparison.bands and (held := comparison.bands[0].held) is not None and held < _POOR_COVERAGE:
        yield Notice(
            "ranges",
            f"The 90% ranges held only {percent(held, 0)} of the rows",
            "The held-out rows are unlike the training rows, so take the ranges as too narrow.",
        )
    if findings.copies:
        yield Notice(
            "duplicates",
            counted(findings.copies, "duplicate row"),
            "A duplicate repeats another row, label and all, where chance would not. Copies were held out together "
            "and scored once, so they neither raise a score nor narrow an interval.",
        )
    if findings.contradicted:
        yield Notice(
            "contradictions",
            f"{counted(findings.contradicted, 'row')} with the same values as a row of another class",
            "No model can get all of these right. Either some labels are wrong, or a column that matters is missing.",
        )
    # Where the columns say nothing about the classes, disagreeing neighbours say nothing about a label.
    if findings.suspects and comparison.beats_baseline:
        is_sample = findings.rows_checked < rows - findings.copies
        yield Notice(
            "suspects",
            counted(len(findings.suspects), f"doubtful {'label' if comparison.has_classes else 'number'}"),
            "The other rows speak strongly against it. It may be wrong, or the row may just be unusual."
            + (f" Only the {findings.rows_checked:,} scored rows were checked; an audit checks all." * is_sample),
        )
