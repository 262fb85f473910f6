"""What every fitted model offers to the layers above."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.kernels.arguments import for_kernel
from nearwood.runtime.errors import InputError


class State(NamedTuple):
    """All that a model file holds beside the schema and the classes."""

    settings: dict[str, Any]  # JSON values
    arrays: dict[str, np.ndarray]  # numbers only


class Model(Protocol):
    """Tables passed to a model are already in its schema: see `as_queries`."""

    kind: ClassVar[str]  # its name after --model

    @property
    def schema(self) -> Schema: ...

    @property
    def classes(self) -> np.ndarray: ...

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        """Each row's class, as a position in `classes`."""

    def predict_with_probabilities(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Those positions, and an array of rows by classes in which each row adds up to 1."""

    def state(self) -> State: ...

    @classmethod
    def from_state(cls, schema: Schema, classes: np.ndarray, state: State) -> Self:
        """The inverse of `state`. It raises InputError for anything that a kernel could not safely take."""


def require_training_rows(table: Table, labels: Labels) -> None:
    if len(table) != len(labels):
        raise InputError(f"inconsistent numbers of samples: {len(table):,} rows but {len(labels):,} labels")
    if not len(table):
        raise InputError("there are no training rows (0 samples)")


def checked_array(state: State, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    """A saved array, if it has this type and shape. None stands for any length."""
    array = state.arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f"its array {name!r} is missing or has the wrong type or shape")
    return for_kernel(array)
