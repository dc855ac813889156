"""Which channels are the axes of one device."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_X_AXIS = re.compile(r"(.+_)?(acc|gyro)_x")

Axes = tuple[int, ...]


@dataclass(frozen=True)
class Sensor:
    """The channel numbers of x, y and z for each instrument in one housing, or () for none."""

    name: str
    acc: Axes
    gyro: Axes
    mag: Axes


def find_sensors(channels: Sequence[str]) -> list[Sensor]:
    """Group `wrist_acc_x`, `wrist_gyro_x` and the like by what stands before the instrument."""

    def axes(stem: str) -> Axes:
        names = [f"{stem}_{axis}" for axis in "xyz"]
        return tuple(map(channels.index, names)) if set(names) <= set(channels) else ()

    prefixes = dict.fromkeys(m[1] or "" for m in map(_X_AXIS.fullmatch, channels) if m)
    sensors = [
        Sensor(
            prefix.rstrip("_"), axes(prefix + "acc"), axes(prefix + "gyro"), axes(prefix + "mag")
        )
        for prefix in prefixes
    ]
    return [sensor for sensor in sensors if sensor.acc or sensor.gyro]
