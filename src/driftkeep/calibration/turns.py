"""Search all rotations and mirrors for the one that lays poses onto their references."""

from functools import cache

import numpy as np

from driftkeep.calibration import pose
from driftkeep.contract import Array

_GRID_SIZE = 1500
_POLISH_ROUNDS, _WORTH_POLISHING = 6, 0.35


def search(
    poses: Array, references: Array, weights: Array, spins: tuple[float, ...]
) -> list[tuple[Array, float]]:
    """The best `(turn, spin)`, then the best of any other handedness or spin that comes close.

    `poses` is `(n, size)`, and `references` `(n, k, size)`. Each pose
    may lie on whichever of its references suits it best. `weights` weighs a pose's entries.
    """
    grid, lifted = _grid()
    weighted = references * weights
    constant = (weighted * references).sum(2) + (weights * poses**2).sum(1)[:, None]
    fixed = slice(pose.TENSORS.stop, None)
    constant -= 2 * np.einsum("nks,ns->nk", weighted[..., fixed], poses[:, fixed])
    found = []
    for spin in spins:
        vector, tensor = _coefficients(pose.turned(poses, np.eye(3), spin), weighted)
        linear = (-2 * vector).reshape(-1, 9).astype(np.float32) @ lifted[:9]
        square = (-2 * tensor).reshape(-1, 81).astype(np.float32) @ lifted[9:]
        square += constant.astype(np.float32).reshape(-1, 1)
        # A mirror is minus a rotation, which flips vectors and leaves tensors alone.
        for hand, combine in ((1, np.add), (-1, np.subtract)):
            costs = combine(square, linear).reshape(*constant.shape, -1)
            scores = np.log(0.2 + np.maximum(costs.min(axis=1), 0)).mean(axis=0)
            found.append((scores.min(), hand * grid[scores.argmin()], spin, vector, tensor))
    found.sort(key=lambda start: start[0])
    return [
        (_polish(turn, constant, vector, tensor), spin)
        for score, turn, spin, vector, tensor in found
        if score < found[0][0] + _WORTH_POLISHING
    ]


def _coefficients(poses: Array, weighted: Array) -> tuple[Array, Array]:
    """A turn R overlaps a pose with a reference by `vector · R + R · tensor · R`, R as 9 values."""
    count, choices = weighted.shape[:2]
    vectors = poses[:, pose.VECTORS].reshape(count, 1, -1, 3)
    vector = weighted[..., pose.VECTORS].reshape(count, choices, -1, 3).swapaxes(2, 3) @ vectors
    tensors = poses[:, pose.TENSORS].reshape(count, 1, -1, 9)
    tensor = weighted[..., pose.TENSORS].reshape(count, choices, -1, 9).swapaxes(2, 3) @ tensors
    tensor = tensor.reshape(count, choices, 3, 3, 3, 3).swapaxes(3, 4)
    return vector.reshape(count, choices, 9), tensor.reshape(count, choices, 9, 9)


def _polish(turn: Array, constant: Array, vector: Array, tensor: Array) -> Array:
    """Choose each pose's reference, take a Procrustes step, and repeat."""
    rows = np.arange(len(constant))
    for _ in range(_POLISH_ROUNDS):
        flat = turn.ravel()
        overlaps = (
            vector.reshape(-1, 9) @ flat + tensor.reshape(-1, 81) @ np.outer(flat, flat).ravel()
        )
        costs = constant - 2 * overlaps.reshape(constant.shape)
        chosen = costs.argmin(axis=1)
        trust = 1 / (1 + np.maximum(costs[rows, chosen], 0))
        square = (trust @ tensor[rows, chosen].reshape(-1, 81)).reshape(9, 9)
        slope = trust @ vector[rows, chosen] + (square + square.T) @ flat
        # Leaning on the present turn keeps the step short and the handedness as it is.
        left, _, right = np.linalg.svd(slope.reshape(3, 3) + 0.1 * np.linalg.norm(slope) * turn)
        if np.linalg.det(left @ right @ turn) < 0:
            left[:, -1] *= -1
        turn = left @ right
    return turn


@cache
def _grid() -> tuple[Array, Array]:
    """Evenly spread rotations (Alexa's super-Fibonacci spiral), and their entries and products."""
    steps = np.arange(_GRID_SIZE) + 0.5
    inner, outer = np.sqrt(steps / _GRID_SIZE), np.sqrt(1 - steps / _GRID_SIZE)
    alpha, beta = 2 * np.pi * steps / np.sqrt(2), 2 * np.pi * steps / 1.533751168755204
    real = inner * np.sin(alpha)
    axis = np.column_stack([inner * np.cos(alpha), outer * np.sin(beta), outer * np.cos(beta)])
    cross = np.cross(np.eye(3), axis[:, None, :])
    grid = np.eye(3) + 2 * real[:, None, None] * cross + 2 * cross @ cross
    flat = grid.reshape(-1, 9)
    products = (flat[:, :, None] * flat[:, None, :]).reshape(-1, 81)
    return grid, np.ascontiguousarray(np.hstack([flat, products]).T, np.float32)
