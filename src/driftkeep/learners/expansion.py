"""The fixed random ReLU layer."""

import numpy as np
from numpy.typing import NDArray

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array, State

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
        self.direct = min(features, 2 * size // 3)
        units = size - self.direct
        # NumPy freezes the stream of RandomState, so models with one seed can always be merged.
        random = np.random.RandomState(seed % 2**32)
        self.inputs = random.randint(features, size=(units, 2), dtype=np.int64).astype(np.uint32)
        self.signs = random.choice([-1, 1], (units, 2)).astype(np.float32)
        self.biases = np.rint(random.normal(0, _BIAS_SPREAD * UNIT, units)).astype(np.float32)
        self._signed_inputs = self.inputs + np.uint32(features) * (self.signs < 0)
        self._features = features

    def state(self) -> State:
        return {"inputs": self.inputs, "signs": self.signs, "biases": self.biases}

    def restore(self, state: State) -> None:
        """Take the saved arrays, so that a model never depends on how random numbers are drawn."""
        inputs, signs, biases = (
            state[name].astype(own.dtype).reshape(own.shape) for name, own in self.state().items()
        )
        whole = (abs(biases) <= _LARGEST).all() and (biases == np.rint(biases)).all()
        if inputs.max() >= self._features or (abs(signs) != 1).any() or not whole:
            raise ValueError("the random layer is damaged")
        self.inputs, self.signs, self.biases = inputs, signs, biases
        self._signed_inputs = inputs + np.uint32(self._features) * (signs < 0)

    def computable(self, available: Array) -> Array:
        """Which values depend only on the `available` features."""
        padded = np.pad(available, (0, -len(available) % self.direct), constant_values=True)
        direct = padded.reshape(-1, self.direct).all(axis=0)
        return np.concatenate([direct, available[self.inputs].all(axis=1)])

    def __call__(self, x: Array) -> NDArray[np.float32]:
        out = np.empty((len(x), self.size), np.float32)
        rows, whole = np.ascontiguousarray(x, np.float32), np.empty(2 * x.shape[1], np.float32)
        _expand(rows, self.direct, self._signed_inputs, self.biases, whole, out)
        return out


@kernel
def _expand(x: Array, direct: int, inputs: Array, biases: Array, whole: Array, out: Array) -> None:
    """`inputs` number the features, and then the same features negated, as `whole` gets them."""
    features, largest = x.shape[1], np.float32(_LARGEST)
    for row in range(len(x)):
        plain, units, negated = out[row, :direct], out[row, direct:], whole[features:]
        for j in range(features):
            whole[j] = np.rint(min(max(x[row, j] * np.float32(UNIT), -largest), largest))
        for j in range(features):
            negated[j] = -whole[j]
        for j in range(direct):
            plain[j] = whole[j]
        for first in range(direct, features, direct):
            fold = whole[first : min(first + direct, features)]
            for j in range(len(fold)):
                plain[j] += fold[j]
        for u in range(len(units)):
            units[u] = whole[inputs[u, 0]] + whole[inputs[u, 1]]
        for u in range(len(units)):
            units[u] = max(units[u] + biases[u], np.float32(0))
