"""What a segment's label says of its subject's meanings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.events import Kind
from driftkeep.memory.segment import Concept, Segment
from driftkeep.memory.subject import Subject


class Decision(NamedTuple):
    """The segment is of `concept`. With a `kind` of event, that now means the segment's label."""

    concept: Concept
    kind: Kind | None = None
    distance: float = 0.0


def earlier_meaning(segment: Segment, subject: Subject, may_recall: bool) -> Decision | None:
    """Whether the segment's motion is one that was renamed, and that means or meant its label."""
    contexts, label = subject.contexts, segment.label

    def distance(concept: Concept) -> float:
        if concept not in subject.by_concept and contexts.meaning(concept) == label:
            return 0.0  # They renamed what only others taught.
        return _least_distance(segment, subject.recent(concept))

    if not (distances := {concept: distance(concept) for concept in contexts.having_meant(label)}):
        return None
    concept = min(distances, key=distances.__getitem__)
    plain = _least_distance(segment, subject.recent(contexts.plain(label)))
    if distances[concept] > min(settings.RESEMBLES, plain):
        return None
    if contexts.meaning(concept) == label:
        return Decision(concept)
    enough = may_recall and segment.weight >= settings.ENOUGH_TO_NAME
    return Decision(concept, "recalled", distances[concept]) if enough else None


def taken_over(segment: Segment, subject: Subject, turn_proof: Array) -> Decision | None:
    """Whether a label that had one motion of its own is now given to another label's motion.

    Look-alikes never show this, since each is near its own earlier segments too. The whole of
    the other label must be near, since the whole of it will mean this one.
    """
    own = [s for s in subject.recent(segment.concept) if s is not segment and s.lasting]
    if all(other.recording == segment.recording for other in own):
        return None  # One recording does not show how much an activity varies.
    if _least_distance(segment, own) < settings.SAME_MOTION:
        return None
    if any(own[0].distance(other) > settings.RESEMBLES for other in own[1:]):
        return None  # A label such as `other` stands for anything.
    now = segment.moments.only(turn_proof)
    apart = min(now.distance(other.moments.only(turn_proof)) for other in own)
    distances = {
        concept: max(segment.distance(other) for other in lasting)
        for concept in subject.by_concept
        if subject.contexts.meaning(concept) != segment.label
        and (lasting := [other for other in subject.recent(concept) if other.lasting])
    }
    concept = min(distances, key=distances.__getitem__, default=segment.concept)
    near = distances.get(concept, np.inf)
    plainly = apart > near + settings.SAME_MOTION
    return Decision(concept, "real", near) if near < settings.SAME_MOTION and plainly else None


def resembles(
    segment: Segment, subject: Subject, everyone: Sequence[Segment], limit: float
) -> str | None:
    """The label that the segment's motion would be taken for: the subject's own, or anyone's."""
    own = [other for concept in subject.by_concept for other in subject.recent(concept)]
    for segments in (own, everyone):
        distances = {
            other: segment.distance(other)
            for other in segments
            if other.lasting and subject.contexts.meaning(other.concept) != segment.label
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest and distances[nearest] < limit:
            return subject.contexts.meaning(nearest.concept)
    return None


def is_overruled(
    segment: Segment, own: Sequence[Segment], rivals: Sequence[Segment], personal: bool
) -> bool:
    """Whether a subject's latest word on the segment's motion is the label of the `rivals`.

    `own` are the recent segments of its own label. Two labels that were each taught in turn may
    well be look-alikes, so the less shows that they are one motion, the nearer they must be.
    `personal` says that one of the two is a label that nobody else uses.
    """
    if segment.weight < settings.ENOUGH_TO_NAME:
        return False  # So few windows are near to everything.
    latest = max(other.order for other in own if other.weight >= settings.ENOUGH_TO_NAME)
    later = [s for s in rivals if s.order > latest and s.weight >= settings.ENOUGH_TO_NAME]
    returns = any(rival.order < segment.order for rival in rivals)
    if not returns and len({rival.recording for rival in later}) < 2:
        return False
    limit = settings.RETURNING if returns or personal else settings.INDISTINCT
    return any(segment.distance(rival) < limit for rival in later)


def _least_distance(segment: Segment, others: Iterable[Segment]) -> float:
    distances = (segment.distance(o) for o in others if o is not segment and o.lasting)
    return min(distances, default=np.inf)
