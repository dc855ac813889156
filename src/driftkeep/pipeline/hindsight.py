"""Answers whole recordings without changing the model, with the benefit of hindsight.

A first pass watches the sensor as it answers. If the sensor moved, a second pass answers again
with each stretch's final calibration, from the moment at which the change began.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from driftkeep._support.progress import Progress, unwatched
from driftkeep.calibration.adjustment import Adjustment
from driftkeep.contract import Array
from driftkeep.drift import sentences, settings, wear
from driftkeep.drift.familiarity import Familiarity
from driftkeep.drift.monitor import Monitor, Verdict
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import Recording
from driftkeep.memory.repeats import unix_time
from driftkeep.pipeline import units
from driftkeep.pipeline.answers import Answers, best_guess
from driftkeep.pipeline.derived import Derived
from driftkeep.pipeline.devices import view_notes
from driftkeep.pipeline.glimpses import Passage, show
from driftkeep.pipeline.measuring import Job, Measured, in_bulks, measured_ahead
from driftkeep.pipeline.outcome import Outcome
from driftkeep.pipeline.smoothing import Chain, smooth_novelty
from driftkeep.windows import View, Windows, windows
from driftkeep.windows.fingerprints import UNMARKED
from driftkeep.windows.layout import too_short

_BLOCK_WINDOWS = 8192
"""Prototypes adapt to this many regular windows of a subject at a time: about three hours."""
_MARGIN_WINDOWS = 128
"""The neighbours that smoothing sees on each side of a block. Its reach is far shorter."""
_ROUNDS = 3

Witness = Callable[[Recording, Measured], None]
"""Is shown the windows as they are answered. After a recalibration it is shown them all again."""

_Part = tuple["_Timeline", int]
"""A recording, by its number in a timeline."""
_Measuring = Iterable[tuple[list[tuple[_Part, int]], Measured | None]]


@dataclass(frozen=True)
class Question:
    smooth: bool
    unknown: bool
    context: int | None
    recalibrate: bool
    per_hop: int
    among: Collection[str] = ()
    witness: Witness | None = None


class _Scored(NamedTuple):
    """`recording` numbers each window's recording."""

    recording: Array
    start: Array
    end: Array
    coordinates: Array
    novelty: Array
    still: Array


def recognise(
    derived: Derived,
    question: Question,
    recordings: Sequence[Recording],
    progress: Progress,
) -> Outcome:
    memory, answers, events = derived.memory, dict[Recording, Answers](), []
    notes = view_notes(memory, recordings, learning=False)
    units.check_recordings(derived, recordings)
    subjects: dict[str, list[Recording]] = {}
    for recording in recordings:
        subjects.setdefault(recording.subject, []).append(recording)
    for name in subjects if question.context is not None else ():
        if question.context not in (stored := memory.subject(name).contexts.stored):
            raise InputError(f"'{name}' has no context {question.context}, only {sorted(stored)}")
    timelines = (
        _Timeline(derived, question, name, view, list(alike))
        for name, own in subjects.items()
        for view, alike in groupby(own, memory.view_of)
    )
    # One stream for all, so that a timeline's windows are measured while the last is answered.
    bulks = (bulk for timeline in timelines for bulk in timeline.bulks(planned=False))
    for timeline, measured in groupby(measured_ahead(memory, bulks), _timeline_of):
        answers |= timeline.answers(measured, progress)
        events += timeline.events()
    outcome = Outcome.of(((r, answers[r]) for r in recordings), events, labelled=False)
    if outcome.predictions.is_empty():
        notes.append(str(too_short(recordings, memory.layout.window)))
    return replace(outcome, notes=notes, reach=memory.layout.reach)


