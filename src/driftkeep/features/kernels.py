"""The compiled steps from samples to statistics. Arrays are float32 and C-contiguous."""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

f32 = np.float32

QUANTILES = (0.0, 0.25, 0.5, 0.75, 1.0)
TIME_STATISTICS = 19
SPECTRUM_STATISTICS = 3


@kernel
def derive(samples: Array, triads: Array, gains: Array, plain: Array, signals: Array) -> None:
    """Fill `signals` with each triad's x, y, z, size, vertical and horizontal, then the rest.

    A row of `triads` is three channels, then the three whose mean says which way is up.
    """
    length = samples.shape[2]
    for w in range(len(samples)):
        window, out = samples[w], signals[w]
        for k in range(len(triads)):
            ux = uy = uz = f32(0)
            x, y, z = window[triads[k, 3]], window[triads[k, 4]], window[triads[k, 5]]
            for t in range(length):
                ux += x[t]
                uy += y[t]
                uz += z[t]
            # Without gravity there is no up, and the vertical part fades away.
            norm = max(f32(math.sqrt(ux * ux + uy * uy + uz * uz)), f32(0.5 * length))
            ux, uy, uz = ux / norm, uy / norm, uz / norm
            for axis in range(3):
                source, target = window[triads[k, axis]], out[6 * k + axis]
                for t in range(length):
                    target[t] = gains[k] * source[t]
            x, y, z = out[6 * k], out[6 * k + 1], out[6 * k + 2]
            size, vertical, horizontal = out[6 * k + 3], out[6 * k + 4], out[6 * k + 5]
            for t in range(length):
                size[t] = math.sqrt(x[t] * x[t] + y[t] * y[t] + z[t] * z[t])
            for t in range(length):
                vertical[t] = ux * x[t] + uy * y[t] + uz * z[t]
            for t in range(length):
                a = x[t] - vertical[t] * ux
                b = y[t] - vertical[t] * uy
                c = z[t] - vertical[t] * uz
                horizontal[t] = math.sqrt(a * a + b * b + c * c)
        for k in range(len(plain)):
            source, target = window[plain[k]], out[6 * len(triads) + k]
            for t in range(length):
                target[t] = source[t]


