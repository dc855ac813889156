"""The look that all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from driftkeep.contract import Array

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#e3e7ed"

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#1c2430")
"""Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white."""

MARKERS = "os^Dv<>PX"
SHARES = "Blues"
"""One hue, ordered by lightness, so that it reads the same with any colour vision."""

_LONGEST_LABEL = 24
_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "text.color": INK,
    "text.usetex": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def new_figure(
    width: float, height: float, layout: Literal["constrained"] | None = "constrained"
) -> Iterator[Figure]:
    """A figure, sized in inches, to draw on in the project's style. It needs no display."""
    with matplotlib.rc_context(_SETTINGS):
        yield Figure(figsize=(width, height), layout=layout)


def line_style(index: int) -> dict[str, Any]:
    """Colour and marker of a series. The marker tells it apart where colours repeat."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def plain(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Users' text, made fit for a plot: one short line that is never read as mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(line) > longest:
        tail = longest // 3
        line = f"{line[: longest - tail - 1]}…{line[-tail:]}"
    return line.replace("$", r"\$")


def share_colours(shares: Array) -> list[tuple[str, str]]:
    """The fill for each share from 0 to 1, and an ink that can be read on it."""
    fills = matplotlib.colormaps[SHARES](np.nan_to_num(shares), bytes=True)
    return [
        (f"#{bytes(fill[:3]).hex()}", "#fff" if share > 0.7 else "#000")
        for fill, share in zip(fills, shares, strict=True)
    ]


def text_width(text: str, points: float = 9) -> float:
    """Inches that `text` takes at most, near enough, without the cost of laying it out."""
    ems = sum(
        1.05 if east_asian_width(letter) in "WF" or letter in "MWmw@%…" else
        0.76 if letter.isupper() else 0.36 if letter in " ijlt.,:" else 0.64
        for letter in text
    )  # fmt: skip
    return ems * points / 72


def place_axes(figure: Figure, left: float, top: float, right: float, height: float) -> Axes:
    """Axes of a given height, at the given distances in inches from the figure's edges."""
    across, down = figure.get_size_inches()
    box = (left / across, 1 - (top + height) / down, 1 - (left + right) / across, height / down)
    return figure.add_axes(box)
