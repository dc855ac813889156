"""Users' labels and targets as the mixture takes them: float64, with NaN for no label."""

import math
from collections.abc import Iterable
from itertools import repeat
from numbers import Integral, Real
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_CLASSES
from driftkeep.tabular.cells import is_missing, number
from driftkeep.tabular.columns import values_of

_LARGEST_TARGET = 1e30
_LONGEST_DELAY = 2**62


class Classes:
    """Codes for labels, given in the order in which they first come."""

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        self.labels: list[Any] = []
        self._codes: dict[Any, float] = {}
        self.encode(np.array(list(labels), object))

    def code(self, label: Any) -> float:
        code = self._codes.get(label)
        return float(self.encode(np.array([label], object))[0]) if code is None else code

    def encode(self, labels: Array) -> Array:
        """Codes for `labels`. If any can't be a class, none of them is taken on."""
        given = labels.tolist()
        try:
            unknown = [label for label in dict.fromkeys(given) if label not in self._codes]
        except TypeError as error:
            raise InputError(f"A label must be a text or a whole number ({error})") from None
        new = [_checked(label) for label in unknown if not is_missing(label) and label != ""]
        if len(self.labels) + len(new) > MAX_CLASSES:
            raise InputError(f"The labels name more classes than the limit of {MAX_CLASSES:,}")
        for label in new:
            self._codes[label] = float(len(self.labels))
            self.labels.append(label)
        return np.fromiter(map(self._codes.get, given, repeat(math.nan)), float, len(given))

    def in_order(self) -> tuple[Array, Array]:
        """The labels sorted, as scikit-learn lists them, and the code of each."""
        keys = [(isinstance(label, str), label) for label in self.labels]
        codes = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        return _array_of(self.labels)[codes], codes

    def decode(self, codes: Array) -> Array:
        """The labels with these codes. Code -1, for no answer, gets a value that is no class."""
        return _array_of([*self.labels, self._blank()] if -1 in codes else self.labels)[codes]

    def _blank(self) -> Any:
        """Of the labels' type if it can be, because scikit-learn's metrics refuse None."""
        if not self.labels:
            return None
        if any(isinstance(label, str) for label in self.labels):
            return ""
        if isinstance(least := min(self.labels), bool):
            return -1.0  # Whole numbers in place of booleans would pass for row numbers in a mask.
        return min(least, 0) - 1


def numeric_targets(targets: Array) -> Array:
    if targets.dtype.kind in "mM":
        raise InputError(f"A regression's targets must be numbers, not {targets.dtype}")
    try:
        values = targets.astype(np.float64)
    except (TypeError, ValueError):
        values = np.array([_target(target) for target in targets.tolist()])
    if (np.abs(values) > _LARGEST_TARGET).any():
        raise InputError(f"Input y contains infinity or a value too large (over {_LARGEST_TARGET})")
    return values


def numeric_target(target: Any) -> float:
    if isinstance(target, int | float) and abs(target) <= _LARGEST_TARGET:
        return float(target)
    return float(numeric_targets(np.array([target], object))[0])


def checked_delay(delay: Any, labels: Array) -> int | Array:
    """One delay in rows, or one for each of `labels`. An unlabelled row needs none."""
    if np.ndim(delay) != 1:
        if not (isinstance(delay, Integral) and _is_delay(delay)):
            raise InputError(f"delay must be a whole number of rows, 0 or more: {delay!r:.60}")
        return int(delay)
    given = values_of(delay)
    if len(given) != len(labels):
        raise InputError(f"y has {len(labels):,} rows, but delay has {len(given):,}")
    if given.dtype.kind in "mM":
        raise InputError(f"A delay counts rows, so it can't be a {given.dtype}")
    if given.dtype.kind in "iu" and ((given >= 0) & (given <= _LONGEST_DELAY)).all():
        return given.astype(np.int64)
    delays = np.zeros(len(given), np.int64)
    for row, (each, label) in enumerate(zip(given.tolist(), labels.tolist(), strict=True)):
        if _is_delay(each):
            delays[row] = each
        elif not (is_missing(each) and (is_missing(label) or label == "")):
            raise InputError(f"The delay of row {row:,} must be whole rows, 0 or more: {each!r}")
    return delays


def _is_delay(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= _LONGEST_DELAY and value % 1 == 0


def _target(target: Any) -> float:
    try:
        return number(target, "y")
    except InputError:
        raise InputError(f"A regression's targets must be numbers, not {target!r:.40}") from None


def _array_of(labels: list[Any]) -> Array:
    fit = all(isinstance(label, int | float) and abs(label) < 2**63 for label in labels)
    return np.array(labels, None if fit else object)


def _checked(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and math.isinf(label):
        raise InputError("Input y contains infinity, which can't be a class")
    if isinstance(label, float) and not label.is_integer():
        raise InputError(
            f"Unknown label type: continuous. For values like {label}, use a Regressor"
        )
    if not isinstance(label, str | int | float):
        raise InputError(f"Unknown label type: {label!r} is neither a text nor a whole number")
    return label
