"""The constants of one learning step at finite N, as kernels take them."""

from typing import NamedTuple

from driftkeep.contract import Array

LVQ = 2
"""The kind of rule that follows the committee machine's `ERF` and `RELU`."""


class Rule(NamedTuple):
    kind: int
    n: int
    rate: float
    """η/N"""
    shrink: float
    """1 − γ/N"""
    cos: float
    """1 − δ/N, the cosine of the angle by which the teachers turn."""
    sin: float
    schedule: Array
    """The label noise, or LVQ's first prior. Each entry holds for 2 ** `hold` steps."""
    hold: int
    separation: float = 0.0
    spreads: tuple[float, float] = (1.0, 1.0)
    """LVQ's clusters: their distance from the origin, and their standard deviations."""
