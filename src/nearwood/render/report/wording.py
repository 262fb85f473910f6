"""The verdict and the method, in plain words. Page and terminal say the same."""

from collections.abc import Sequence
from typing import NamedTuple

from nearwood.analysis.amount_metrics import Band
from nearwood.analysis.comparison import Comparison
from nearwood.analysis.trials import Contender
from nearwood.registry import CONDENSED, KINDS
from nearwood.render.report.origin import Origin
from nearwood.render.terminal import capitalised, decimal, percent
from nearwood.runtime.errors import counted, figure
from nearwood.table.holdout import FOLDS, MOST_SCORED_ROWS
from nearwood.table.scores import ACCURACY

_RARE = 0.2
FEW_ROWS = 50
_LONGEST_NAME = 60


class Verdict(NamedTuple):
    headline: str
    sentences: list[str]


def verdict(comparison: Comparison) -> Verdict:
    best, score, rows = comparison.best, comparison.score, counted(len(comparison.truth), "held-out row")
    if not comparison.beats_baseline:
        sentences = [_baseline_sentence(comparison), f"No model did better than that on {rows}, by {score.title}."]
        if best.losses.mean() < comparison.baseline.losses.mean():
            sentences[1] = (
                f"The best of the models, the {named(best)}, has {score.title} {score.text(best.value)} against the "
                f"baseline's {score.text(comparison.baseline.value)} on {rows}, a lead that luck could explain."
            )
        if best.effective_rows < FEW_ROWS:
            sentences.append("With so few independent rows, even a real pattern can fail to show.")
        return Verdict("Nothing beats the baseline", sentences)
    headline, sentences = _winning_verdict(comparison)
    if score != ACCURACY:
        expected, ends = comparison.expected(score)
        low, high = map(score.text, ends)
        sentences.append(
            f"The model was chosen by {score.title}: {score.text(expected)} (95% interval {low} to {high}), "
            f"where the baseline has {score.text(comparison.baseline.value)}."
        )
    if close := comparison.close_behind:
        is_all = len(close) == len(comparison.models) - 1
        rivals = "the other models" if is_all else in_prose([f"the {named(model)}" for model in close])
        sentences.append(f"By {score.title} it cannot be told apart from {rivals}: the difference is within the noise.")
    return Verdict(headline, sentences)


def _winning_verdict(comparison: Comparison) -> Verdict:
    """The headline and first sentences for a best model that beats the baseline."""
    best, ranking = comparison.best, comparison.ranking_by(comparison.best)
    if best.evaluation is None:
        whole, target = comparison.bands[0], quoted(comparison.truth.name) if comparison.truth.name else "the truth"
        error = _median_error(comparison, whole)
        held = "" if whole.held is None else f" Its 90% ranges held {percent(whole.held, 0)} of the rows."
        first = f"On held-out rows, half of its predictions were within {error} of the truth.{held}"
        return Verdict(
            f"The {named(best)} is typically within {error} of {target}", [first, _baseline_sentence(comparison)]
        )
    expected, ends = comparison.expected(ACCURACY)
    right = f"On new rows like these, expect {' to '.join(map(percent, ends))} right (95% interval)."
    headline, sentences = (
        f"The {named(best)} gets about {percent(expected)} right",
        [right, _baseline_sentence(comparison)],
    )
    label = quoted(best.evaluation.positive)
    if ranking is not None and ranking.is_positive.mean() < _RARE and comparison.score != ACCURACY:
        headline = f"The riskiest tenth holds {percent(ranking.top_tenth, 0)} of the {label} rows"
        sentences = [
            f"That is the tenth to which the {named(best)} gives the highest chance of {label}. "
            "A tenth at random would hold 10%.",
            # A threshold gives up accuracy on purpose, so beside one that figure would mislead.
            *([f"{right} {sentences[1]}"] if best.evaluation.threshold is None else []),
        ]
    elif percent(expected) != percent(best.evaluation.accuracy):
        scored = percent(best.evaluation.accuracy)
        sentences.append(f"It scored {scored} on held-out rows; the headline allows for the luck of being picked.")
    if (cost := best.evaluation.cost) is not None:
        sentences.insert(
            1,
            f"Flagging rows from a probability of {percent(best.evaluation.threshold)} up costs "
            f"{figure(cost.per_row, 3)} a row, "
            f"against {figure(min(cost.flagging_none, cost.flagging_all) / len(best.values), 3)} without a model.",
        )
    return Verdict(headline, sentences)


