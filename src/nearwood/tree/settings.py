"""What a tree may and may not do as it grows."""

from dataclasses import dataclass
from numbers import Real

from nearwood.registry import CRITERIA, SPLITS
from nearwood.runtime.errors import InputError, require_choice, require_whole_number


@dataclass(frozen=True)
class TreeSettings:
    max_depth: int | None = None
    criterion: str = "entropy"
    splits: str = "threshold"
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    ccp_alpha: float = 0.0
    max_leaf_nodes: int | None = None

    def __post_init__(self) -> None:
        if self.max_depth is not None:
            require_whole_number("max_depth", self.max_depth, 0)
        if self.max_leaf_nodes is not None:
            require_whole_number("max_leaf_nodes", self.max_leaf_nodes, 1)
        require_choice("criterion", self.criterion, CRITERIA)
        require_choice("splits", self.splits, SPLITS)
        require_whole_number("min_samples_leaf", self.min_samples_leaf, 1)
        for name, most in (("min_weight_fraction_leaf", 0.5), ("ccp_alpha", float("inf"))):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= most:
                raise InputError(f"{name} must be a number from 0 to {most}, not {value!r}")
