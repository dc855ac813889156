"""Simulated rows for any learner: a cluster for each letter from a to h."""

import numpy as np

FEATURES = 12
_CENTRES = 2 * np.random.default_rng(0).normal(size=(8, FEATURES))


def clusters(labels, each=30, seed=0, shift=0.0):
    """`each` rows of every letter in `labels`, shuffled, and their letters."""
    random = np.random.default_rng([seed, *map(ord, labels)])
    y = random.permutation(np.repeat(np.array(list(labels), dtype=object), each))
    x = _CENTRES[[ord(label) - ord("a") for label in y]]
    return (x + 0.5 * random.normal(size=x.shape) + shift).astype(np.float32), y
