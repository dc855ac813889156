"""The features stated once, as plain array code. The kernels are the fast form of this.

It keeps to the Array API standard, so NumPy runs it and `ndonnx` traces it into an ONNX graph.
Only the number of windows may be unknown, so every other size is spelled out.
"""

from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.features import scales
from driftkeep.features.extractor import LARGEST_FEATURE, LARGEST_SAMPLE, Recipe
from driftkeep.features.kernels import QUANTILES
from driftkeep.features.shape import COURSE_FLOOR, ENVELOPE_FLOOR, PLAIN_FLOOR

Tensor = Any
"""An array of NumPy or of `ndonnx`."""

LEAST_GRAVITY = 0.5
"""In g. With less there is no up, and the vertical part fades away."""
POWER_FLOOR, BAND_FLOOR, PEAK_FLOOR, LEAD_FLOOR = 1e-3, 3e-4, 1e-9, 1e-3


def features(recipe: Recipe, windows: Tensor) -> Tensor:
    """`(n, channels, length)` windows to `(n, size)` features."""
    xp, triads, plain = windows.__array_namespace__(), len(recipe.triads), len(recipe.plain)
    signals = _signals(recipe, xp.clip(windows, min=-LARGEST_SAMPLE, max=LARGEST_SAMPLE))
    time, centred, standard = _in_time(signals, constant(recipe.floors[:, None], signals))
    spreads = time["log spread"]
    spectrum, power = _in_frequency(recipe, standard)
    blocks = [xp.concat([time[name] for name in scales.TIME], axis=2), spectrum]
    if triads:
        blocks.append(_fine_spectra(recipe, power * spreads * spreads))
    if len(recipe.pairs):
        blocks.append(_of_pairs(*(take(standard, side) for side in recipe.pairs.T)))
    if len(accelerometers := np.flatnonzero(recipe.gains == 1)):
        up = _up(_in_threes(time["mean"], 6 * accelerometers[:, None] + np.arange(3)))[..., 0]
        blocks += [up, xp.abs(up)]
    if plain:
        levels = xp.log(spreads[:, 6 * triads :, :])
        blocks.append(levels - _sum(levels, 1) / plain)
    if recipe.edges is not None:
        blocks += _shape(recipe, recipe.edges, centred, time["mean"])
    flat = [xp.reshape(block, (-1, block.shape[1] * block.shape[2])) for block in blocks]
    return _scaled(recipe, take(xp.concat(flat, axis=1), recipe.order))


def constant(table: Array, like: Tensor) -> Tensor:
    """A table of numbers, as an array of the same kind and precision as `like`."""
    return like.__array_namespace__().asarray(np.asarray(table, float), dtype=like.dtype)


def take(x: Tensor, index: Array, axis: int = 1) -> Tensor:
    xp = x.__array_namespace__()
    return xp.take(x, xp.asarray(np.asarray(index, np.int64)), axis=axis)


def times(x: Tensor, table: Array) -> Tensor:
    """`x @ table`, in the form that traces to one node. Tracing loses its sizes."""
    xp = x.__array_namespace__()
    product = xp.tensordot(x, constant(table, x), axes=1)
    return xp.reshape(product, (-1, *x.shape[1:-1], table.shape[1]))


def quantile_ranks(length: int) -> list[int]:
    return [int(quantile * (length - 1) + 0.5) for quantile in QUANTILES]


def _sum(x: Tensor, axis: int = -1) -> Tensor:
    return x.__array_namespace__().sum(x, axis=axis % x.ndim, keepdims=True)


def _in_threes(x: Tensor, rows: Array) -> Tensor:
    """`(n, len(rows), 3, width)`: for each of `rows`, those three rows of `x`."""
    return x.__array_namespace__().reshape(take(x, rows.ravel()), (-1, len(rows), 3, x.shape[2]))


def _size(vectors: Tensor) -> Tensor:
    return vectors.__array_namespace__().sqrt(_sum(vectors * vectors, 2))


def _up(gravity: Tensor) -> Tensor:
    return gravity / gravity.__array_namespace__().clip(_size(gravity), min=LEAST_GRAVITY)


