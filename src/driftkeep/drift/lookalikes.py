"""Asks other people's motions whether two labels are simply two activities that look alike."""

from collections.abc import Iterable, Sequence
from statistics import median

from driftkeep.drift.motions import Motion

LOOK_ALIKE = 0.55
_NEAREST_PEOPLE, _MOST_PEOPLE, _MOST_MOTIONS = 3, 32, 4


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
        if motion.grounds == "strong":
            return False
        as_labelled = self._people(motion.label, motion.subject, renaming=concept)
        as_concept = self._people(concept, motion.subject, renaming=motion.label)
        if not as_labelled or 3 * len(as_labelled) < len(as_concept):
            return False
        both = sorted(as_labelled.keys() & as_concept.keys())[:_MOST_PEOPLE]
        if motion.grounds == "weak" or not both:
            return True
        if median(_gap(as_labelled[person], as_concept[person]) for person in both) < LOOK_ALIKE:
            return True
        to_label, to_concept = (
            sum(sorted(_gap([motion], taught[person]) for person in both)[:_NEAREST_PEOPLE])
            for taught in (as_labelled, as_concept)
        )
        return to_label < 1.15 * to_concept

    def _people(self, label: str, but: str, renaming: str) -> dict[str, list[Motion]]:
        """Those who made the very same renaming are no evidence against it."""
        people: dict[str, list[Motion]] = {}
        for motion in self._by_label.get(label, ()):
            if motion.subject != but and motion.concept != renaming:
                people.setdefault(motion.subject, []).append(motion)
        return people


def _gap(some: Sequence[Motion], others: Sequence[Motion]) -> float:
    return min(a.distance(b) for a in some[:_MOST_MOTIONS] for b in others[:_MOST_MOTIONS])
