"""One self-contained HTML page: a finding, then sections of plots, tables and notes.

The page holds no script and fetches nothing. Every string given to it stays text.
"""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import matplotlib
import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from driftkeep import __version__
from driftkeep.contract import Array
from driftkeep.report.style import share_colours


@dataclass(frozen=True)
class Plot:
    """A figure. Those up to 5 inches wide stand side by side and fit a phone.

    A wider one takes a whole row. On a phone it scrolls sideways, unless `narrow` stands in.
    """

    figure: Figure
    caption: str = ""
    narrow: Figure | None = None


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `text_columns` are set to the left, the figures to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Heatmap:
    """Shares from 0 to 1, shown as shaded percentages. NaN leaves its cell empty."""

    shares: Array
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str
    column_title: str
    caption: str = ""


@dataclass(frozen=True)
class Note:
    """A numbered explanation of a mark on a plot."""

    mark: str
    colour: str
    heading: str
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Strip:
    """A bar between its name and a remark.

    A shape is a colour and an SVG path in a box of 100 by 100. A flag is a place from 0 to 1, a
    text and a colour.
    """

    name: str
    remark: str
    shapes: Sequence[tuple[str, str]] = ()
    flags: Sequence[tuple[float, str, str]] = ()
    is_faint: bool = False


@dataclass(frozen=True)
class Strips:
    """Bars on one axis. A tick is a place from 0 to 1 and a text; the legend, names and colours."""

    rows: Sequence[Strip]
    ticks: Sequence[tuple[float, str]]
    legend: Sequence[tuple[str, str]]
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph and what they introduce.

    A `folded` section opens on a click. With `new_sheet`, it begins a chapter and a printed page.
    """

    heading: str
    text: str = ""
    blocks: Sequence[Plot | Table | Heatmap | Note | Strips] = ()
    folded: bool = False
    new_sheet: bool = False


def render_page(
    title: str, finding: str, sections: Sequence[Section], note: str | None = None
) -> str:
    """The page as HTML, to be saved as UTF-8. `note` is small print under the finding."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        svg=_svg, shaded=_shaded, breakable=_breakable, kind=lambda block: type(block).__name__
    )
    here = files("driftkeep.report")
    template = environment.from_string((here / "page.html").read_text(encoding="utf-8"))
    return template.render(
        title=title,
        finding=finding,
        note=note,
        sections=sections,
        version=__version__,
        style=Markup((here / "page.css").read_text(encoding="utf-8")),
    )


def _svg(figure: Figure) -> Markup:
    """Inline SVG whose text is text. Matplotlib escapes it."""
    drawing = io.StringIO()
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "driftkeep"})
    with settings, warnings.catch_warnings():
        # The browser sets the text, and has the glyphs that Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(drawing, format="svg", dpi=200, metadata=metadata)
    text = drawing.getvalue()
    return Markup(text[text.index("<svg") :])


def _breakable(text: str) -> Markup:
    """Escaped text that may wrap after an underscore, as it may after a space."""
    return Markup.escape(text).replace("_", Markup("_<wbr>"))


def _shaded(shares: Array) -> list[tuple[str, str]]:
    """The text and the CSS of each cell in a row."""
    return [
        ("", "") if np.isnan(share) else (f"{100 * share:.0f}", f"background:{fill};color:{ink}")
        for share, (fill, ink) in zip(shares, share_colours(shares), strict=True)
    ]
