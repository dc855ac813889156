"""How a motion sits in a sensor's axes, as vectors and tensors that turn with the sensor.

Features say what a motion is. Its pose says which way it points, and since a turn acts on a pose
in closed form, thousands of turns can be tried with no samples at hand.
"""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

f32 = np.float32

VERSION = "pose 1"
"""Saved with a model, whose segments hold poses."""

# The signals: acceleration less its mean, its change, angular velocity, and its change.
_SWAY, _JERK, _SPIN, _WHIRL = range(4)
_VECTORS = ((_SWAY, _SWAY), (_JERK, _JERK), (_SWAY, _SPIN), (_SPIN, _SPIN), (_SPIN, _SWAY))
"""Each is the mean of the first signal times the squared size of the second."""
_TENSORS = (
    (_SWAY, _SWAY),
    (_JERK, _JERK),
    (_SWAY, _JERK),
    (_SPIN, _SPIN),
    (_SPIN, _WHIRL),
    (_SWAY, _SPIN),
)
"""Each is the mean outer product of two signals."""
_FLOORS = np.array([0.04, 0.02, 0.15, 0.07])
"""Signals are scaled to unit size, but fade below these, so that stillness has only gravity."""

GRAVITY, VECTORS, TENSORS = slice(0, 3), slice(0, 18), slice(18, 72)
GRAVITY_SIZE, LOG_SWAY, LOG_SPIN = 72, 73, 74
SIZE = 75

ODD = np.zeros(SIZE, bool)
"""The entries that change sign with the gyroscope."""
ODD[12:18] = ODD[63:72] = True
OF_GYROSCOPE = np.zeros(SIZE, bool)
OF_GYROSCOPE[9:18] = OF_GYROSCOPE[45:72] = OF_GYROSCOPE[LOG_SPIN] = True


_FACTORS = [(4 * a + i, 4 * b + 3) for a, b in _VECTORS for i in range(3)]
_FACTORS += [(4 * a + i, 4 * b + j) for a, b in _TENSORS for i in range(3) for j in range(3)]
_PRODUCTS = np.column_stack([np.arange(3, TENSORS.stop), _FACTORS]).astype(np.uint32)
"""Each entry of a pose that is a mean product, with its two factors' rows in `_measure`."""


def turned(poses: Array, turn: Array, spin: float) -> Array:
    """The poses once `turn` acts on acceleration and `spin * turn` on angular velocity."""
    out = poses.copy()
    count, both_sides = len(poses), (turn[:, None, :, None] * turn[:, None]).reshape(9, 9)
    out[:, VECTORS] = (poses[:, VECTORS].reshape(-1, 3) @ turn.T).reshape(count, 18)
    out[:, TENSORS] = (poses[:, TENSORS].reshape(-1, 9) @ both_sides.T).reshape(count, 54)
    if spin < 0:
        out[:, ODD] *= -1
    return out


def measure(samples: Array, acc: Array, gyro: Array, out: Array) -> None:
    """Fill `out` with each window's pose. `acc` and `gyro` hold three channel numbers, or none."""
    channels = np.full(6, -1)
    channels[: len(acc)], channels[3 : 3 + len(gyro)] = acc, gyro
    products = _PRODUCTS[~OF_GYROSCOPE[_PRODUCTS[:, 0]] | bool(len(gyro))]
    _measure(samples, channels, products, np.zeros((16, samples.shape[2]), np.float32), out)
    vectors = out[:, 3 : VECTORS.stop].reshape(-1, 5, 3)
    # One jolt must not outweigh the rest.
    damping = np.sqrt(1 + np.einsum("nvi,nvi->nv", vectors, vectors))
    out[:, 3 : VECTORS.stop] /= damping.repeat(3, axis=1)
    out[:, GRAVITY_SIZE] = np.sqrt(np.einsum("ni,ni->n", out[:, GRAVITY], out[:, GRAVITY]))
    np.log(out[:, LOG_SWAY:], out=out[:, LOG_SWAY:])


@kernel
def _measure(samples: Array, channels: Array, products: Array, rows: Array, out: Array) -> None:
    """`rows` gets each signal's x, y and z, and its squared size, at first in its own units."""
    length = samples.shape[2]
    share = f32(1 / length)
    for w in range(len(samples)):
        for axis in range(6):
            if channels[axis] < 0:
                continue
            x, row, mean = samples[w, channels[axis]], 8 * (axis // 3) + axis % 3, f32(0)
            for t in range(length):
                mean += x[t]
            mean *= share
            for t in range(length):
                rows[row, t] = x[t] - mean
            change = rows[row + 4, 1:]
            for t in range(length - 2):
                change[t] = f32(0.5) * (x[t + 2] - x[t])
            if axis < 3:
                out[w, axis] = mean
        for signal in range(4):
            x, y, z, square = (
                rows[4 * signal],
                rows[4 * signal + 1],
                rows[4 * signal + 2],
                rows[4 * signal + 3],
            )
            total = f32(0)
            for t in range(length):
                square[t] = x[t] * x[t] + y[t] * y[t] + z[t] * z[t]
                total += square[t]
            size = f32(math.sqrt(total * share + _FLOORS[signal] ** 2))
            for row in range(4):
                unit = f32(1) / (size * size if row == 3 else size)
                for t in range(length):
                    rows[4 * signal + row, t] *= unit
            if signal % 2 == 0:
                out[w, LOG_SWAY + signal // 2] = size
        for k in range(len(products)):
            left, right, total = products[k, 1], products[k, 2], f32(0)
            for t in range(length):
                total += rows[left, t] * rows[right, t]
            out[w, products[k, 0]] = total * share


def misfits(poses: Array, references: Array, weights: Array) -> Array:
    """The weighted squared distance from each pose to each of its own references."""
    gaps = references - poses[:, None]
    gaps *= gaps
    return (gaps.reshape(-1, SIZE) @ weights.astype(gaps.dtype)).reshape(gaps.shape[:2])
