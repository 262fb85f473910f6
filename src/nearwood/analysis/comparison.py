"""Every model tuned and scored on the same held-out rows, and the verdict."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nearwood.analysis import certainty
from nearwood.analysis.amount_metrics import Band, ErrorSample, bands_of
from nearwood.analysis.explanation import RANGE_COVERAGE
from nearwood.analysis.findings import Findings, findings_of
from nearwood.analysis.gains import RankedRows
from nearwood.analysis.learning_curves import scores_by_size
from nearwood.analysis.trials import (
    BASELINE,
    Contender,
    HeldOut,
    baseline_trial,
    contender,
    fit_tuned,
    run_trial,
)
from nearwood.kernels.budget import plain_budget
from nearwood.model import Model
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.ranges import Ranges
from nearwood.registry import AUTO, KINDS, Kind
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.categories import Level
from nearwood.table.holdout import Examples, Split, hold_out, renumbered
from nearwood.table.labels import Labels, classes_of
from nearwood.table.scores import ACCURACY, RMSE, Score, proper_score
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

# Condensing noisy rows takes time that grows with their square, so a larger table is compared on a sample.
MOST_COMPARED_ROWS, _MOST_CELLS, _ROWS_OF_ANY_WIDTH = 400_000, 10_000_000, 20_000
# Rows close in time err together, so the interval counts stretches of time, not rows.
_STRETCHES = 20
MOST_CLASSES = 2000
# Below this many cells, a fit is too short to share among threads, so several fits run side by side.
_CELLS_WORTH_SHARING = 1_000_000
_SEARCHES_OF_THE_TABLE = 15
_ROWS_DRAWN = 1500
# The parts of a split's training rows that the learning curves fit, beside the whole.
LEARNING_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_FEWEST_TO_LEARN_FROM, _ROWS_FOR_LEARNING = 8, 800


@dataclass(frozen=True, eq=False)
class Comparison:
    examples: Examples  # those given for training
    rows_used: int  # fewer, where they are too many
    models: list[Contender]  # the best first
    baseline: Contender
    splits: list[Split]
    has_test_rows: bool
    findings: Findings
    threads: int
    group_mates: int | None = None  # training rows left out for being in a test row's group; None if unknown

    @property
    def truth(self) -> Target:
        """The targets of the scored rows."""
        return self.baseline.scored.truth

    @property
    def score(self) -> Score:
        return self.baseline.scored.score

    @property
    def has_classes(self) -> bool:
        return self.baseline.evaluation is not None

    @property
    def best(self) -> Contender:
        return self.models[0]

    @property
    def ranking(self) -> list[Contender]:
        """The models and the baseline, the best first."""
        return sorted([self.baseline, *self.models], key=_mean_loss)

    def model(self, name: str) -> Contender:
        return next(model for model in self.models if model.name == name)

    def fitted(self, name: str) -> Model:
        """The model of this kind that was fitted to every row."""
        return next(model.final.model for model in self.models if model.name == name and model.final)

    @cached_property
    def importances(self) -> dict[str, list[tuple[str, float]]]:
        """For each model that has them, the columns that count, the weightiest first."""
        compared, found = {model.name for model in self.models}, {}
        for name in KINDS:
            if name in compared and (shares := self.fitted(name).importances(self.threads)) is not None:
                pairs = zip(self.examples.schema.names, shares.tolist(), strict=True)
                found[name] = sorted((pair for pair in pairs if pair[1] > 0), key=lambda pair: -pair[1])
        return found

    @cached_property
    def class_counts(self) -> list[tuple[Level, int]]:
        """The classes that have rows, the most common first."""
        if not self.has_classes:
            return []
        counts, classes = self.examples.target_sums(), classes_of(self.examples.target).tolist()
        return [(classes[code], int(counts[code])) for code in np.argsort(-counts, kind="stable") if counts[code]]

    @cached_property
    def beats_baseline(self) -> bool:
        own, baseline, units = self.best.losses, self.baseline.losses, self.best.scored.units
        is_ahead = certainty.beats(own, baseline, units)
        if self.score == RMSE and own.mean() < baseline.mean() / 2:  # a few vast squares can drown the test
            is_ahead |= certainty.beats(np.sqrt(own), np.sqrt(baseline), units)
        return is_ahead and bool(own.mean() + self.selection_bias(self.score) < baseline.mean())

    def selection_bias(self, score: Score) -> float:
        """How much picking the best model lowered its mean loss, in the score in use or accuracy."""
        losses = np.array([model.losses for model in self.models])
        judged = np.array([model.mistakes for model in self.models]) if score == ACCURACY else losses
        return certainty.selection_bias(losses, self.best.scored.units, judged)

    def expected(self, score: Score) -> tuple[float, tuple[float, float]]:
        """The best model's score on new rows, corrected for selection bias, and its 95% interval."""
        bias, losses = self.selection_bias(score), self.best.mistakes if score == ACCURACY else self.best.losses
        return float(score.of(losses.sum() + bias * len(losses), len(losses))), self.best.interval(score, bias)

    @property
    def close_behind(self) -> list[Contender]:
        """The models that are not significantly worse than the best."""
        units = self.best.scored.units
        return [other for other in self.models[1:] if not certainty.leads(self.best.losses, other.losses, units)]

    def ranking_by(self, model: Contender) -> RankedRows | None:
        """The model's probabilities of the positive class. None unless some scored rows are positive and some not."""
        is_positive = self.truth.values == self.truth.decision.positive
        if model.positive_shares is None or is_positive.all() or not is_positive.any():
            return None
        return RankedRows(is_positive, model.positive_shares)

    @cached_property
    def bands(self) -> list[Band]:
        """For numbers: the best model's errors in all, and then by the size of its prediction."""
        if self.has_classes:
            return []
        ends, trials = [], self.best.trials
        for at, trial in enumerate(trials):
            if (ranges := self._ranges_for(at)).can_cover(RANGE_COVERAGE):
                ends.append(ranges.around(trial.prediction, RANGE_COVERAGE, self.examples.blank_target))
        have_ranges = len(ends) == len(trials)
        return bands_of(self.truth.values, self.best.values, np.hstack(ends) if have_ranges else None)

    def _ranges_for(self, fold: int) -> Ranges:
        """Of the best model on one split. With groups, the other splits' errors serve, which spares more fits."""
        trials = self.best.trials
        if self.examples.groups is None or len(trials) == 1:
            model = trials[fold].model
            assert model is not None
            return model.ranges(self.threads)
        is_other = np.repeat(np.arange(len(trials)) != fold, [len(split.scored) for split in self.splits])
        prediction = Prediction.joined([trial.prediction for trial in trials]).take(is_other)
        return Ranges.measured(self.truth[is_other], prediction, self.best.scored.units[is_other])

    @property
    def error_sample(self) -> ErrorSample:
        """For numbers: some of the best model's predictions."""
        return ErrorSample.of(self.truth, self.best.values, _ROWS_DRAWN)

    @property
    def baseline_band(self) -> Band:
        """For numbers: the baseline's errors over all the scored rows."""
        return bands_of(self.truth.values, self.baseline.values, None)[0]

    @cached_property
    def learning(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Learning curves: the numbers of training rows, and the scores of the best model and the tuned ones."""
        counts = np.cumsum([len(split.scored) for split in self.splits])
        splits, score = self.splits[: np.searchsorted(counts, _ROWS_FOR_LEARNING) + 1], self.score.row_by_row
        fewest = min(int(split.kept.sum()) for split in splits)
        sizes = np.array(
            [size for share in LEARNING_SHARES if (size := round(share * fewest)) >= _FEWEST_TO_LEARN_FROM]
        )
        models = [model for model in self.models if model is self.best or KINDS[model.name].is_tuned == "always"]
        side_by_side, within = _threads_for(self.examples, self.threads)

        def curve(model: Contender, split: Split) -> np.ndarray:
            fold = splits.index(split)
            settings = model.trials[fold].settings | {"n_jobs": within}
            parts = scores_by_size(KINDS[model.name], split, sizes, settings, score=score)[0]
            at = slice(counts[fold] - len(split.scored), counts[fold])
            return np.append(parts, score.of(model.row_losses[at].mean()))

        if not len(sizes):
            return sizes, {}
        curves = hold_out("Learning curves", splits, [partial(curve, model) for model in models], side_by_side)
        return np.append(sizes, fewest), {
            model.name: np.mean(own, axis=0) for model, own in zip(models, curves, strict=True)
        }


def _mean_loss(model: Contender) -> float:
    """Rounded, so that models that differ only by rounding error tie."""
    return float(f"{model.losses.mean():.12g}")


def _threads_for(examples: Examples, threads: int) -> tuple[int, int]:
    """How many fits run side by side, and how many threads each has."""
    width = max(len(examples.schema.columns), examples.target.slot_count)
    return (threads, 1) if len(examples) * width < _CELLS_WORTH_SHARING else (1, threads)


def compare(
    examples: Examples,
    test: Examples | None = None,
    in_test_groups: np.ndarray | None = None,
    n_jobs: int | None = None,
    score: Score | None = None,
) -> Comparison:
    """Tune, fit and score every model. Groups are held out whole, and with times the latest rows are.

    Given `test` rows, those are held out instead, and the groups and times guide the tuning. `in_test_groups` marks
    the examples that share a group with a test row.
    """
    _require_variety(examples.require_rows())
    sample, threads = _sample(examples), thread_count(n_jobs)
    training = examples if len(sample) == len(examples) else examples[sample]
    is_mate = np.zeros(len(sample), bool) if in_test_groups is None else in_test_groups[sample]
    if test is not None:
        splits = [_against_test_rows(training, is_mate, test)]
    else:
        splits = training.require_hold_out("a report").enough_splits()
    rows, pool = np.concatenate([split.scored for split in splits]), splits[0].pool
    worth = certainty.WORTH_OF_A_FOLD_ROW if len(splits) > 1 else 1.0
    scored = HeldOut(pool.target[rows], _units(pool, rows), score or proper_score(examples.target), worth)

    models = sorted(
        _contenders(training, splits, scored, threads), key=lambda m: (_mean_loss(m), KINDS[m.name].complexity)
    )
    # One baseline for all folds: a fold's own would favour the very class that its held-out rows have least of.
    known = training if training.times is None and test is None else training[splits[0].kept]
    known = known.subset(np.unique(known.copies, return_index=True)[1])
    baseline = contender(BASELINE, [baseline_trial(known, len(rows))], scored, None)
    learned = next(model for model in models if model.name == AUTO.name)
    assert learned.checks and learned.final and isinstance(learned.final.model, NeighborModel)
    doubts = learned.checks.doubts(training, rows, learned.final.model, threads) if test is None else []
    findings = findings_of(examples, sample, doubts, len(rows) * (test is None))
    mates = None if in_test_groups is None else int(is_mate.sum())
    return Comparison(examples, len(sample), models, baseline, splits, test is not None, findings, threads, mates)


def _contenders(examples: Examples, splits: list[Split], scored: HeldOut, threads: int) -> list[Contender]:
    """Each kind of model, fitted to all the examples and tried on each split."""
    has_classes = isinstance(examples.target, Labels)
    kinds = sorted((kind for kind in KINDS.values() if has_classes or kind.takes_numbers), key=lambda k: -k.complexity)
    kinds = [kind for kind in kinds if len(examples) * examples.target.slot_count <= kind.most_rows_by_classes]
    plain_budget.expect(_SEARCHES_OF_THE_TABLE * len(examples) ** 2, len(examples.schema.columns))
    side_by_side, within = _threads_for(examples, threads)

    def measure(kind: Kind, split: Split) -> Any:
        if len(split.scored):
            return run_trial(kind, split, scored.score, within)
        return fit_tuned(kind, examples, scored.score, within, with_curve=True)

    # The fits to every row go first, so that they and not the timed ones wait for code to load.
    tasks, found = [Split(examples, np.ones(len(examples), bool), examples, np.empty(0, np.intp)), *splits], []
    # Where probabilities take much memory, one kind's are reduced before the next kind's are made.
    fits_in_memory = len(scored.truth) * examples.target.slot_count < _MOST_CELLS
    for batch in [kinds] if fits_in_memory else [[kind] for kind in kinds]:
        results = hold_out("Comparing models", tasks, [partial(measure, kind) for kind in batch], side_by_side)
        found += [contender(kind.name, own[1:], scored, own[0]) for kind, own in zip(batch, results, strict=True)]
        del results
    return found


def _sample(examples: Examples) -> np.ndarray:
    """The ascending numbers of the rows that models are compared on: all, the latest, or a stratified sample."""
    most = min(MOST_COMPARED_ROWS, max(_ROWS_OF_ANY_WIDTH, _MOST_CELLS // len(examples.schema.columns)))
    order = examples.order()
    if examples.times is not None:
        order = order[np.argsort(-examples.times[order], kind="stable")]
    return np.sort(order[:most])


def _units(examples: Examples, scored: np.ndarray) -> np.ndarray:
    """For each scored row, a number from 0 that it shares with the rows that are not independent of it."""
    if examples.groups is not None:
        return renumbered(examples.groups[scored])
    if examples.times is not None:
        times = examples.times[scored]
        stretches = renumbered(np.searchsorted(np.sort(times), times) * _STRETCHES // len(times))
        if stretches.max() + 1 >= _STRETCHES // 2:  # years or seasons are too coarse to show how errors cluster
            return stretches
    return renumbered(examples.copies[scored])


def _require_variety(examples: Examples) -> None:
    if not isinstance(examples.target, Labels):
        if not np.ptp(examples.target.values):
            raise InputError("every row has the same number, so there is nothing to predict; choose another target")
        return
    labels, present = examples.target, np.flatnonzero(examples.target_sums())
    if len(present) == 1:
        only = classes_of(labels).tolist()[present[0]]
        raise InputError(f"every row has the class {only!r}, so there is nothing to tell apart; choose another target")
    if len(present) > MOST_CLASSES or len(present) == len(labels) > 2:
        raise InputError(
            f"the target has {len(present):,} different values in {len(labels):,} rows; a report needs classes that "
            f"repeat, and at most {MOST_CLASSES:,} of them. Choose another target, or put its values in bands"
        )


def _against_test_rows(training: Examples, is_mate: np.ndarray, test: Examples) -> Split:
    """The split that scores the test rows, and trains without their copies and group mates."""
    split = training.against(test).scoring_each_once()
    if is_mate.all():
        raise InputError(
            "every training row shares its group with a test row, which leaves none to train on; give test rows of "
            "other groups or, to score known groups, ignore that column instead of grouping by it"
        )
    # Copies are looked for across the two, but within each table its own `copies` stand.
    both = Examples(Table.concatenate([training.table, test.table]), training.target.followed_by(split.pool.target))
    is_in_test = np.isin(both.copies[: len(training)], both.copies[len(training) :])
    if not (kept := ~np.isin(training.copies, training.copies[is_in_test]) & ~is_mate).any():
        raise InputError(
            f"every training row is also a test row{' or in the group of one' if is_mate.any() else ''}; "
            "give other test rows, or none to cross-validate"
        )
    return replace(split, kept=kept)
