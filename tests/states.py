"""Compares models by everything that they hold."""

import numpy as np


def same(one, other):
    """Whether two nests of dicts, lists and arrays are equal in every value."""
    return not list(_differences(one, other, "", ignoring=()))


def differences(one, other):
    """Where the states of two models differ, but for the receipts that only a fleet leaves."""
    return list(_differences(one.state(), other.state(), "", ignoring=("receipts",)))


def _differences(a, b, where, ignoring):
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        for key in a.keys() - set(ignoring):
            yield from _differences(a[key], b[key], f"{where}/{key}", ignoring)
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        for number, pair in enumerate(zip(a, b, strict=True)):
            yield from _differences(*pair, f"{where}/{number}", ignoring)
    elif not (np.array_equal(a, b, equal_nan=True) if isinstance(a, np.ndarray) else a == b):
        yield where
