"""A frozen trunk, and a small adapter for each context."""

import torch
from torch import Tensor, nn

from driftkeep.neural import checks
from driftkeep.neural.model import Model, Weights, frozen
from driftkeep.neural.rows import Rows
from driftkeep.neural.strategies.isolation import Extension, Isolation


class Adapted(Extension):
    """The trunk's vector, plus a correction that passes through a bottleneck."""

    settled: Tensor

    def __init__(self, trunk: nn.Module, width: int, rank: int) -> None:
        super().__init__(trunk)
        self.down = nn.Linear(width, rank)
        self.up = nn.Parameter(torch.zeros(rank, width))
        self.register_buffer("settled", torch.tensor(False))

    def forward(self, x: Tensor) -> Tensor:
        if self.settled:
            with frozen(self.inner):
                vectors = self.inner(x)
        else:
            vectors = self.inner(x)
        return torch.addmm(vectors, self.down(vectors).relu(), self.up)


class Adapters(Isolation):
    """The first stage trains the trunk. Later ones train an adapter and a head for each subject.

    A subject's new adapter starts from their latest one, and replaces it unless that one still
    answers for some class. Rebuffi et al. (2017), "Learning multiple visual domains with
    residual adapters".
    """

    growth = "a small adapter for each subject, and at most one for each class of theirs"

    def __init__(self, rank: int = 16) -> None:
        super().__init__()
        self.rank = checks.count("rank", rank, 1_024)

    def attach(self, model: Model, seed: int) -> None:
        model.trunk = Adapted(model.trunk, model.width, self.rank)

    def wants_subjects_apart(self) -> bool:
        return self.stage > 0

    def begin_stage(self, model: Model, rows: Rows) -> None:
        if keys := self.keys.get(rows.sources[0].subject):
            model.load(self.experts[max(stage for stage, _, _ in keys.values())])

    def end_stage(self, model: Model, rows: Rows) -> None:
        model.get_buffer("trunk.settled").fill_(True)
        self.close_stage(_without_trunk(model.snapshot()))
        self.drop_idle_experts()


def _without_trunk(weights: Weights) -> Weights:
    return {name: value for name, value in weights.items() if not name.startswith("trunk.inner.")}
