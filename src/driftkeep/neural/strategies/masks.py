"""One network, and a masked sub-network of it for each stage."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from driftkeep.neural import checks
from driftkeep.neural.model import Model, Weights
from driftkeep.neural.rows import Rows
from driftkeep.neural.strategies.isolation import Extension, Isolation

_SCORE_SPREAD = 0.1


class Mask(nn.Module):
    """Lets through the weights whose score is above 0. Those that a stage has claimed are fixed."""

    claimed: Tensor
    """The values of the claimed weights, and 0 for the free ones."""

    def __init__(self, weight: Tensor, density: float) -> None:
        super().__init__()
        self.scores = nn.Parameter(_SCORE_SPREAD * (density - torch.rand_like(weight)))
        self.register_buffer("claimed", torch.zeros_like(weight))

    def forward(self, weight: Tensor) -> Tensor:
        # The scores get the gradient that the mask would, were it not a step.
        mask = (self.scores > 0) + (self.scores - self.scores.detach())
        return mask * torch.where(self.claimed != 0, self.claimed, weight)


class Masked(Extension):
    """The trunk with a mask over each matrix or filter that can be trained."""

    def __init__(self, trunk: nn.Module, density: float) -> None:
        super().__init__(trunk)
        weights = {n: w for n, w in trunk.named_parameters() if w.ndim > 1 and w.requires_grad}
        self.names = list(weights)
        self.masks = nn.ModuleList(Mask(weight, density) for weight in weights.values())

    def forward(self, x: Tensor) -> Tensor:
        return functional_call(self.inner, self.masked_weights(), x)

    def masked_weights(self) -> Weights:
        weights = dict(self.inner.named_parameters())
        return {n: mask(weights[n]) for n, mask in zip(self.names, self.masks, strict=True)}


class Masks(Isolation):
    """Each stage learns which weights to use. It may reuse earlier stages', but not change them.

    A stage keeps a bit for each weight, and its own biases and head. `density` is the share of
    the weights that the first mask starts with. Kang et al. (2022), "Forget-free continual
    learning with winning subnetworks", with a threshold on the scores in place of a top share.
    """

    growth = "a bit for each weight and a head, for each stage that still answers"

    def __init__(self, density: float = 0.5) -> None:
        super().__init__()
        self.density = checks.share("density", density)

    def attach(self, model: Model, seed: int) -> None:
        model.trunk = Masked(model.trunk, self.density)

    def end_stage(self, model: Model, rows: Rows) -> None:
        trunk, expert = model.trunk, model.snapshot()
        assert isinstance(trunk, Masked)
        for number, (name, used) in enumerate(trunk.masked_weights().items()):
            claimed = trunk.get_buffer(f"masks.{number}.claimed")
            claimed.copy_(torch.where(used != 0, used.detach(), claimed))
            del expert[f"trunk.inner.{name}"], expert[f"trunk.masks.{number}.claimed"]
            bits = np.packbits((used != 0).cpu().numpy())
            expert[f"trunk.masks.{number}.scores"] = model.tensor(bits)
        self.close_stage(expert)
        self.drop_idle_experts()

    def expert(self, model: Model, stage: int) -> Weights:
        expert = dict(super().expert(model, stage))
        for name in [name for name in expert if name.startswith("trunk.masks.")]:
            scores = model.get_parameter(name)
            bits = np.unpackbits(expert[name].cpu().numpy(), count=scores.numel())
            expert[name] = model.tensor(bits).to(scores).view_as(scores)
        return expert
