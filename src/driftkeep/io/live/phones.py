"""Joins the sensors in Sensor Logger's pushed messages into rows, as they come."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from driftkeep.io.clocks.mending import longest_step
from driftkeep.io.clocks.merge import interpolated
from driftkeep.io.devices.sensor_logger import SENSORS
from driftkeep.io.samples import Samples

_CHOICES = (
    ("TotalAcceleration",),
    ("Accelerometer", "Gravity"),
    ("Accelerometer",),
    ("Gyroscope",),
)
_NAMES = {"acc": "acc", "linear": "linear_acc", "gravity": "gravity", "gyro": "gyro"}
_WAIT_SECONDS = 2.0
"""For a sensor to send its first reading, or to catch up."""
_MOST_KEPT = 2000


class Phone:
    """One recording. Its rows are at the times of its accelerometer."""

    def __init__(self) -> None:
        self.sensors: list[str] = []
        self._readings = defaultdict[str, list[list[float]]](list)
        self._labels: list[tuple[float, str | None]] = [(-np.inf, None)]

    def add(self, readings: list[tuple[str, dict[str, Any]]]) -> None:
        """Take the readings of a message."""
        for sensor, reading in readings:
            if sensor == "Annotation":
                self._labels = sorted(
                    [*self._labels[-99:], (reading["time"], str(reading["text"]))]
                )
            elif sensor in (self.sensors or SENSORS):
                self._readings[sensor].append([float(reading[key]) for key in ("time", *"xyz")])

    def rows(self, last: bool = False) -> pl.DataFrame | None:
        """Those that all sensors have reached, or with `last` all that are left."""
        if not self.sensors and not self._choose(last):
            return None
        lead, *others = (np.reshape(self._readings[sensor], (-1, 4)) for sensor in self.sensors)
        reached = min((other[-1, 0] for other in others if not last), default=np.inf)
        waits = (lead[:, 0] > reached) & (lead[-1:, 0] < reached + _WAIT_SECONDS * 1e9)
        self._readings[self.sensors[0]], lead = lead[waits].tolist()[-_MOST_KEPT:], lead[~waits]
        if not len(lead):
            return None
        parts, zero = [lead[:, 1:]], lead[0, 0]
        for sensor, other in zip(self.sensors[1:], others, strict=True):
            del self._readings[sensor][: -max(2, int((other[:, 0] > lead[-1, 0] - 1e9).sum()) + 1)]
            del self._readings[sensor][:-_MOST_KEPT]
            other = other[np.argsort(other[:, 0])]
            rows = Samples.of((other[:, 0] - zero) / 1e9, other[:, 1:])
            step = np.median(np.diff(rows.time)) if len(rows) > 1 else 0
            parts.append(
                interpolated(
                    rows, (lead[:, 0] - zero) / 1e9, longest_step(1 / (step + 1e-9))
                ).values
            )
        names = [
            f"{_NAMES[SENSORS[s][0]]}_{a} ({SENSORS[s][1]})" for s in self.sensors for a in "xyz"
        ]
        times, labels = zip(*self._labels, strict=True)
        label = pl.Series(labels, dtype=pl.String).gather(
            np.searchsorted(times[1:], lead[:, 0], "right")
        )
        columns = dict(zip(names, np.hstack(parts).T, strict=True))
        return pl.DataFrame({"time (ns)": lead[:, 0], **columns, "label": label})

    def _choose(self, last: bool) -> bool:
        sent = {sensor: rows for sensor, rows in self._readings.items() if rows}
        waited = (
            rows[-1][0] - rows[0][0] > _WAIT_SECONDS * 1e9 or rows[_MOST_KEPT:]
            for rows in sent.values()
        )
        if last or any(waited):
            chosen = next((choice for choice in _CHOICES if sent.keys() >= set(choice)), ())
            self.sensors = list(dict.fromkeys([*chosen, *sent.keys() & {"Gyroscope"}]))
            self._readings = defaultdict(list, {sensor: sent[sensor] for sensor in self.sensors})
        return bool(self.sensors)
