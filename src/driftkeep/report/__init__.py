"""Plots, and self-contained HTML pages made of them."""

from driftkeep.report.timeline import timeline_page
from driftkeep.report.timeline_plot import timeline_figure

__all__ = ["timeline_figure", "timeline_page"]
