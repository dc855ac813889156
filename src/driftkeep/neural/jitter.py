"""Noise of the kind by which rows of one class differ."""

import numpy as np
import torch

from driftkeep.contract import Array


def jittered(x: Array, y: Array, scale: float) -> Array:
    """Each row, plus `scale` times the difference between two rows that share some class.

    People and takes vary every activity in much the same ways, so a class with few rows
    borrows the variety of the others.
    """
    shuffle, chances = torch.rand(2, len(y), dtype=torch.float64).numpy()
    order = np.lexsort((shuffle, y))
    pairs = np.flatnonzero(y[order[1:]] == y[order[:-1]])
    if not len(pairs):
        return x
    chosen = pairs[(chances * len(pairs)).astype(int)]
    return x + scale * (x[order[chosen]] - x[order[chosen + 1]])
