"""AdamW for a model whose head grows, with its state as plain tensors."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from driftkeep.neural.heads import padded


class Optimiser:
    """Calls PyTorch's fused kernel directly. Its optimiser class costs more than a small update."""

    def __init__(self, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.moments: dict[str, list[Tensor]] = {}
        """For each weight: the mean gradient, the mean squared gradient, and the updates made."""
        self._weights: dict[str, Tensor] = {}

    def follows(self, weight: Tensor) -> bool:
        return any(weight is own for own in self._weights.values())

    def follow(self, model: nn.Module) -> None:
        """Look up the model's weights anew, since the head may have grown."""
        self._weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        for name, weight in self._weights.items():
            if name not in self.moments:
                zeros = torch.zeros_like(weight)
                self.moments[name] = [zeros, zeros.clone(), weight.new_zeros(())]
            elif self.moments[name][0].shape != weight.shape:
                self.moments[name][:2] = [padded(m, len(weight)) for m in self.moments[name][:2]]

    def restore(self, moments: dict[str, list[Tensor]], model: nn.Module) -> None:
        """The kernel trusts sizes and types, so those from a file are checked here."""
        for name, (mean, square, updates) in moments.items():
            weight = model.get_parameter(name)
            fits = mean.shape == square.shape and mean.shape[1:] == weight.shape[1:]
            types = {tensor.dtype for tensor in (mean, square, updates, weight)}
            if not fits or mean.numel() > weight.numel() or updates.ndim or len(types) > 1:
                raise ValueError(f"the optimiser's moments do not fit {name}")
        self.moments = moments

    def step(self, loss: Tensor, learning_rate: float) -> None:
        found = torch.autograd.grad(loss, list(self._weights.values()), allow_unused=True)
        used = [
            # The kernel walks memory in order, so a gradient must be laid out as its weight is.
            (weight, gradient.contiguous(), *self.moments[name])
            for (name, weight), gradient in zip(self._weights.items(), found, strict=True)
            if gradient is not None
        ]
        weights, gradients, means, squares, updates = map(list, zip(*used, strict=True))
        with torch.no_grad():
            adamw(
                weights,
                gradients,
                means,
                squares,
                [],
                updates,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
