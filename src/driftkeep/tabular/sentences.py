"""A change in a feature table as an event that a person can read."""

from collections.abc import Sequence
from typing import Any

from driftkeep.events import Event
from driftkeep.tabular.changes import Change
from driftkeep.tabular.columns import Columns

_LISTED = 5


def event_for(change: Change, columns: Columns, labels: Sequence[Any] | None) -> Event:
    """`labels` are a classifier's, in the order of their codes."""
    evidence = dict(change.evidence)
    if change.kind == "new_class":
        assert labels is not None
        evidence["label"] = labels[evidence["label"]]
        story = f"there is a new class, {evidence['label']!r}. Learned beside the others."
    elif change.kind == "virtual":
        evidence["columns"] = list(dict.fromkeys(map(columns.name_at, evidence["columns"])))
        story = _moved(evidence["columns"], evidence["recalibrated"])
    else:
        story = _meant(change, classify=labels is not None)
    sentence = f"From row {change.start:,} {story}"
    return Event(change.kind, "", change.start, sentence, change.noticed, evidence=evidence)


def _moved(names: list[str], recalibrated: bool) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    listed = ("columns " if len(names) > 1 else "column ") + ", ".join(names[:_LISTED]) + more
    response = "Recalibrated; the meaning is unchanged." if recalibrated else "Learning on."
    return f"the values of {listed} have shifted or been rescaled. {response}"


def _meant(change: Change, classify: bool) -> str:
    usual, loss = (
        format(change.evidence[k], ".0%" if classify else ".3g") for k in ("usual", "loss")
    )
    rise = f"(errors rose from {usual} to {loss})"
    if change.kind == "recalled":
        return f"an earlier meaning is back {rise}. Restored it."
    return f"familiar rows have a new meaning {rise}. Following it, and keeping the old one."
