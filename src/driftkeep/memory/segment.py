"""A segment: like windows that the user gave one label in one recording."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.memory.moments import Moments
from driftkeep.windows import View

ROW = np.dtype(
    [
        ("fingerprint", "<u8"),
        ("checksum", "<u4"),
        ("lead", "<i2"),
        ("level", "<f2", 3),  # the mean of its first three channels
        ("time", "<u4"),  # of its middle, in ticks into the recording
        ("calibration", "<u2"),  # its number among the recording's
    ]
)
"""One learned window."""
TICKS_A_SECOND = 100
NO_TIME = 2**32 - 1

LASTING_WEIGHT = 8
"""Fewer windows than this are often just the way from one bout to the next."""


class Concept(NamedTuple):
    """A kind of motion, known by the label that it first had. Contexts say what it means now.

    After a subject renames an activity, they may use its old label for another motion. That is
    the label's next `generation`.
    """

    label: str
    generation: int = 0


@dataclass(eq=False, slots=True)
class Segment:
    """`label` is a fact, and only the user changes it. `recording` is its recording's key.

    `sum` adds up the random layer's values of its windows, which are `pooled` if they are in the
    model's second moments. `seen` has, for windows that an earlier recording taught too, that
    recording's fingerprints. While that recording is there, the segment is a `repeat` and counts
    for nothing. Arrays are replaced and never altered, so that states can share them.
    """

    label: str
    concept: Concept
    recording: str
    part: int
    view: View
    moments: Moments
    pose: Array
    sum: Array = field(default_factory=lambda: np.zeros(0, np.int16))
    packed_rows: bytes = b""
    packed_seen: bytes = b""
    pooled: bool = True
    repeat: bool = False
    still: bool = False
    """Whether it lay still for so long that the device would have been called `not_worn`."""
    order: int = 0
    """Its place among the subject's segments, which `Subject` keeps up."""

    @property
    def rows(self) -> Array:
        return np.frombuffer(self.packed_rows, ROW)

    @property
    def seen(self) -> Array:
        return np.frombuffer(self.packed_seen, np.uint64)

    @property
    def windows(self) -> int:
        return len(self.packed_rows) // ROW.itemsize

    @property
    def weight(self) -> float:
        return self.moments.weight

    @property
    def lasting(self) -> bool:
        return self.moments.weight >= LASTING_WEIGHT

    def distance(self, other: "Segment") -> float:
        return self.moments.distance(other.moments)


def window_keys(fingerprints: Array, checksums: Array) -> Array:
    """Equal only for windows of equal samples."""
    return fingerprints ^ (checksums.astype(np.uint64) << np.uint64(1))
