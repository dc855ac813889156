"""Averaged gradient episodic memory, A-GEM."""

from collections.abc import Sequence

import torch
from torch import Tensor

from driftkeep.neural.model import Model
from driftkeep.neural.rows import Batch
from driftkeep.neural.strategies.replay import Buffered


class AGEM(Buffered):
    """Takes out of each gradient the part that would raise the loss on a draw of old rows.

    Chaudhry et al. (2019), "Efficient lifelong learning with A-GEM".
    """

    def correct_gradients(self, model: Model, batch: Batch) -> None:
        if not (drawn := self.draw(model, max(batch.new, 2))):
            return
        x, y = map(model.tensor, drawn)
        weights = [weight for weight in model.parameters() if weight.grad is not None]
        new = [weight.grad for weight in weights if weight.grad is not None]
        old = torch.autograd.grad(model.loss(model(x), y), weights, materialize_grads=True)
        if (agreement := _dot(new, old)) < 0:
            length = _dot(old, old).clamp(min=torch.finfo().tiny)
            for gradient, reference in zip(new, old, strict=True):
                gradient -= agreement / length * reference


def _dot(these: Sequence[Tensor], those: Sequence[Tensor]) -> Tensor:
    return torch.stack([a.ravel() @ b.ravel() for a, b in zip(these, those, strict=True)]).sum()
