"""A state as a few flat pools: its JSON text, and its numbers of each type."""

import json
import math
from collections import Counter
from typing import Any

import numpy as np

from driftkeep.contract import Array

Pools = dict[str, list[Array]]
"""Each pool is its flat arrays end to end."""

_TEXT = "json"


def pack(state: Any) -> Pools:
    """The text is `[marker, state]`, in which `{marker: [type, shape]}` stands for an array."""
    marker, arrays = "$array", []

    def plain(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return {marker: [_name(value.dtype), value.shape]}

    # Keys can be users' text, which must not pass for the marker.
    while (text := json.dumps([marker, state], default=plain)).count(marker) > 1 + len(arrays):
        marker, arrays = f"{marker}{len(text):x}", []
    pools = {_TEXT: [np.frombuffer(text.encode(), np.uint8)]}
    for array in arrays:
        pools.setdefault(_name(array.dtype), []).append(array.ravel())
    return pools


def unpack(pools: dict[str, Array]) -> Any:
    """Each array takes the next stretch of its pool, so none is shared or larger than the file."""
    text, taken = pools[_TEXT].tobytes().decode(), Counter[str]()
    marker, _ = json.JSONDecoder().raw_decode(text, 1)

    def revived(fields: dict[str, Any]) -> Any:
        if marker not in fields:
            return fields
        name, shape = fields[marker]
        if min(shape, default=0) < 0:
            raise ValueError("an array has a negative size")
        first = taken[name]
        taken[name] += math.prod(shape)
        return pools[name][first : taken[name]].reshape(shape)

    return json.loads(text, object_hook=revived)[1]


def _name(kind: np.dtype[Any]) -> str:
    return kind.str[1:]
