"""Labelled spans of one recording, as sorted lists that are replaced and never altered."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Samples


class Span(NamedTuple):
    """Seconds into the recording. `learned` is false for a file's label that was not taught."""

    start: float
    end: float
    label: str
    learned: bool = True


def runs_in(samples: Samples, rate: float, learned: bool = False) -> list[Span]:
    """The runs of one label among the rows."""
    (firsts,) = np.diff(samples.codes, prepend=UNLABELLED - 1).nonzero()
    ends = samples.time[np.append(firsts[1:], len(samples)) - 1] + 1 / rate
    return [
        Span(float(samples.time[first]), float(end), samples.names[code], learned)
        for first, end, code in zip(firsts, ends, samples.codes[firsts], strict=True)
        if code != UNLABELLED
    ]


def joined(spans: Iterable[Span], slack: float = 0.1) -> list[Span]:
    """In order, with neighbours of one label as one span, and with no overlap.

    >>> joined([Span(4, 9, "walking"), Span(0, 4, "walking")])
    [Span(start=0, end=9, label='walking', learned=True)]
    """
    out: list[Span] = []
    for span in sorted(spans):
        if out and out[-1][2:] == span[2:] and span.start <= out[-1].end + slack:
            out[-1] = out[-1]._replace(end=max(span.end, out[-1].end))
            continue
        if out and out[-1].end > span.start:
            out[-1] = out[-1]._replace(end=span.start)
        out.append(span)
    return out


def painted(spans: Sequence[Span], over: Sequence[Span]) -> list[Span]:
    """`spans`, where those `over` them take their place. Each list is in order, with no overlap.

    >>> [span[:3] for span in painted([Span(0, 9, "walking")], [Span(2, 5, "running")])]
    [(0, 2, 'walking'), (2, 5, 'running'), (5, 9, 'walking')]
    """
    kept, first = list(over), 0
    for span in spans:
        while first < len(over) and over[first].end <= span.start:
            first += 1
        start, number = span.start, first
        while number < len(over) and over[number].start < span.end:
            kept.append(span._replace(start=start, end=over[number].start))
            start, number = over[number].end, number + 1
        kept.append(span._replace(start=start))
    return joined(span for span in kept if span.end > span.start)


def numbers_at(spans: Sequence[Span], times: Array) -> Array:
    """The number of the span that holds each time, or -1."""
    starts, ends = np.reshape([span[:2] for span in spans], (-1, 2)).T
    latest = starts.searchsorted(times, "right") - 1
    return np.where(times < np.append(ends, -np.inf)[latest], latest, -1)
