"""The fixed random ReLU layer."""

import numpy as np
from numpy.typing import NDArray

from driftkeep.compiled import kernel
from driftkeep.contract import Array

UNIT = 16
"""A feature of 1 becomes this integer."""

_BIAS_SPREAD = 0.7
_LARGEST = 64 * UNIT


class Expansion:
    """Puts random ReLU units beside the features, `size` values in all, as whole numbers.

    Whole numbers add up exactly and in any order, which is what makes merging and erasing exact.
    A unit sees two features: that measures as well as a dense layer at a hundredth of the cost.
    Features past two thirds of `size` are folded onto the earlier ones.
    """

    def __init__(self, features: int, size: int, seed: int) -> None:
        self.size = size
        self._direct = min(features, 2 * size // 3)
        units = size - self._direct
        # NumPy freezes the stream of RandomState, so a saved seed gives the same layer for good.
        random = np.random.RandomState(seed % 2**32)
        self.inputs = random.randint(features, size=(units, 2), dtype=np.int64).astype(np.uint32)
        self.signs = random.choice([-1, 1], (units, 2)).astype(np.float32)
        self.biases = np.rint(random.normal(0, _BIAS_SPREAD * UNIT, units)).astype(np.float32)

    def __call__(self, x: Array) -> NDArray[np.float32]:
        out = np.zeros((len(x), self.size), np.float32)
        rows = np.array(x, np.float32, order="C")
        _expand(rows, self._direct, self.inputs, self.signs, self.biases, out)
        return out


@kernel
def _expand(x: Array, direct: int, inputs: Array, signs: Array, biases: Array, out: Array) -> None:
    whole = np.empty(x.shape[1], np.float32)
    largest = np.float32(_LARGEST)
    for row in range(len(x)):
        for j in range(len(whole)):
            whole[j] = np.rint(min(max(x[row, j] * np.float32(UNIT), -largest), largest))
        for first in range(0, len(whole), direct):
            fold = whole[first : first + direct]
            for j in range(len(fold)):
                out[row, j] += fold[j]
        units = out[row, direct:]
        for u in range(len(units)):
            drive = signs[u, 0] * whole[inputs[u, 0]] + signs[u, 1] * whole[inputs[u, 1]]
            units[u] = max(drive + biases[u], np.float32(0))