@kernel
def time_statistics(signals: Array, ordered: Array, floors: Array, out: Array) -> None:
    """Describe each signal in time, and leave it centred and of unit spread.

    `floors` is each signal's noise floor. Columns are before the logarithm or `asinh` that
    `scales.TIME` gives them.
    """
    length = signals.shape[2]
    share, quarter = f32(1 / length), length // 4
    for w in range(len(signals)):
        for s in range(signals.shape[1]):
            x, ranks, row = signals[w, s], ordered[w, s], out[w, s]
            # Summing about the median keeps a large offset from swallowing the signal.
            median = ranks[length // 2]
            mean = variance = f32(0)
            for t in range(length):
                mean += x[t] - median
            mean = median + mean * share
            for t in range(length):
                x[t] -= mean
                variance += x[t] * x[t]
            spread = f32(math.sqrt(variance * share))
            unit = f32(1) / (spread + floors[s])
            m3 = m4 = f32(0)
            for t in range(length):
                x[t] *= unit
                m3 += x[t] * x[t] * x[t]
                m4 += x[t] * x[t] * x[t] * x[t]
            j1 = j2 = j3 = j4 = crossings = bend = slow = f32(0)
            for t in range(length - 1):
                step = x[t + 1] - x[t]
                j1 += abs(step)
                j2 += step * step
                j3 += step * step * step
                j4 += step * step * step * step
                crossings += f32(x[t + 1] * x[t] < 0)
            for t in range(length - 2):
                curve = x[t + 2] - x[t + 1] - x[t + 1] + x[t]
                bend += curve * curve
            for part in range(4):
                piece, level = x[part * quarter : (part + 1) * quarter], f32(0)
                for t in range(quarter):
                    level += piece[t]
                slow += level * level
            floor = floors[s] * unit
            jerk = f32(math.sqrt(j2 * share)) + floor
            row[0] = mean
            row[1] = spread
            row[2] = spread + floors[s]
            row[3] = jerk / unit
            row[4] = jerk
            row[5] = (math.sqrt(bend * share) + floor) / jerk
            row[6] = m3 * share
            row[7] = j3 * share / (jerk * jerk * jerk)
            row[8] = 1 + m4 * share
            row[9] = 1 + j4 * share / (jerk * jerk * jerk * jerk)
            row[10] = (j1 * share + floor) / jerk
            row[11] = math.sqrt(crossings * share)
            row[12] = math.sqrt(slow) / (2 * quarter * unit) + floors[s]
            for q in range(len(QUANTILES)):
                row[14 + q] = ranks[int(QUANTILES[q] * (length - 1) + 0.5)]
            row[13] = row[17] - row[15] + floors[s]


@kernel
def spectrum_statistics(parts: Array, pitch: Array, bank: Array, power: Array, out: Array) -> None:
    """From the real and imaginary `parts` of spectra, fill `power` and describe it.

    The columns are how concentrated the power is, its mean `pitch`, the pitch of its peaks,
    and its share in each band of `bank`.
    """
    bins = len(pitch)
    for w in range(len(parts)):
        for s in range(parts.shape[1]):
            z, p, row = parts[w, s], power[w, s], out[w, s]
            total = f32(1e-3)
            for b in range(bins):
                p[b] = z[2 * b + 2] * z[2 * b + 2] + z[2 * b + 3] * z[2 * b + 3]
                total += p[b]
            squares = centre = peak = f32(0)
            for b in range(bins):
                share = p[b] / total
                squares += share * share
                centre += share * pitch[b]
                peak += share * share * pitch[b]
            row[0] = squares + f32(0.5 / bins)
            row[1] = centre
            row[2] = peak / (squares + f32(1e-9))
            for band in range(len(bank)):
                weights, inside = bank[band], f32(0)
                for b in range(bins):
                    inside += weights[b] * p[b]
                row[SPECTRUM_STATISTICS + band] = inside / total + f32(3e-4)


@kernel
def fine_spectra(
    power: Array, spreads: Array, groups: Array, bank: Array, pooled: Array, out: Array
) -> None:
    """The root of each band's share in the power of signals `groups[g, 0]` up to `groups[g, 1]`."""
    bins = power.shape[2]
    for w in range(len(power)):
        for g in range(len(groups)):
            total = f32(0)
            for b in range(bins):
                pooled[b] = 0
            for s in range(groups[g, 0], groups[g, 1]):
                p, variance = power[w, s], spreads[w, s] * spreads[w, s]
                for b in range(bins):
                    pooled[b] += variance * p[b]
                    total += variance * p[b]
            for band in range(len(bank)):
                weights, inside = bank[band], f32(0)
                for b in range(bins):
                    inside += weights[b] * pooled[b]
                out[w, g, band] = math.sqrt(inside / total) if total > 0 else 0


@kernel
def pair_statistics(signals: Array, pairs: Array, out: Array) -> None:
    """For pairs of standardised signals: correlation, its size, and which of the two leads."""
    length = signals.shape[2]
    share = f32(1 / length)
    for w in range(len(signals)):
        for k in range(len(pairs)):
            x, y = signals[w, pairs[k, 0]], signals[w, pairs[k, 1]]
            next_x, next_y = x[1:], y[1:]
            together = x[length - 1] * y[length - 1]
            lead = steps = f32(0)
            for t in range(length - 1):
                dx, dy = next_x[t] - x[t], next_y[t] - y[t]
                together += x[t] * y[t]
                lead += x[t] * dy - y[t] * dx
                steps += dx * dx + dy * dy
            out[w, k, 0] = together * share
            out[w, k, 1] = abs(together) * share
            out[w, k, 2] = lead * math.sqrt(share / (steps + f32(1e-3)))
