"""Turns tensors, and whatever holds them, into plain data and back. Both ways copy."""

from typing import Any

import numpy as np
import torch

from driftkeep.neural.buffer import ReplayBuffer


def to_plain(value: Any) -> Any:
    """Raises `TypeError` for a value that has no plain form."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": to_plain(list(value))}
    if isinstance(value, dict):
        return {"keys": to_plain(list(value)), "values": to_plain(list(value.values()))}
    if isinstance(value, torch.Tensor):
        return {"tensor": value.detach().cpu().numpy().copy()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"array": value.copy()}
    if isinstance(value, ReplayBuffer):
        return {"buffer": value.state()}
    raise TypeError(f"a {type(value).__name__} is not plain data")


def from_plain(plain: Any, device: torch.device) -> Any:
    match plain:
        case list():
            return [from_plain(item, device) for item in plain]
        case {"tuple": items}:
            return tuple(from_plain(items, device))
        case {"keys": keys, "values": values}:
            return dict(zip(from_plain(keys, device), from_plain(values, device), strict=True))
        case {"tensor": array}:
            return torch.tensor(array, device=device)
        case {"array": array}:
            return array.copy()
        case {"buffer": state}:
            buffer = ReplayBuffer()
            buffer.restore(state)
            return buffer
    return plain
