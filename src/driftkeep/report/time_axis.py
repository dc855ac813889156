"""An axis for one subject's time, on which long gaps are squeezed."""

from datetime import UTC, datetime

import numpy as np

from driftkeep.contract import Array

_HOUR, _DAY = 3_600, 86_400
_STEPS = (
    *(1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12)),
    *(days * _DAY for days in (1, 2, 7, 14, 28, 91, 364)),
)
_LONG_GAP = 0.15
"""A gap is squeezed if it is longer than this share of the recorded time."""
_GAP_WIDTH, _ALL_GAPS_WIDTH = 0.015, 0.15
_CLOCK_LABEL, _DURATION_LABEL = 0.62, 0.8
"""Inches that a tick's label needs."""


class TimeAxis:
    """Maps seconds onto 0 to 1, given sorted spans that hold data.

    With `is_clock`, seconds count from 1970 on the wearer's own clock.
    """

    def __init__(self, begins: Array, ends: Array, is_clock: bool) -> None:
        self._is_clock = is_clock
        reach = np.maximum.accumulate(ends)
        gaps = np.flatnonzero(begins[1:] - reach[:-1] > _LONG_GAP * np.sum(ends - begins))
        self._stretches = np.column_stack([begins[np.r_[0, gaps + 1]], reach[np.r_[gaps, -1]]])
        lengths = np.maximum(np.diff(self._stretches)[:, 0], 1e-6)
        self._span = float(lengths.sum())
        gap = self._span * min(_GAP_WIDTH, _ALL_GAPS_WIDTH / len(lengths))
        lasts = np.cumsum(lengths + gap) - gap
        self._places = np.column_stack([lasts - lengths, lasts]).ravel() / lasts[-1]

    def place(self, seconds: Array | float) -> Array:
        return np.asarray(np.interp(seconds, self._stretches.ravel(), self._places))

    @property
    def gaps(self) -> Array:
        """Where each squeezed gap begins and ends."""
        return self._places[1:-1].reshape(-1, 2)

    def ticks(self, inches: float) -> tuple[Array, list[str]]:
        """Round times and the start of each stretch, as far as they fit on an axis this long."""
        apart = (_CLOCK_LABEL if self._is_clock else _DURATION_LABEL) / inches
        step = next((s for s in _STEPS if s >= 1.25 * self._span * apart), self._span)
        wanted = list(self._stretches[:, 0]) if len(self._stretches) > 1 else []
        for first, last in self._stretches:
            wanted.extend(np.arange(np.ceil(first / step - 0.01) * step, last, step))
        chosen: dict[float, float] = {}
        for seconds, place in zip(wanted, self.place(np.array(wanted)), strict=True):
            if all(abs(place - other) >= apart for other in chosen.values()):
                chosen[seconds] = place
        times = np.array(sorted(chosen))
        return self.place(times), self._labels(times, step)

    def _labels(self, times: Array, step: float) -> list[str]:
        if not self._is_clock:
            return [duration(seconds) for seconds in times]
        labels, shown = [], None
        for seconds in times:
            moment = datetime.fromtimestamp(round(seconds), UTC)
            day = f"{moment.day} {moment:%b}"
            hour = f"{moment:%H:%M:%S}" if step < 60 else f"{moment:%H:%M}"
            labels.append(day if step >= _DAY else hour if day == shown else f"{hour}\n{day}")
            shown = day
        return labels


def duration(seconds: float) -> str:
    """Such as "45 s", "2 min 30 s" or "3 d 4 h": the two largest units."""
    left = round(seconds)
    parts: list[str] = []
    for unit, size in (("d", _DAY), ("h", _HOUR), ("min", 60), ("s", 1)):
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0 s"
