"""Numbered flags that mark events above a timeline, without touching one another."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from driftkeep.events import Event
from driftkeep.report.style import INK, text_width

EVENT_NAMES = {
    "virtual": "sensor changed",
    "real": "new meaning",
    "recalled": "old meaning back",
    "new_class": "new activity",
}
_ROW_HEIGHT = 0.24
_MOST_ROWS = 4
_OVERHANG = 0.25
"""Inches by which words may pass either end of the axis."""


class Mark(NamedTuple):
    """An event, `at` inches along the axis."""

    number: int
    event: Event
    at: float


class _Flag(NamedTuple):
    mark: Mark
    row: int
    words: str
    left: float
    right: float


class Flags:
    """Flags with words if all find room, else as many plain numbers as do."""

    def __init__(self, marks: Sequence[Mark], inches: float) -> None:
        self._marks, self._inches = sorted(marks, key=lambda mark: -mark.at), inches
        self._flags = self._with_words() or self._numbers_alone()
        self.height = _ROW_HEIGHT * max((flag.row + 1 for flag in self._flags), default=0)

    def draw(self, axes: Axes) -> None:
        places = {round(mark.at / self._inches, 3): mark.event for mark in self._marks}
        lines = LineCollection(
            [[(place, 0), (place, 1)] for place in places],
            colors=[event_colour(event) for event in places.values()],
            linewidths=0.8,
            transform=axes.transAxes,
            zorder=4,
            clip_on=False,
        )
        axes.add_collection(lines, autolim=False)
        for flag in self._flags:
            self._draw_flag(axes, flag)

    def _draw_flag(self, axes: Axes, flag: _Flag) -> None:
        number, event, at = flag.mark
        colour, rise = event_colour(event), (flag.row + 0.55) * _ROW_HEIGHT * 72
        foot = (at / self._inches, 1)
        anchor: dict[str, Any] = {
            "xycoords": "axes fraction",
            "textcoords": "offset points",
            "va": "center",
        }
        axes.annotate(
            str(number),
            foot,
            (0, rise),
            **anchor,
            ha="center",
            size=8,
            weight="bold",
            color="white",
            zorder=20 - flag.row,
            bbox={"boxstyle": "circle,pad=0.22", "color": colour},
            arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.8, "shrinkA": 0, "shrinkB": 0},
        )
        shift, side = (-10, "right") if at - flag.left > flag.right - at + 0.01 else (10, "left")
        axes.annotate(flag.words, foot, (shift, rise), **anchor, ha=side, color=colour)

    def _with_words(self) -> list[_Flag]:
        """Each stands above those that its words would touch, so that no line crosses words."""
        rightward, leftward = self._sided()
        flags: list[_Flag] = []
        for flag in [*rightward, *reversed(leftward)]:
            touched = [o for o in flags if o.left < flag.right and flag.left < o.right]
            row = max((other.row + 1 for other in touched), default=0)
            if row == _MOST_ROWS or flag.left < -_OVERHANG:
                return []
            flags.append(flag._replace(row=row))
        return flags

    def _sided(self) -> tuple[list[_Flag], list[_Flag]]:
        """Words go right, except near the end. New activities in a crowd share the last's words."""
        rightward, leftward = [], []
        end, crowd = self._inches + _OVERHANG, math.inf
        for mark in self._marks:
            words, (left, right) = EVENT_NAMES[mark.event.kind], _extent(mark)
            is_new = mark.event.kind == "new_class"
            if is_new and right + text_width(words) > crowd:
                words = ""
            if not words or right + text_width(words) < end:
                rightward.append(_Flag(mark, 0, words, left, right + text_width(words)))
            else:
                leftward.append(_Flag(mark, 0, words, left - text_width(words), right))
                end = mark.at
            crowd = left if is_new else math.inf
        return rightward, leftward

    def _numbers_alone(self) -> list[_Flag]:
        """Drift is served first, since new activities come in crowds and surprise nobody."""
        flags: list[_Flag] = []
        for mark in sorted(self._marks, key=lambda mark: mark.event.kind == "new_class"):
            left, right = _extent(mark)
            taken = {flag.row for flag in flags if flag.left < right and left < flag.right}
            if free := set(range(_MOST_ROWS)) - taken:
                flags.append(_Flag(mark, min(free), "", left, right))
        return flags


def event_colour(event: Event) -> str:
    """Dark for drift and grey for a new activity. The bright colours belong to activities."""
    return "#6b7686" if event.kind == "new_class" else INK


def _extent(mark: Mark) -> tuple[float, float]:
    radius = 0.065 + text_width(str(mark.number), 8) / 2
    return mark.at - radius, mark.at + radius
