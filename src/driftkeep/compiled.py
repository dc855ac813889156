"""The one place where Numba's options are set."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for vector lanes, without the flags that assume there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, free of the GIL, and cache the result on disk."""
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, **options)(function))
