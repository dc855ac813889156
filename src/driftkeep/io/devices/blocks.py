"""What devices' own formats share: samples that come in blocks, each with a timestamp."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, Moment
from driftkeep.io.files import File
from driftkeep.io.sheets import HEAD_ROWS, Schema, Sheet

Rows = tuple[Array, Array]
"""Seconds since 1970 on the device's own clock, and `(channels, rows)` values."""

_COLUMNS = [f"acc_{a} (g)" for a in "xyz"] + [f"gyro_{a} (deg/s)" for a in "xyz"]


class DeviceSheet(Sheet):
    """Acceleration and perhaps rotation from `decode`, which adds to the notes that it is given."""

    def __init__(
        self, file: File, kind: str, decode: Callable[[list[str]], Iterator[Rows]]
    ) -> None:
        super().__init__(str(file), format=kind, file=file)
        self._decode, notes = decode, list[str]()
        if (first := next(decode(notes), None)) is None:
            raise InputError("; ".join([f"{file} holds no sound sample", *notes]))
        self._zero = float(first[0][0] // 1)
        self.head, self.began = (
            self._frame(*first)[:HEAD_ROWS],
            Moment(int(self._zero * MICRO), True, None),
        )
        self.stated = {"time_column": "time (s)", "gravity": True}

    def _frame(self, time: Array, values: Array) -> pl.DataFrame:
        return pl.DataFrame(
            {"time (s)": time - self._zero, **dict(zip(_COLUMNS, values, strict=False))}
        )

    def batches(self, schema: Schema) -> Iterator[pl.DataFrame]:
        notes: list[str] = []
        yield from (self._frame(*rows) for rows in self._decode(notes))
        self.notes += [f"{self.name}: {note}" for note in notes]


def clocked(batches: Iterable[tuple[Array, Array, float]]) -> Iterator[Rows]:
    """From each block's start, `(channels, blocks, rows)` values and the rate that was set.

    Sensors run some percent off that rate, so a block's rows are spread up to the next block's.
    """
    coming = iter(batches)
    batch = next(coming, None)
    while batch:
        (starts, values, rate), batch = batch, next(coming, None)
        size = values.shape[2]
        steps = np.diff(starts, append=batch[0][0] if batch else np.inf) / size
        usual = np.median(steps) if len(steps) > 8 else np.inf
        usual = usual if abs(usual * rate - 1) < 0.15 else 1 / rate
        steps = np.where(np.abs(steps / usual - 1) < 0.05, steps, usual)
        time = steps[:, None] * np.arange(size) + starts[:, None]
        yield time.ravel(), values.reshape(len(values), -1)


def damage(count: int, what: str) -> list[str]:
    """The note on the parts of a file that could not be used."""
    return [f"{what} that are damaged or cut short are left out: {count:,}"] if count else []
