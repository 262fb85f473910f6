"""What every model offers to the layers above, and the path of losses by which its parameter is chosen."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nearwood.kernels import for_kernel
from nearwood.ranges import HeldOutRows, Ranges
from nearwood.registry import Kind, Parameter
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.amounts import amounts_in
from nearwood.table.decisions import DecisionOptions
from nearwood.table.holdout import MOST_SCORED_ROWS, Examples, Split, hold_out
from nearwood.table.schema import Schema
from nearwood.table.scores import Score
from nearwood.table.sketch import Sketch
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

Scored = Sequence[tuple[Examples, np.ndarray]]  # sets of rows to score, each with its rows' weights


class Sweep(NamedTuple):
    """What tuning asks of a model: a score at each value of a parameter."""

    parameter: Parameter
    score: Score
    largest: int | None = None
    with_training: bool = True


class LossPath(NamedTuple):
    """At each value of a model's parameter, the summed loss on training rows and on held-out ones."""

    losses: np.ndarray  # 2 by values
    weights: np.ndarray  # of the rows behind each of the two sums
    rows: int  # how many held-out rows were scored
    by_split: np.ndarray = np.empty((0, 0))  # the mean held-out losses

    def best(self, parameter: Parameter) -> int:
        """The first value with the least held-out loss or, for a size, within one standard error of that."""
        held_out, splits = self.losses[1], len(self.by_split)
        if not len(held_out):
            return parameter.first
        error = 0.0
        if parameter.is_size and splits > 1:
            error = self.by_split[:, held_out.argmin()].std(ddof=1) / np.sqrt(splits) * self.weights[1]
        return parameter.first + int(np.argmax(held_out <= held_out.min() * (1 + 1e-12) + error))


class Model(ABC):
    """Tables passed to a model are already in its schema: see `as_queries`. Settings always include `n_jobs`."""

    kind: ClassVar[Kind]
    leaves_one_out: ClassVar[bool] = False  # whether `path` can do without splits
    schema: Schema
    target: Target  # without rows
    _sketch: Sketch | None = None
    _ranges: Ranges | None = None

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples, *_: Any, **settings: Any) -> Self: ...

    @abstractmethod
    def predict(self, table: Table, n_jobs: int | None = None, detailed: bool = False) -> Prediction: ...

    @property
    @abstractmethod
    def setting(self) -> int:
        """The value of the kind's parameter that is in force."""

    @classmethod
    @abstractmethod
    def path(cls, examples: Examples, splits: Sequence[Split], sweep: Sweep, /, **settings: Any) -> LossPath:
        """From the parameter's first value up to the largest. With no `splits`, one row is left out at a time."""

    @abstractmethod
    def explain(self, query: Table, prediction: Prediction, n_jobs: int | None) -> dict[str, Any]:
        """The fields of an `Explanation` that are its own, for one row and its detailed prediction."""

    @abstractmethod
    def likely_reasons(self, table: Table, usual: Table) -> np.ndarray:
        """Rows by columns: a quick guess at how much it matters that a cell is not the `usual` row's. 0 is sure."""

    @property
    @abstractmethod
    def size(self) -> tuple[int, str]:
        """A count and its noun, as in (12, "leaf")."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The model's name on a plot."""

    @property
    @abstractmethod
    def description(self) -> str:
        """What was fitted, in one line."""

    @property
    @abstractmethod
    def class_weights(self) -> np.ndarray | None: ...

    def target_for(self, decision_options: DecisionOptions) -> Target:
        """Its target, with a decision that was made after fitting."""
        return self.target.with_decision(decision_options.decision(self.target, class_weights=self.class_weights))

    def importances(self, n_jobs: int | None = None) -> np.ndarray | None:
        """Each column's share of what the model learned, if it learns that."""
        return None

    def kept_examples(self) -> Examples | None:
        """The training rows that it singled out, if it does that."""
        return None

    def looks_fitted_to(self, table: Table, n_jobs: int | None = None) -> bool:
        """Whether these seem to be its training rows. A model that holds none cannot tell."""
        return False

    @property
    def rows_spanned(self) -> int:
        """One more than the highest number of a training row that it may cite."""
        return 0

    def renumbered(self, rows: np.ndarray) -> Self:
        """The model of a table among whose rows its own had these numbers."""
        return self

    def sketch(self, n_jobs: int | None = None) -> Sketch | None:
        """A summary of its training columns. A tree saved in format 1 has none."""
        return self._sketch

    def with_sketch(self, sketch: Sketch) -> Self:
        self._sketch = sketch
        return self

    def ranges(self, n_jobs: int | None = None) -> Ranges:
        """For numbers. They are measured when first needed, unless the model's file had them."""
        if (ranges := self._ranges) is None:
            amounts_in(self.target)
            self.keep_ranges(ranges := self.measured_ranges(thread_count(n_jobs)))
        return ranges

    def measured_ranges(self, threads: int) -> Ranges:
        return Ranges.measured(*self.held_out_predictions(threads))

    def keep_ranges(self, ranges: Ranges) -> None:
        self._ranges = ranges

    @abstractmethod
    def held_out_predictions(self, threads: int) -> HeldOutRows: ...

    @property
    @abstractmethod
    def training_mean(self) -> float:
        """The mean of the training rows' numbers."""

    def require_usable(self) -> None:
        """scikit-learn lets `fit` succeed where `predict` would fail. A command that saves the model must not."""
        return

    @abstractmethod
    def state(self, threads: int = 1) -> "State": ...

    @classmethod
    @abstractmethod
    def from_state(cls, schema: Schema, target: Target, state: "State") -> Self:
        """The inverse of `state`. It raises InputError for anything that a kernel could not safely take."""


