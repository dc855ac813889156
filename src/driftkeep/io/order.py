"""The order in which recordings are learned."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol, TypeVar


class _Dated(Protocol):
    subject: str
    origin: datetime | None


Dated = TypeVar("Dated", bound=_Dated)


def in_order_of_time(recordings: Sequence[Dated]) -> list[Dated]:
    """Each subject's dated recordings trade places, earliest first. The others stay put."""
    starts: dict[str, dict[int, datetime]] = {}
    for place, recording in enumerate(recordings):
        if origin := recording.origin:
            comparable = origin if origin.tzinfo else origin.replace(tzinfo=UTC)
            starts.setdefault(recording.subject, {})[place] = comparable
    ordered = list(recordings)
    for own in starts.values():
        for place, earliest in zip(own, sorted(own, key=own.__getitem__), strict=True):
            ordered[place] = recordings[earliest]
    return ordered
