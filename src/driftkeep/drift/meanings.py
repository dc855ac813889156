"""Decides whether a subject's label is a new class or gives a known motion a new meaning."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations

from driftkeep.contract import Array
from driftkeep.drift.contexts import Contexts, Switch
from driftkeep.drift.lookalikes import LOOK_ALIKE
from driftkeep.drift.motions import Grounds, Moments, Motion

# Distances between motions, in the unit of `Moments.distance`.
_SURELY_SAME, _SAME, _KIN = 0.15, 0.38, 0.7
# Evidence, in windows that overlap by half.
_LEAST_TO_SETTLE, _RECALL, _CHANGE = 3, 4, 8
_OWN_FURTHER = 6  # how many times as far as the rival the label's own motions must be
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
        return self.contexts.meaning(motion.family, motion.concept, context)

    def compared(self) -> list[Motion]:
        """The latest settled motions of each meaning."""
        return _latest(motion for motion in reversed(self.motions) if motion.settled)


def _latest(latest_first: Iterable[Motion]) -> list[Motion]:
    kept: dict[tuple[str, str], list[Motion]] = {}
    for motion in latest_first:
        kept.setdefault((motion.concept, motion.family), []).append(motion)
    return [motion for group in kept.values() for motion in group[:_COMPARED_OF_A_LABEL]]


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
                return self._contradict(motion, motion, 0.0, weight)
            self._confirm(motion, weight)
            return None
        rival, distance, twin = self._neighbours(motion)
        if rival:
            credited = self._credited.setdefault(motion, {})
            weight = motion.moments.weight - credited.get(rival.concept, 0.0)
            credited[rival.concept] = motion.moments.weight
            return self._contradict(motion, rival, distance, weight)
        plain = twin is not None and motion.distance(twin) < distance
        if twin:
            self._join(motion, twin.concept, twin.family)
        if plain:
            self._confirm(motion, weight)
        if motion.moments.weight >= (_LEAST_TO_SETTLE if plain else self._enough):
            self._settle(motion)
        return None

    def conclude(self, motions: Iterable[Motion]) -> None:
        """No more windows will come for these motions: accept those that contradict nothing."""
        for motion in motions:
            waiting = not motion.settled and motion.moments.weight >= _LEAST_TO_SETTLE
            if waiting and not self._neighbours(motion)[0]:
                self._settle(motion)
            self._credited.pop(motion, None)

    def _neighbours(self, motion: Motion) -> tuple[Motion | None, float, Motion | None]:
        """A motion of another meaning that this can't be told from, the distance to the nearest
        motion of another meaning, and kin of its own meaning."""
        nearest: dict[str, tuple[float, Motion]] = {}
        for other in self.compared:
            distance = motion.distance(other) + (0 if other.lasting else _KIN / 2)
            meaning = self._meanings.of(other)
            if meaning not in nearest or distance < nearest[meaning][0]:
                nearest[meaning] = distance, other
        own, twin = nearest.pop(motion.label, (math.inf, None))
        ranked = sorted(nearest.values(), key=lambda pair: pair[0]) + [(math.inf, motion)] * 2
        (distance, rival), (runner_up, _) = ranked[:2]
        if self._recalls(rival, motion.label):
            same = distance < min(_KIN, own / 2)
        else:
            apart = twin.distance(rival) if twin else math.inf
            motion.grounds = self._grounds(motion.label, distance, apart)
            same = (
                distance < _SAME
                and own > max(_OWN_FURTHER * distance, _KIN)
                and apart > LOOK_ALIKE
                and (motion.grounds == "strong" or runner_up > 1.3 * distance + 0.05)
                and not self._only_resembles(motion, rival.concept)
            )
        return (rival, distance, None) if same else (None, distance, twin if own < _KIN else None)

    def _grounds(self, label: str, distance: float, apart: float) -> Grounds:
        """`apart` is how far the label's own motion lies from the one that it would rename."""
        if label in self._old_labels:
            return "strong" if apart > 2 * LOOK_ALIKE else "fair"
        return "fair" if distance < _SURELY_SAME else "weak"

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

    def _contradict(
        self, motion: Motion, rival: Motion, distance: float, weight: float
    ) -> Verdict | None:
        claims, key = self._meanings.claims, Switch(rival.family, rival.concept, motion.label)
        claim = claims.setdefault(key, Claim())
        claim.score += weight
        recalled = self._recalls(rival, motion.label)
        needed = _RECALL if recalled else _CHANGE if distance < _SURELY_SAME else self._enough
        if claim.score < needed + min(2 * claim.doubt, _MOST_DOUBT):
            return None
        was = self._meanings.of(rival)
        self._switches[rival.family] += 1
        if recalled and self._switches[rival.family] >= _FLAPS and self._dissolved(rival.family):
            del claims[key]
            return None
        switch = key._replace(family=rival.family or f"{motion.source[1]}:{motion.source[2]}")
        self._gather(switch, motion, rival)
        self._meanings.contexts.apply(switch)
        del claims[key]
        claims[switch._replace(label=was)] = Claim(doubt=claim.doubt)
        return Verdict(switch, was, recalled, distance, claim.score)

    def _dissolved(self, family: str) -> bool:
        """Labels that keep taking turns on motions that can be told apart are two activities."""
        members = [motion for motion in self._meanings.motions if motion.family == family]
        gaps = [
            one.distance(other)
            for one, other in combinations(members, 2)
            if one.label != other.label and one.lasting and other.lasting
        ]
        if min(gaps, default=0.0) < _SURELY_SAME:
            return False
        for motion in members:
            self._join(motion, motion.label, "")
        self.compared = self._meanings.compared()
        return True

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
        return distance < 2 * _KIN and Moments.distance(*looks) < _SAME

    def _join(self, motion: Motion, concept: str, family: str) -> None:
        motion.family = family
        if motion.concept != concept:
            motion.concept = concept
            self._retell(motion)

    def _settle(self, motion: Motion) -> None:
        motion.settled = True
        self.compared = _latest([motion, *self.compared])
