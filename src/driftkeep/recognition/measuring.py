"""Measures windows in bulk in a second thread, while the caller works on earlier ones."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from driftkeep._support.threads import in_background
from driftkeep.contract import Array
from driftkeep.drift.calibration import Calibration
from driftkeep.recognition.lesson import checks
from driftkeep.recognition.memory import Memory
from driftkeep.windows import Windows

Tag = TypeVar("Tag")

# On small arrays the two threads would spend their time handing over Python's lock.
_BULK_SAMPLES = 1 << 19


class Job(NamedTuple):
    windows: Windows
    calibration: Calibration


class Measures(NamedTuple):
    """Features of the calibrated samples, and poses and `checks` of the raw ones."""

    x: Array
    poses: Array
    checks: Array


def measure(memory: Memory, jobs: Sequence[Job]) -> list[Measures]:
    raw = calibrated = np.concatenate([job.windows.samples for job in jobs])
    if any(job.calibration is not memory.rig.as_taught for job in jobs):
        calibrated = np.concatenate([memory.rig.apply(how, own.samples) for own, how in jobs])
    x, poses, sums, end, each = (
        memory.features(calibrated),
        memory.rig.poses(raw),
        checks(raw),
        0,
        [],
    )
    for job in jobs:
        rows = slice(end, end := end + len(job.windows))
        each.append(Measures(x[rows], poses[rows], sums[rows]))
    return each


def measured_ahead(
    memory: Memory, steps: Iterable[tuple[Tag, Job | None]]
) -> Iterator[tuple[Tag, tuple[Job, Measures] | None]]:
    """The same steps, each job with its measures. `steps` is read up to two bulks ahead."""

    def work(bulk: list[tuple[Tag, Job | None]]) -> list[tuple[Tag, tuple[Job, Measures] | None]]:
        jobs = [job for _, job in bulk if job]
        results = iter(measure(memory, jobs) if jobs else ())
        return [(tag, (job, next(results)) if job else None) for tag, job in bulk]

    earlier = in_background(work, [])
    for bulk in _bulks(steps):
        ready, earlier = earlier.result(), in_background(work, bulk)
        yield from ready
    yield from earlier.result()


def _bulks(steps: Iterable[tuple[Tag, Job | None]]) -> Iterator[list[tuple[Tag, Job | None]]]:
    bulk, samples = [], 0
    for tag, job in steps:
        bulk.append((tag, job))
        samples += job.windows.samples.size if job else 0
        if samples >= _BULK_SAMPLES:
            yield bulk
            bulk, samples = [], 0
    yield bulk
