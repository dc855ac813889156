"""A score in words and formatted cells, for the terminal and for its page."""

import polars as pl

from driftkeep._support.wording import counted, percent
from driftkeep.analysis.scoring import SHORT_SECONDS, TRACED_MISTAKES, Score

Cells = tuple[list[str], list[list[str]]]


def length(seconds: float) -> str:
    """
    >>> length(1.28), length(90), length(7200)
    ('1.3 s', '1.5 min', '2.0 h')
    """
    unit, size = ("h", 3600) if seconds >= 3600 else ("min", 60) if seconds >= 60 else ("s", 1)
    return f"{seconds / size:,.1f} {unit}"


def headline(score: Score) -> str:
    """The main figures, as sentences."""
    sums = score.by_class().select(pl.col(pl.Int64).sum()).row(0, named=True)
    text = (
        f"Over {length(score.labelled_seconds)} of labelled time, accuracy is "
        f"{score.accuracy:.1%} and macro F1 {score.macro_f1:.1%}. The model found "
        f"{sums['found']:,} of {counted(sums['bouts'], 'bout')} and invented {sums['invented']:,}."
    )
    if sums["short_bouts"]:
        text += (
            f" Of events under {SHORT_SECONDS:g} s, it found {sums['short_found']:,} of "
            f"{sums['short_bouts']:,} and invented {sums['short_invented']:,}."
        )
    return text


def class_cells(score: Score) -> Cells:
    classes = score.by_class()
    header = ["Activity", "Labelled", "Recall", "Precision", "F1", "Bouts found", "Invented"]
    if classes["short_bouts"].sum():
        header += ["Short found", "Short invented"]
    rows = []
    for label, seconds, recall, precision, f1, *counts in classes.iter_rows():
        cells = [label, length(seconds), *map(percent, (recall, precision, f1))]
        for bouts, found, invented in (counts[:3], counts[3:]):
            cells += [f"{found:,} of {bouts:,}", f"{invented:,}"]
        rows.append(cells[: len(header)])
    return header, rows


def subject_cells(score: Score) -> Cells:
    """The worst first."""
    subjects = score.by_subject().sort("accuracy", maintain_order=True).iter_rows()
    rows = [[name, length(seconds), f"{accuracy:.1%}"] for name, seconds, accuracy in subjects]
    return ["Subject", "Labelled", "Accuracy"], rows


def mistake_cells(score: Score) -> Cells:
    rows = []
    for row in score.mistakes().head(TRACED_MISTAKES).iter_rows(named=True):
        when = f"{row['start']:,.1f} to {row['end']:,.1f} s"
        if row["start_time"]:
            when += f" ({row['start_time']:%Y-%m-%d %H:%M:%S})"
        like = "{resembles_label} in {resembles_recording} ({resembles_subject})".format(**row)
        where = f"{row['recording']} ({row['subject']})"
        like = like if row["resembles_label"] else "–"
        rows.append([where, when, row["label"], row["predicted"], like, length(row["seconds"])])
    return ["Recording", "Time", "Label", "Answer", "Looks most like", "Length"], rows