def _median_error(comparison: Comparison, band: Band) -> str:
    """The median error as text: a percentage, unless some numbers are 0 or below."""
    if band.median_percentage_error is None or comparison.truth.values.min() <= 0:
        return figure(band.median_error, 3)
    return percent(band.median_percentage_error, int(band.median_percentage_error < 0.03))


def _baseline_sentence(comparison: Comparison) -> str:
    baseline = comparison.baseline
    if baseline.evaluation is None:
        error = _median_error(comparison, comparison.baseline_band)
        return f"Always answering the mean, {figure(baseline.values[0], 5)}, is typically within {error}."
    label = baseline.evaluation.classes[baseline.values[0]]
    return f"Always answering {quoted(label)} gets {percent(baseline.evaluation.accuracy)} right."


def title_of(model: Contender) -> str:
    return KINDS[model.name].title if model.final else "Class shares" if model.evaluation else "The mean"


def figures_of(model: Contender) -> dict[str, str]:
    """The model's scores other than the one in use, as text, by their headings."""
    if (own := model.evaluation) is not None:
        found = {"accuracy": percent(own.accuracy), "balanced": percent(own.balanced_accuracy), "AUC": decimal(own.auc)}
    else:
        errors = model.errors
        assert errors is not None
        found = {"RMSE": figure(errors.rmse), "MAE": figure(errors.mae), "R²": decimal(errors.r2)}
        found["median error"] = percent(errors.median_percentage_error)
    return {name: text for name, text in found.items() if name.lower() != model.scored.score.name}


def settings_text(model: Contender) -> str:
    if model.final is None:
        return "the baseline"
    symbol = model.final.model.kind.parameter.symbol
    return f"{symbol}{' =' * (len(symbol) == 1)} {model.final.model.setting}"


def size_of(model: Contender) -> tuple[int, str]:
    """The size of the model that was fitted to all the rows, and its unit."""
    return model.final.model.size if model.final else (1, "label" if model.evaluation else "number")


def size_text(model: Contender) -> str:
    return counted(*size_of(model))


def method(comparison: Comparison, origin: Origin) -> list[str]:
    """How rows were held out. It states every sample that was taken."""
    rows, splits, scored = comparison.examples, comparison.splits, len(comparison.truth)
    trained, used = int(splits[0].kept.sum()), comparison.rows_used
    relations = origin.relations
    group, time = quoted(relations.group), "the file's order" if relations.in_order else quoted(relations.time)
    mates = in_prose(
        [f"rows with the same {group}"] * (relations.group is not None) + ["near-copies"] * relations.near_copies
    )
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
        sentences.append(f"In tuning, {mates} were held out together.")
        if comparison.group_mates is None and relations.group is not None:
            sentences.append(f"Training rows with a test row's {group}, if any, were kept, which flatters the scores.")
    elif rows.groups is not None:
        sentences.append(f"{capitalised(mates)} were held out together, also in tuning.")
    if rows.times is not None:
        sentences.append(f"k and the tree's size were chosen on the latest training rows by {time}.")
    if comparison.has_classes and all(model.name != CONDENSED.name for model in comparison.models):
        sentences.append("There are too many rows and classes to try condensing.")
    sentences.append("Scales, distances, k and the tree's size were learned without the rows that were scored.")
    if comparison.best.effective_rows < 0.9 * scored:
        worth = round(comparison.best.effective_rows)
        sentences.append(f"Related rows err together, so the interval counts them as {worth:,} independent ones.")
    return sentences


def named(model: Contender) -> str:
    """The model's title, for the middle of a sentence."""
    title = title_of(model)
    return title[0].lower() + title[1:]


def abridged(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def quoted(value: object) -> str:
    return f"“{abridged(value)}”"


def in_prose(words: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
