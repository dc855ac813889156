"""Settings that may vary in time: label noise, and LVQ's class prior."""

import math
from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks

Varying = float | str | Sequence[Sequence[float]] | Callable[[float], float]
"""A number, a function of α, (α, value) corners, "0:0.5,20:0.8" or "wave:LOW,HIGH,PERIOD"."""

_SAMPLE_BITS = 16


class Schedule:
    """A value for each time α, kept within 0 and `high`."""

    def __init__(self, name: str, given: Varying, high: float) -> None:
        self._name, self._high = name, high
        self._given = _parse(name, given) if isinstance(given, str) else given
        self.varies = not isinstance(self._given, Real)
        if self.varies and not callable(self._given):
            self._given = self._through(checks.numbers(name, self._given, 2))
        self(0.0)

    def __call__(self, alpha: float) -> float:
        value = self._given(alpha) if callable(self._given) else self._given
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        name = f"{self._name} at α = {alpha:g}" if self.varies else self._name
        return checks.number(name, value, 0, self._high)

    def sampled(self, n: int, steps: int) -> tuple[Array, int]:
        """Values for a run of `steps`, each to hold for 2 ** `hold` of them, and `hold`."""
        hold = max(0, steps.bit_length() - (_SAMPLE_BITS if self.varies else 0))
        firsts = np.arange(0, max(steps, 1), 2**hold)
        middles = np.minimum(firsts + 2**hold // 2, steps) / n
        return np.array([self(alpha) for alpha in middles.tolist()]), hold

    def _through(self, corners: Array) -> Callable[[float], float]:
        """Straight lines between corners, level outside them. A time given twice is a jump."""
        if corners.shape[1] != 2 or (np.diff(corners[:, 0]) < 0).any():
            raise InputError(f"{self._name} needs (α, value) pairs in order of time")
        for value in corners[:, 1].tolist():
            checks.number(self._name, value, 0, self._high)
        alphas, values = corners.T.copy()
        return lambda alpha: float(np.interp(alpha, alphas, values))


def _parse(name: str, text: str) -> Varying:
    try:
        if ":" not in text:
            return float(text)
        if text.strip().lower().startswith("wave:"):
            low, high, period = map(float, text.partition(":")[2].split(","))
            pace = math.pi / checks.positive("the period", period, checks.MAX_ALPHA)
            return lambda alpha: low + (high - low) * math.sin(pace * alpha) ** 2
        return [[float(part) for part in corner.split(":")] for corner in text.split(",")]
    except ValueError as error:
        raise InputError(
            f"{name} must be a number, corners such as 0:0.5,20:0.8, or wave:LOW,HIGH,PERIOD, "
            f"not {text!r}"
        ) from error
