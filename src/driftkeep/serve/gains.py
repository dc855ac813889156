"""What a label changed: in all the answers, and on the stretches whose labels are known."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from driftkeep.io import label_key
from driftkeep.serve.schemas import ClassChange, Gain
from driftkeep.serve.spans import Span, numbers_at
from driftkeep.serve.timeline import Timeline

_NOTICEABLE = 0.02
"""A smaller change in an activity's share is that of a window or two at the edges of its bouts."""


def gain(recordings: Iterable[tuple[Timeline, Timeline, Sequence[Span]]]) -> Gain | None:
    """From each recording's timeline before and after, and its labels."""
    parts = [_compared(*own) for own in recordings if len(own[0]) and len(own[1])]
    if not parts:
        return None
    rows, seconds = pl.concat(parts), pl.col("seconds")
    shares = [seconds.filter(f"right_{when}").sum() / seconds.sum() for when in ("was", "now")]
    right = {"before": shares[0], "after": shares[1]}
    labelled = rows.drop_nulls("label")
    classes = labelled.group_by("label").agg(**right).sort("label").rows(named=True)
    changes = [ClassChange(**own) for own in classes]
    return Gain(
        changed_seconds=rows.select(seconds.filter("changed").sum()).item(),
        **(labelled.select(**right).row(0, named=True) if changes else {}),
        gained=[own for own in changes if own.after > own.before + _NOTICEABLE],
        lost=[own for own in changes if own.after < own.before - _NOTICEABLE],
    )


def _compared(before: Timeline, after: Timeline, labels: Sequence[Span]) -> pl.DataFrame:
    after = after[after.rows_in(0, before.end[-1])]
    middles = (after.start + after.end) / 2
    was, now, numbers = before.at(middles), after.at(middles), numbers_at(labels, middles)
    spelt = {label_key(name): name for name in (*before.names, *after.names)}
    names = [*(spelt.get(label_key(span.label), span.label) for span in labels), None]
    label = np.array(names, object)[numbers]
    return pl.DataFrame(
        {
            "seconds": after.end - after.start,
            "label": pl.Series(names, dtype=pl.String)[numbers % len(names)],
            "changed": was != now,
            "right_was": was == label,
            "right_now": now == label,
        }
    )
