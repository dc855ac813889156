"""Follows one subject's sensor through their recordings, and decides when labels are taught."""

from collections import Counter, deque
from itertools import compress, groupby
from typing import TYPE_CHECKING, NamedTuple

from driftkeep.calibration.adjustment import Calibration
from driftkeep.drift import sentences
from driftkeep.drift.monitor import Monitor, Moved
from driftkeep.drift.references import References
from driftkeep.memory.repeats import Repeats, unix_time
from driftkeep.memory.subject import LearnedRecording, Subject
from driftkeep.pipeline.derived import Answerer, recent_segments
from driftkeep.pipeline.glimpses import Origin, Passage, show
from driftkeep.pipeline.measuring import Measured
from driftkeep.pipeline.teaching import Teacher
from driftkeep.windows import View

if TYPE_CHECKING:
    from driftkeep.pipeline.session import Session

_MOST_HELD_WINDOWS = 256


class _Held(NamedTuple):
    """A tick that ends at window `order` and waits to be taught, or else a recording's end."""

    teacher: Teacher
    order: int
    tick: Measured | None
    calibration: Calibration


class Follower:
    """Labelled ticks wait while the sensor may have moved, so that none is learned askew.

    Undated recordings of one call have no order in time. Their labels show the ways in which the
    sensor is worn, so none is held against another.
    """

    def __init__(self, session: "Session", subject: Subject) -> None:
        self._session, self._memory, self.subject = session, session.memory, subject
        self.repeats = Repeats(subject, self._memory.layout)
        self._earlier = recent_segments(subject)
        self._monitors: dict[View, Monitor] = {}
        self._held: deque[_Held] = deque()
        self._order = 0
        self._begun: dict[str, list[LearnedRecording]] = {}
        for recording in subject.recordings:
            self._begun.setdefault(recording.identity, []).append(recording)
        self._numbers = Counter({own.identity: own.number for own in subject.recordings})
        self._taught = {segment.recording for segment in subject.segments}
        self._outdated = False
        self.answerer: Answerer | None = None
        """The one that gave the subject's latest answer."""

    def monitor(self, view: View) -> Monitor:
        if view not in self._monitors:
            self._monitors[view] = self._session.monitor(self.subject, view)
        return self._monitors[view]

    def begin(self, identity: str, origin: Origin, view: View) -> Teacher:
        monitor, subject = self.monitor(view), self.subject
        alike = self._begun.setdefault(identity, [])
        if alike and self._session.recalibrate:
            monitor.restart(alike[-1].calibrations[0])
        elif not origin.origin and not self._earlier:
            monitor.restart(self._memory.rig.as_taught if subject.segments else monitor.calibration)
        if alike and alike[-1].key not in self._taught and not self._held:
            self._drop(alike[-1])  # It had no labels. Go through it again as if for the first time.
        self._numbers[identity] += 1
        key, time = f"{identity}-{self._numbers[identity]}", unix_time(origin.origin)
        alike.append(learned := LearnedRecording(key, origin.name, time, [monitor.calibration]))
        self._outdated = True
        self.keep(learned)
        return Teacher(self._session, origin, learned)

    def keep(self, learned: LearnedRecording) -> None:
        self.subject.begin(learned)
        self._memory.keep(self.subject)

    def review(self, teacher: Teacher, origin: Origin, tick: Measured) -> list[Moved]:
        """Show a tick to the monitor, and teach what need wait no longer. Gives any moves."""
        monitor, first, moves = self.monitor(tick.view), self._order, []
        self._order += len(tick)
        if self._outdated:
            own = (
                recent_segments(self.subject) if origin.origin else [*self._earlier, *teacher.open]
            )
            monitor.own = References(
                [s for s in own if not s.repeat], self._session.derived.turn_proof
            )
            self._outdated = False
        labels = tick.labels.tolist()
        if any(labels):
            self._taught.add(teacher.learned.key)
            self._held.append(_Held(teacher, self._order, tick, tick.calibration))
        regular = compress(labels, (tick.share == 1).tolist())
        passages = [Passage(origin, label, len(list(same))) for label, same in groupby(regular)]
        for verdicts, noticed in show(monitor, self._memory, tick, passages, first):
            for verdict in verdicts:
                if isinstance(verdict, Moved):
                    moves.append(verdict)
                    since = verdict.change.since
                    self._recalibrate_held(since.order if since else 0, monitor.calibration)
                event = sentences.input_event(self._memory.rig, self.subject.name, verdict, noticed)
                if event and not tick.seen.any():
                    self._session.tell(self.subject, teacher.learned, event)
        self.release(_MOST_HELD_WINDOWS if monitor.in_doubt else 0)
        teacher.learned.calibrate(monitor.calibration)
        return moves

    def teach(self, teacher: Teacher, tick: Measured) -> None:
        self._taught.add(teacher.learned.key)
        grown = teacher.teach(self.subject, tick)
        self._outdated |= any(segment.lasting for segment in grown)
        self._session.note_growth(self.subject, tick, grown)

    def end(self, teacher: Teacher, view: View) -> None:
        self._held.append(_Held(teacher, self._order, None, self.monitor(view).calibration))
        if len(self._held) == 1:
            self.release()

    def release(self, keep: int = 0) -> None:
        """Teach the ticks that wait, but for the last `keep` windows."""
        while self._held and (not keep or keep < sum(len(h.tick or ()) for h in self._held)):
            teacher, _, tick, calibration = self._held.popleft()
            if tick is not None:
                self.teach(teacher, tick.under(calibration, self._memory))
                continue
            teacher.learned.calibrate(calibration)
            teacher.close(self.subject)
            self._drop_repeats(teacher.learned)
            self._outdated = True

    def _recalibrate_held(self, since: int, calibration: Calibration) -> None:
        for number, held in enumerate(list(self._held)):
            if held.order - len(held.tick or ()) // 2 > since:
                self._held[number] = held._replace(calibration=calibration)

    def _drop_repeats(self, learned: LearnedRecording) -> None:
        """The same recording again needs no repeats of its own, since the two go together."""
        subject, alike = self.subject, self._begun.get(learned.identity, [])
        if not any(own is not learned and own.extent in (0, learned.extent) for own in alike):
            return
        kept = [s for s in subject.segments if not (s.repeat and s.recording == learned.key)]
        subject.segments = kept
        subject.reindex()
        if not any(segment.recording == learned.key for segment in kept):
            self._drop(learned)
            for monitor in self._monitors.values() if self._session.recalibrate else ():
                monitor.restart(subject.calibrations()[-1])

    def _drop(self, learned: LearnedRecording) -> None:
        subject, alike = self.subject, self._begun[learned.identity]
        alike.remove(learned)
        self._numbers[learned.identity] = max((own.number for own in alike), default=0)
        subject.recordings = [own for own in subject.recordings if own is not learned]
        subject.events = [(key, event) for key, event in subject.events if key != learned.key]
        subject.reindex()
