"""Plots, and self-contained HTML pages made of them."""

from driftkeep.report.diary import diary_page
from driftkeep.report.evaluation import evaluation_page
from driftkeep.report.evaluation_plots import (
    comparison_figure,
    confusion_figure,
    forgetting_figure,
    learning_figure,
    matrix_figure,
    rolling_figure,
    subjects_figure,
)
from driftkeep.report.score import score_page
from driftkeep.report.timeline import timeline_page
from driftkeep.report.timeline_plot import timeline_figure

__all__ = [
    "comparison_figure",
    "confusion_figure",
    "diary_page",
    "evaluation_page",
    "forgetting_figure",
    "learning_figure",
    "matrix_figure",
    "rolling_figure",
    "score_page",
    "subjects_figure",
    "timeline_figure",
    "timeline_page",
]
