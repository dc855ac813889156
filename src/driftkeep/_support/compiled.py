"""The one place where Numba's options are set."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for vector lanes, without the flags that assume there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, free of the GIL, and cache the result on disk."""
    return _compile(function, fastmath=_FAST_MATH)


def inlined(function: Function) -> Function:
    """A kernel that is compiled into its callers, and so shares the sizes known there.

    Kernels that call each other need this to round alike when freshly compiled and when cached.
    """
    return _compile(function, fastmath=_FAST_MATH, forceinline=True)


def strict(function: Function) -> Function:
    """A kernel with its arithmetic as written, for formulas that rely on exact cancellation."""
    return _compile(function, fastmath=False)


def is_cached(compiled: Any) -> bool:
    """Whether a run has compiled this kernel before, or none can keep what it compiles."""
    folder, name = compiled.stats.cache_path, compiled.__name__
    return folder is None or any(Path(folder).glob(f"*.{name}-*.nbi"))


class _Cache(FunctionCache):
    def save_overload(self, *compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run a compilation, and nothing else.
            super().save_overload(*compiled)


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the install folder nor the user's cache can be written.
        compiled._cache = _Cache(function)  # What `cache=True` does, with Numba's own class.
    return cast(Function, compiled)
