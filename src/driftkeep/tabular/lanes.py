"""What keeps the kernels that run for every row quick."""

import numpy as np

from driftkeep._support.compiled import Function, inlined
from driftkeep.contract import Array

_CACHE_LINE = 64


def borrowing(function: Function) -> Function:
    """An `inlined` kernel that neither makes nor returns an array, and so counts no references.

    Counting them, and making small arrays, would take a third of a row's time.
    """
    compiled = inlined(function)
    getattr(compiled, "targetoptions", {})["_nrt"] = False
    return compiled


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line, so that no load straddles two."""
    room = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
