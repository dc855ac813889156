"""Find and measure a step in each column of a series of `(batches, signals)`."""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

LEAST_BEFORE, LEAST_AFTER = 8, 4
"""Batches on either side of a step, without which it has no sureness."""


@kernel
def likeliest_start(series: Array) -> tuple[Array, Array]:
    """Where each signal is best split in two, and the spread that this explains."""
    count, signals = series.shape
    starts, best = np.ones(signals, np.int64), np.zeros(signals)
    for signal in range(signals):
        mean, ahead = _mean(series, signal, 0, count), 0.0
        for start in range(1, count):
            ahead += series[start - 1, signal] - mean
            explained = ahead * ahead * count / (start * (count - start))
            if explained > best[signal]:
                starts[signal], best[signal] = start, explained
    return starts, best


@kernel
def steps(series: Array, starts: Array) -> tuple[Array, Array]:
    """Each signal's step at its start, and the same in standard errors."""
    count, signals = series.shape
    size, sureness = np.empty(signals), np.zeros(signals)
    for signal in range(signals):
        start = starts[signal]
        early, late = _mean(series, signal, 0, start), _mean(series, signal, start, count)
        total, late_total, lagged, previous = 1e-6, 0.0, 0.0, 0.0
        for batch in range(count):
            left = series[batch, signal] - (late if batch >= start else early)
            total += left * left
            late_total += left * left * (batch >= start)
            lagged, previous = lagged + left * previous, left
        late_variance = max(late_total / (count - start), total / count)
        variance = total / count / start + late_variance / (count - start)
        alike = min(max(lagged / total + 3 / count, 0.0), 0.99)
        size[signal] = late - early
        if start >= LEAST_BEFORE and count - start >= LEAST_AFTER:
            sureness[signal] = abs(late - early) / math.sqrt(variance * (1 + alike) / (1 - alike))
    return size, sureness


@kernel
def place_and_spread(z: Array, batch: int) -> Array:
    """For each whole `batch` of rows: each column's mean offset, then each one's mean distance."""
    rows, columns = z.shape
    centre, series = np.zeros(columns), np.zeros((rows // batch, 2 * columns))
    for i in range(rows):
        for j in range(columns):
            centre[j] += z[i, j] / rows
    for each in range(len(series)):
        for i in range(each * batch, (each + 1) * batch):
            for j in range(columns):
                offset = (z[np.uint64(i), j] - centre[j]) / batch
                series[each, j] += offset
                series[each, np.uint64(columns + j)] += abs(offset)
    return series


@kernel
def _mean(series: Array, signal: int, first: int, end: int) -> float:
    total = 0.0
    for batch in range(first, end):
        total += series[batch, signal]
    return total / (end - first)
