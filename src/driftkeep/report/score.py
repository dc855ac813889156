"""The page for `score`: how good a model is on labelled recordings, and where it fails."""

import numpy as np
import polars as pl

from driftkeep.analysis import Score, wording
from driftkeep.report.page import Heatmap, Section, Table, render_page
from driftkeep.report.timeline import change_sections, timeline_section
from driftkeep.report.timeline_plot import timed

_MOST_CLASSES = 40
_MEASURES = (
    "Recall is the share of an activity's time that got its name. Precision is the share of the "
    "time with that answer in which it was right. A bout is found if it is answered rightly at "
    "any moment. An answered bout is invented if it is right at none."
)
_MISTAKES = (
    "The longest stretches that were answered wrongly, each with the taught recording that it "
    "looks most like. A wrong label on either side is worth ruling out."
)


def score_page(score: Score, title: str = "Score") -> str:
    """Make a page of how well a model's answers match the labels.

    Parameters
    ----------
    score
        What `Recognizer.score` returned.
    title
        The page's heading.

    Returns
    -------
    str
        Self-contained HTML, to be saved as UTF-8.
    """
    sections = [
        Section("Each activity", _MEASURES, [Table(*wording.class_cells(score))]),
        Section("Confusion", blocks=[_confusion(score)]),
    ]
    if len(score.mistakes()):
        table = Table(*wording.mistake_cells(score), text_columns=5)
        sections.append(Section("Worst stretches", _MISTAKES, [table]))
    if len(score.by_subject()) > 1:
        sections.append(Section("Each subject", blocks=[Table(*wording.subject_cells(score))]))
    clock = pl.col("origin") + pl.duration(microseconds=pl.col("start") * 1e6)
    spans = timed(score.spans.with_columns(clock=clock))
    sections += [timeline_section(spans, score.events), *change_sections(spans, score.events)]
    return render_page(title, " ".join([wording.headline(score), *score.notes]), sections)


def _confusion(score: Score) -> Heatmap:
    pairs = score.confusion()
    totals = pairs.group_by("label", maintain_order=True).agg(pl.sum("seconds"))
    labels = sorted(totals.top_k(_MOST_CLASSES, by="seconds")["label"])
    pairs = pairs.filter(pl.col("label").is_in(labels))
    answers = labels + sorted(set(pairs["predicted"]) - set(labels))
    shares = np.full((len(labels), len(answers)), np.nan)
    for label, predicted, _, share in pairs.iter_rows():
        shares[labels.index(label), answers.index(predicted)] = share
    caption = "Percent of each label's time"
    caption += f", for the {len(labels)} commonest" * (len(labels) < len(totals))
    return Heatmap(shares, labels, answers, "Label", "Answer", caption)