def _signals(recipe: Recipe, windows: Tensor) -> Tensor:
    """Each triad's x, y, z, size, vertical and horizontal, and then the other channels."""
    xp, length, signals = windows.__array_namespace__(), len(recipe.taper), []
    if len(recipe.triads):
        up = _up(_sum(_in_threes(windows, recipe.triads[:, 3:])) / length)
        axes = _in_threes(windows, recipe.triads[:, :3])
        axes = axes * constant(recipe.gains[:, None, None], axes)
        vertical = _sum(axes * up, 2)
        six = xp.concat([axes, _size(axes), vertical, _size(axes - vertical * up)], axis=2)
        signals.append(xp.reshape(six, (-1, 6 * len(recipe.triads), length)))
    if len(recipe.plain):
        signals.append(take(windows, recipe.plain))
    return xp.concat(signals, axis=1)


def _in_time(x: Tensor, floor: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """The statistics of `scales.TIME`, the signals less their means, and those over the spread."""
    xp, length = x.__array_namespace__(), x.shape[2]

    def mean(values: Tensor) -> Tensor:
        return _sum(values) / length

    ordered, quarter = xp.reshape(xp.sort(x, axis=2), (-1, *x.shape[1:])), length // 4
    quartiles = [ordered[..., rank : rank + 1] for rank in quantile_ranks(length)]
    # Summing about the median keeps a large offset from swallowing the signal.
    median = ordered[..., length // 2 : length // 2 + 1]
    level = median + mean(x - median)
    centred = x - level
    spread = xp.sqrt(mean(centred * centred))
    unit = spread + floor
    z, least = centred / unit, floor / unit
    step = z[..., 1:] - z[..., :-1]
    bend = step[..., 1:] - step[..., :-1]
    z2, step2 = z * z, step * step
    jerk = xp.sqrt(mean(step2)) + least
    jerk2 = jerk * jerk
    quarters = times(centred, np.arange(length)[:, None] // quarter == np.arange(4))
    statistics = {
        "mean": level,
        "spread": spread,
        "log spread": unit,
        "log jerk": jerk * unit,
        "jerk over spread": jerk,
        "bend over jerk": (xp.sqrt(mean(bend * bend)) + least) / jerk,
        "skew": mean(z2 * z),
        "skew of jerk": mean(step2 * step) / (jerk2 * jerk),
        "kurtosis": 1 + mean(z2 * z2),
        "kurtosis of jerk": 1 + mean(step2 * step2) / (jerk2 * jerk2),
        "evenness of jerk": (mean(xp.abs(step)) + least) / jerk,
        "zero crossings": xp.sqrt(mean(xp.astype(z[..., 1:] * z[..., :-1] < 0, x.dtype))),
        "slow change": _size(quarters / (2 * quarter)) + floor,
        "quartile range": quartiles[3] - quartiles[1] + floor,
        **{f"quartile {number}": value for number, value in enumerate(quartiles)},
    }
    return statistics, centred, z


def _in_frequency(recipe: Recipe, standard: Tensor) -> tuple[Tensor, Tensor]:
    """The statistics of `scales.SPECTRUM` with each band's share, and the power spectra."""
    xp, length, bins = standard.__array_namespace__(), len(recipe.taper), len(recipe.pitch)
    angles = 2 * np.pi / length * np.outer(np.arange(length), np.arange(1, bins + 1))
    taper, pitch = recipe.taper[:, None] / length, constant(recipe.pitch, standard)
    real, imaginary = (times(standard, taper * f(angles)) for f in (np.cos, np.sin))
    power = real * real + imaginary * imaginary
    share = power / (_sum(power) + POWER_FLOOR)
    squares = _sum(share * share)
    statistics = {
        "concentration": squares + 0.5 / bins,
        "mean pitch": _sum(share * pitch),
        "peak pitch": _sum(share * share * pitch) / (squares + PEAK_FLOOR),
    }
    bands = times(share, recipe.bank.T) + BAND_FLOOR
    return xp.concat([*(statistics[name] for name in scales.SPECTRUM), bands], axis=2), power


def _fine_spectra(recipe: Recipe, power: Tensor) -> Tensor:
    """The root of each fine band's share in the power of each group of signals."""
    xp = power.__array_namespace__()
    spans = recipe.groups.tolist()
    pooled = xp.concat([_sum(power[:, first:end, :], 1) for first, end in spans], axis=1)
    total = xp.clip(_sum(pooled), min=float(np.finfo(np.float32).tiny))
    return xp.sqrt(times(pooled, recipe.fine_bank.T) / total)


def _of_pairs(x: Tensor, y: Tensor) -> Tensor:
    """For pairs of standardised signals: correlation, its size, and which of the two leads."""
    xp, length = x.__array_namespace__(), x.shape[2]
    dx, dy = x[..., 1:] - x[..., :-1], y[..., 1:] - y[..., :-1]
    together = _sum(x * y) / length
    lead = _sum(x[..., :-1] * dy - y[..., :-1] * dx)
    lead = lead / xp.sqrt(length * (_sum(dx * dx + dy * dy) + LEAD_FLOOR))
    return xp.concat([together, xp.abs(together), lead], axis=2)


def _shape(recipe: Recipe, edges: Array, centred: Tensor, levels: Tensor) -> list[Tensor]:
    """Each triad's three courses, rise, sway and envelope. Another channel has only a course."""
    xp, triads, parts = centred.__array_namespace__(), len(recipe.triads), len(edges)
    time = np.arange(len(recipe.taper))[:, None]
    inside = (edges[:, 0] <= time) & (time < edges[:, 1])
    average = inside / inside.sum(axis=0)
    means, squares, blocks = times(centred, average), times(centred * centred, average), []
    if triads:
        firsts = 6 * np.arange(triads)
        axes = firsts[:, None] + np.arange(3)
        course, square = _in_threes(means, axes), _in_threes(squares, axes)
        spread = xp.sqrt(_sum(_sum(square), 2) / (3 * parts)) + COURSE_FLOOR
        # A gyroscope has no gravity to take off, and a left turn is a turn too.
        spins = (recipe.gains != 1)[:, None, None]
        kept = constant(spins, centred)
        whole = course + kept * _in_threes(levels, axes)
        rise, level = (take(of, firsts + 4)[:, :, None, :] for of in (means, levels))
        rise = rise + kept * level
        sway = xp.sqrt(xp.clip(_sum(whole * whole, 2) - rise * rise, min=0.0))
        logs = xp.log(_sum(xp.clip(square - course * course, min=0.0), 2) + ENVELOPE_FLOOR)
        envelope = xp.exp((logs - _sum(logs) / parts) / 2)
        rise = xp.where(xp.asarray(spins), xp.abs(rise), rise)
        six = xp.concat([course / spread, rise, sway, envelope], axis=2)
        blocks.append(xp.reshape(six, (-1, 6 * triads, parts)))
    if len(recipe.plain):
        spread = xp.sqrt(_sum(squares[:, 6 * triads :, :]) / parts)
        blocks.append(means[:, 6 * triads :, :] / (spread + PLAIN_FLOOR))
    return blocks


def _scaled(recipe: Recipe, statistics: Tensor) -> Tensor:
    """Features that share a curve stand together."""
    xp = statistics.__array_namespace__()
    curves, centres, spreads, knees, *_ = map(np.array, zip(*recipe.scales, strict=True))
    x, bent = statistics / constant(knees, statistics), []
    for curve in dict.fromkeys(curves.tolist()):
        own = take(x, np.flatnonzero(curves == curve))
        if curve == "asinh":
            own = xp.sign(own) * xp.log(xp.abs(own) + xp.sqrt(own * own + 1))
        bent.append(xp.log(own) if curve == "log" else own)
    x = (xp.concat(bent, axis=1) - constant(centres, x)) / constant(spreads, x)
    return xp.clip(x, min=-LARGEST_FEATURE, max=LARGEST_FEATURE)
