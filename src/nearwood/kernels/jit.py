"""The decorators that compile kernels, with a disk cache that is never stale and never fatal."""

import gc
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
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import Compiler
from numba.core.serialize import dumps
from numba.extending import intrinsic

from nearwood.kernels.budget import on_first_compile
from nearwood.runtime.atomic import atomic_write
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import in_terminal

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned index spares the test for a negative one. Numba turns a mix of the two kinds into a float.
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# Without reference counting, arrays pass between functions for free, but a kernel cannot allocate.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and fills the caller's buffers."""
    dispatcher: Any = numba.njit(**_OPTIONS, pipeline_class=_KernelCompiler)(function)  # type: ignore[call-overload]
    try:
        dispatcher._cache = _FolderCache(function)
    except (RuntimeError, OSError):  # no folder is writable
        dispatcher._cache = _NoCache()
    return dispatcher


def step(function: Function) -> Function:
    """Compile a function that only kernels call, to be inlined into them."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _StepCompiler}
    return numba.njit(**_OPTIONS, **options)(function)  # type: ignore[call-overload]


def instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba intrinsic: `function` takes the arguments' types, and returns a signature and a writer of LLVM code."""
    return intrinsic(function)


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Compiling makes millions of objects, and the collector would go through them again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _StepCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Numba would optimise each step and emit its machine code, though only the kernel's copy ever runs."""
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)

        def keep_for_inlining() -> None:
            library._shared_module = library._final_module.clone()
            for module, linkage in (
                (library._shared_module, "linkonce_odr"),
                (library._final_module, "available_externally"),
            ):
                for each in module.functions:
                    if not each.is_declaration:
                        each.linkage = linkage

        library._optimize_final_module = keep_for_inlining
        return super().compile_extra(function)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling("each time; set NUMBA_CACHE_DIR to a writable folder to keep the result")


class _FolderCache(NullCache):
    """One file for each compiled form, named after all that it was made from and replaced only once it is whole.

    Numba's own cache watches only a kernel's own file, and its index can come to point at an older kernel's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._serialiser: Any = CompileResultCacheImpl(function)
        self._folder = Path(self._serialiser.locator.get_cache_path())
        self._kernel = self._serialiser.filename_base.partition("-")[0] + f".{sys.implementation.cache_tag}"
        self._home = Path(function.__code__.co_filename).parent
        self._sources = _digest(self._home)

    def _path(self, signature: Any, codegen: Any) -> Path:
        form = (list(map(str, signature)), codegen.magic_tuple(), numba.__version__, numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
        return self._folder / f"{self._kernel}.{self._sources}.{_short_hash(repr(form).encode())}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, which a kernel that never allocates can run without.
            return self._serialiser.rebuild(
                context, pickle.loads(self._path(signature, context.codegen()).read_bytes())
            )
        except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
            _announce_compiling("the first time only")
            while on_first_compile:
                on_first_compile.pop()(self._home.name)
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, InputError):
            if self._serialiser.check_cachable(compiled):
                with atomic_write(self._path(signature, compiled.codegen)) as file:
                    file.write(dumps(self._serialiser.reduce(compiled)))
            for path in self._folder.glob(f"{self._kernel}.*.nbc"):
                if self._sources not in path.name:
                    path.unlink()


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return _short_hash(b"".join(path.read_bytes() for path in sources))


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


@cache
def _announce_compiling(how_often: str) -> None:
    if in_terminal():
        print(f"nearwood: compiling for this processor, which takes a few seconds {how_often}.", file=sys.stderr)
