"""Where in a subject's recordings something happened, and the event for a moved sensor."""

from datetime import datetime
from typing import NamedTuple

from driftkeep.drift import sentences
from driftkeep.drift.placement import Change
from driftkeep.drift.rig import Rig
from driftkeep.events import Event


class Place(NamedTuple):
    """Where a tick began. `order` rises through all of a subject's recordings."""

    order: int
    recording: str
    origin: datetime | None
    time: float

    def __str__(self) -> str:
        return sentences.moment(self.origin, self.time)


def virtual_event(rig: Rig, subject: str, mount: int, change: Change, noticed: float) -> Event:
    assert change.since
    place, after = change.since.at, change.after
    evidence = {
        "misfit_before": round(change.misfit_before, 2),
        "misfit_after": round(change.misfit_after, 2),
        "degrees": round(after.degrees_from(change.before)),
        "mirrored": after.mirrors,
        "gain": (1 / after.gain).round(3).tolist(),
        "offset": [float(f"{offset:.3g}") for offset in after.offset],
    }
    sentence = sentences.virtual(str(place), rig.mounts[mount].name, change)
    return Event("virtual", subject, place.time, sentence, noticed, place.recording, evidence)