class _Timeline:
    """Recordings from one kind of device. Their windows are numbered through, as `Place.order`."""

    def __init__(
        self,
        derived: Derived,
        question: Question,
        name: str,
        view: View,
        recordings: Sequence[Recording],
    ) -> None:
        self._derived, self._memory, self._question = derived, derived.memory, question
        self._name, self._view, self._recordings = name, view, recordings
        self._subject = subject = derived.memory.subject(name)
        self._answerer = derived.answerer(subject, view, question.context, question.among)
        self._monitor = derived.monitor(subject, view, question.recalibrate)
        self._hop = self._memory.layout.grid_hop / question.per_hop
        self._plans: list[list[tuple[int, Adjustment]]] = [
            [(0, a)] for a in self._monitor.calibration
        ]
        self._verdicts: list[tuple[Verdict, float]] = []

    def answers(self, measured: _Measuring, progress: Progress) -> dict[Recording, Answers]:
        """From its `bulks`, once they are measured."""
        numbers, still, answers = self._decided(self._scored(self._monitor, measured, progress))
        self._plan(self._monitor.finish(), float(answers.end[-1]) if len(numbers) else 0.0)
        if any(len(plan) > 1 for plan in self._plans):
            # Whether the signal is familiar is judged again too, now that it is mended.
            self._verdicts = [own for own in self._verdicts if not isinstance(own[0], Familiarity)]
            monitor = self._derived.monitor(self._subject, self._view, recalibrate=False)
            measured = measured_ahead(self._memory, self.bulks(planned=True))
            numbers, still, answers = self._decided(self._scored(monitor, measured, unwatched))
        trust = np.ones(len(numbers))
        for verdict, _ in self._verdicts:
            if isinstance(verdict, Familiarity):
                trust[verdict.since.order :] = verdict.familiar or settings.UNFAMILIAR_CONFIDENCE
        # If most of it is unfamiliar, the rest may well fit by chance.
        answers.confidence[:] *= (
            trust.min(initial=1) if 2 * (trust < 1).sum() > len(trust) else trust
        )
        if self._question.unknown:
            if (not_worn := wear.not_worn(still)).any():
                not_worn &= ~np.isin(
                    answers.predicted, self._subject.still_labels(self._question.context)
                )
            answers = answers.qualified(not_worn)
        ends = numbers.searchsorted(np.arange(len(self._recordings) + 1)).tolist()
        return {
            own: answers.only(slice(*ends[n : n + 2])) for n, own in enumerate(self._recordings)
        }

    def events(self) -> list[Event]:
        rig, name = self._memory.rig, self._subject.name
        events = (
            sentences.input_event(rig, name, *verdict)
            for verdict in sorted(self._verdicts, key=_onset)
        )
        return [replace(event, subject=self._name) for event in events if event]

    def bulks(self, planned: bool) -> Iterator[list[tuple[_Part, Job | None]]]:
        """Under the calibration that it began in, or else under those `planned` since."""
        return in_bulks(self._jobs(planned))

    def _scored(
        self, monitor: Monitor, measured: _Measuring, progress: Progress
    ) -> Iterator[_Scored]:
        memory, order, stillness, latest = self._memory, 0, wear.Stillness(), 0
        for parts, batch in measured:
            if batch is None:
                continue
            numbers, still, passages, end = np.empty(len(batch), int), np.empty(len(batch)), [], 0
            for (_, number), count in parts:
                if not count:
                    continue
                rows, recording = slice(end, end := end + count), self._recordings[number]
                if number != latest and not _goes_on(self._recordings[latest], recording):
                    stillness = wear.Stillness()
                latest = numbers[rows] = number
                still[rows] = stillness(batch.levels[rows], self._hop)
                passages.append(Passage(recording, None, batch.share[rows].tolist().count(1)))
                if self._question.witness:
                    self._question.witness(recording, batch[rows])
            for verdicts, noticed in show(monitor, memory, batch, passages, order):
                self._plan(verdicts, noticed)
            order += len(batch)
            progress(len(batch) * self._hop)
            coordinates = self._answerer.project(batch.x, batch.calibrated(memory))
            novelty = self._derived.novelty(batch.steady)
            yield _Scored(numbers, batch.start, batch.end, coordinates, novelty, still)

    def _jobs(self, planned: bool) -> Iterator[tuple[_Part, Job | None]]:
        order, first = 0, self._memory.rig.simplest(tuple(plan[0][1] for plan in self._plans))
        yield (self, 0), None  # It may have no window, and must be answered all the same.
        for number, recording in enumerate(self._recordings):
            for batch in windows(recording, self._memory.layout, UNMARKED, self._question.per_hop):
                batch = batch if batch.asked.all() else batch[batch.asked]
                jobs = self._planned(batch, order) if planned else [Job(batch, self._view, first)]
                yield from (((self, number), job) for job in jobs if len(job.windows))
                order += len(batch)

    def _planned(self, batch: Windows, first: int) -> Iterator[Job]:
        last = first + len(batch)
        cuts = sorted({first, *(at for plan in self._plans for at, _ in plan if first < at < last)})
        for begin, end in zip(cuts, [*cuts[1:], last], strict=True):
            planned = tuple([how for at, how in plan if at <= begin][-1] for plan in self._plans)
            yield Job(
                batch[begin - first : end - first], self._view, self._memory.rig.simplest(planned)
            )

    def _plan(self, verdicts: list[Verdict], noticed: float) -> None:
        for verdict in verdicts:
            if not isinstance(verdict, Familiarity):
                plan, since = self._plans[verdict.mount], verdict.change.since
                plan.append((since.order if since else plan.pop()[0], verdict.change.after))
            self._verdicts.append((verdict, noticed))

    def _decided(self, batches: Iterator[_Scored]) -> tuple[Array, Array, Answers]:
        """Each window's recording, its seconds of stillness, and its answer."""
        done, held, lead, count = [], [], 0, 0
        margin, most = (n * self._question.per_hop for n in (_MARGIN_WINDOWS, _BLOCK_WINDOWS))
        for batch in batches:
            held.append(batch)
            if (count := count + len(batch.start)) >= most:
                block = _Scored(*map(np.concatenate, zip(*held, strict=True)))
                done.append(self._decide(block, slice(lead, -margin)))
                held = [_Scored(*(column[-2 * margin :].copy() for column in block))]
                lead, count = margin, 2 * margin
        if held:
            block = _Scored(*map(np.concatenate, zip(*held, strict=True)))
            done.append(self._decide(block, slice(lead, None)))
        numbers, still, answers = zip(*done, strict=True) if done else ([[]], [[]], [])
        return np.concatenate(numbers), np.concatenate(still), Answers.join(answers)

    def _decide(self, block: _Scored, rows: slice) -> tuple[Array, Array, Answers]:
        answerer, question, novelty = self._answerer, self._question, block.novelty
        chances, smoothed = answerer.probabilities(block.coordinates), None
        if question.smooth and answerer.labels:
            layout = self._memory.layout
            opens = np.diff(block.recording, prepend=-1) != 0
            opens |= block.start > np.roll(block.end, 1) + layout.reach
            weight = layout.window_weight / question.per_hop
            novelty = smooth_novelty(novelty, opens, self._hop, weight)
            bouts = self._derived.bouts_of(self._subject, answerer.labels, question.context)
            chain = Chain.of(bouts, self._hop, weight)
            smoothed = chain.smooth_adapting(
                answerer, block.coordinates, chances, novelty, opens, _ROUNDS
            )
        guess = best_guess(answerer.labels, chances, smoothed)
        answers = Answers(block.start, block.end, np.full(len(novelty), None), *guess, novelty)
        return block.recording[rows], block.still[rows], answers.only(rows)


def _timeline_of(measured: tuple[list[tuple[_Part, int]], Measured | None]) -> _Timeline:
    ((timeline, _), _), *_ = measured[0]
    return timeline


def _goes_on(earlier: Recording, later: Recording) -> bool:
    """Whether one file begins within a minute of the other's end."""
    first, second = unix_time(earlier.origin), unix_time(later.origin)
    return first is not None and second is not None and abs(second - first - earlier.duration) < 60


def _onset(told: tuple[Verdict, float]) -> int:
    since = told[0].since if isinstance(told[0], Familiarity) else told[0].change.since
    return since.order if since else 0
