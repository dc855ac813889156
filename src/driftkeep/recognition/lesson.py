"""What one recording taught, with enough detail to recognise it again and to take it back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from driftkeep.contract import Array, Source, State
from driftkeep.drift.calibration import Calibration, calibration_state
from driftkeep.drift.contexts import Switch
from driftkeep.drift.motions import Moments, Motion
from driftkeep.drift.rig import Rig
from driftkeep.events import Event

ROW = np.dtype([("mark", "<u8"), ("check", "<u4"), ("motion", "<u2"), ("calibration", "<u2")])
"""One learned window. `motion` and `calibration` index the lesson's lists."""

_MOTION_TYPES = (str, str, str, int, float, bool, str)


def checks(samples: Array) -> Array:
    """A sum of each window's samples. With its mark, this tells one window from any other."""
    bits = samples.view(np.uint32) << np.uint32(1)  # The shift drops the sign of zero.
    return np.einsum("ncl,l->n", bits, np.arange(1, 2 * bits.shape[2], 2, dtype=np.uint32))


def identity(marks: Array, sums: Array) -> str:
    """What a recording is known by, from its first windows' marks and `checks`."""
    return f"{marks[0]:016x}{sums[0]:08x}"


@dataclass(eq=False, slots=True)
class Lesson:
    """`key` is `identity`, then a dash and a number. It ended in its last calibration."""

    key: str
    name: str
    calibrations: list[Calibration]
    motions: list[Motion] = field(default_factory=list)
    notices: list[Event] = field(default_factory=list)
    switches: list[tuple[Switch, Event | None]] = field(default_factory=list)
    packed_rows: bytearray = field(default_factory=bytearray)

    @property
    def identity(self) -> str:
        return self.key.partition("-")[0]

    @property
    def number(self) -> int:
        return int(self.key.partition("-")[2])

    @property
    def rows(self) -> Array:
        return np.frombuffer(bytes(self.packed_rows), ROW)

    @property
    def events(self) -> list[Event]:
        told = [event for _, event in self.switches if event]
        return sorted(self.notices + told, key=lambda event: event.noticed)

    def calibrate(self, calibration: Calibration) -> int:
        if self.calibrations[-1] is not calibration:
            self.calibrations.append(calibration)
        return len(self.calibrations) - 1

    def record(self, marks: Array, sums: Array, motion: Motion, calibration: int) -> None:
        rows = np.empty(len(marks), ROW)
        rows["mark"], rows["check"] = marks, sums
        rows["motion"], rows["calibration"] = int(motion.source.part), calibration
        self.packed_rows += rows.tobytes()

    def state(self) -> State:
        motions = self.motions
        return {
            "key": self.key,
            "name": self.name,
            "calibrations": [calibration_state(calibration) for calibration in self.calibrations],
            "motions": [
                [m.label, m.concept, m.family, m.windows, m.moments.weight, m.settled, m.grounds]
                for m in motions
            ],
            "moments": np.array(
                [(m.moments.mean, m.moments.variance) for m in motions], np.float16
            ),
            "poses": np.array([m.pose for m in motions], np.float32),
            "notices": [asdict(event) for event in self.notices],
            "switches": [[list(switch), told and asdict(told)] for switch, told in self.switches],
            "rows": np.frombuffer(bytes(self.packed_rows), np.uint8),
        }

    @classmethod
    def from_state(cls, state: State, subject: str, rig: Rig, features: int) -> "Lesson":
        key, name = typed([state["key"], state["name"]], [str, str])
        count = len(state["motions"])
        moments = state["moments"].astype(np.float32).reshape(count, 2, features)
        poses = state["poses"].astype(np.float32).reshape(count, rig.size)
        motions = []
        for number, row in enumerate(state["motions"]):
            label, concept, family, windows, weight, *flags = typed(row, _MOTION_TYPES)
            source, known = Source(subject, key, str(number)), Moments(weight, *moments[number])
            motions.append(
                Motion(source, label, concept, windows, known, poses[number], family, *flags)
            )
        lesson = cls(
            key,
            name,
            [rig.calibration_from(calibration) for calibration in state["calibrations"]],
            motions,
            [_event(event) for event in state["notices"]],
            [(switch_from(switch), told and _event(told)) for switch, told in state["switches"]],
            bytearray(state["rows"].tobytes()),
        )
        rows = lesson.rows
        stray = (rows["motion"] >= count) | (rows["calibration"] >= len(lesson.calibrations))
        if stray.any() or not lesson.calibrations or lesson.number < 1:
            raise ValueError("a lesson is damaged")
        return lesson


def typed(values: Sequence[Any], types: Sequence[type]) -> Sequence[Any]:
    """The values from a model file, which must be of these types."""
    if [type(value) for value in values] != list(types):
        raise TypeError(f"expected {', '.join(kind.__name__ for kind in types)}")
    return values


def switch_from(names: Sequence[Any]) -> Switch:
    return Switch(*typed(names, [str] * 3))


def _event(fields: State) -> Event:
    event = Event(**fields)
    typed([event.kind, event.subject, event.sentence, event.recording], [str] * 4)
    typed([event.time, event.noticed, event.evidence], [float, float, dict])
    return event
