"""How a motion sits in a sensor's axes, as vectors and tensors that turn with the sensor.

Features say what a motion is. Its pose says which way it points, and since a turn acts on a pose
in closed form, thousands of turns can be tried with no samples at hand.
"""

import math

import numpy as np

from driftkeep._support.compiled import inlined, kernel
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
_FLOORS = (0.04, 0.02, 0.15, 0.07)
"""Signals are scaled to unit size, but fade below these, so that stillness has only gravity."""

GRAVITY, VECTORS, TENSORS = slice(0, 3), slice(0, 18), slice(18, 72)
GRAVITY_SIZE, LOG_SWAY, LOG_SPIN = 72, 73, 74
SIZE = 75

ODD = np.zeros(SIZE, bool)
"""The entries that change sign with the gyroscope."""
ODD[12:18] = ODD[63:72] = True
OF_GYROSCOPE = np.zeros(SIZE, bool)
OF_GYROSCOPE[9:18] = OF_GYROSCOPE[45:72] = OF_GYROSCOPE[LOG_SPIN] = True


def turned(poses: Array, turn: Array, spin: float) -> Array:
    """The poses once `turn` acts on acceleration and `spin * turn` on angular velocity."""
    out = poses.copy()
    count, both_sides = len(poses), (turn[:, None, :, None] * turn[:, None]).reshape(9, 9)
    out[:, VECTORS] = (poses[:, VECTORS].reshape(-1, 3) @ turn.T).reshape(count, 18)
    out[:, TENSORS] = (poses[:, TENSORS].reshape(-1, 9) @ both_sides.T).reshape(count, 54)
    if spin < 0:
        out[:, ODD] *= -1
    return out


@kernel
def measure(samples: Array, acc: Array, gyro: Array, out: Array) -> None:
    """Fill `out` with each window's pose. `acc` and `gyro` hold three channel numbers, or none."""
    length = samples.shape[2]
    signals = np.zeros((4, 3, length), np.float32)
    squares = np.zeros((4, length), np.float32)
    for w in range(len(samples)):
        pose = out[w]
        for signal in (_SWAY, _SPIN):
            channels = acc if signal == _SWAY else gyro
            for axis in range(len(channels)):
                x, mean = samples[w, channels[axis]], f32(0)
                centred, change = signals[signal, axis], signals[signal + 1, axis]
                for t in range(length):
                    mean += x[t]
                mean /= f32(length)
                for t in range(length):
                    centred[t] = x[t] - mean
                for t in range(length - 2):
                    change[t + 1] = f32(0.5) * (x[t + 2] - x[t])
                if signal == _SWAY:
                    pose[axis] = mean
        pose[GRAVITY_SIZE] = math.sqrt(pose[0] ** 2 + pose[1] ** 2 + pose[2] ** 2)
        for signal in range(4):
            x, y, z = signals[signal, 0], signals[signal, 1], signals[signal, 2]
            square, total = squares[signal], f32(0)
            for t in range(length):
                square[t] = x[t] * x[t] + y[t] * y[t] + z[t] * z[t]
                total += square[t]
            size = math.sqrt(total / length + _FLOORS[signal] ** 2)
            unit = f32(1 / size)
            for t in range(length):
                square[t] *= unit * unit
            for axis in range(3):
                x = signals[signal, axis]
                for t in range(length):
                    x[t] *= unit
            if signal in (_SWAY, _SPIN):
                pose[LOG_SWAY + signal // 2] = math.log(size)
        for k in range(len(_VECTORS)):
            vector = pose[3 + 3 * k : 6 + 3 * k]
            for i in range(3):
                vector[i] = _mean_product(signals[_VECTORS[k][0], i], squares[_VECTORS[k][1]])
            # One jolt must not outweigh the rest.
            damping = math.sqrt(1 + vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)
            for i in range(3):
                vector[i] /= damping
        for k in range(len(_TENSORS)):
            left, right = signals[_TENSORS[k][0]], signals[_TENSORS[k][1]]
            for i in range(3):
                for j in range(3):
                    pose[18 + 9 * k + 3 * i + j] = _mean_product(left[i], right[j])


@inlined
def _mean_product(x: Array, y: Array) -> np.float32:
    total = f32(0)
    for t in range(len(x)):
        total += x[t] * y[t]
    return total / len(x)


@kernel
def misfits(poses: Array, references: Array, weights: Array) -> Array:
    """The weighted squared distance from each pose to each of its own references."""
    out = np.empty(references.shape[:2])
    for n in range(len(poses)):
        for k in range(references.shape[1]):
            total = 0.0
            for j in range(SIZE):
                total += weights[j] * (references[n, k, j] - poses[n, j]) ** 2
            out[n, k] = total
    return out
