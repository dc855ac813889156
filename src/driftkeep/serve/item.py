"""One open recording: its signal, its labels, and what the model last said of it."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from driftkeep.events import Event
from driftkeep.live import Window
from driftkeep.serve.signal import Signal
from driftkeep.serve.spans import Span
from driftkeep.serve.timeline import Features, Timeline

_MOST_LIVE_WINDOWS = 3000


class Answered(NamedTuple):
    """What `recognise` gave for a recording, with the model as it was at `version`."""

    version: int
    timeline: Timeline
    features: Features
    events: list[Event]


@dataclass(eq=False)
class Item:
    """A file's recording, or a stream's if it `is_live`.

    A stream's `windows` are its latest answers, as they were given, and `count` numbers them.
    """

    id: int
    signal: Signal
    is_live: bool = False
    labels: list[Span] = field(default_factory=list)
    answered: Answered | None = None
    windows: deque[Window] = field(default_factory=lambda: deque(maxlen=_MOST_LIVE_WINDOWS))
    count: int = 0
    heard: float = 0.0
    """When the stream last sent rows, by `time.monotonic`."""
    running: Span | None = None
    """The label that a wearer has started and not yet stopped."""
    waiting: list[Span] = field(default_factory=list)
    """A stream's labels that are not learned yet."""

    @property
    def key(self) -> tuple[str, str]:
        return self.signal.subject, self.signal.name
