"""From segments to a `Predictor`: everyone's mean of each class, and a subject's own prototypes."""

import copy
from collections.abc import Iterator, Sequence, Set

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import meaning, settings
from driftkeep.learners.predictor import Predictor, span
from driftkeep.learners.ridge import Group, Ridge
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import Concept, Segment
from driftkeep.memory.subject import Subject
from driftkeep.windows import View

EVERYONES_WEIGHT = 0.2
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
        self._people = sum(bool(subject.by_concept) for subject in memory.subjects.values())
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

    def predictor(self, subject: Subject, context: int | None, hidden: Set[str]) -> Predictor:
        """The `hidden` classes are not answered for this subject."""
        classes = sorted(self.classes.keys() - hidden)
        own = {
            c: recent
            for c in sorted(subject.by_concept)
            if (recent := self._usable(subject.recent(c)))
        }
        segments = [segment for recent in own.values() for segment in recent]
        directions = [*(self.classes[label] for label in classes), *self._directions(segments)]
        basis, centre, means = span(np.array(directions), len(classes))
        everyones = dict(zip(map(Concept, classes), means, strict=False))
        owns = dict(zip(segments, means[len(classes) :], strict=True))
        points, weights, concepts = [], [], []
        for concept, recent in own.items():
            mine = np.array([owns[segment] for segment in recent])
            evidence = np.array([segment.weight for segment in recent], np.float32)
            recency = evidence * FADE ** np.arange(len(recent), dtype=np.float32)
            # A segment shrinks toward the subject's usual way, and that toward everyone's.
            common = everyones.get(concept, recency @ mine / recency.sum())
            usual = (recency @ mine + SHRINK_WINDOWS * common) / (recency.sum() + SHRINK_WINDOWS)
            trust = (evidence / (evidence + SHRINK_WINDOWS))[:, None]
            points += [*(trust * mine + (1 - trust) * usual)]
            weights += [*((1 - EVERYONES_WEIGHT) * recency / recency.sum())]
            concepts += [concept] * len(recent)
        meanings = [subject.contexts.meaning(concept, context) for concept in concepts]
        pairs = meaning.leanings(segments, meanings, np.array(points)) if len(own) > 1 else ()
        for later, earlier in pairs:
            points.append(points[later] + settings.LEAN * (points[earlier] - points[later]))
            weights.append(weights[earlier])
            meanings.append(meanings[later])
        for concept, point in everyones.items():
            points.append(point)
            weights.append(EVERYONES_WEIGHT if concept in own else 1.0)
            meanings.append(subject.contexts.meaning(concept, context))
        labels, owners = np.unique(np.array(meanings, object), return_inverse=True)
        # The fewer the people, the more the spread was fitted to just them.
        temperature = _TEMPERATURE * (1 + _FEW_PEOPLE / (self._people + 1))
        clouds = (np.array(points, np.float32), owners, np.array(weights, float))
        layer = self.metric.layer
        return Predictor(labels.tolist(), layer, basis, centre, *clouds, len(classes), temperature)

    def _usable(self, segments: Sequence[Segment]) -> list[Segment]:
        return [s for s in segments if s.view == self.view or s.view.covers(self.view)]

    def _groups(self) -> Iterator[Group]:
        for _, subject in sorted(self._memory.subjects.items()):
            for concept, segments in sorted(subject.by_concept.items()):
                if pooled := [segment for segment in self._usable(segments) if segment.pooled]:
                    summed = np.array([segment.sum for segment in pooled], float).sum(axis=0)
                    yield Group(concept.label, summed, sum(segment.windows for segment in pooled))

    def _directions(self, segments: Sequence[Segment]) -> list[Array]:
        keys = [(segment, segment.windows) for segment in segments]
        if len(self._segments) > _MOST_CACHED + len(keys):
            self._segments = {key: self._segments[key] for key in keys if key in self._segments}
        if new := [key for key in keys if key not in self._segments]:
            means = np.array([segment.sum / windows for segment, windows in new])
            self._segments.update(zip(new, self.metric.directions(means), strict=True))
        return [self._segments[key] for key in keys]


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
