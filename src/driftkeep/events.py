"""What changed, when, and how we know."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

Kind = Literal["virtual", "real", "recalled", "new_class"]


@dataclass(frozen=True)
class Event:
    """A change that a model noticed in a stream.

    Attributes
    ----------
    kind
        `"virtual"`: the input changed, as when a sensor is turned. `"real"`: what the input means
        changed. `"recalled"`: an earlier meaning came back. `"new_class"`: a label is new.
    subject, recording
        Where it happened. Both are empty for a feature table.
    time, noticed
        When the change began, and when it was reported: seconds into the recording, or row numbers
        for a feature table.
    sentence
        The change in words, which is also what `str(event)` gives.
    evidence
        The facts behind the verdict, by name. They differ from kind to kind.
    undo
        A call, as text, that takes out the recording that caused it, if its label was a slip. None
        for events that have no such remedy.
    """

    kind: Kind
    subject: str
    time: float
    sentence: str
    noticed: float = 0.0
    recording: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    undo: str | None = None

    def __str__(self) -> str:
        return self.sentence


def wall_clock(origin: datetime, seconds: float) -> datetime:
    """What a local clock showed `seconds` after `origin`, changes of summer time included."""
    if origin.tzinfo is None:
        return origin + timedelta(seconds=seconds)
    later = origin.astimezone(UTC) + timedelta(seconds=seconds)
    return later.astimezone(origin.tzinfo).replace(tzinfo=None)
