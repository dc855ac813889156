"""All that belongs to one person."""

from dataclasses import dataclass, field, replace

from driftkeep.calibration.adjustment import Calibration, calibration_state
from driftkeep.events import Event
from driftkeep.memory.contexts import Contexts, Renaming
from driftkeep.memory.segment import Concept, Segment

RECENT_SEGMENTS = 8
"""How many of a subject's latest segments of a concept say what it looks like now."""


@dataclass(eq=False, slots=True)
class LearnedRecording:
    """`key` is `identity`, a dash and a number. `extent` counts its regular windows.

    `origin` is the Unix time at which it began, if it is dated. Its sensor began in the
    first of `calibrations` and ended in the last.
    """

    key: str
    name: str
    origin: float | None
    calibrations: list[Calibration]
    extent: int = 0

    @property
    def identity(self) -> str:
        """Made from its first window, so exports that begin alike share it."""
        return self.key.partition("-")[0]

    @property
    def number(self) -> int:
        return int(self.key.partition("-")[2])

    def calibrate(self, calibration: Calibration) -> int:
        """Make this its last calibration, and give its number."""
        if self.calibrations[-1] is not calibration:
            self.calibrations.append(calibration)
        return len(self.calibrations) - 1


def identity(fingerprint: int, checksum: int) -> str:
    return f"{fingerprint:016x}{checksum:08x}"


@dataclass(eq=False)
class Subject:
    """Segments, renamings and events stand in order, and name their recording by its key.

    `contexts` and `by_concept` are derived from them: call `reindex` after an edit.
    """

    name: str
    recordings: list[LearnedRecording] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    renamings: list[Renaming] = field(default_factory=list)
    events: list[tuple[str, Event]] = field(default_factory=list)
    receipts: set[str] = field(default_factory=set)
    """Digests of recordings that a fleet has finished, so that a rerun can skip them."""

    def __post_init__(self) -> None:
        self.reindex()

    def reindex(self) -> None:
        self.contexts = Contexts(self.renamings)
        self._by_key = {recording.key: recording for recording in self.recordings}
        self.by_concept: dict[Concept, list[Segment]] = {}
        for order, segment in enumerate(self.segments):
            segment.order = order
            self._index(segment)

    def recording(self, key: str) -> LearnedRecording:
        return self._by_key[key]

    def begin(self, recording: LearnedRecording) -> None:
        """Take a recording in, unless it is in already."""
        if self._by_key.get(recording.key) is not recording:
            self.recordings.append(recording)
            self._by_key[recording.key] = recording

    def add(self, segment: Segment) -> None:
        segment.order = len(self.segments)
        self.segments.append(segment)
        self._index(segment)

    def reassign(self, segment: Segment, concept: Concept) -> None:
        """Count one of the latest segments for another concept."""
        others = self.by_concept[segment.concept]
        del others[-1 - others[::-1].index(segment)]
        if not others:
            del self.by_concept[segment.concept]
        segment.concept = concept
        self._index(segment)

    def rename(self, renaming: Renaming) -> None:
        self.renamings.append(renaming)
        self.contexts.apply(renaming)

    def recent(self, concept: Concept) -> list[Segment]:
        """The latest segments of a concept, the latest first."""
        return self.by_concept.get(concept, [])[: -RECENT_SEGMENTS - 1 : -1]

    def still_labels(self, context: int | None = None) -> list[str]:
        """What the subject calls hours of stillness, where they have said so."""
        still = {segment.concept for segment in self.segments if segment.still}
        return [self.contexts.meaning(concept, context) for concept in still]

    def calibrations(self) -> list[Calibration]:
        """Each one that a recording ended in, once, the present one last."""
        distinct: dict[str, Calibration] = {}
        for calibration in dict.fromkeys(own.calibrations[-1] for own in reversed(self.recordings)):
            distinct.setdefault(repr(calibration_state(calibration)), calibration)
        return list(distinct.values())[::-1]

    def copy(self) -> "Subject":
        """With lists of its own, of the same segments."""
        lists = ("recordings", "segments", "renamings", "events", "receipts")
        return replace(self, **{name: getattr(self, name).copy() for name in lists})

    def _index(self, segment: Segment) -> None:
        if not segment.repeat:
            self.by_concept.setdefault(segment.concept, []).append(segment)
