"""The course's pickles of US cities, read without running any code that they name."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearwood import InputError

_rebuild_array = np.empty(0).__reduce__()[0]
# All that a pickled array refers to, under NumPy's old and new module names.
_ADMITTED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "_reconstruct"): _rebuild_array,
    ("numpy._core.multiarray", "_reconstruct"): _rebuild_array,
}
_KEYS = ("X", "y", "Xtest", "ytest")


class Cities(NamedTuple):
    X: pl.DataFrame
    y: np.ndarray
    X_test: pl.DataFrame
    y_test: np.ndarray


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ADMITTED:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return _ADMITTED[module, name]


def read_cities(path: Path) -> Cities:
    with path.open("rb") as file:
        try:
            arrays = _ArrayUnpickler(file, encoding="latin-1").load()  # citiesSmall was written by Python 2
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(f"{path} is not a pickle of NumPy arrays: {error}") from None
    if not isinstance(arrays, dict) or not all(isinstance(arrays.get(key), np.ndarray) for key in _KEYS):
        raise InputError(f"{path} does not hold the arrays {', '.join(_KEYS)}")
    X, X_test = (pl.DataFrame(arrays[key], ["longitude", "latitude"], orient="row") for key in ("X", "Xtest"))
    return Cities(X, arrays["y"].ravel(), X_test, arrays["ytest"].ravel())
