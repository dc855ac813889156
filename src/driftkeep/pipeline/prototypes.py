"""From segments to a `Predictor`: everyone's mean of each class, and a subject's own prototypes."""

import copy
from collections.abc import Iterator, Sequence, Set

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import meaning, settings
from driftkeep.learners.gram import narrowed
from driftkeep.learners.predictor import Predictor, span
from driftkeep.learners.ridge import Group, Ridge
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import Concept, Segment
from driftkeep.memory.subject import Subject
from driftkeep.windows import View

# They add up to less than the 1 of a class that the subject never taught, since their own
# prototypes are nearer to all that they do.
OWN_WEIGHT, EVERYONES_WEIGHT = 0.3, 0.2
BRIEF_WINDOWS = 32.0
"""A briefer label shows only part of how the subject does what others taught. Both weights are
then raised toward 1, or the rest of it would go to classes that they never labelled."""
FADE = 0.5  # the weight of a segment beside the next more recent one
SHRINK_WINDOWS = 4.0
_TEMPERATURE, _FEW_PEOPLE = 1.9, 4.0
_MOST_CACHED = 512


class Prototypes:
    """The solved model for devices with one `view`, and the classes' means as they then stood.

    Its own `view` is narrower where that takes in a class which only a lesser device taught.
    """

    def __init__(self, memory: Memory, ridge: Ridge, view: View) -> None:
        self._memory, self.view, self.rows = memory, _answerable(memory, view), ridge.rows
        groups = list(self._groups())
        self.metric = ridge.solve(self.view, memory.features.available(self.view), groups)
        self._people = memory.people
        self.weights: dict[str, float] = {}
        self.classes: dict[str, Array] = {}
        self._segments: dict[tuple[Segment, int], Array] = {}
        self.refresh(sorted({segment.concept.label for segment in memory.segments()}))

    def copy(self) -> "Prototypes":
        twin = copy.copy(self)
        twin.weights, twin.classes = dict(self.weights), dict(self.classes)
        return twin

    def refresh(self, labels: Sequence[str]) -> None:
        """Take these classes' means as they stand now."""
        taught: dict[str, list[Segment]] = {label: [] for label in labels}
        for subject in self._memory.subjects.values():
            for concept in subject.by_concept.keys() if taught else ():
                if concept.label in taught:
                    taught[concept.label] += self._usable(subject.by_concept[concept])
        taught = {label: segments for label, segments in taught.items() if segments}
        if taught:
            means = np.array([_mean(segments) for segments in taught.values()])
            self.classes |= zip(taught, self.metric.directions(means), strict=True)
            self.weights |= {k: sum(s.weight for s in segments) for k, segments in taught.items()}

    def predictor(self, subject: Subject, context: int | None, personal: Set[str]) -> Predictor:
        """`personal` labels are answered only for a subject who taught them."""
        own = {c: self._usable(subject.recent(c)) for c in sorted(subject.by_concept)}
        own = {concept: recent for concept, recent in own.items() if recent}
        segments = [segment for recent in own.values() for segment in recent]
        classes = sorted(self.classes.keys() - (personal - {concept.label for concept in own}))
        directions = [*(self.classes[label] for label in classes), *self._directions(segments)]
        basis, centre, means = span(np.array(directions), len(classes))
        everyones = [Concept(label) for label in classes]
        mixture, weights = _mixture(everyones, own, self.weights)
        concepts = everyones + [segment.concept for segment in segments]
        meanings = [subject.contexts.meaning(concept, context) for concept in concepts]
        labels, owners = np.unique(np.array(meanings, object), return_inverse=True)
        points = mixture @ means
        if (
            len(own) > 1
            and (handicaps := _handicaps(points, owners, concepts, own, personal)).any()
        ):
            # A step along a last coordinate, which no window has, adds to every squared distance.
            points = np.column_stack([points, np.sqrt(handicaps, dtype=np.float32)])
            basis, centre = np.pad(basis, ((0, 1), (0, 0))), np.pad(centre, (0, 1))
        # The fewer the people, the more the spread was fitted to just them.
        temperature = _TEMPERATURE * (1 + _FEW_PEOPLE / (self._people + 1))
        clouds = (points, owners, weights, len(classes), temperature)
        return Predictor(labels.tolist(), self.metric.layer, basis, centre, *clouds)

    def misfits(self, subject: Subject, x: Array) -> Array:
        """Each window's squared distance to the nearest prototype, in all of the layer's values."""
        own = [s for concept in subject.by_concept for s in self._usable(subject.recent(concept))]
        means = np.array([*self.classes.values(), *self._directions(own)])[:, 0]
        rows = self.metric.directions(self.metric.layer(x))[:, 0]
        return np.array([np.square(means - row).sum(axis=1).min() for row in rows])

    def _usable(self, segments: Sequence[Segment]) -> list[Segment]:
        return [s for s in segments if s.view == self.view or s.view.covers(self.view)]

    def _groups(self) -> Iterator[Group]:
        for _, subject in sorted(self._memory.subjects.items()):
            for concept, segments in sorted(subject.by_concept.items()):
                if pooled := [segment for segment in self._usable(segments) if segment.pooled]:
                    summed = np.array([segment.sum for segment in pooled], float).sum(axis=0)
                    yield Group(
                        concept, narrowed(summed), sum(segment.windows for segment in pooled)
                    )

    def _directions(self, segments: Sequence[Segment]) -> list[Array]:
        keys = [(segment, segment.windows) for segment in segments]
        if len(self._segments) > _MOST_CACHED + len(keys):
            self._segments = {key: self._segments[key] for key in keys if key in self._segments}
        if new := [key for key in keys if key not in self._segments]:
            means = np.array([segment.sum / windows for segment, windows in new])
            self._segments.update(zip(new, self.metric.directions(means), strict=True))
        return [self._segments[key] for key in keys]


