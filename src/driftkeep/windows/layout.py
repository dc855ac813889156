"""The grid on which a model sees every recording."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Protocol

from driftkeep.errors import InputError
from driftkeep.io import OR_A_TABLE
from driftkeep.limits import MAX_CHANNELS, MAX_WINDOW_SAMPLES
from driftkeep.windows.view import WHOLE, View

INERTIAL_RATE = 50.0
"""Body motion has next to no power above half of this, in Hz."""

_INERTIAL = re.compile(r"(.+_|)(acc|gyro|mag)_[xyz]")
_USUAL_RATES = (12.5, 16, 20, 25, 30, 32, 40, 50, 60, 64, 100, 125, 128, 200, 250, 256, 500, 512)
_SHORTEST_WINDOW = 4
_LOWEST_SHARE_OF_RATE = 0.85
_SLOWEST_MOTION = 9.5
"""A slower inertial sensor than the model's is taken down to about 10 Hz."""
_FINEST_PARTS, _FINE_WINDOWS_IN_A_WINDOW = 8, 16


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

    @cached_property
    def length(self) -> int:
        """Samples in a window."""
        return round(self.window * self.rate)

    @cached_property
    def step(self) -> int:
        """Samples from the start of one window to the next."""
        return max(1, round(self.hop * self.rate))

    @property
    def grid_hop(self) -> float:
        """The hop in seconds, once it is rounded to whole samples."""
        return self.step / self.rate

    @cached_property
    def parts(self) -> int:
        """How many fine windows a hop holds: 1, 2, 4 or 8."""
        most = min(self.step, _FINE_WINDOWS_IN_A_WINDOW * (self.step + 1) // self.length)
        return min(_FINEST_PARTS, 1 << max(0, most.bit_length() - 1))

    @property
    def shortest_clip(self) -> int:
        """The fewest samples with no gap that get an answer."""
        return max(_SHORTEST_WINDOW, self.length // 8)

    @property
    def reach(self) -> float:
        """The most seconds from one window's end to the next one's start, where there is no gap."""
        return (max(0, self.step - self.length) + 0.01) / self.rate

    @cached_property
    def window_weight(self) -> float:
        """How much evidence a window is, where one that overlaps the next by half counts as 1."""
        return min(1.0, 2 * self.step / self.length)

    @classmethod
    def for_data(
        cls,
        data: Iterable[Signal],
        window: float = 2.56,
        hop: float | None = None,
        whole: bool = False,
    ) -> "Layout":
        """The usual channels of `data` at its lowest rate. If `whole`, only those that all have."""
        signals = list(data)
        signals = [signal for signal in signals if signal.duration >= window / 8] or signals
        if not signals:
            raise InputError("there are no recordings")
        channels = _common_channels(signals) if whole else _usual_channels(signals)
        rate = _rounded(min(signal.rate for signal in signals))
        if all(map(_INERTIAL.fullmatch, channels)):
            # A device that lacks channels has no say in the rate either, if it is fast enough.
            deciding = (
                s for s in signals if s.rate < _SLOWEST_MOTION or set(channels) <= {*s.channels}
            )
            rate = min(_rounded(min(signal.rate for signal in deciding)), INERTIAL_RATE)
        gravity = next((s.gravity for s in signals if s.gravity is not None), None)
        return cls(channels, rate, window, window / 2 if hop is None else hop, gravity)

    def view_of(self, signal: Signal, whole: bool = False) -> View:
        """How much of this layout the signal gives. One that would be misread is refused.

        With `whole`, so is one that lacks a channel, or has under half of the rate.
        """
        given = signal.channels
        missing = [channel for channel in self.channels if channel not in given]
        if missing and (whole or not _can_do_without(self.channels, missing)):
            raise InputError(
                f"{signal.name} lacks channels that the model needs: {', '.join(missing)} "
                f"(it has {', '.join(signal.channels)})"
            )
        slow = signal.rate < _LOWEST_SHARE_OF_RATE * self.rate
        slow = slow and signal.duration >= self.shortest_clip / self.rate
        if slow and signal.rate < self._lowest_rate(whole):
            raise InputError(
                f"{signal.name} is sampled at {signal.rate:.4g} Hz, too low a rate for a "
                f"model that works at {self.rate:g} Hz; a new model takes the lowest rate among "
                "the files that it first learns, so include one as slow as this"
            )
        if {self.gravity, signal.gravity} == {True, False}:
            kinds = {True: "acceleration with gravity", False: "gravity-free acceleration"}
            raise InputError(
                f"{signal.name} holds {kinds[not self.gravity]}, but the model works on "
                f"{kinds[bool(self.gravity)]}; export that kind instead"
            )
        return WHOLE if whole else View(tuple(map(self.channels.index, missing)), slow)

    def _lowest_rate(self, whole: bool) -> float:
        if self.rate > INERTIAL_RATE or not all(map(_INERTIAL.fullmatch, self.channels)):
            return math.inf
        return INERTIAL_RATE / 2 - 1 if whole else _SLOWEST_MOTION


def positive(name: str, value: object) -> float:
    """A rate, a window or a hop, once it is known to be one."""
    if not isinstance(value, Real) or not 0 < float(value) < 1e9:
        raise InputError(f"the {name} must be a positive number, not {value!r}")
    return float(value)


def too_short(data: Iterable[Signal], window: float) -> InputError:
    """The refusal of data that is all too short."""
    return InputError(
        f"the data is too short: an answer takes {window / 8:g} s with no gap, an eighth of a "
        f"window (the longest recording is {max(signal.duration for signal in data):,.2f} s); "
        "a new model can take a shorter --window"
    )


def _can_do_without(channels: Sequence[str], missing: Sequence[str]) -> bool:
    """Whether an accelerometer remains, and each gyroscope that remains has its own."""
    left = [found for c in channels if c not in missing and (found := _INERTIAL.fullmatch(c))]
    housings = {found[1] for found in left if found[2] != "mag"}
    axes = Counter((found[1], found[2]) for found in left)
    whole = set(axes.values()) == {3} and all((housing, "acc") in axes for housing in housings)
    return bool(housings) and whole


def _usual_channels(signals: Sequence[Signal]) -> tuple[str, ...]:
    """The inertial channels that half of the signals have, if the others can do without them."""
    common = _common_channels(signals)
    held = Counter(channel for signal in signals for channel in signal.channels)
    usual = tuple(
        channel
        for channel, count in held.items()
        if channel in common or (2 * count >= len(signals) and _INERTIAL.fullmatch(channel))
    )
    lacks = {tuple(c for c in usual if c not in signal.channels) for signal in signals} - {()}
    served = lacks and all(_can_do_without(usual, missing) for missing in lacks)
    return usual if served and any(set(usual) <= set(s.channels) for s in signals) else common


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
