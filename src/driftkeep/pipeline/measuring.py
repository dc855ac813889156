"""Measures windows: in bulk in a second thread, while the caller works on earlier ones."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, fields, replace
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from driftkeep._support.threads import in_background
from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.drift import wear
from driftkeep.features import find_sensors
from driftkeep.memory.memory import Memory
from driftkeep.windows import View, Windows

Tag = TypeVar("Tag")

# On small arrays the two threads would spend their time handing over Python's lock.
_BULK_SAMPLES = 1 << 19
_BULKS_AHEAD = 2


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
        return cls(parts[0].view, parts[0].calibration, *map(_joined, columns))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Array) -> "Measured":
        return Measured(self.view, self.calibration, *[array[which] for array in _ARRAYS(self)])

    def where(self, chosen: Array) -> "Measured":
        return self if np.count_nonzero(chosen) == len(chosen) else self[chosen.nonzero()[0]]

    def under(self, calibration: Calibration, memory: Memory) -> "Measured":
        if calibration is self.calibration:
            return self
        x = memory.features(memory.rig.apply(calibration, self.samples))
        steady = np.where(np.isnan(self.steady), np.nan, x[:, memory.features.steady])
        return replace(self, x=x, steady=np.ascontiguousarray(steady), calibration=calibration)

    def calibrated(self, memory: Memory) -> Array:
        return memory.rig.apply(self.calibration, self.samples)


_ARRAYS = attrgetter(*[field.name for field in fields(Measured)[2:]])
_KNOWN = attrgetter("start", "end", "labels", "asked", "share")


def measure(memory: Memory, jobs: Sequence[Job]) -> Measured:
    """The windows of all the jobs, which have one view and one calibration."""
    (_, view, calibration, *_), features = jobs[0], memory.features
    parts = [job.windows.samples for job in jobs]
    raw = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), np.float32)
    calibrated = memory.rig.apply(calibration, np.concatenate(parts, out=raw))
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
    known = [_KNOWN(job.windows) + _repeats(job) for job in jobs]
    columns = map(_joined, zip(*known, strict=True)) if jobs[1:] else known[0]
    return Measured(view, calibration, *[raw, *columns, x, steady, poses, levels])


def _repeats(job: Job) -> tuple[Array, Array]:
    if job.rows is None or job.seen is None:
        return job.windows.seen, job.windows.seen
    return job.rows, job.seen


def _joined(parts: Sequence[Array]) -> Array:
    """NumPy would compare the fields of each two records' types."""
    if parts[0].dtype.names:
        return np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
    return np.concatenate(parts)


def in_bulks(steps: Iterable[tuple[Tag, Job | None]]) -> Iterator[list[tuple[Tag, Job | None]]]:
    """The steps in groups whose jobs can be measured together."""
    bulk: list[tuple[Tag, Job | None]] = []
    samples, kind = 0, None
    for tag, job in steps:
        if job and kind and (samples >= _BULK_SAMPLES or kind != (job.view, job.calibration)):
            yield bulk
            bulk, samples = [], 0
        bulk.append((tag, job))
        if job:
            samples, kind = samples + job.windows.samples.size, (job.view, job.calibration)
    yield bulk


def measured_ahead(
    memory: Memory, bulks: Iterable[list[tuple[Tag, Job | None]]]
) -> Iterator[tuple[list[tuple[Tag, int]], Measured | None]]:
    """For each bulk, its tags with their numbers of windows, and all those windows.

    `bulks` is read `_BULKS_AHEAD` ahead.
    """

    def work(bulk: list[tuple[Tag, Job | None]]) -> tuple[list[tuple[Tag, int]], Measured | None]:
        jobs = [job for _, job in bulk if job]
        counts = [(tag, len(job.windows) if job else 0) for tag, job in bulk]
        return counts, measure(memory, jobs) if jobs else None

    opening = list(islice(bulks := iter(bulks), 2))
    if len(opening) == 1:  # The caller would only wait for it.
        yield work(opening.pop())
    coming: deque[Future] = deque()
    for bulk in chain(opening, bulks):
        coming.append(in_background("measure", work, bulk))
        if len(coming) > _BULKS_AHEAD:
            yield coming.popleft().result()
    while coming:
        yield coming.popleft().result()
