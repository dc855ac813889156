"""One of PyTorch's optimisers, kept in step with a model whose head grows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from driftkeep.errors import InputError
from driftkeep.neural.heads import padded

Maker = Callable[..., torch.optim.Optimizer]


class Named(NamedTuple):
    """An optimiser's class, its usual learning rate, and the arguments that it gets."""

    kind: Maker
    learning_rate: float
    arguments: dict[str, Any]


OPTIMISERS = {
    "adamw": Named(torch.optim.AdamW, 0.002, {"fused": True}),
    "adam": Named(torch.optim.Adam, 0.002, {"fused": True}),
    "sgd": Named(torch.optim.SGD, 0.01, {"momentum": 0.9}),
    "rmsprop": Named(torch.optim.RMSprop, 0.001, {}),
}

_SHAPED_AS_THE_WEIGHT = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg")


class Optimiser:
    """`kind` is one of `OPTIMISERS`, or makes a `torch.optim.Optimizer` from a list of weights.

    The optimiser is made at the first update, since that takes a second which predicting can save.
    """

    def __init__(self, kind: str | Maker, learning_rate: float | None, weight_decay: float) -> None:
        self._make: Maker
        self.arguments: dict[str, Any] = {}
        if isinstance(kind, str):
            self._make, usual_rate, arguments = OPTIMISERS[kind]
            self.arguments = arguments | {"lr": usual_rate, "weight_decay": 0.0}
        else:
            self._make = kind
        self.arguments |= {} if learning_rate is None else {"lr": learning_rate}
        self.arguments |= {"weight_decay": weight_decay} if weight_decay else {}
        self.kept: dict[str, tuple[list[int], dict[str, Any]]] = {}
        """By a weight's name: its shape, and the optimiser's state for it."""
        self._weights: list[Tensor] = []

    def follows(self, weight: Tensor) -> bool:
        return any(weight is own for own in self._weights)

    def follow(self, model: nn.Module) -> None:
        """Look up the model's weights anew. The head may have grown."""
        weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        self._weights = list(weights.values())
        try:
            self._inner = self._make(self._weights, **self.arguments)
            self._rates = [group["lr"] for group in self._inner.param_groups]
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the optimiser can't be made from the weights: {error}") from error
        for name, weight in weights.items():
            shape, state = self.kept.get(name, ([], {}))
            if state := _grown(state, shape, weight):
                self._inner.state[weight] = state
            self.kept[name] = (list(weight.shape), self._inner.state[weight])

    def step(self, share_of_rate: float) -> None:
        """Move the weights along their gradients, and clear those."""
        for group, rate in zip(self._inner.param_groups, self._rates, strict=True):
            group["lr"] = rate * share_of_rate
        self._inner.step()
        for weight in self._weights:
            weight.grad = None

    def restore(self, kept: dict[str, tuple[list[int], dict[str, Any]]]) -> None:
        """Fused kernels trust sizes and types, so those from a file are checked here."""
        for name, (shape, state) in kept.items():
            shapes: dict[str, list[int]] = {"step": []}
            shapes |= dict.fromkeys(_SHAPED_AS_THE_WEIGHT, shape)
            for key, value in state.items():
                if key in shapes and (list(value.shape), value.dtype) != (shapes[key], torch.float):
                    raise ValueError(f"the optimiser's {key} does not fit {name}")
        self.kept = kept


def _grown(state: dict[str, Any], shape: list[int], weight: Tensor) -> dict[str, Any]:
    """The state of a weight that had `shape`, with zeros for new rows; else an empty one."""
    if shape == list(weight.shape):
        return state
    arrays = {key: value for key, value in state.items() if getattr(value, "ndim", 0)}
    has_grown = shape[1:] == list(weight.shape[1:]) and [] < shape < list(weight.shape)
    if not has_grown or any(list(value.shape) != shape for value in arrays.values()):
        return {}
    return state | {key: padded(value, len(weight)) for key, value in arrays.items()}
