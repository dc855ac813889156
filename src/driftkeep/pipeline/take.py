"""One recording on its way through a session: test, then train. `learn` and `watch` run this."""

from dataclasses import replace

import numpy as np

from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.drift import settings, wear
from driftkeep.memory.repeats import as_rows, unix_time
from driftkeep.memory.subject import identity
from driftkeep.pipeline.answers import Answers, best_guess
from driftkeep.pipeline.glimpses import Origin
from driftkeep.pipeline.lagging import LaggedSmoother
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
    `smoother`, if it is set, delays and smooths the answers. `per_hop` is that of the windower.
    """

    def __init__(self, session: Session, origin: Origin, view: View) -> None:
        self._session, self._memory, self._origin, self._view = (
            session,
            session.memory,
            origin,
            view,
        )
        self._follower = session.follower(origin.subject)
        self._follower.repeats.begin(unix_time(origin.origin))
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
        self._refused, self._stillness = False, wear.Stillness()
        self.learned_labels: set[str] = set()
        self.smoother: LaggedSmoother | None = None

    @property
    def hop(self) -> float:
        """The seconds between its answers."""
        return self._memory.layout.grid_hop / self.per_hop

    def enter(self, windows: Windows, remember: bool = True) -> Job:
        """Mark the windows that were learned before. `remember` lets later recordings know these.

        One that had another label then is not learned, and the session gets the reason.
        """
        labels, repeats = self._session.spelled(windows.labels), self._follower.repeats
        rows = as_rows(windows, checksums(windows.samples))
        seen, before = repeats.match(windows, rows)
        regular = rows[(windows.share == 1) & windows.asked]
        if len(regular) and not self._extent:
            self._first = (regular[0]["fingerprint"], regular[0]["checksum"])
        self._extent += len(regular)
        taught = windows.labelled & (windows.share > 0) & self.learning
        self._session.repeated_windows += int(np.count_nonzero(seen[windows.share > 0]))
        clash = taught & (seen != 0) & (before != labels)
        if clash.any() and not self._refused:
            first, self._refused = clash.argmax(), True
            self._session.refusals.append(
                f"{self._origin.name}: the stretch at {windows.start[first]:.0f} s was learned as "
                f"'{before[first]}', so it is not learned as '{labels[first]}'. To correct it, "
                "learn it with --replace"
            )
        self.learned_labels.update(labels[taught].tolist())
        if remember:
            repeats.enter(rows[fresh := taught & (seen == 0)], labels[fresh])
        share = np.where(clash, 0.0, windows.share)
        marked = replace(windows, labels=labels, share=share)
        return Job(marked, self._view, self._monitor.calibration, rows, seen)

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
            batch = batch[self._push_ticks(head, answers) :]
        return Answers.join(answers)

    def teach_late(self, windows: Windows) -> None:
        """Learn windows that were pushed earlier with no label, as their sensor then sat."""
        assert self._teacher
        job = self.enter(windows, remember=False)
        (batch,) = measure(self._memory, [job])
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
        return self.smoother.flush() if self.smoother else Answers.join([])

    def _push_ticks(self, batch: Measured, answers: list[Answers]) -> int:
        """Go on while the calibration holds, and give the number of windows done."""
        done = 0
        while done < len(batch) and batch.calibration is self._monitor.calibration:
            count, complete = self._fill_tick(batch.labels[done:], batch.share[done:])
            self._tick.append(part := batch[done : done + count])
            done += count
            if self._session.manner.answering and part.asked.any():
                answers.append(self._answer(part.where(part.asked)))
            if complete:
                self._review()
        return done

    def _fill_tick(self, labels: Array, share: Array) -> tuple[int, bool]:
        """How many of these windows belong to the present tick, and whether they end it.

        A tick ends early once a label that is new to the recording has enough windows to learn.
        """
        room = self._longest - self._count
        if share[:room].min() == 1 and self._labels.issuperset(labels[:room].tolist()):
            count = min(room, len(labels))
            self._count, self._novel = (
                (self._count + count, self._novel) if count < room else (0, 0)
            )
            return count, count == room
        most = self._longest * 2 * self._memory.layout.parts
        pairs = zip(labels[:most].tolist(), (share[:most] == 1).tolist(), strict=True)
        for count, (label, regular) in enumerate(pairs, 1):
            self._count += regular
            self._novel += regular and label not in self._labels
            if self._count == self._longest or self._novel == self._shortest:
                self._count = self._novel = 0
                return count, True
        return min(most, len(labels)), False

    def _answer(self, part: Measured) -> Answers:
        session, subject = self._session, self._follower.subject
        answerer = session.answerer(subject, self._view)
        chances = answerer.probabilities(answerer.project(part.x, part.calibrated(self._memory)))
        predicted, confidence = best_guess(answerer.labels, chances)
        session.mistakes[subject.name] += sum(map(bool, part.labels[predicted != part.labels]))
        trust = settings.UNFAMILIAR_CONFIDENCE if self._monitor.unfamiliar else 1.0
        novelty = session.latest.novelty(part.steady)
        answers = Answers(part.start, part.end, part.labels, predicted, trust * confidence, novelty)
        not_worn = self._stillness(part.levels, self.hop) >= wear.SECONDS
        if not_worn.any():
            not_worn &= ~np.isin(predicted, subject.still_labels())
        if self.smoother:
            return self.smoother.push(answers, answerer.labels, chances, trust, not_worn, self.hop)
        return answers.qualified(not_worn) if session.manner.unknown else answers

    def _review(self) -> None:
        if not self._tick or not self._teacher:
            return
        tick, self._tick = Measured.join(self._tick), []
        self._labels.update(tick.labels.tolist())
        if not self.learning:
            tick = replace(tick, labels=np.full(len(tick), None))
        if len(tick := tick.where(tick.share > 0)):
            for move in self._follower.review(self._teacher, self._origin, tick):
                since = move.change.since
                time = self._moves[-1][0]
                if since:
                    time = since.time if since.recording == self._origin.name else -np.inf
                self._moves = [own for own in self._moves if own[0] < time]
                self._moves.append((time, self._monitor.calibration))
