"""Elastic weight consolidation, in constant memory."""

import math

import torch
from torch import Tensor

from driftkeep.neural import checks
from driftkeep.neural.heads import padded
from driftkeep.neural.model import Model, Weights
from driftkeep.neural.rows import Batch, Rows
from driftkeep.neural.strategy import Strategy

_FISHER_ROWS = 200


class EWC(Strategy):
    """Ties each weight to where the last stage left it, as firmly as it mattered so far.

    Kirkpatrick et al. (2017), "Overcoming catastrophic forgetting in neural networks", with the
    single anchor of Huszár (2018). The Fisher diagonal is averaged over the stages, not summed,
    so that a long stream does not freeze the network.
    """

    def __init__(self, strength: float = 5_000.0) -> None:
        self.strength = checks.amount("ewc's strength", strength)
        self.fisher: Weights = {}
        self.anchor: Weights = {}
        self.stages = 0

    def penalty(self, model: Model, batch: Batch, outputs: Tensor) -> Tensor | None:
        pulls = []
        for name, weight in model.named_parameters():
            if name in self.fisher:
                anchor = self.anchor[name]
                known = weight if weight.shape == anchor.shape else weight[: len(anchor)]
                moved = known - anchor
                pulls.append(torch.dot((self.fisher[name] * moved).ravel(), moved.ravel()))
        return self.strength / 2 * torch.stack(pulls).sum() if pulls else None

    def end_stage(self, model: Model, rows: Rows) -> None:
        self.stages += 1
        spread_out = rows[:: math.ceil(len(rows) / _FISHER_ROWS)]
        for name, latest in fisher_diagonal(model, spread_out).items():
            earlier = self.fisher.get(name, latest)
            if earlier.shape != latest.shape:
                earlier = padded(earlier, len(latest))
            self.fisher[name] = earlier.lerp(latest, 1 / self.stages)
        self.anchor = model.snapshot()


def fisher_diagonal(model: Model, rows: Rows) -> Weights:
    """The mean over rows of each row's own squared gradient, which a batch's gradient is not."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    totals = [torch.zeros_like(weight) for weight in weights.values()]
    for x, y in zip(model.tensor(rows.x).split(1), model.tensor(rows.y).split(1), strict=True):
        loss = model.loss(model.steady(x), y)
        gradients = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
        for total, gradient in zip(totals, gradients, strict=True):
            if gradient is not None:
                total.addcmul_(gradient, gradient)
    return {name: total / len(rows) for name, total in zip(weights, totals, strict=True)}
