"""Measures windows: in bulk in a second thread, while the caller works on earlier ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from driftkeep._support.threads import in_background
from driftkeep.calibration.adjustment import Calibration, acts
from driftkeep.contract import Array
from driftkeep.drift import wear
from driftkeep.features import find_sensors
from driftkeep.memory.memory import Memory
from driftkeep.windows import View, Windows

Tag = TypeVar("Tag")

# On small arrays the two threads would spend their time handing over Python's lock.
_BULK_SAMPLES = 1 << 19


class Job(NamedTuple):
    """`rows` and `seen` are what `Repeats` made of the windows, where they are to be taught."""

    windows: Windows
    view: View
    calibration: Calibration
    rows: Array | None = None
    seen: Array | None = None


@dataclass(eq=False, slots=True)
class Measured:
    """Windows with what was measured of them. The first fields are those of `Windows`.

    `x` is the features of the calibrated samples, and `steady` those that are not of shape, with
    NaN for any that the device did not give. `poses` and `levels` are of the raw samples.
    """

    view: View
    calibration: Calibration
    samples: Array
    start: Array
    end: Array
    labels: Array
    asked: Array
    share: Array
    rows: Array
    seen: Array
    x: Array
    steady: Array
    poses: Array
    levels: Array

    @classmethod
    def join(cls, parts: Sequence["Measured"]) -> "Measured":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*map(_ARRAYS, parts), strict=True)
        return cls(parts[0].view, parts[0].calibration, *map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Array) -> "Measured":
        return Measured(self.view, self.calibration, *[array[which] for array in _ARRAYS(self)])

    def where(self, chosen: Array) -> "Measured":
        return self if chosen.all() else self[chosen]

    def under(self, calibration: Calibration, memory: Memory) -> "Measured":
        if calibration is self.calibration:
            return self
        x = memory.features(memory.rig.apply(calibration, self.samples))
        steady = np.where(np.isnan(self.steady), np.nan, x[:, memory.features.steady])
        return replace(self, x=x, steady=np.ascontiguousarray(steady), calibration=calibration)

    def calibrated(self, memory: Memory) -> Array:
        return memory.rig.apply(self.calibration, self.samples)


_ARRAYS = attrgetter(*[field.name for field in fields(Measured)[2:]])


def measure(memory: Memory, jobs: Sequence[Job]) -> list[Measured]:
    """The jobs have one view."""
    view, features = jobs[0].view, memory.features
    raw = calibrated = np.ascontiguousarray(np.concatenate([j.windows.samples for j in jobs]))
    if any(acts(job.calibration) for job in jobs):
        each = [memory.rig.apply(job.calibration, job.windows.samples) for job in jobs]
        calibrated = np.concatenate(each)
    sensors = [s for s in find_sensors(memory.layout.channels) if s.acc]
    sensors = [sensor for sensor in sensors if sensor.acc[0] not in view.missing]
    x, poses = features(calibrated), memory.rig.poses(raw)
    levels = wear.levels(raw, np.array([axis for sensor in sensors for axis in sensor.acc], int))
    steady = x.compress(features.steady, axis=1)
    if any(view):
        steady[:, ~features.available(view)[features.steady]] = np.nan
    for number, sensor in enumerate(sensors if sensors[1:] else ()):
        # One of several sensors that reads exactly zero has dropped out.
        dead = ~levels[:, :, 3 * number : 3 * number + 3].any(axis=(1, 2))
        steady[np.ix_(dead, features.reads[features.steady, sensor.acc[0]])] = np.nan
    measured, end = [], 0
    for cut, _, calibration, rows, seen in jobs:
        own = slice(end, end := end + len(cut))
        known = (cut.samples, cut.start, cut.end, cut.labels, cut.asked, cut.share)
        repeats = (cut.seen if rows is None else rows, cut.seen if seen is None else seen)
        found = (x[own], steady[own], poses[own], levels[own])
        measured.append(Measured(view, calibration, *known, *repeats, *found))
    return measured


def measured_ahead(
    memory: Memory, steps: Iterable[tuple[Tag, Job | None]]
) -> Iterator[tuple[Tag, Measured | None]]:
    """The same steps, with each job measured. `steps` is read up to two bulks ahead."""

    def work(bulk: list[tuple[Tag, Job | None]]) -> list[tuple[Tag, Measured | None]]:
        jobs = [job for _, job in bulk if job]
        results = iter(measure(memory, jobs) if jobs else ())
        return [(tag, next(results) if job else None) for tag, job in bulk]

    earlier = in_background(work, [])
    for bulk in _bulks(steps):
        ready, earlier = earlier.result(), in_background(work, bulk)
        yield from ready
    yield from earlier.result()


def _bulks(steps: Iterable[tuple[Tag, Job | None]]) -> Iterator[list[tuple[Tag, Job | None]]]:
    bulk: list[tuple[Tag, Job | None]] = []
    samples, view = 0, None
    for tag, job in steps:
        if samples >= _BULK_SAMPLES or (job and view not in (None, job.view)):
            yield bulk
            bulk, samples = [], 0
        bulk.append((tag, job))
        if job:
            samples, view = samples + job.windows.samples.size, job.view
    yield bulk
