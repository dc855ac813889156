"""The course of a window, part by part. It tells gestures apart, and dates a short event."""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

f32 = np.float32

PARTS = 8
COURSE_FLOOR, ENVELOPE_FLOOR, PLAIN_FLOOR = 0.02, 1e-4, 1e-9


def part_edges(length: int) -> Array:
    """`(PARTS, 2)`: each part's first sample and end. In a very short window, parts repeat."""
    edges = (np.arange(PARTS + 1) * length + PARTS // 2) // PARTS
    first = np.minimum(edges[:-1], length - 1)
    return np.column_stack([first, np.maximum(edges[1:], first + 1)])


@kernel
def shape_statistics(
    signals: Array, centred: Array, edges: Array, means: Array, out: Array
) -> None:
    """Fill `out`, `(n, rows, PARTS)`, from the signals that `derive` gave.

    A course is each part's mean less the window's, over the spread. Rise and sway are the parts
    of that mean along and across gravity. The envelope is each part's spread over their geometric
    mean. `centred` says for each triad whether it has gravity to take off: a gyroscope has none,
    and its rise is unsigned, since a left turn is a turn too.
    `means` is `(5, PARTS + 1)`, to work in.
    """
    triads, length = len(centred), signals.shape[2]
    variances, whole = means[4], means[:, PARTS]
    for w in range(len(signals)):
        for k in range(signals.shape[1] - 5 * triads):
            is_triad, first = k < triads, 6 * k if k < triads else 5 * triads + k
            variance = f32(0)
            for p in range(PARTS):
                variances[p] = 0
            # A triad's fourth row here is its vertical signal.
            for row in range(4 if is_triad else 1):
                x = signals[w, first + row + row // 3]
                total = f32(0)
                for t in range(length):
                    total += x[t] - x[0]
                whole[row] = mean = x[0] + total / f32(length)
                for p in range(PARTS):
                    part, level, square = x[edges[p, 0] : edges[p, 1]], f32(0), f32(0)
                    for t in range(len(part)):
                        level += part[t] - mean
                        square += (part[t] - mean) * (part[t] - mean)
                    means[row, p] = level = level / f32(len(part))
                    if row < 3:
                        variance += square / f32(len(part) * PARTS)
                        variances[p] += max(square / f32(len(part)) - level * level, f32(0))
            if not is_triad:
                for p in range(PARTS):
                    out[w, first, p] = means[0, p] / f32(math.sqrt(variance) + PLAIN_FLOOR)
                continue
            spread, typical = f32(math.sqrt(variance / 3) + COURSE_FLOOR), f32(0)
            for p in range(PARTS):
                typical += f32(math.log(variances[p] + ENVELOPE_FLOOR) / PARTS)
            kept, typical = f32(0 if centred[k] else 1), f32(math.exp(typical))
            for p in range(PARTS):
                square = f32(0)
                for row in range(3):
                    out[w, first + row, p] = means[row, p] / spread
                    level = means[row, p] + kept * whole[row]
                    square += level * level
                rise = means[3, p] + kept * whole[3]
                out[w, first + 3, p] = rise if centred[k] else abs(rise)
                out[w, first + 4, p] = math.sqrt(max(square - rise * rise, f32(0)))
                out[w, first + 5, p] = math.sqrt((variances[p] + ENVELOPE_FLOOR) / typical)
