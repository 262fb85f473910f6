"""The decorators that compile kernels, with a disk cache that is never stale and never fatal."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.extending import intrinsic

from nearwood.runtime.progress import in_terminal

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned index spares the test for a negative one. Numba turns a mix of the two kinds into a float.
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# Without reference counting, arrays pass between functions for free, but a kernel cannot allocate.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and fills the caller's buffers."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)  # type: ignore[call-overload]
    try:
        dispatcher._cache = _FolderCache(function)
    except (RuntimeError, OSError):  # no folder is writable
        dispatcher._cache = _NoCache()
    return dispatcher


def step(function: Function) -> Function:
    """Compile a function that only kernels call, to be inlined into them."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)  # type: ignore[call-overload]


def instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba intrinsic: `function` takes the arguments' types, and returns a signature and a writer of LLVM code."""
    return intrinsic(function)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling("each time; set NUMBA_CACHE_DIR to a writable folder to keep the result")


class _FolderCache(FunctionCache):
    """Numba watches only a kernel's own file. This watches every file of its folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename).parent)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), numba.config.BOUNDSCHECK  # type: ignore[attr-defined]

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            # Numba would first import its whole compiler, which a kernel that never allocates can run without.
            compiled = self._load_overload(signature, context)
        except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compiling("the first time only")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _announce_compiling(how_often: str) -> None:
    if in_terminal():
        print(f"nearwood: compiling for this processor, which takes a few seconds {how_often}.", file=sys.stderr)
