"""Asks other people's motions whether two labels are simply two activities that look alike."""

from collections.abc import Sequence
from statistics import median

from driftkeep.drift.motions import Motion

_LOOK_ALIKE = 0.55
_LEAST_WEIGHT = 8
_NEAREST_PEOPLE, _MOST_PEOPLE = 3, 64


def only_resembles(population: Sequence[Motion], motion: Motion, concept: str) -> bool:
    """Whether `motion`, though much like the subject's `concept`, deserves its own label.

    It does if that label is in common use, and the motion is tentative, or the two look alike
    for most people, or others give the label to motion like this.
    """
    as_labelled = _by_person(population, motion.label, motion.subject)
    as_concept = _by_person(population, concept, motion.subject)
    if not as_labelled or 3 * len(as_labelled) < len(as_concept):
        return False
    both = sorted(as_labelled.keys() & as_concept.keys())[:_MOST_PEOPLE]
    gaps = [_gap(as_labelled[person], as_concept[person]) for person in both]
    if motion.tentative or not gaps or median(gaps) < _LOOK_ALIKE:
        return True
    to_label, to_concept = (
        sum(sorted(_gap([motion], taught[person]) for person in both)[:_NEAREST_PEOPLE])
        for taught in (as_labelled, as_concept)
    )
    return to_label < 1.15 * to_concept


def _by_person(population: Sequence[Motion], concept: str, but: str) -> dict[str, list[Motion]]:
    people: dict[str, list[Motion]] = {}
    for motion in population:
        lasting = motion.moments.weight >= _LEAST_WEIGHT
        if lasting and motion.concept == concept and motion.subject != but:
            people.setdefault(motion.subject, []).append(motion)
    return people


def _gap(some: Sequence[Motion], others: Sequence[Motion]) -> float:
    return min(one.distance(other) for one in some for other in others)
