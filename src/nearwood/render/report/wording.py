"""The verdict and the method, in plain words. Page and terminal say the same."""

from collections.abc import Sequence
from typing import NamedTuple

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.trials import BASELINE, Contender
from nearwood.registry import KINDS
from nearwood.render.report.origin import Origin
from nearwood.render.terminal import percent
from nearwood.runtime.errors import counted
from nearwood.table.holdout import FOLDS, MOST_SCORED_ROWS

TITLES = {name: kind.title for name, kind in KINDS.items()} | {BASELINE: "Most common label"}
FEW_ROWS = 50
_LONGEST_NAME = 60


class Verdict(NamedTuple):
    headline: str
    sentences: list[str]


def verdict(comparison: Comparison) -> Verdict:
    best, baseline = comparison.best, comparison.baseline
    guess = f"Always answering {quoted(baseline_label(comparison))} gets {percent(baseline.accuracy)} right."
    if not comparison.beats_baseline:
        sentences = [guess, f"No model did better than that on {counted(len(comparison.truth), 'held-out row')}."]
        if best.accuracy > baseline.accuracy:
            sentences[1] = (
                f"The best of the models, the {named(best)}, scored {percent(best.accuracy)} on "
                f"{counted(len(comparison.truth), 'held-out row')}, a lead that luck could explain."
            )
        if best.effective_rows < FEW_ROWS:
            sentences.append("With so few independent rows, even a real pattern can fail to show.")
        return Verdict("Nothing beats the baseline", sentences)
    expected, (low, high) = comparison.expected_accuracy, comparison.expected_interval
    sentences = [f"On new rows like these, expect {percent(low)} to {percent(high)} (95% interval).", guess]
    if percent(expected) != percent(best.accuracy):
        sentences.append(
            f"It scored {percent(best.accuracy)} on held-out rows; the headline allows for the luck of being picked."
        )
    if close := comparison.close_behind:
        is_all = len(close) == len(comparison.models) - 1
        rivals = "the other models" if is_all else joined([f"the {named(model)}" for model in close])
        sentences.append(f"It cannot be told apart from {rivals}: the difference is within the noise.")
    return Verdict(f"The {named(best)} gets about {percent(expected)} right", sentences)


def baseline_label(comparison: Comparison) -> object:
    evaluation = comparison.baseline.evaluation
    return evaluation.classes[evaluation.confusion.sum(axis=0).argmax()]


def settings_text(model: Contender) -> str:
    if model.final is None:
        return "the baseline"
    symbol = model.final.model.kind.parameter.symbol
    return f"{symbol}{' =' * (len(symbol) == 1)} {model.final.model.setting}"


def size_of(model: Contender) -> tuple[int, str]:
    """What the model of all the rows holds."""
    return model.final.model.size if model.final else (1, "label")


def size_text(model: Contender) -> str:
    return counted(*size_of(model))


def method(comparison: Comparison, origin: Origin) -> list[str]:
    """How rows were held out. It states every sample that was taken."""
    rows, splits, scored = comparison.examples, comparison.splits, len(comparison.truth)
    trained, used = int(splits[0].kept.sum()), comparison.rows_used
    group, time = quoted(origin.group), quoted(origin.time)
    if comparison.has_test_rows:
        source = f" of {origin.test_source}" if origin.test_source else ""
        sentences = [f"Each model was fitted to {counted(trained, 'row')} and scored on {scored:,} test rows{source}."]
    elif rows.times is not None:
        sentences = [
            f"Each model was fitted to {trained:,} earlier rows by {time}, and scored on the latest {scored:,}."
        ]
    elif len(splits) < FOLDS and scored >= MOST_SCORED_ROWS:
        sentences = [
            f"The table is large, so the scores come from a sample: {scored:,} of {used:,} rows, held out a "
            "fifth at a time from models fitted to the rest."
        ]
    else:
        sentences = [f"The rows were dealt into {len(splits)} folds, each scored by models fitted to the others."]
    if used < len(rows):
        which = "a stratified sample of" if rows.times is None else "the latest"
        sentences.insert(0, f"Of the {len(rows):,} rows, only {which} {used:,} were used for models.")
    if rows.groups is not None and comparison.has_test_rows:
        sentences.append(f"To choose k and the depth, rows with the same {group} were held out together.")
        if comparison.group_mates is None:
            sentences.append(f"Training rows with a test row's {group}, if any, were kept, which flatters the scores.")
    elif rows.groups is not None:
        sentences.append(f"Rows with the same {group} were held out together, also to choose k and the depth.")
    if rows.times is not None:
        sentences.append(f"k and the depth were chosen on the latest training rows by {time}.")
    sentences.append("Scales, distances, k and depth were learned without the rows that were scored.")
    if not rows.are_independent:
        sentences.append("The learned distance weighs columns as if its training rows were unrelated, as its fit will.")
    if comparison.best.effective_rows < 0.9 * scored:
        worth = round(comparison.best.effective_rows)
        sentences.append(f"Related rows err together, so the interval counts them as {worth:,} independent ones.")
    return sentences


def named(model: Contender) -> str:
    title = TITLES[model.name]
    return title[0].lower() + title[1:]


def abridged(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def quoted(value: object) -> str:
    return f"“{abridged(value)}”"


def joined(words: Sequence[str], most: int = 6) -> str:
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
