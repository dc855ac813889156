"""Sorts one recording's labelled windows into segments, and applies what their labels mean."""

from typing import TYPE_CHECKING

import numpy as np

from driftkeep.contract import State
from driftkeep.drift import meaning, sentences, settings, wear
from driftkeep.drift.monitor import Place
from driftkeep.errors import InputError
from driftkeep.learners.gram import column_sums, narrowed
from driftkeep.learners.ridge import Ridge
from driftkeep.limits import MAX_CLASSES
from driftkeep.memory.contexts import Renaming
from driftkeep.memory.memory import source
from driftkeep.memory.moments import Moments
from driftkeep.memory.segment import LASTING_WEIGHT, Segment
from driftkeep.memory.subject import LearnedRecording, Subject
from driftkeep.pipeline.glimpses import Origin
from driftkeep.pipeline.measuring import Measured

if TYPE_CHECKING:
    from driftkeep.pipeline.session import Session

# These bound a model's growth, and keep a segment recent.
_MOST_OPEN_OF_A_LABEL, HEAVIEST_SEGMENT = 8, 1024


class Teacher:
    """Segments stay `open` to more windows until their recording ends."""

    def __init__(self, session: "Session", origin: Origin, learned: LearnedRecording) -> None:
        self._session, self._memory, self._origin = session, session.memory, origin
        self.learned = learned
        self.open: dict[Segment, Place] = {}
        self._parts, self._latest, self._stillness = 0, 0.0, wear.Stillness()

    def teach(self, subject: Subject, tick: Measured) -> list[Segment]:
        """Gives the segments that have just begun, or grown about fourfold."""
        keys = list(zip(tick.labels.tolist(), map(bool, tick.seen.tolist()), strict=True))
        counts, grown = {key: keys.count(key) for key in dict.fromkeys(keys)}, []
        self._latest = max(tick.end.tolist())
        for label, repeat in counts:
            if label is None:
                continue
            own = tick if len(counts) == 1 else tick[np.array([k == (label, repeat) for k in keys])]
            segment, before = self._add(subject, label, repeat, own)
            if not repeat:
                changed = self._judge(subject, segment, before, counts)
                grown += [segment] * (changed or _scale(before) != _scale(segment.weight))
        return grown

    def close(self, subject: Subject) -> None:
        for segment in sorted(self.open, key=lambda segment: -segment.weight):
            self._close(subject, segment)

    def _close(self, subject: Subject, segment: Segment) -> None:
        self._announce(subject, segment)
        segment.moments, segment.sum = segment.moments.rounded(), narrowed(segment.sum)
        del self.open[segment]

    def _add(
        self, subject: Subject, label: str, repeat: bool, own: Measured
    ) -> tuple[Segment, float]:
        """The segment that the windows join, and its weight before."""
        memory, shares = self._memory, own.share.tolist()
        weight = sum(shares) * memory.layout.window_weight
        moments = Moments.of(own.steady, weight)
        pose = memory.rig.adjusted(own.calibration, np.add.reduce(own.poses) / len(shares))
        if segment := self._like(subject, label, repeat, moments):
            before, segment.moments = segment.weight, segment.moments.joined(moments)
            segment.pose = segment.pose + weight / segment.weight * (pose - segment.pose)
        else:
            concept, key, before = subject.contexts.plain(label), self.learned.key, 0.0
            segment = Segment(label, concept, key, self._parts, own.view, moments, pose)
            segment.pooled, segment.repeat, self._parts = not repeat, repeat, self._parts + 1
            subject.add(segment)
            self.open[segment] = Place(
                0, self._origin.name, self._origin.origin, min(own.start.tolist())
            )
        levels = own.levels if min(shares) == 1 else own.levels[own.share == 1]
        if len(self._stillness(levels, memory.layout.hop)):
            segment.still |= self._stillness.seconds >= wear.SECONDS
        rows = own.rows
        if number := self.learned.calibrate(own.calibration):
            rows = rows.copy()
            rows["calibration"] = number
        segment.packed_rows += rows.tobytes()
        segment.packed_seen += own.seen.tobytes() if repeat else b""
        if isinstance(learner := memory.learner, Ridge):
            summed = column_sums(values := learner.layer(own.x))
            segment.sum = summed + segment.sum if before else summed
            if not repeat:
                learner.gram(own.view).add(values)
        elif not repeat:
            inputs = own.x if learner.reads == "features" else own.calibrated(memory)
            concepts = np.full(len(own), segment.concept.label, object)
            learner.learn(inputs, concepts, source(subject, segment))
        return segment, before

    def _like(self, subject: Subject, label: str, repeat: bool, moments: Moments) -> Segment | None:
        """The open segment of this label that is most like the windows, unless they begin another.

        They do if the motion has had another label since, so that segments keep their order.
        """
        for full in [segment for segment in self.open if segment.weight >= HEAVIEST_SEGMENT]:
            self._close(subject, full)
        # A few neighbouring windows stray further from their bout than chance would have it.
        slack = 2 * settings.SAME_MOTION
        limit = settings.SAME_MOTION + slack / max(2, moments.weight)
        own = [s for s in self.open if (s.label, s.repeat) == (label, repeat)]
        own = [segment for segment in own if subject.contexts.meaning(segment.concept) == label]
        if not own:
            return None
        distances = {s: moments.distance(s.moments) - slack * (not s.lasting) for s in own}
        nearest = min(own, key=distances.__getitem__)
        if len(own) >= _MOST_OPEN_OF_A_LABEL:
            return nearest
        later = (s for s in self.open if s.order > own[-1].order and s.lasting and not s.repeat)
        if any(moments.distance(s.moments) < settings.SAME_MOTION for s in later):
            return None
        nearest = own[-1] if distances[own[-1]] < settings.SAME_MOTION else nearest
        return nearest if distances[nearest] < limit else None

    def _judge(
        self, subject: Subject, segment: Segment, before: float, counts: dict[tuple[str, bool], int]
    ) -> bool:
        """Apply any decision on the segment's meaning, and say whether there was one."""
        contexts, decision = subject.contexts, None
        # Stray labels within a bout of another change no meaning, however many they come to.
        in_tick = counts[segment.label, False] * self._memory.layout.window_weight
        in_a_bout = in_tick >= settings.ENOUGH_TO_NAME
        if segment.concept == contexts.plain(segment.label):
            if subject.renamings:
                decision = meaning.earlier_meaning(segment, subject, in_a_bout)
            enough = LASTING_WEIGHT + settings.ENOUGH_TO_NAME
            if not decision and in_a_bout and before < enough <= segment.weight:
                decision = meaning.taken_over(segment, subject, self._session.derived.turn_proof)
        if decision:
            subject.reassign(segment, decision.concept)
            self._memory.retell(subject, segment)
        if decision and decision.kind:
            evidence: State = {"was": contexts.meaning(decision.concept), "label": segment.label}
            subject.rename(Renaming(decision.concept, segment.label, self.learned.key))
            evidence |= {"distance": round(decision.distance, 3), "windows": segment.windows}
            evidence |= {"context": contexts.current}
            at = self.open[segment]
            event = sentences.meaning_event(decision.kind, subject.name, at, self._latest, evidence)
            self._session.tell(subject, self.learned, event)
        if segment.weight >= settings.ENOUGH_TO_NAME:
            self._announce(subject, segment)
        return bool(decision)

    def _announce(self, subject: Subject, segment: Segment) -> None:
        session, label = self._session, segment.label
        if segment.repeat or label in session.announced:
            return
        if len(session.announced) >= MAX_CLASSES:
            raise InputError(f"more than {MAX_CLASSES:,} classes: is that really the label?")
        session.announced.add(label)
        like = meaning.resembles(
            segment, subject, session.derived.everyone.segments, settings.RESEMBLES
        )
        at = min((at for s, at in self.open.items() if s.label == label), key=lambda at: at.time)
        event = sentences.new_class_event(
            subject.name, at, self._latest, label, segment.windows, like
        )
        session.tell(subject, self.learned, event)


def _scale(weight: float) -> int:
    """Rises as evidence leaves 0, and as it reaches 2, 8, 32, 128 and so on."""
    return int(weight).bit_length() // 2 if weight else -1
