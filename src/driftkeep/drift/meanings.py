"""Decides whether a subject's label is a new class or gives a known motion a new meaning."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from driftkeep.contract import Array
from driftkeep.drift.contexts import Contexts, Switch
from driftkeep.drift.lookalikes import LOOK_ALIKE, are_two_activities, contrast
from driftkeep.drift.motions import Grounds, Moments, Motion

# Distances between motions, in the unit of `Moments.distance`.
_SURELY_SAME, _SAME_LOOKS, _KIN, _WITHIN_REACH = 0.15, 0.38, 0.7, 0.85
# Contrasts, as `contrast` gives them.
_FAINT, _SAME, _SAME_ON_STRONG_GROUNDS = 0.2, 0.4, 0.48
# Evidence, in windows that overlap by half.
_LEAST_TO_SETTLE, _RECALL, _CHANGE = 3, 4, 8
# How many times as far as the rival the label's own motions must be, and a third activity.
_OWN_FURTHER, _RUNNER_UP_FURTHER = 6, 1.3
_CONFIRMATION, _FLAPS = 3, 3
_DOUBT_FADE, _MOST_DOUBT = 0.99, 24
_COMPARED_OF_A_LABEL = 8


@dataclass
class Claim:
    """The evidence that some motion now means another label.

    `doubt` is evidence that was lately refuted. It raises the bar, so that while two labels take
    turns the context does not flap.
    """

    score: float = 0.0
    doubt: float = 0.0


@dataclass(frozen=True)
class Verdict:
    switch: Switch
    was: str
    recalled: bool
    distance: float
    evidence: float


@dataclass
class Meanings:
    """`motions` are the subject's, the latest last. `retell` tells the learner a new concept."""

    contexts: Contexts = field(default_factory=Contexts)
    claims: dict[Switch, Claim] = field(default_factory=dict)
    motions: list[Motion] = field(default_factory=list)

    def of(self, motion: Motion, context: int | None = None) -> str:
        if not motion.family:
            return motion.concept
        return self.contexts.meaning(motion.family, motion.concept, context)

    def compared(self) -> list[Motion]:
        """The latest settled motions of each meaning."""
        return _latest(motion for motion in reversed(self.motions) if motion.settled)


def _latest(latest_first: Iterable[Motion]) -> list[Motion]:
    kept: dict[tuple[str, str], list[Motion]] = {}
    for motion in latest_first:
        kept.setdefault((motion.concept, motion.family), []).append(motion)
    return [motion for group in kept.values() for motion in group[:_COMPARED_OF_A_LABEL]]


class _Neighbour(NamedTuple):
    contrast: float
    distance: float
    motion: Motion

    @property
    def surely_same(self) -> bool:
        return self.distance < _SURELY_SAME and self.contrast < _FAINT


