"""Options chosen from a grid, on a part of the training data that is held out for that."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from driftkeep.errors import InputError
from driftkeep.evaluation.methods import Method
from driftkeep.evaluation.trial import Course, final_score
from driftkeep.limits import MAX_GRID_POINTS


@dataclass(frozen=True, eq=False)
class Attempt:
    """One point of a method's grid, in one fold. The `course` tests on validation data."""

    method: Method
    fold: int
    seed: int
    course: Course

    def score(self) -> float:
        return final_score(self.course, self.method.build(self.seed))


def checked_grid(tune: Any, methods: Sequence[Method]) -> dict[str, list[Any]]:
    if not isinstance(tune, Mapping):
        raise InputError("tune gives each option a list of values, as in {'buffer': [50, 200]}")
    grid = {}
    for option, values in tune.items():
        is_several = isinstance(values, Iterable) and not isinstance(values, str)
        grid[option] = list(values) if is_several else [values]
        if not grid[option]:
            raise InputError(f"--tune has no value for {option}")
        if not any(method.takes(option) for method in methods):
            raise InputError(f"--tune: none of the methods has an option {option!r}")
    if (points := math.prod(map(len, grid.values()))) > MAX_GRID_POINTS:
        raise InputError(f"--tune makes {points:,} combinations; the most is {MAX_GRID_POINTS:,}")
    return grid


def variants(method: Method, grid: dict[str, list[Any]]) -> list[Method]:
    """The method with each combination of the options that it has; none if it has none."""
    own = {option: values for option, values in grid.items() if method.takes(option)}
    points = [dict(zip(own, values, strict=True)) for values in product(*own.values())]
    return [replace(method, options=method.options | point) for point in points if point]
