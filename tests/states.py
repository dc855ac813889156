"""Comparing models' states."""

import numpy as np


def same(one, other):
    """Whether two nests of dicts, lists and arrays are equal in every value."""
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other
