"""Turns what is open into what the HTTP interface gives."""

import time
from dataclasses import asdict

import numpy as np
import polars as pl

from driftkeep._support.output import spreadsheet_safe
from driftkeep.contract import Array
from driftkeep.serve import schemas
from driftkeep.serve.desk import Desk
from driftkeep.serve.item import Item
from driftkeep.serve.phones import Phones, answer, running_label
from driftkeep.serve.reviewer import Reviewer

_MOST_CHANNELS = 9


def recording(item: Item) -> schemas.Recording:
    signal = item.signal
    return schemas.Recording(
        id=item.id,
        subject=signal.subject,
        name=signal.name,
        duration=signal.duration,
        channels=list(signal.channels),
        origin=signal.origin.replace(tzinfo=None).isoformat() if signal.origin else None,
        unlearned_labels=not all(span.learned for span in item.labels),
        live=item.is_live,
        silent_seconds=time.monotonic() - item.heard if item.is_live else None,
        latest=answer(item.count, item.windows[-1]) if item.windows else None,
        labelling=running_label(item),
    )


def signal(item: Item, start: float, end: float, points: int) -> schemas.Signal:
    times, low, high = item.signal.envelope(start, end, points)
    channels = list(enumerate(item.signal.channels[:_MOST_CHANNELS]))
    return schemas.Signal(
        time=_numbers(times),
        low={name: _numbers(low[:, number]) for number, name in channels},
        high={name: _numbers(high[:, number]) for number, name in channels},
    )


def timeline(
    reviewer: Reviewer, item: Item, start: float, end: float, points: int
) -> schemas.Timeline:
    """Without its events."""
    parts, exact = reviewer.timelines(item, start, end)
    parts = [part.thinned((end - start) / points) for part in parts]
    sure = [np.column_stack([part.start, part.end, part.confidence]).round(3) for part in parts]
    return schemas.Timeline(
        exact=exact,
        bouts=[bout for part in parts for bout in part.bouts()],
        confidence=[row for part in sure for row in part.tolist()],
        labels=[span for span in item.labels if span.end > start and span.start < end],
        events=[],
    )


def events(desk: Desk, phones: Phones, item: Item | None = None) -> list[schemas.Event]:
    """Those of the model, of the answers and of the streams: all, or those of one recording."""
    items = [item] if item else desk.items.values()
    noticed = [event for own in items if own.answered for event in own.answered.events]
    every = [schemas.Event(**asdict(event)) for event in (*desk.events, *noticed)]
    once = {(e.subject, e.recording, e.sentence): e for e in (*every, *phones.events.copy())}
    return [event for key, event in once.items() if not item or key[:2] == item.key]


def labels_csv(desk: Desk) -> str:
    """The column `predicted` tells the reader that the times are seconds into the recording."""
    rows = []
    for item in desk.items.values():
        middles = np.array([(span.start + span.end) / 2 for span in item.labels])
        said = item.answered.timeline.at(middles) if item.answered else [None] * len(middles)
        rows += [
            (*item.key, round(span.start, 3), round(span.end, 3), span.label, own)
            for span, own in zip(item.labels, said, strict=True)
        ]
    columns = ["subject", "recording", "start", "end", "label", "predicted"]
    return spreadsheet_safe(pl.DataFrame(rows, columns, orient="row")).write_csv()


def _numbers(values: Array) -> list[float | None]:
    """Four significant decimals are all that a plot shows, in whatever unit."""
    size = np.abs(values[np.isfinite(values)]).max(initial=1e-30)
    rounded = values.astype(float).round(max(3, 4 - int(np.log10(size))))
    return [None if value != value else value for value in rounded.tolist()]
