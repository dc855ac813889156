"""What changed, when, and how we know."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

Kind = Literal["virtual", "real", "recalled", "new_class"]


@dataclass(frozen=True)
class Event:
    """One verdict on a stream.

    `time` is when the change began and `noticed` when it was reported: seconds into
    `recording`, or row numbers for a feature table.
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
