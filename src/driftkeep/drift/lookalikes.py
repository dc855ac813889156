"""Tells two activities that look alike from one motion that has had two names."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from statistics import fmean, median

from driftkeep.drift.motions import Motion

LOOK_ALIKE = 0.55
_USUAL_VARIANCE, _LEAST_DISTANCE = 0.2, 0.05
_LEAST_SCALE, _MOST_SCALE = 0.8, 2.0
_MOST_MEMBERS, _BLUR, _DISTINCT = 32, 0.1, 0.15
_TELLING_IN_A_FLAP, _TELLING, _DECISIVE = 0.1, 0.5, 1.4
_NEAREST_PEOPLE, _MOST_PEOPLE, _MOST_MOTIONS = 3, 32, 4
_FAMILIAR = 1.0


def contrast(one: Motion, other: Motion, distance: float) -> float:
    """Their `distance`, a little less for steady motions and up to doubled for varied ones.

    A steady motion strays by many times its own spread from one stretch to the next, while a
    varied one is near everything. So this is the better sign of another activity.
    """
    a, b = one.moments, other.moments
    spread = a.weight * float(a.variance.sum()) + b.weight * float(b.variance.sum())
    variance = (spread / len(a.variance) + 2 * _USUAL_VARIANCE) / (a.weight + b.weight)
    scale = min(max(math.sqrt(variance / _USUAL_VARIANCE), _LEAST_SCALE), _MOST_SCALE)
    return (max(distance, 0.0) + _LEAST_DISTANCE) * scale


def are_two_activities(family: Sequence[Motion], flapping: bool) -> bool:
    """Whether the labels that these motions took in turn go with a difference in the motion.

    Less proof will do while the meaning is `flapping`.
    """
    lasting = [motion for motion in family if motion.lasting][-_MOST_MEMBERS:]
    loyalties = _loyalties(lasting)
    telling = _TELLING_IN_A_FLAP if flapping else _TELLING
    if sum(loyalties) > _DECISIVE or sum(loyalty > telling for loyalty in loyalties) > 1:
        return True
    gaps = (a.distance(b) for a, b in combinations(lasting, 2) if a.label != b.label)
    return flapping and min(gaps, default=0.0) >= _DISTINCT


def _loyalties(motions: list[Motion]) -> list[float]:
    """For each label that came back, how much nearer its earlier motions it came than others'.

    Each return adds a log ratio. Under two names for one motion that is about zero, or less,
    since the spell under the other name is the more recent.
    """
    loyalties: dict[str, float] = defaultdict(float)
    ends = {motion.source.recording: number + 1 for number, motion in enumerate(motions)}
    for motion in motions:
        recording = motion.source.recording
        unlike = [other for other in motions[: ends[recording]] if other.label != motion.label]
        before = motions[: motions.index(unlike[-1])] if unlike else []
        like = [m for m in before if m.label == motion.label and m.source.recording != recording]
        if like:
            # The nearest of many is nearer by chance, so `like` must not outnumber `unlike`.
            near, far = (_gap([motion], some[::-1]) for some in (like[-len(unlike) :], unlike))
            loyalties[motion.label] += math.log((max(far, 0) + _BLUR) / (max(near, 0) + _BLUR))
    return list(loyalties.values())


class Usage:
    """Who uses each label, and for which motions."""

    def __init__(self, population: Iterable[Motion]) -> None:
        self._by_label: dict[str, list[Motion]] = {}
        for motion in population:
            self._by_label.setdefault(motion.label, []).append(motion)

    def only_resembles(self, motion: Motion, concept: str) -> bool:
        """Whether `motion`, though much like the subject's `concept`, deserves its own label.

        It does if that label is in common use, and the grounds for a renaming are weak, or the two
        look alike for most people, or others give the label to motion like this.
        """
        if motion.grounds == "strong" and self._others_renamed_too(motion, concept):
            return False
        as_labelled = self._people(motion.label, motion.subject, renaming=concept)
        as_concept = self._people(concept, motion.subject, renaming=motion.label)
        if not as_labelled or 3 * len(as_labelled) < len(as_concept):
            return False
        both = sorted(as_labelled.keys() & as_concept.keys())[:_MOST_PEOPLE]
        if motion.grounds == "weak" or not both:
            return motion.grounds != "strong"
        if median(_gap(as_labelled[p], as_concept[p], _least) for p in both) < LOOK_ALIKE:
            return True
        to_label, to_concept = (
            fmean(sorted(_gap([motion], taught[person]) for person in both)[:_NEAREST_PEOPLE])
            for taught in (as_labelled, as_concept)
        )
        # A motion that is unlike anyone else's gives others no say against strong grounds.
        limit = _FAMILIAR if motion.grounds == "strong" else math.inf
        return to_label < min(1.15 * to_concept, limit)

    def _others_renamed_too(self, motion: Motion, concept: str) -> bool:
        """Where a meaning changes for all, the few in whom it was missed must not undo it."""
        labelled = self._by_label.get(motion.label, ())
        return any(m.concept == concept and m.subject != motion.subject for m in labelled)

    def _people(self, label: str, but: str, renaming: str) -> dict[str, list[Motion]]:
        """Those who made the very same renaming are no evidence against it."""
        people: dict[str, list[Motion]] = {}
        for motion in self._by_label.get(label, ()):
            if motion.subject != but and motion.concept != renaming:
                people.setdefault(motion.subject, []).append(motion)
        return people


def _least(one: Motion, other: Motion) -> float:
    distance = one.distance(other)
    return min(distance, contrast(one, other, distance))


def _gap(
    some: Sequence[Motion],
    others: Sequence[Motion],
    measure: Callable[[Motion, Motion], float] = Motion.distance,
) -> float:
    return min(measure(a, b) for a in some[:_MOST_MOTIONS] for b in others[:_MOST_MOTIONS])
