"""The one place where Numba's options are set."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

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


def _compile(function: Function, **options: Any) -> Function:
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return cast(Function, jit()(function))
