"""Follows one subject's sensor through their recordings, and decides when labels are taught."""

from collections import Counter, deque
from datetime import datetime
from typing import NamedTuple

from driftkeep.drift.calibration import Calibration
from driftkeep.drift.places import Place, virtual_event
from driftkeep.recognition.ledger import Ledger
from driftkeep.recognition.lesson import Lesson
from driftkeep.recognition.teacher import Classroom, Teacher
from driftkeep.recognition.ticks import Stretch
from driftkeep.recognition.wearer import Wearer

_MOST_HELD_WINDOWS = 256


class _Held(NamedTuple):
    """A tick that waits to be taught, or with no `tick`, a lesson's end and its calibration."""

    lesson: Lesson
    place: Place
    tick: Stretch | None
    calibration: Calibration = ()


class Pupil:
    """Labelled ticks wait while the sensor may have moved, so that none is learned askew."""

    def __init__(self, room: Classroom, wearer: Wearer) -> None:
        self._room, self._memory, self.wearer = room, room.memory, wearer
        self.ledger = Ledger(wearer, room.refusals)
        self.monitor = self._memory.monitor(wearer, room.population)
        self.teacher = Teacher(room, wearer, self.monitor.references)
        self._held: deque[_Held] = deque()
        self._order = 0
        self._table: object = None
        self._table_mates: set[str] = set()
        self._table_so_far: set[str] = set()
        self._numbers = Counter({lesson.identity: lesson.number for lesson in wearer.lessons})
        self._unlabelled = {old.identity: old for old in wearer.lessons if not old.motions}
        self._at_start: Calibration | None = None

    def begin(self, known_as: str, name: str, table: object, labelled: bool) -> Lesson:
        """A recording begins, from `table`, or with None for one that has a place in time.

        The undated recordings of one table have no order in time. So their labels show the ways
        in which the sensor is worn: none is held against another, and a change that shows only
        within one of them ends with it.
        """
        if table is None or table != self._table:
            self._table, self._table_mates, self._table_so_far = table, set(), set()
            self._at_start = self.monitor.calibration
        else:
            self._undo_own_change()
        if labelled and (before := self._unlabelled.pop(known_as, None)):
            # Its labels have come at last. Go through it again as if for the first time.
            self.monitor.restart(before.calibrations[0])
            self._at_start, before.notices = None, []
        self._numbers[known_as] += 1
        lesson = Lesson(f"{known_as}-{self._numbers[known_as]}", name, [self.monitor.calibration])
        self._table_so_far.add(lesson.key)
        self.wearer.lessons.append(lesson)
        self._memory.keep(self.wearer)
        return lesson

    def review(self, lesson: Lesson, origin: datetime | None, tick: Stretch) -> None:
        self._order += 1
        place = Place(self._order, lesson.name, origin, float(tick.start[0]))
        pieces = tick.by_label()
        labelled = any(label is not None for label in pieces)
        if labelled:
            self._held.append(_Held(lesson, place, tick))
        doubtful = self._look(lesson, place, *next(iter(pieces.items())))
        self.release(_MOST_HELD_WINDOWS if doubtful else 0)
        lesson.calibrate(self.monitor.calibration)

    def teach_late(self, lesson: Lesson, origin: datetime | None, tick: Stretch) -> None:
        """Teach a tick that the monitor has seen before, when it had no labels."""
        place = Place(self._order, lesson.name, origin, float(tick.start[0]))
        self.teacher.teach(lesson, place, tick)

    def end(self, lesson: Lesson) -> None:
        if self._table_mates:
            self._undo_own_change()
        self._table_mates.add(lesson.key)
        place = Place(self._order, lesson.name, None, 0.0)
        self._held.append(_Held(lesson, place, None, self.monitor.calibration))
        if len(self._held) == 1:
            self.release()

    def release(self, keep: int = 0) -> None:
        """Teach the ticks that wait, but for the last `keep` windows."""
        while self._held and (not keep or keep < sum(len(h.tick or ()) for h in self._held)):
            lesson, place, tick, calibration = self._held.popleft()
            if tick is None:
                lesson.calibrate(calibration)
                self.teacher.conclude(lesson)
            else:
                self.teacher.teach(lesson, place, tick)

    def _undo_own_change(self) -> None:
        """While each recording is held against itself alone, what it shows ends with it."""
        if self._at_start:
            self.monitor.restart(self._at_start)

    def _look(self, lesson: Lesson, place: Place, label: str | None, piece: Stretch) -> bool:
        """Show the monitor a tick, and say whether the calibration is in doubt."""
        if label is not None and not self.teacher.has_taught(label, but_for=self._table_mates):
            return False  # Whichever way a newly labelled activity points, that is its way.
        weight = len(piece) * self._memory.window_weight
        only_here = label is not None and not self.teacher.has_taught(label, self._table_so_far)
        if not only_here:
            self._at_start = None
        changes = self.monitor.see(place, weight, piece.x, piece.poses, label, only_here)
        for mount, change in changes:
            since = change.since.at.order if change.since else 0
            for number, held in enumerate(list(self._held)):
                if held.place.order >= since:
                    now = self.monitor.calibration
                    tick = held.tick and held.tick.under(now, self._memory)
                    self._held[number] = held._replace(tick=tick, calibration=now)
            if change.since:
                noticed = float(piece.end[-1])
                event = virtual_event(self._memory.rig, self.wearer.name, mount, change, noticed)
                lesson.notices.append(self._room.tell(event))
        return self.monitor.in_doubt
