"""The grid on which a model sees every recording."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

from driftkeep.errors import InputError
from driftkeep.io import OR_A_TABLE
from driftkeep.limits import MAX_CHANNELS, MAX_WINDOW_SAMPLES

INERTIAL_RATE = 50.0
"""Body motion has next to no power above half of this, in Hz."""

_INERTIAL = re.compile(r"(.+_)?(acc|gyro|mag)_[xyz]")
_USUAL_RATES = (12.5, 16, 20, 25, 30, 32, 40, 50, 60, 64, 100, 125, 128, 200, 250, 256, 500, 512)
_SHORTEST_WINDOW = 4
_LOWEST_SHARE_OF_RATE = 0.85
_ENOUGH_FOR_MOTION = 24.0
"""At 25 Hz a 50 Hz model loses a few points; at 20 Hz it calls a fifth of the motion unknown."""


class Signal(Protocol):
    """What a layout needs to know of a recording or a live stream."""

    @property
    def name(self) -> str: ...
    @property
    def channels(self) -> Sequence[str]: ...
    @property
    def rate(self) -> float: ...
    @property
    def duration(self) -> float: ...
    @property
    def gravity(self) -> bool | None: ...


@dataclass(frozen=True)
class Layout:
    """Channels, rate in Hz, window and hop in seconds, and whether acceleration has gravity."""

    channels: tuple[str, ...]
    rate: float
    window: float
    hop: float
    gravity: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))
        for name in ("rate", "window", "hop"):
            positive(name, getattr(self, name))
        if not 0 < len(self.channels) <= MAX_CHANNELS:
            raise InputError(
                f"a model takes 1 to {MAX_CHANNELS} channels, not {len(self.channels)}"
            )
        if not _SHORTEST_WINDOW <= self.length <= MAX_WINDOW_SAMPLES:
            inertial = any(map(_INERTIAL.fullmatch, self.channels))
            raise InputError(
                f"a window of {self.window:g} s holds {self.length:,} samples at {self.rate:g} Hz, "
                f"and must hold {_SHORTEST_WINDOW} to {MAX_WINDOW_SAMPLES:,}; change --window"
                + ("" if inertial else f". {OR_A_TABLE}")
            )

    @property
    def length(self) -> int:
        """Samples in a window."""
        return round(self.window * self.rate)

    @property
    def step(self) -> int:
        """Samples from the start of one window to the next."""
        return max(1, round(self.hop * self.rate))

    @classmethod
    def for_data(
        cls, data: Iterable[Signal], window: float = 2.56, hop: float | None = None
    ) -> "Layout":
        """The layout that all of `data` can fill: its common channels at its lowest rate."""
        signals = list(data)
        signals = [signal for signal in signals if signal.duration >= window / 2] or signals
        if not signals:
            raise InputError("there are no recordings")
        channels = _common_channels(signals)
        rate = _rounded(min(signal.rate for signal in signals))
        if all(map(_INERTIAL.fullmatch, channels)):
            rate = min(rate, INERTIAL_RATE)
        gravity = next((s.gravity for s in signals if s.gravity is not None), None)
        return cls(channels, rate, window, window / 2 if hop is None else hop, gravity)

    def check(self, recording: Signal) -> None:
        """Refuse a recording that a model with this layout would misread."""
        self.pick(recording.channels, recording.name)
        if self._is_too_slow(recording.rate) and recording.duration >= self.window / 2:
            raise InputError(
                f"{recording.name} is sampled at {recording.rate:.4g} Hz, too low a rate for a "
                f"model that works at {self.rate:g} Hz; a new model takes the lowest rate among "
                "the files that it first learns, so include one as slow as this"
            )
        if {self.gravity, recording.gravity} == {True, False}:
            kinds = {True: "acceleration with gravity", False: "gravity-free acceleration"}
            raise InputError(
                f"{recording.name} holds {kinds[not self.gravity]}, but the model works on "
                f"{kinds[bool(self.gravity)]}; export that kind instead"
            )

    def _is_too_slow(self, rate: float) -> bool:
        return rate < _LOWEST_SHARE_OF_RATE * self.rate and not (
            rate >= _ENOUGH_FOR_MOTION
            and self.rate <= INERTIAL_RATE
            and all(map(_INERTIAL.fullmatch, self.channels))
        )

    def pick(self, channels: Sequence[str], name: str = "the signal") -> list[int]:
        """Where this layout's channels stand among `channels`."""
        if channels == self.channels:
            return list(range(len(channels)))
        if missing := [channel for channel in self.channels if channel not in channels]:
            raise InputError(
                f"{name} lacks channels that the model needs: {', '.join(missing)} "
                f"(it has {', '.join(channels)})"
            )
        return [channels.index(channel) for channel in self.channels]


def positive(name: str, value: object) -> float:
    """A rate, a window or a hop, once it is known to be one."""
    if not isinstance(value, Real) or not 0 < float(value) < 1e9:
        raise InputError(f"the {name} must be a positive number, not {value!r}")
    return float(value)


def no_whole_window(data: Iterable[Signal], window: float) -> InputError:
    """The refusal of data that is all too short."""
    return InputError(
        f"the data holds no whole window, which takes {window:g} s with no gap (the longest "
        f"recording is {max(signal.duration for signal in data):,.2f} s); a new model can take a "
        "shorter --window"
    )


def _common_channels(signals: Sequence[Signal]) -> tuple[str, ...]:
    common = tuple(signals[0].channels)
    for signal in (signal for signal in signals if signal.channels != signals[0].channels):
        shared = tuple(channel for channel in common if channel in signal.channels)
        if not shared:
            raise InputError(
                f"{signal.name} has the channels {', '.join(signal.channels)}, and none in common "
                f"with the recordings before it ({', '.join(common)})"
            )
        common = shared
    return common


def _rounded(rate: float) -> float:
    usual = min(_USUAL_RATES, key=lambda candidate: abs(math.log(candidate / rate)))
    return float(usual if abs(usual / rate - 1) < 0.03 else f"{rate:.2g}")
