"""One recording on its way through a session: test, then train. `learn` and `watch` run this."""

from dataclasses import replace

import numpy as np

from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.memory.repeats import as_rows, unix_time
from driftkeep.memory.subject import identity
from driftkeep.pipeline.answering import Answering
from driftkeep.pipeline.answers import Answers
from driftkeep.pipeline.glimpses import Origin
from driftkeep.pipeline.measuring import Job, Measured, measure
from driftkeep.pipeline.session import Session
from driftkeep.pipeline.teaching import Teacher
from driftkeep.windows import View, Windows
from driftkeep.windows.fingerprints import checksums

_RECALIBRATED = 256
_TICK_SECONDS = 20.0


class Take:
    """Windows are reviewed in ticks, whose ends depend on the labels alone, never on the chunks.

    Cut its windows with `known`. Opening a take and `enter` may run ahead of `push` and `close`.
    `per_hop` is that of the windower.
    """

    def __init__(self, session: Session, origin: Origin, view: View) -> None:
        self._session, self._memory = session, session.memory
        self._origin, self._view = origin, view
        self._follower = session.follower(origin.subject)
        self._follower.repeats.begin(unix_time(origin.origin), origin)
        self.known = self._follower.repeats.known
        self._monitor = self._follower.monitor(view)
        self._teacher: Teacher | None = None
        self._tick: list[Measured] = []
        self._count = self._novel = self._extent = 0
        self._first = (0, 0)
        self._labels: set[str | None] = {None}
        layout = self._memory.layout
        self.per_hop, self.learning = 1, True
        self._shortest = round(settings.ENOUGH_TO_NAME / layout.window_weight)
        longest = min(2 * settings.GLIMPSE / layout.window_weight, _TICK_SECONDS / layout.hop)
        self._longest = max(2 * self._shortest, round(longest))
        self._moves: list[tuple[float, Calibration]] = []
        self._refused = False
        self.learned_labels: set[str] = set()
        self.answering = Answering(session, self._follower)

    @property
    def hop(self) -> float:
        """The seconds between its answers."""
        return self._memory.layout.grid_hop / self.per_hop

    def enter(self, windows: Windows, remember: bool = True) -> Job:
        """Mark the windows that were learned before. `remember` lets later recordings know these.

        One that had another label then is not learned, and the session gets the reason.
        """
        labels, repeats = self._session.spelled(windows.labels), self._follower.repeats
        rows = as_rows(windows, sums := checksums(windows.samples))
        seen, before = repeats.match(windows, rows)
        (regular,) = ((windows.share == 1) & windows.asked).nonzero()
        if len(regular) and not self._extent:
            self._first = (windows.fingerprints[regular[0]], sums[regular[0]])
        self._extent += len(regular)
        fresh = taught = windows.labelled & (windows.share > 0) & self.learning
        if labels is not windows.labels:
            windows = replace(windows, labels=labels)
        if before is not None:
            self._session.repeated_windows += int(np.count_nonzero(seen[windows.share > 0]))
            fresh = taught & (seen == 0)
            windows = self._without(taught & ~fresh & (before != labels), windows, before)
        self.learned_labels.update(labels[taught].tolist())
        if remember:
            repeats.enter(rows.compress(fresh), labels[fresh])
        return Job(windows, self._view, self._monitor.calibration, rows, seen)

    def _without(self, clashes: Array, windows: Windows, before: Array) -> Windows:
        if clashes.any() and not self._refused:
            first, self._refused = clashes.argmax(), True
            self._session.refusals.append(
                f"{self._origin.name}: the stretch at {windows.start[first]:.0f} s was learned as "
                f"'{before[first]}', so it is not learned as '{windows.labels[first]}'. To correct "
                "it, learn it with --replace"
            )
        return replace(windows, share=np.where(clashes, 0.0, windows.share))

    def push(self, batch: Measured) -> Answers:
        """Answer each window from those before it, and learn it once its tick is complete."""
        if not self._teacher:
            known_as = identity(*self._first)
            self._teacher = self._follower.begin(known_as, self._origin, self._view)
            self._moves = [(-np.inf, self._monitor.calibration)]
        self._teacher.learned.extent = self._extent
        answers: list[Answers] = []
        while len(batch):
            # Features are made anew a little at a time, as the calibration may soon change again.
            now = self._monitor.calibration
            head = (
                batch
                if batch.calibration is now
                else batch[:_RECALIBRATED].under(now, self._memory)
            )
            if (done := self._push_ticks(head, answers)) == len(batch):
                break
            batch = batch[done:]
        return Answers.join(answers)

    def teach_late(self, windows: Windows) -> None:
        """Learn windows that were pushed earlier with no label, as their sensor then sat."""
        assert self._teacher
        job = self.enter(windows, remember=False)
        batch = measure(self._memory, [job])
        moves = np.searchsorted([time for time, _ in self._moves], batch.start, "right") - 1
        self._session.mistakes[self._follower.subject.name] += len(batch)
        for move in np.unique(moves):
            own = batch.where(moves == move).under(self._moves[move][1], self._memory)
            for first in range(0, len(own), self._longest):
                self._follower.teach(self._teacher, own[first : first + self._longest])
        self._teacher.learned.calibrate(self._monitor.calibration)

    def resume(self) -> None:
        """Go on after the memory was edited from outside: its old segments take no more windows."""
        self._follower.subject = self._memory.subject(self._origin.subject)
        if self._teacher:
            self._teacher.open.clear()
            self._follower.keep(self._teacher.learned)

    def close(self) -> Answers:
        """Gives the answers that the smoother still held."""
        self._review()
        if self._teacher:
            self._follower.end(self._teacher, self._view)
        smoother = self.answering.smoother
        return smoother.flush() if smoother else Answers.join([])

    def _push_ticks(self, batch: Measured, answers: list[Answers]) -> int:
        """Go on while the calibration holds, and give the number of windows done."""
        done, labels, regular = 0, batch.labels.tolist(), (batch.share == 1).tolist()
        if answering := self._session.manner.answering:
            self.answering.begin(batch, self.hop)
        while done < len(labels) and batch.calibration is self._monitor.calibration:
            end, complete = self._fill_tick(labels, regular, done)
            self._tick.append(batch[done:end])
            done = end
            if answering:
                trust = settings.UNFAMILIAR_CONFIDENCE if self._monitor.unfamiliar else 1.0
                self.answering.reach(end, trust)
            if complete:
                self._review()
        answers += self.answering.end() if answering else []
        return done

    def _fill_tick(
        self, labels: list[str | None], regular: list[bool], first: int
    ) -> tuple[int, bool]:
        """Up to which window the present tick goes on from `first`, and whether it ends there.

        A tick ends early once a label that is new to the recording has enough windows to learn.
        """
        count, novel, known = self._count, self._novel, self._labels
        for window in range(first, len(labels)):
            if regular[window]:
                count, novel = count + 1, novel + (labels[window] not in known)
                if count == self._longest or novel == self._shortest:
                    self._count = self._novel = 0
                    return window + 1, True
        self._count, self._novel = count, novel
        return len(labels), False

    def _review(self) -> None:
        if not self._tick or not self._teacher:
            return
        tick, self._tick = Measured.join(self._tick), []
        self._labels.update(tick.labels.tolist())
        if not self.learning:
            tick = replace(tick, labels=np.full(len(tick), None))
        if len(tick := tick.where(tick.share)):
            for move in self._follower.review(self._teacher, self._origin, tick):
                since = move.change.since
                time = self._moves[-1][0]
                if since:
                    time = since.time if since.recording == self._origin.name else -np.inf
                self._moves = [own for own in self._moves if own[0] < time]
                self._moves.append((time, self._monitor.calibration))
