"""Progressive networks: a column for each stage."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from driftkeep.neural.model import Model, frozen
from driftkeep.neural.rows import Rows
from driftkeep.neural.strategies.isolation import Extension, Isolation

# Connecting to every frozen column would make each stage slower than the one before.
_LATERALS = 4
_INNER = "trunk.inner."


class Column(Extension):
    """The trunk's vector, plus a learned mix of those that the latest frozen columns make."""

    position: Tensor

    def __init__(self, trunk: nn.Module, width: int, owner: Isolation) -> None:
        super().__init__(trunk)
        self.owner = owner
        self.gates = nn.Parameter(torch.full((_LATERALS, 1, width), 1 / _LATERALS))
        self.lateral = nn.Parameter(torch.zeros(width, width))
        self.register_buffer("position", torch.tensor(0))

    def forward(self, x: Tensor) -> Tensor:
        position = int(self.position)
        if not position:
            return self.inner(x)
        with frozen(self.inner):
            stages = range(position)[::-1][:_LATERALS]
            earlier = torch.stack([self._frozen_column(stage, x) for stage in stages])
        mixed = (self.gates[: len(earlier)] * earlier).sum(dim=0)
        return torch.addmm(self.inner(x), mixed, self.lateral, alpha=len(self.lateral) ** -0.5)

    def _frozen_column(self, stage: int, x: Tensor) -> Tensor:
        expert = self.owner.experts[stage]
        weights = {k.removeprefix(_INNER): w for k, w in expert.items() if k.startswith(_INNER)}
        return functional_call(self.inner, weights, x)


class Progressive(Isolation):
    """Each stage trains a copy of the latest column, with lateral connections to frozen ones.

    Rusu et al. (2016), "Progressive neural networks".
    """

    growth = "a copy of the network for each stage"

    def attach(self, model: Model, seed: int) -> None:
        model.trunk = Column(model.trunk, model.width, self)

    def begin_stage(self, model: Model, rows: Rows) -> None:
        model.get_buffer("trunk.position").fill_(self.stage)

    def end_stage(self, model: Model, rows: Rows) -> None:
        self.close_stage(model.snapshot())
