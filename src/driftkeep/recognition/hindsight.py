"""Answers whole recordings without changing the model, with the benefit of hindsight.

A first pass watches the sensor as it answers. If the sensor moved, a second pass answers again
with each stretch's final calibration, from the moment at which the change began.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Adjustment
from driftkeep.drift.novelty import Novelty
from driftkeep.drift.placement import Change
from driftkeep.drift.places import Place, virtual_event
from driftkeep.events import Event
from driftkeep.io import Recording
from driftkeep.recognition.answers import Answers, decide, probabilities
from driftkeep.recognition.measuring import Job, measured_ahead
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.smoothing import smooth
from driftkeep.recognition.ticks import Ticker
from driftkeep.recognition.wearer import Wearer
from driftkeep.windows import Windows, windows

_MARGIN_WINDOWS = 128
"""The neighbours that smoothing sees on each side of a batch. Its reach is far shorter."""


@dataclass(frozen=True)
class Question:
    smooth: bool
    unknown: bool
    context: int | None


class _Batch(NamedTuple):
    first: int
    part: Windows
    x: Array
    inputs: Array
    poses: Array


class _Scored(NamedTuple):
    start: Array
    end: Array
    chances: Array
    novelty: Array


class Hindsight:
    def __init__(
        self, memory: Memory, question: Question, progress: Callable[[float], None]
    ) -> None:
        self.memory, self.question, self.progress = memory, question, progress
        self.population = memory.population()
        self.novelty = Novelty(memory.features, memory.motions())
        self.events: list[Event] = []

    def answer(self, subject: str, recordings: Sequence[Recording]) -> list[Answers]:
        """The answers for each of one subject's recordings, which are in order of time."""
        reader = _Reader(self, self.memory.wearer(subject), subject)
        answers = reader.answer(recordings, watching=True)
        return reader.answer(recordings, watching=False) if reader.sensor_moved() else answers


class _Reader:
    """Windows are numbered through all the subject's recordings, as `Place.order`."""

    def __init__(self, call: Hindsight, wearer: Wearer, subject: str) -> None:
        self._call, self._memory, self._wearer, self._subject = call, call.memory, wearer, subject
        self._compared = wearer.meanings.compared()
        self._monitor = self._memory.monitor(wearer, call.population)
        self._first = self._monitor.calibration
        self._plans: list[list[tuple[int, Adjustment]]] = [[(0, first)] for first in self._first]
        self._labels: list[str] = []
        self._latest = 0.0

    def sensor_moved(self) -> bool:
        self._plan(self._monitor.finish())
        return any(len(plan) > 1 for plan in self._plans)

    def answer(self, recordings: Sequence[Recording], watching: bool) -> list[Answers]:
        batches = self._batches(recordings, watching)
        return [
            self._smoothed(self._scores(recording, iter(batches.__next__, None), watching))
            for recording in recordings
        ]

    def _batches(self, recordings: Sequence[Recording], watching: bool) -> Iterator[_Batch | None]:
        """Each recording's batches, and None after its last."""
        for first, measured in measured_ahead(self._memory, self._jobs(recordings, watching)):
            if measured is None:
                yield None
                continue
            (part, calibration), (x, poses, _) = measured
            yield _Batch(first, part, x, self._memory.inputs(x, part.samples, calibration), poses)

    def _jobs(
        self, recordings: Sequence[Recording], watching: bool
    ) -> Iterator[tuple[int, Job | None]]:
        count = 0
        for recording in recordings:
            for whole in windows(recording, self._memory.layout):
                for job in [Job(whole, self._first)] if watching else self._planned(whole, count):
                    yield count, job
                    count += len(job.windows)
            yield count, None

    def _scores(
        self, recording: Recording, batches: Iterator[_Batch], watching: bool
    ) -> Iterator[_Scored]:
        memory, ticker, context = self._memory, Ticker(self._memory), self._call.question.context
        for batch in batches:
            if watching:
                self._watch(recording, ticker, batch)
                self._call.progress(len(batch.x) * memory.layout.hop)
            self._labels, chances = probabilities(
                memory, self._wearer, self._compared, batch.x, batch.inputs, context
            )
            yield _Scored(batch.part.start, batch.part.end, chances, self._call.novelty(batch.x))

    def _smoothed(self, scores: Iterator[_Scored]) -> Answers:
        done, held, lead = [], None, 0
        for scored in scores:
            if held:
                scored = _Scored(*map(np.concatenate, zip(held, scored, strict=True)))
            ready = max(lead, len(scored.start) - _MARGIN_WINDOWS)
            if ready - lead > 4 * _MARGIN_WINDOWS:
                done.append(self._decide(scored, slice(lead, ready)))
                scored = _Scored(*(part[ready - _MARGIN_WINDOWS :] for part in scored))
                lead = _MARGIN_WINDOWS
            held = scored
        return Answers.join([*done, self._decide(held, slice(lead, None))] if held else [])

    def _watch(self, recording: Recording, ticker: Ticker, batch: _Batch) -> None:
        first, part, x, _, poses = batch
        unlabelled, done = np.full(len(x), None), 0
        while done < len(x):
            rows = slice(done, done + ticker.take(unlabelled[done:])[0])
            place = Place(first + done, recording.name, recording.origin, float(part.start[done]))
            weight, done = (rows.stop - done) * self._memory.window_weight, rows.stop
            was_in_doubt = self._monitor.in_doubt
            self._latest = float(part.end[done - 1])
            self._plan(self._monitor.see(place, weight, x[rows], poses[rows]))
            if self._monitor.in_doubt and not was_in_doubt:
                ticker.hurry()

    def _plan(self, changes: list[tuple[int, Change]]) -> None:
        for mount, change in changes:
            plan = self._plans[mount]
            plan.append((change.since.at.order if change.since else plan.pop()[0], change.after))
            if change.since:
                event = virtual_event(self._memory.rig, self._subject, mount, change, self._latest)
                self._call.events.append(event)

    def _planned(self, batch: Windows, first: int) -> Iterator[Job]:
        last = first + len(batch)
        cuts = sorted({first, *(at for plan in self._plans for at, _ in plan if first < at < last)})
        for begin, end in zip(cuts, [*cuts[1:], last], strict=True):
            planned = tuple([how for at, how in plan if at <= begin][-1] for plan in self._plans)
            yield Job(batch[begin - first : end - first], self._memory.rig.simplest(planned))

    def _decide(self, scored: _Scored, rows: slice) -> Answers:
        start, end, chances, novelty = scored
        question, memory = self._call.question, self._memory
        if question.smooth:
            hop, weight = memory.layout.step / memory.layout.rate, memory.window_weight
            settled = smooth(chances, start, hop, weight)
            # Neighbours share their mistakes, so the smoothed probability alone is too sure.
            best = settled == settled.max(axis=1, keepdims=True, initial=0)
            chances = best * (settled + chances) / 2
            strange = np.where(novelty > 0, novelty, 0.15)
            novelty = smooth(np.column_stack([strange, 1 - strange]), start, hop, weight)[
                :, 0
            ].copy()
        decided = decide(self._labels, chances[rows], novelty[rows] if question.unknown else None)
        return Answers(start[rows], end[rows], np.full(len(decided[0]), None), *decided)