def pooled_path(
    splits: Sequence[Split],
    sample: np.ndarray | None,
    class_weights: np.ndarray | None,
    with_training: bool,
    losses: Callable[[Examples, Scored], np.ndarray],
) -> LossPath:
    """The sum over splits of `losses(training rows, rows to score)`. Of the examples, only a `sample` may be scored."""

    def measure(split: Split) -> LossPath:
        own = np.flatnonzero(split.kept) if sample is None else sample[split.kept[sample]]
        if sample is not None and len(sample) == MOST_SCORED_ROWS:  # each split then scores its share of the sample
            own = own[: len(sample) // len(splits)]
        held_out = (split if sample is None else split.scoring_only(sample)).held_out
        sides = [
            (side, side.target.importance(class_weights))
            for side in (split.examples[own if with_training else own[:0]], held_out)
        ]
        return LossPath(losses(split.training, sides), np.array([weights.sum() for _, weights in sides]), len(held_out))

    [paths] = hold_out("Tuning", splits, [measure])
    longest = max(path.losses.shape[1] for path in paths)
    # Past its own size, a tree stays as it is.
    padded = [np.pad(path.losses, ((0, 0), (0, longest - path.losses.shape[1])), "edge") for path in paths]
    weights = np.array([path.weights for path in paths])
    by_split = np.array(padded)[:, 1] / np.maximum(weights[:, 1:], 1e-300)
    return LossPath(np.sum(padded, axis=0), weights.sum(axis=0), sum(path.rows for path in paths), by_split)


class State(NamedTuple):
    """All that a model file holds beside the schema and the target."""

    settings: dict[str, Any]  # JSON values
    arrays: dict[str, np.ndarray]  # numbers only


def checked_array(state: State, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    return for_kernel(stored_array(state, name, dtype, shape))


def optional_array(state: State, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray | None:
    return checked_array(state, name, dtype, shape) if name in state.arrays else None


def stored_array(state: State, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    """A saved array, if it has this type and shape. None stands for any length."""
    array = state.arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f"its array {name!r} is missing or has the wrong type or shape")
    return array