def _mixture(
    everyones: list[Concept], own: dict[Concept, list[Segment]], taught: dict[str, float]
) -> tuple[Array, Array]:
    """Each prototype's share of each mean, and its weight. Everyone's come first, then the own.

    A segment shrinks toward the subject's usual way, and that toward everyone's.
    """
    count = len(everyones) + sum(map(len, own.values()))
    mixture, weights, end = np.eye(count, dtype=np.float32), np.ones(count), len(everyones)
    places = {concept: place for place, concept in enumerate(everyones)}
    for concept, recent in own.items():
        rows, place = slice(end, end := end + len(recent)), places.get(concept)
        evidence = np.array([segment.weight for segment in recent])
        recency = evidence * FADE ** np.arange(len(recent))
        doubt, total = SHRINK_WINDOWS / (evidence + SHRINK_WINDOWS), recency.sum()
        by_others = place is not None and taught[concept.label] > 2 * evidence.sum()
        brief = by_others * max(0, 1 - (evidence.sum() / BRIEF_WINDOWS) ** 2)
        weights[rows] = (OWN_WEIGHT + brief * (1 - OWN_WEIGHT)) / total * recency
        if place is not None:
            total += SHRINK_WINDOWS
            mixture[rows, place] = doubt * SHRINK_WINDOWS / total
            weights[place] = EVERYONES_WEIGHT + brief * (1 - EVERYONES_WEIGHT)
        mixture[rows, rows] = np.diag(1 - doubt) + doubt[:, None] * (recency / total)
    return mixture, weights


def _handicaps(
    points: Array,
    owners: Array,
    concepts: list[Concept],
    own: dict[Concept, list[Segment]],
    personal: Set[str],
) -> Array:
    """What each prototype yields, where the subject has since called its motion something else."""
    squares = (points * points).sum(axis=1)
    gaps = np.where(
        owners[:, None] != owners, squares[:, None] + squares - 2 * points @ points.T, np.inf
    )
    segments = [segment for recent in own.values() for segment in recent]
    first, overruled = len(points) - len(segments), np.zeros(len(points), bool)
    rows = {segment.concept: row for row, segment in enumerate(segments, first)}
    own_names = {concept for concept in own if concept.label in personal}
    for row, segment in enumerate(segments, first):
        concept = segment.concept
        overruled[row] = any(
            meaning.is_overruled(
                segment, own[concept], own[rival], bool({concept, rival} & own_names)
            )
            for rival in {concepts[first + gaps[row, first:].argmin()], *own_names}
            if owners[rows[rival]] != owners[row]
        )
    losers = {concepts[row] for row in np.flatnonzero(overruled)}
    overruled[:first] = [concept in losers for concept in concepts[:first]]
    return settings.HANDICAP * np.where(overruled, gaps.min(axis=1), 0).clip(min=0)


def _mean(segments: Sequence[Segment]) -> Array:
    """By time, so that fine windows count no more than regular ones. Exact in any order."""
    counts = [max(1, round(64 * segment.weight / segment.windows)) for segment in segments]
    summed = np.zeros(len(segments[0].sum))
    for count, segment in zip(counts, segments, strict=True):
        summed += float(count) * segment.sum
    return summed / sum(c * segment.windows for c, segment in zip(counts, segments, strict=True))


def _answerable(memory: Memory, view: View) -> View:
    """The widest view within `view` in which every class that can be was taught."""
    views: dict[str, set[View]] = {}
    for segment in memory.segments():
        views.setdefault(segment.concept.label, set()).add(segment.view)
    for _, taught in sorted(views.items()):
        if not any(own.covers(view) for own in taught):
            narrower = min(map(view.shared_with, taught), key=lambda v: (len(v.missing), v))
            view = narrower if memory.features.available(narrower).any() else view
    return view
