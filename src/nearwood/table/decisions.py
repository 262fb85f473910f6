"""From a user's positive class, threshold or costs to a `Decision`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearwood.runtime.errors import InputError, listed
from nearwood.table.amounts import Amounts
from nearwood.table.labels import class_positions, classes_of
from nearwood.table.target import HEAVIEST, Decision, Target


class DecisionOptions(NamedTuple):
    """The positive class, threshold and costs as the user gave them, not yet validated."""

    positive: Any = None
    threshold: Any = None
    costs: Any = None

    @property
    def are_given(self) -> bool:
        return any(each is not None for each in self)

    def decision(
        self, target: Target, counts: np.ndarray | None = None, class_weights: np.ndarray | None = None
    ) -> Decision:
        """Validate the settings, and take those that are not given from the `target`'s own decision.

        With no positive class in either, the rarer of two classes by their `counts` is positive.
        `class_weights` are the class weights that the probabilities have been multiplied by.
        """
        if isinstance(target, Amounts):
            if self.are_given:
                raise InputError("a positive class, a threshold and costs are for classes, and the target is numbers")
            return Decision()
        if self.threshold is not None and self.costs is not None:
            raise InputError("costs choose the threshold, so give either costs or a threshold")
        positive = self._positive(target, counts)
        if self.threshold is None and self.costs is None:
            own, threshold, costs = target.decision
            if positive == own or threshold is None:
                return Decision(positive, threshold, costs)
            if target.slot_count > 2:
                raise InputError("the model's threshold is for another class; give --threshold or --cost too")
            return Decision(positive, float(np.nextafter(1 - threshold, 1)), costs and costs[::-1])
        if positive is None:
            raise InputError(
                f"say which class is the positive one, with --positive: {listed(classes_of(target).tolist())}"
            )
        if self.costs is None:
            if not _is_number(self.threshold) or not 0 < self.threshold < 1:
                raise InputError(f"the threshold must be above 0 and below 1, such as 0.2, not {self.threshold!r}")
            return Decision(
                positive, float(self.threshold), target.decision.costs if positive == target.decision.positive else None
            )
        costs = _checked_costs(self.costs)
        missed, false_alarm = costs
        if class_weights is not None and len(class_weights) > 1 and class_weights.all():
            false_alarm *= class_weights[positive] / np.delete(class_weights, positive).mean()
        return Decision(positive, float(false_alarm / (missed + false_alarm)), costs)

    def positive_in(self, target: Target) -> int:
        """The position of the class that was named."""
        if (code := int(class_positions([self.positive], classes_of(target))[0])) < 0:
            raise InputError(
                f"there is no class {self.positive!r}; the classes are {listed(classes_of(target).tolist())}"
            )
        return code

    def _positive(self, target: Target, counts: np.ndarray | None) -> int | None:
        if self.positive is None:
            own = target.decision.positive
            return rarer_class(counts) if own is None and counts is not None else own
        return self.positive_in(target)


def rarer_class(counts: np.ndarray) -> int | None:
    """The rarer class if exactly two have rows, else None. A tie goes to the second."""
    (present,) = counts.nonzero()
    return int(present[int(counts[present[1]] <= counts[present[0]])]) if len(present) == 2 else None


def _checked_costs(costs: Any) -> tuple[float, float]:
    pairs = costs.items() if isinstance(costs, Mapping) else ()
    named = {str(name).lower().replace("_", "-"): cost for name, cost in pairs}
    are_in_range = all(_is_number(cost) and 1e-100 < cost < HEAVIEST for cost in named.values())
    if set(named) != {"missed", "false-alarm"} or not are_in_range:
        raise InputError(f"costs must give missed and false-alarm an amount above 0 each, not {costs!r}")
    return float(named["missed"]), float(named["false-alarm"])


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
