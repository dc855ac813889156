"""Turn users' settings into clean numbers, or say what is wrong with them."""

import math
from numbers import Real
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_ALPHA, MAX_SETTING, MAX_STORED_NUMBERS


def number(name: str, value: Any, low: float = 0.0, high: float = MAX_SETTING) -> float:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def positive(name: str, value: Any, high: float = MAX_SETTING) -> float:
    if not (isinstance(value, Real) and 0 < float(value) <= high):
        raise InputError(f"{name} must be a number above 0 and up to {high:g}, not {value!r}")
    return float(value)


def whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    is_whole = isinstance(value, Real) and value % 1 == 0
    if not (is_whole and low <= value <= high):
        span = f"from {low} to {high:,}" if high < math.inf else f"of at least {low}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def numbers(name: str, values: Any, dimensions: int) -> Array:
    """A finite, non-empty array. A lone number counts as one of any dimensions."""
    kind = "a list" if dimensions == 1 else "a matrix"
    try:
        array = np.array(values, np.float64, ndmin=dimensions, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {kind} of numbers ({error})") from error
    if array.ndim != dimensions or array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"{name} must be {kind} of finite numbers, with at least one")
    return array


def times(alphas: Any) -> Array:
    alphas = numbers("alphas", alphas, 1)
    if alphas.min() < 0 or alphas.max() > MAX_ALPHA:
        raise InputError(f"alphas must be times from 0 to {MAX_ALPHA:g}")
    return alphas


def fits_in_memory(count: int) -> None:
    if count > MAX_STORED_NUMBERS:
        raise InputError(
            f"this needs {count:,} numbers in memory, and the limit is {MAX_STORED_NUMBERS:,}: "
            "ask for fewer runs, times, units or dimensions"
        )
