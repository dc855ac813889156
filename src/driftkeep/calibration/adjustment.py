"""What is done to the input so that an old model fits it again."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from driftkeep.contract import Array, State


@dataclass(frozen=True, eq=False)
class Adjustment:
    """For one group of channels: subtract `offset`, multiply by `gain`, then `turn` each triad.

    `spin` is the gyroscope's extra sign. A true mirror has a `turn` of determinant -1 and a
    `spin` of -1; axes that were merely swapped in software have a `spin` of 1.
    """

    gain: Array
    offset: Array
    turn: Array
    spin: float = 1.0

    @staticmethod
    @cache
    def none(channels: int) -> "Adjustment":
        return Adjustment(np.ones(channels), np.zeros(channels), np.eye(3))

    @cached_property
    def scales(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    @cached_property
    def turns(self) -> bool:
        return self.spin < 0 or not np.array_equal(self.turn, np.eye(3))

    @cached_property
    def acts(self) -> bool:
        return self.scales or self.turns

    @cached_property
    def mirrors(self) -> bool:
        return bool(np.linalg.det(self.turn) < 0)

    @cached_property
    def state(self) -> State:
        arrays = {"gain": self.gain, "offset": self.offset, "turn": self.turn}
        return {name: array.tolist() for name, array in arrays.items()} | {"spin": self.spin}

    def degrees_from(self, other: "Adjustment") -> float:
        """The angle between the two turns: 180 where only one of them is a mirror."""
        if (self.mirrors, self.spin) != (other.mirrors, other.spin):
            return 180.0
        cosine = (np.sum(self.turn * other.turn) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


Calibration = tuple[Adjustment, ...]
"""One adjustment for each group of channels."""


def calibration_state(calibration: Calibration) -> list[State]:
    return [adjustment.state for adjustment in calibration]


def acts(calibration: Calibration) -> bool:
    return any(adjustment.acts for adjustment in calibration)
