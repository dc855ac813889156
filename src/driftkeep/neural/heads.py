"""Heads turn a trunk's vector into outputs, and grow by one output for each new label."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from driftkeep.neural.networks import ACTIVATIONS


class Head(nn.Module):
    """A linear layer. New outputs start at zero."""

    def __init__(self, width: int, units: int = 1) -> None:
        super().__init__()
        self.units = units
        self.weight = nn.Parameter(torch.zeros(0, width))
        self.bias = nn.Parameter(torch.zeros(0))

    @property
    def outputs(self) -> int:
        return self.bias.shape[0] // self.units

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.linear(vectors, self.weight, self.bias)

    def grow(self, outputs: int) -> None:
        if outputs > self.outputs:
            fresh = self._fresh((outputs - self.outputs) * self.units).to(self.weight)
            self.weight = nn.Parameter(torch.cat([self.weight.detach(), fresh]))
            self.bias = nn.Parameter(padded(self.bias.detach(), len(self.weight)))

    def _fresh(self, units: int) -> Tensor:
        return torch.zeros(units, self.weight.shape[1])


class CommitteeHead(Head):
    """Each output is a sum of its own hidden units, with fixed weights of +1 and -1 in turn.

    The signs change nothing for erf, which is odd, and let a sum of ReLUs be negative.
    Saad and Solla (1995), "On-line learning in soft committee machines".
    """

    votes: Tensor

    def __init__(self, width: int, units: int, activation: str) -> None:
        super().__init__(width, units)
        self.activation = ACTIVATIONS[activation]()
        self.register_buffer("votes", 1.0 - 2.0 * (torch.arange(units) % 2))

    def forward(self, vectors: Tensor) -> Tensor:
        fields = super().forward(vectors).unflatten(1, (-1, self.units))
        return self.activation(fields) @ self.votes

    def _fresh(self, units: int) -> Tensor:
        width = self.weight.shape[1]
        return torch.randn(units, width, dtype=torch.float32) * (0.1 / width**0.5)


def padded(tensor: Tensor, length: int) -> Tensor:
    """`tensor` with rows of zeros added up to `length`, to keep step with a head that grew."""
    if len(tensor) == length:
        return tensor
    return torch.cat([tensor, tensor.new_zeros(length - len(tensor), *tensor.shape[1:])])
