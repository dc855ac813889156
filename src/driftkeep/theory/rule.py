"""The constants of one learning step at finite N, as kernels take them."""

from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array
from driftkeep.theory.draws import Stream, uniform

LVQ = -1
"""The kind of rule that is no activation of a committee machine."""


class Turns(NamedTuple):
    """`Teachers` for kernels: the steps at which they switch, their `shares` and their `mixing`."""

    steps: Array
    shares: Array
    mixing: Array


class Rule(NamedTuple):
    kind: int
    n: int
    rate: float
    """η/N"""
    shrink: float
    """1 − γ/N"""
    angles: Array
    """The cosine, 1 − δ/N, and the sine of the teachers' turn, for each 2 ** `drift_hold` steps."""
    drift_hold: int
    schedule: Array
    """The label noise, or LVQ's first prior. Each entry holds for 2 ** `hold` steps."""
    hold: int
    turns: Turns
    teacher_V: Array
    """The weights of the teachers' second hidden layer, with no rows if there is none."""
    separation: float = 0.0
    spreads: tuple[float, float] = (1.0, 1.0)
    """LVQ's clusters: their distance from the origin, and their standard deviations."""


@inlined
def draw_teacher(turns: Turns, step: int, stream: Stream) -> tuple[Stream, int]:
    """The teacher who labels this step's example."""
    if len(turns.mixing) == 1:
        return stream, 0
    phase = np.searchsorted(turns.steps, step, "right")
    stream, chance = uniform(stream)
    for teacher in range(len(turns.mixing) - 1):
        chance -= turns.shares[phase, teacher]
        if chance < 0:
            return stream, teacher
    return stream, len(turns.mixing) - 1


@inlined
def teacher_fields(mixing: Array, teacher: int, parts: Array, fields: Array) -> None:
    """Fill in one teacher's `fields`, from an input's `parts` along the orthonormal ones."""
    for m in range(len(fields)):
        fields[m] = 0.0
        for other in range(teacher + 1):
            fields[m] += mixing[teacher, other] * parts[other * len(fields) + m]