class Judge:
    """Weighs labelled windows as they come. `enough` is the evidence for a close call."""

    def __init__(
        self,
        meanings: Meanings,
        enough: float,
        drift_proof: Array,
        retell: Callable[[Motion], None],
        only_resembles: Callable[[Motion, str], bool],
    ) -> None:
        self._meanings, self._enough, self._drift_proof = meanings, enough, drift_proof
        self._retell, self._only_resembles = retell, only_resembles
        self.compared = meanings.compared()
        self._old_labels = {motion.label for motion in self.compared}
        self._switches: Counter[str] = Counter()
        self._credited: dict[Motion, dict[str, float]] = {}

    def weigh(self, motion: Motion, weight: float) -> Verdict | None:
        """`motion` has just taken windows of this `weight`."""
        if motion.settled:
            if self._meanings.of(motion) != motion.label:
                return self._contradict(motion, _Neighbour(0.0, 0.0, motion), weight)
            self._confirm(motion, weight)
            return None
        own, nearest, runner_up = self._neighbours(motion)
        if self._renames(motion, own, nearest, runner_up):
            credited = self._credited.setdefault(motion, {})
            weight = motion.moments.weight - credited.get(nearest.motion.concept, 0.0)
            credited[nearest.motion.concept] = motion.moments.weight
            return self._contradict(motion, nearest, weight)
        twin = own.motion if own.distance < _KIN else None
        plain = twin is not None and own.distance < nearest.distance
        if twin:
            self._join(motion, twin.concept, twin.family)
        if plain:
            self._confirm(motion, weight)
        if motion.moments.weight >= (_LEAST_TO_SETTLE if plain else self._enough):
            self._settle(motion)
        return None

    def conclude(self, motions: Sequence[Motion]) -> None:
        """A recording's motions are complete: accept those that contradict nothing, and take back
        each renaming that they show to be a second activity."""
        for motion in motions:
            waiting = not motion.settled and motion.moments.weight >= _LEAST_TO_SETTLE
            if waiting and not self._renames(motion, *self._neighbours(motion)):
                self._settle(motion)
            self._credited.pop(motion, None)
        for family in sorted({motion.family for motion in motions} - {""}):
            if self._is_two_activities(family) or self._outgrown(family, motions):
                self._dissolve(family)

    def _neighbours(self, motion: Motion) -> tuple[_Neighbour, _Neighbour, _Neighbour]:
        """The nearest motion that means its label, and the nearest of two other meanings."""
        nearest: dict[str, tuple[float, Motion]] = {}
        for other in self.compared:
            distance = motion.moments.distance(other.moments)
            meaning = self._meanings.of(other)
            if distance < _WITHIN_REACH or meaning == motion.label:
                distance += 0 if other.lasting else _KIN / 2
                if meaning not in nearest or distance < nearest[meaning][0]:
                    nearest[meaning] = distance, other
        to_own, own = nearest.pop(motion.label, (math.inf, motion))
        nobody = _Neighbour(math.inf, math.inf, motion)
        if not nearest:  # The usual case, in which no contrast is needed.
            return _Neighbour(math.inf, to_own, own), nobody, nobody
        mine, *others = (
            _Neighbour(contrast(motion, other, distance), distance, other)
            for distance, other in ((to_own, own), *nearest.values())
        )
        first, second, *_ = *sorted(others, key=attrgetter("contrast")), nobody
        return mine, first, second

    def _renames(
        self, motion: Motion, own: _Neighbour, nearest: _Neighbour, runner_up: _Neighbour
    ) -> bool:
        """Whether `motion` can't be told from the nearest motion of another meaning."""
        if self._recalls(rival := nearest.motion, motion.label):
            return nearest.contrast < min(_KIN, own.contrast / 2)
        apart = math.inf if own.motion is motion else own.motion.distance(rival)
        motion.grounds = self._grounds(motion.label, nearest, apart)
        if motion.grounds == "strong":
            alike = nearest.contrast < _SAME_ON_STRONG_GROUNDS
        else:
            alike = nearest.contrast < min(_SAME, runner_up.contrast / _RUNNER_UP_FURTHER)
        return (
            alike
            and own.contrast > _OWN_FURTHER * nearest.contrast
            and own.distance > _KIN
            and apart > LOOK_ALIKE
            and not self._only_resembles(motion, rival.concept)
        )

    def _grounds(self, label: str, nearest: _Neighbour, apart: float) -> Grounds:
        """`apart` is how far the label's own motion lies from the one that it would rename."""
        if label in self._old_labels:
            return "strong" if apart > 2 * LOOK_ALIKE else "fair"
        return "fair" if nearest.surely_same else "weak"

    def _recalls(self, rival: Motion, label: str) -> bool:
        contexts = self._meanings.contexts
        return bool(rival.family) and contexts.has_meant(rival.family, rival.concept, label)

    def _confirm(self, motion: Motion, weight: float) -> None:
        claims = self._meanings.claims
        for switch, claim in list(claims.items()):
            if (switch.family, switch.concept) == (motion.family, motion.concept):
                refuted = min(claim.score, _CONFIRMATION * weight)
                claim.score -= refuted
                claim.doubt = claim.doubt * _DOUBT_FADE**weight + refuted
                if claim.score + claim.doubt < 0.1:
                    del claims[switch]

    def _contradict(self, motion: Motion, nearest: _Neighbour, weight: float) -> Verdict | None:
        rival = nearest.motion
        claims, key = self._meanings.claims, Switch(rival.family, rival.concept, motion.label)
        claim = claims.setdefault(key, Claim())
        claim.score += weight
        recalled = self._recalls(rival, motion.label)
        needed = _RECALL if recalled else _CHANGE if nearest.surely_same else self._enough
        if claim.score < needed + min(2 * claim.doubt, _MOST_DOUBT):
            return None
        was = self._meanings.of(rival)
        switch = key._replace(family=rival.family or f"{motion.source[1]}:{motion.source[2]}")
        self._switches[switch.family] += 1
        if self._is_two_activities(switch.family):
            self._dissolve(switch.family)
            del claims[key]
            return None
        self._gather(switch, motion, rival)
        self._meanings.contexts.apply(switch)
        del claims[key]
        claims[switch._replace(label=was)] = Claim(doubt=claim.doubt)
        return Verdict(switch, was, recalled, nearest.distance, claim.score)

    def _members(self, family: str) -> list[Motion]:
        return [motion for motion in self._meanings.motions if motion.family == family]

    def _is_two_activities(self, family: str) -> bool:
        return are_two_activities(self._members(family), self._switches[family] >= _FLAPS)

    def _outgrown(self, family: str, recorded: Sequence[Motion]) -> bool:
        """Whether a label that only just passed for a new name went on to be mostly its own."""
        first = next((m for m in self._members(family) if m.settled and m.label != m.concept), None)
        if first is None or first.grounds != "weak" or first not in recorded:
            return False
        labelled = [m for m in self._meanings.motions if m.label == first.label]
        if any(motion.lasting for motion in labelled[: labelled.index(first)]):
            return False
        its_own = sum(m.windows for m in labelled if m.lasting and m.concept == m.label)
        return its_own > sum(m.windows for m in labelled if m.concept != m.label)

    def _dissolve(self, family: str) -> None:
        """They are two activities after all, so each is taught under its own label."""
        for motion in self._members(family):
            self._join(motion, motion.label, "")
        self.compared = self._meanings.compared()

    def _gather(self, switch: Switch, motion: Motion, rival: Motion) -> None:
        """Make one family of the old motions like `motion`, and the strays that had its label."""
        motions = self._meanings.motions
        for old in motions:
            loose = old.settled and old.concept == switch.concept and not old.family
            if loose and (self._related(old, motion) or self._related(old, rival)):
                old.family = switch.family
        for stray in motions:
            if not stray.settled and stray.label == switch.label:
                nearest = min(self.compared, key=stray.distance)
                if stray is motion or nearest.family == switch.family:
                    self._join(stray, switch.concept, switch.family)
        motion.settled = True
        self.compared = self._meanings.compared()

    def _related(self, old: Motion, motion: Motion) -> bool:
        """Whether `old` is the same activity, perhaps with the sensor worn another way."""
        distance = old.distance(motion)
        if distance < _KIN or not old.lasting:
            return True
        looks = (either.moments.only(self._drift_proof) for either in (old, motion))
        return distance < 2 * _KIN and Moments.distance(*looks) < _SAME_LOOKS

    def _join(self, motion: Motion, concept: str, family: str) -> None:
        motion.family = family
        if motion.concept != concept:
            motion.concept = concept
            self._retell(motion)

    def _settle(self, motion: Motion) -> None:
        motion.settled = True
        self.compared = _latest([motion, *self.compared])
