"""What `adapters`, `masks` and `progressive` share: frozen experts, and the choice among them."""

import numpy as np
import torch
from torch import Tensor, nn

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.neural.model import Model, Weights
from driftkeep.neural.rows import Rows
from driftkeep.neural.strategy import Strategy

_VOTERS = 8
_SHARPNESS = 8.0


class Extension(nn.Module):
    """A trunk with an isolating strategy's own weights around it."""

    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        if isinstance(trunk, Extension):
            raise InputError(
                "adapters, masks and progressive each choose who answers: take only one"
            )
        self.inner = trunk


class Isolation(Strategy):
    """Each stage trains an expert, which is then frozen.

    Each class of each subject has a key: its mean input, and the latest expert to learn it.
    A row is answered by the experts of the nearest keys, among its subject's own if it has any.
    """

    def __init__(self) -> None:
        self.stage = 0
        self.experts: dict[int, Weights] = {}
        self.keys: dict[str, dict[int, tuple[int, int, Array]]] = {}
        """By subject and class: the expert, the number of rows, and the sum of their profiles."""

    def observe(self, model: Model, rows: Rows) -> None:
        profiles = _profiles(torch.from_numpy(rows.x)).numpy()
        subjects, groups = rows.subjects, model.groups(rows.y)
        for subject in dict.fromkeys(subjects):
            keys, own = self.keys.setdefault(subject, {}), subjects == subject
            for group in np.unique(groups[own]).tolist():
                chosen = profiles[own & (groups == group)]
                _, count, total = keys.get(group, (0, 0, 0.0))
                keys[group] = (self.stage, count + len(chosen), total + chosen.sum(axis=0))

    def close_stage(self, expert: Weights) -> None:
        self.experts[self.stage] = expert
        self.stage += 1

    def drop_idle_experts(self) -> None:
        in_use = {stage for keys in self.keys.values() for stage, _, _ in keys.values()}
        self.experts = {stage: self.experts[stage] for stage in sorted(in_use)}

    def expert(self, model: Model, stage: int) -> Weights:
        """The weights in which a stage's model differs from today's. The open stage has none."""
        return self.experts.get(stage, {})

    def answer(self, model: Model, x: Tensor, subject: str) -> Tensor:
        owners = [self.keys[subject]] if subject in self.keys else self.keys.values()
        keys = [key for owner in owners for key in owner.values()]
        stages = torch.tensor([stage for stage, _, _ in keys], device=x.device)
        means = model.tensor(np.array([total / np.float32(count) for _, count, total in keys]))
        distances, nearest = torch.cdist(_profiles(x), means).topk(
            min(_VOTERS, len(keys)), largest=False
        )
        votes = (-_SHARPNESS * (distances / (distances[:, :1] + 1e-6)).square()).softmax(dim=1)
        voted_for = stages[nearest]
        answers = x.new_zeros(len(x), model.head.outputs)
        for stage in voted_for.unique().tolist():
            shares = (votes * (voted_for == stage)).sum(dim=1) / votes.sum(dim=1)
            asked = shares > 0
            if asked.any():
                outputs = model.as_of(self.expert(model, stage), x[asked])
                answers[asked] += shares[asked, None] * model.answers(outputs)
        return answers


def _profiles(x: Tensor) -> Tensor:
    """Features as they are; of a window, each channel's level, spread and roughness."""
    if x.ndim == 2:
        return x
    spreads = [signal.std(dim=2, correction=0) for signal in (x, x.diff(dim=2))]
    return torch.cat([2 * x.mean(dim=2), 20 * torch.cat(spreads, dim=1)], dim=1).asinh()
