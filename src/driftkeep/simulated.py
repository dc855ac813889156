"""A simulated watch wearer, for the demo and for tests. Nothing here was measured on a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftkeep.contract import Array
from driftkeep.errors import InputError

_ACC = ["acc_x", "acc_y", "acc_z"]
_GYRO = ["gyro_x", "gyro_y", "gyro_z"]
_SENSOR_NOISE = np.array([[0.008]] * 3 + [[0.012]] * 3, np.float32)
_WANDER_SECONDS = 4.0

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class _Activity:
    up: Vector  # where the sensor feels gravity
    cadence: float  # strides, pedal turns or breaths a second
    swing: Vector  # g
    spin: Vector  # rad/s
    harmonics: tuple[float, float, float, float]
    shake: float = 1.0  # times the sensor's own noise


_ACTIVITIES = {
    "walking": _Activity(
        (-0.93, -0.3, 0.2), 0.92, (0.26, 0.17, 0.09), (0.55, 0.8, 1.7), (1.0, 0.8, 0.3, 0.15), 4
    ),
    "running": _Activity(
        (-0.3, -0.9, 0.3), 1.4, (0.7, 1.0, 0.36), (1.5, 2.1, 3.3), (0.7, 1.0, 0.35, 0.25), 10
    ),
    "sitting": _Activity(
        (0.1, -0.3, 0.95), 0.25, (0.005, 0.008, 0.003), (0.02, 0.012, 0.008), (1.0, 0.3, 0.1, 0.0)
    ),
    "standing": _Activity(
        (-0.97, -0.15, 0.15), 0.35, (0.006, 0.02, 0.013), (0.06, 0.03, 0.04), (1, 0.5, 0.2, 0), 1.4
    ),
    "lying": _Activity(
        (0.15, 0.85, -0.5), 0.2, (0.002, 0.002, 0.004), (0.005, 0.008, 0.003), (1, 0.2, 0, 0), 0.7
    ),
    "cycling": _Activity(
        (-0.45, -0.5, 0.74), 1.25, (0.05, 0.08, 0.12), (0.3, 0.16, 0.11), (1.0, 0.5, 0.2, 0.1), 7
    ),
    "stairs": _Activity(
        (-0.82, -0.5, 0.28), 0.76, (0.33, 0.14, 0.12), (0.7, 0.5, 1.0), (0.6, 1.0, 0.45, 0.3), 5
    ),
}


def wearer(
    bouts: Iterable[tuple[str, float]],
    *,
    seed: int = 0,
    person: int = 0,
    rate: float = 50,
    start: datetime | None = None,
) -> pl.DataFrame:
    """Simulate a labelled recording from a watch.

    Parameters
    ----------
    bouts
        `(activity, seconds)` pairs, in order. The activities are walking, running, sitting,
        standing, lying, cycling and stairs.
    seed
        Another number gives other noise, in the same style of moving.
    person
        Another number gives another style of moving.
    rate
        Samples per second.
    start
        The date and time of the first row. Without it, time is in seconds from 0.

    Returns
    -------
    polars.DataFrame
        A row for each sample: `time`, `label`, `acc_x` to `acc_z` in g, and `gyro_x` to `gyro_z` in
        rad/s.

    Examples
    --------
    >>> wearer([("walking", 10), ("sitting", 5)]).shape
    (750, 8)
    """
    noise = np.random.default_rng([seed, person])
    names, signals = [], [np.empty((6, 0), np.float32)]
    for name, seconds in bouts:
        if name not in _ACTIVITIES:
            raise InputError(f"can't simulate {name!r}, only {', '.join(_ACTIVITIES)}")
        names.append(name)
        signals.append(_bout(name, person, round(seconds * rate), rate, noise))
    owner = np.repeat(np.arange(len(names)), [signal.shape[1] for signal in signals[1:]])
    time = pl.Series(np.arange(len(owner)) / rate)
    if start is not None:
        elapsed = (time * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        time = pl.select(pl.lit(start) + elapsed).to_series()
    labels = pl.Series(names, dtype=pl.String)[owner]
    channels = dict(zip(_ACC + _GYRO, np.concatenate(signals, axis=1), strict=True))
    return pl.DataFrame({"time": time, "label": labels, **channels})


def turned(frame: pl.DataFrame, matrix: ArrayLike, since: float = 0.0) -> pl.DataFrame:
    """Show what a turned or mirrored sensor would have recorded.

    Parameters
    ----------
    frame
        A recording as `wearer` gives it. It does not change.
    matrix
        The 3 × 3 turn or mirror. Each acceleration `a` becomes `matrix @ a`. So does rotation,
        whose sign a mirror also changes.
    since
        The seconds after the first row from which the sensor is turned.

    Returns
    -------
    polars.DataFrame
        A copy of `frame` with the new values.
    """
    turn = np.asarray(matrix, float)
    elapsed = frame["time"] - frame["time"][0]
    if elapsed.dtype.is_temporal():
        elapsed = elapsed.dt.total_microseconds() / 1e6
    later = (elapsed >= since).to_numpy()
    for names, sign in ((_ACC, 1), (_GYRO, np.sign(np.linalg.det(turn)))):
        if names[0] in frame.columns:
            vectors = frame.select(names).to_numpy(writable=True)
            vectors[later] = vectors[later] @ (sign * turn).T
            frame = frame.with_columns(pl.DataFrame(vectors, names, orient="row"))
    return frame


def _bout(name: str, person: int, samples: int, rate: float, noise: np.random.Generator) -> Array:
    def wander(size: float) -> Array:
        steps = np.arange(samples) / (rate * _WANDER_SECONDS)
        knots = noise.normal(0, size, int(samples / (rate * _WANDER_SECONDS)) + 2)
        return np.interp(steps, np.arange(len(knots)), knots).astype(np.float32)

    up, cadence, weights = _style(name, person)
    cycles = noise.random() + np.cumsum(cadence * (1 + wander(0.025)), dtype=float) / rate
    angles = np.outer(2 * np.pi * np.arange(1, 5), cycles % 1).astype(np.float32)
    signal = weights @ np.vstack([np.cos(angles), np.sin(angles)]) * (1 + wander(0.07))
    posture = np.array([axis + wander(0.035) for axis in up.tolist()])
    signal[:3] += posture / np.linalg.norm(posture, axis=0)
    shake = _SENSOR_NOISE * _ACTIVITIES[name].shake
    return signal + shake * noise.standard_normal(signal.shape, np.float32)


def _style(name: str, person: int) -> tuple[Array, float, Array]:
    """A person's posture, cadence, and each channel's weights on the harmonics."""
    activity, number = _ACTIVITIES[name], list(_ACTIVITIES).index(name)
    common, own = np.random.default_rng([0, number]), np.random.default_rng([1, number, person])
    sizes = np.outer(activity.swing + activity.spin, activity.harmonics)
    sizes *= common.lognormal(0, 0.25, sizes.shape) * own.lognormal(0, 0.15, sizes.shape)
    phases = common.uniform(0, 2 * np.pi, sizes.shape) + own.normal(0, 0.25, sizes.shape)
    weights = np.hstack([sizes * np.cos(phases), sizes * np.sin(phases)]).astype(np.float32)
    up = np.add(activity.up, own.normal(0, 0.06, 3))
    return up, activity.cadence * own.lognormal(0, 0.05), weights
